"""The list of components, and binding those of an entity."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator

from iktools.errors import InputError, quoted
from iktools.formats.validation import branch, branch_by, spelt_as
from iktools.scene import values
from iktools.scene.components.body.spec import IKRig
from iktools.scene.components.chain.spec import IKChain, IKLimb
from iktools.scene.components.spec import Binding
from iktools.scene.components.turn.spec import IKAim, IKLookAt
from iktools.scene.model import Component, Entity, Scene

_Spec = (
    Annotated[IKLimb, branch("IKLimb")]
    | Annotated[IKChain, branch("IKChain")]
    | Annotated[IKLookAt, branch("IKLookAt")]
    | Annotated[IKAim, branch("IKAim")]
    | Annotated[IKRig, branch("IKRig")]
)
_TYPES = tuple(get_args(each)[0].__name__ for each in get_args(_Spec))


def _with_known_type(component: Any) -> Any:
    if not isinstance(component, dict):
        raise ValueError("expected an object")
    if "type" not in component:
        raise ValueError(f'"type" is missing. It is one of {", ".join(_TYPES)}.')
    return component | {"type": spelt_as("component type", component["type"], _TYPES)}


AnyComponent = Annotated[
    _Spec,
    branch_by(lambda component: component["type"]),
    BeforeValidator(_with_known_type),
]


def bind_components(
    scene: Scene, entity: Entity, specs: Sequence[AnyComponent]
) -> tuple[Component, ...]:
    bound: dict[int, Component] = {}
    names = _names(specs)
    for index, spec in sorted(enumerate(specs), key=lambda entry: entry[1].binds_last):
        weight = values.keyed_numbers(0.0 if spec.inactive else spec.weight)
        common: dict[str, Any] = {"type": spec.type, "name": names[index], "weight": weight}
        common["inactive"] = spec.inactive
        try:
            if entity.character is None:
                name = quoted(entity.name)
                cause = f'the entity {name} has no "model" or "bones" to solve'
                raise InputError(spec.inactive or cause)
            binding = Binding(scene, entity, entity.character, common, [*bound.values()])
            bound[index] = spec.bind(binding)
        except InputError as error:
            bound[index] = Component(**common, error=str(error))
    return tuple(bound[index] for index in range(len(specs)))


def _names(specs: Sequence[AnyComponent]) -> list[str]:
    """A component with no name goes by its limb or its type, numbered if that repeats."""
    taken = Counter(spec.name for spec in specs if spec.name)
    names = []
    for spec in specs:
        name = spec.name or spec.usual_name or spec.type
        if not spec.name:
            taken[name] += 1
            name += f"#{taken[name]}" if taken[name] > 1 else ""
        names.append(name)
    return names
