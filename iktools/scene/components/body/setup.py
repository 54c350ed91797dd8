"""What an IKRig consists of: its effectors, trunk, hips and feet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from iktools.errors import InputError, unknown
from iktools.feet.soles import Soles
from iktools.ik.end_effector import Goal
from iktools.ik.reaching import ChainSetup, free_setup
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.limbs import LIMB_ROLES
from iktools.rig.references import fold
from iktools.scene import keyed
from iktools.scene.components.body.feet import FootIK
from iktools.scene.components.body.hips import Hips
from iktools.scene.components.body.trunk import Lean
from iktools.scene.components.chain.component import ChainComponent, goal_of
from iktools.scene.keyed import Keyed
from iktools.scene.model import Component, Target
from iktools.scene.stage import Actor, IKComponent

PART_OF_ROLE = {roles[-1]: limb for limb, roles in LIMB_ROLES.items()} | {
    "head": "head",
    "hips": "hips",
}


@dataclass(frozen=True, eq=False)
class Effector:
    role: str  # a hand, a foot, the head or the hips
    part: str  # its limb, or its role
    target: Target
    pole: Target | None
    setup: ChainSetup | None  # None for the head and the hips
    rotation_weight: Keyed = keyed.ZERO

    @cached_property
    def limb(self) -> ChainComponent:
        assert self.setup is not None
        keys: dict[str, Any] = {"pole": self.pole, "rotation_weight": self.rotation_weight}
        return ChainComponent(
            type="IKLimb", name=self.role, setup=self.setup, target=self.target, **keys
        )

    def goal(self, actor: Actor) -> Goal:
        return goal_of(actor.stage, self.target, self.pole, self.rotation_weight)


def effector_for(
    character: Character,
    role: str,
    target: Target,
    poles: Mapping[BoneChain, Target] | None = None,
    rotation_weight: Keyed = keyed.ZERO,
) -> Effector:
    if fold(role) not in PART_OF_ROLE:
        raise unknown("effector", role, PART_OF_ROLE, list_all=True)
    role = fold(role)
    if (part := PART_OF_ROLE[role]) in LIMB_ROLES:
        limb = character.limb(part).chain
        pole = (poles or {}).get(limb)
        return Effector(role, part, target, pole, free_setup(character, limb), rotation_weight)
    if role not in character.role_joints:
        raise InputError(f'no bone has the role "{role}". Override the role.')
    return Effector(role, role, target, None, None, rotation_weight)


@dataclass(frozen=True, eq=False, kw_only=True)
class BodySetup(IKComponent):
    """An IKRig with its names resolved. `FullBody` solves it."""

    effectors: tuple[Effector, ...]
    lean: Lean
    foot_ik: FootIK | None
    hips: Hips | None = None  # with no target, they crouch
    crouching: Callable[[], Hips] | None = None  # what `hips` would be with the key "crouch"
    grips: tuple[ChainComponent, ...] = ()  # later components that hold something
    # By arm: the later components that it crouches for.
    helped: Mapping[str, ChainComponent] = field(default_factory=dict)
    arm_poles: Mapping[str, Target] = field(default_factory=dict)

    runs_first = True

    @property
    def targets(self) -> Sequence[Target]:
        poles = [*(e.pole for e in self.effectors), *(self.foot_ik.poles if self.foot_ik else ())]
        return [*(effector.target for effector in self.effectors), *filter(None, poles)]

    @property
    def chains(self) -> Sequence[BoneChain]:
        return [setup.bones for setup in self.foot_ik.setups] if self.foot_ik else ()

    @property
    def soles(self) -> Soles | None:
        return self.foot_ik.soles if self.foot_ik else None

    @property
    def reaching_chains(self) -> Sequence[Component]:
        return [effector.limb for effector in self.effectors if effector.setup]
