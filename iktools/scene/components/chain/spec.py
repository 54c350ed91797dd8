"""The keys of an IKLimb and an IKChain."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from iktools import capacity
from iktools.errors import InputError
from iktools.formats.validation import (
    WHOLE,
    Name,
    NotNegative,
    Positive,
    any_case,
)
from iktools.ik.problem import SOLVERS, SolverName
from iktools.ik.reaching import free_setup
from iktools.rig.chains import BoneChain, chain_through
from iktools.rig.limbs import last_two_segments
from iktools.rig.pose import Marker
from iktools.rig.references import fold
from iktools.scene import values
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.components.chain.constraints import Constraint, bind_limit, constraints_by_joint
from iktools.scene.components.spec import Binding, ComponentBase
from iktools.scene.model import Target
from iktools.scene.values import KeyedWeight, TargetSpec, Vector

_PLANE_NORMALS = {"yz": 0, "xz": 1, "xy": 2, None: None}


class Reaching(ComponentBase):
    target: TargetSpec | None
    pole: TargetSpec | None = None
    rotation_weight: KeyedWeight = 0.0
    soften: NotNegative = 0.0
    tolerance: Positive | None = None
    constraints: dict[str, Constraint] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if self.target is None and not self.inactive:
            raise ValueError('"target" may be null only in a component that is "inactive"')
        return self

    def bind_target(self, binding: Binding) -> Target | None:
        return None if self.target is None else binding.target("target", self.target)


class IKLimb(Reaching):
    """An arm or a leg of a humanoid, on the two-bone solver."""

    type: Literal["IKLimb"]
    role: Name

    @property
    def usual_name(self) -> str:
        return fold(self.role)

    def bind(self, binding: Binding) -> ChainComponent:
        target = self.bind_target(binding)
        return _bind(binding, self, target, binding.character.limb(self.role).chain)


class IKChain(Reaching):
    """Any chain of bones: rootBone and tipBone, or bones."""

    type: Literal["IKChain"]
    root_bone: Name | None = None
    tip_bone: Name | None = None
    bones: Annotated[list[Name], Field(min_length=2)] | None = None
    tail: Vector | None = None
    solver: Annotated[SolverName, any_case("solver", SOLVERS)] = "auto"
    iterations: Annotated[int, Field(ge=0, le=capacity.ITERATIONS.most), WHOLE] | None = None
    plane: Annotated[Literal["xy", "xz", "yz"], any_case("plane", ("xy", "xz", "yz"))] | None = None

    @model_validator(mode="after")
    def _names_its_bones(self) -> Self:
        ends = [name for name in (self.root_bone, self.tip_bone) if name]
        if len(ends) != (0 if self.bones else 2):
            raise ValueError('give either "rootBone" and "tipBone", or "bones"')
        return self

    def bind(self, binding: Binding) -> ChainComponent:
        character, target = binding.character, self.bind_target(binding)
        if self.bones:
            chain = chain_through(character.skeleton, [*map(character.find, self.bones)])
        else:
            root, tip = (character.find(bone or "") for bone in (self.root_bone, self.tip_bone))
            chain = character.chain_between(root, tip)
        if self.tail and chain.end is not None:
            x, y, z = self.tail
            chain = BoneChain(chain.bones, Marker(chain.end, (x, y, z)), None)
        return _bind(binding, self, target, chain)


def _bind(
    binding: Binding, spec: IKLimb | IKChain, target: Target | None, named: BoneChain
) -> ChainComponent:
    character, chain = binding.character, named
    settings: dict[str, Any] = {"tolerance": spec.tolerance, "soften": spec.soften}
    normal = None
    if isinstance(spec, IKChain):
        normal = _PLANE_NORMALS[spec.plane]
        settings |= {"solver": spec.solver, "passes": spec.iterations, "plane_normal": normal}
        if spec.solver == "twoBone" and len(chain.joints) < 2:
            raise InputError("twoBone needs two segments, and this chain has one")
        if spec.solver == "twoBone":
            chain = last_two_segments(character.rig, character.body, named)
    constraints = constraints_by_joint(character, named, spec.constraints)
    bound = [
        bind_limit(character, chain, index, constraints.get(joint), normal)
        for index, joint in enumerate(chain.joints)
    ]
    free = free_setup(character, chain)
    setup = replace(
        free,
        limits=tuple(each.limit for each in bound),
        hinge_sources=tuple(
            each.source if each.limit else usual
            for each, usual in zip(bound, free.hinge_sources, strict=True)
        ),
        fixed=tuple(sorted(set(named.joints) - set(chain.joints))),
        **settings,
    )
    on_end = None if chain.end is None else constraints.get(chain.end)
    return ChainComponent(
        **binding.common,
        target=target,
        setup=setup,
        pole=None if spec.pole is None else binding.target("pole", spec.pole),
        rotation_weight=values.keyed_numbers(spec.rotation_weight),
        end_limit=bind_limit(character, chain, len(chain.joints), on_end, None).limit,
    )
