"""What `reach` is asked about: a chain, as a component to solve, and its target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from iktools.api.arguments import numbers, numbers_in
from iktools.api.subjects import Opened
from iktools.errors import InputError, located, quoted, unknown
from iktools.ik.end_effector import find_effector
from iktools.ik.reaching import free_setup
from iktools.maths.arrays import column
from iktools.rig.limbs import LIMB_NAME
from iktools.rig.references import fold
from iktools.scene import keyed
from iktools.scene.components.chain.component import ChainComponent, chains_among
from iktools.scene.model import Attachment, Component, Entity, Target

TargetLike = str | Sequence[float]


def _find_probe(entity: Entity, chain: str) -> tuple[list[Component], ChainComponent]:
    """The component to measure, and those that run before it.

    Where the scene already solves this chain, its limits and its place in the order are kept.
    """
    assert entity.character is not None
    character, order = entity.character, entity.run_order
    is_limb = LIMB_NAME.fullmatch(fold(chain)) is not None
    for index, component in enumerate(order):
        is_default_name = is_limb and component.type == "IKLimb"
        if component.name == chain and not is_default_name:
            if component.error:
                raise InputError(f"the component {quoted(chain)} is in error: {component.error}")
            if not isinstance(component, ChainComponent):
                raise InputError(f"{quoted(chain)} is an {component.type}, which has no reach")
            return order[:index], component
    if ".." in chain:
        root, _, tip = chain.rpartition("..")
        bones = character.chain_between(*map(character.find, (root, tip)))
    elif is_limb:
        bones = character.limb(chain).chain
    else:
        error = unknown(
            "chain",
            chain,
            [*character.limbs, *(component.name for component in order)],
            list_all=True,
        )
        raise InputError(f"{error} Any other chain is written ROOT..TIP.")
    for own in chains_among(order):
        if own.setup.bones == bones:
            return order[: order.index(own)], replace(own, target=None)
    setup = free_setup(character, bones)
    return [], ChainComponent(type="IKChain", name=chain, setup=setup, target=None)


def _target(opened: Opened, name: str, given: TargetLike) -> Target:
    if isinstance(given, str) and (given in opened.scene.by_name or not _has_numbers(given)):
        with located(name):
            return opened.scene.attachment(given)
    return keyed.constant(opened.units.space.point_in(column(numbers(name, given, [3])))[:, 0])


def _with_grip(entity: Entity, probe: ChainComponent, target: Target) -> Target:
    """Keep the `keepOffset` of the scene's own component, if that has the same target."""
    chains = chains_among(entity.components)
    for own in (it.target for it in chains if it.setup is probe.setup):
        if isinstance(own, Attachment) and isinstance(target, Attachment):
            return own if (own.entity, own.joint) == (target.entity, target.joint) else target
    return target


def _has_numbers(text: str) -> bool:
    return numbers_in(text) is not None or ("," in text and "/" not in text)


@dataclass(frozen=True)
class Question:
    """The arguments of `reach` that say what to measure."""

    chain: str
    target: TargetLike | None
    pole: TargetLike | None
    effector: TargetLike | None

    def probe(self, opened: Opened, entity: Entity) -> tuple[list[Component], ChainComponent]:
        """The components that run first, and the one to measure, at weight 1."""
        assert entity.character is not None
        earlier, probe = _find_probe(entity, self.chain)
        if self.target is not None:
            target = _target(opened, "target", self.target)
            probe = replace(probe, target=_with_grip(entity, probe, target))
        if self.pole is not None:
            probe = replace(probe, pole=_target(opened, "--pole", self.pole))
        if (given := self.effector) is not None:
            is_bone = isinstance(given, str) and not _has_numbers(given)
            place = str(given) if is_bone else numbers("--effector", given, [3])
            with located("--effector"):
                effector = find_effector(entity.character, probe.setup.bones, place)
            probe = replace(probe, end=replace(probe.end, effector=effector))
        return earlier, replace(probe, weight=keyed.ONE)

    def title(self, subject: str, target: Target | None) -> str:
        title = f"{subject} · {self.chain}"
        if isinstance(target, Attachment):
            return f"{title} → {target.label}"
        return title if self.target is None else f"{title} → {str(self.target).strip()}"
