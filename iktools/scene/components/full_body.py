"""IKRig: the feet find the ground, the trunk leans, and then each limb goes to its target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from iktools.errors import InputError, unknown
from iktools.maths.arrays import Bools, Floats
from iktools.rig.chains import LIMB_ROLES, BoneChain
from iktools.rig.character import Character
from iktools.rig.pose import Pose
from iktools.rig.references import fold
from iktools.scene import posing
from iktools.scene.components.trunk import Lean, find_lean
from iktools.scene.model import Component, Target
from iktools.scene.reaching import Reached, Reacher, free_reacher, reach_for
from iktools.scene.stage import Actor

if TYPE_CHECKING:
    from iktools.scene.components.footing import Footed, Footing

PART_OF_ROLE = {roles[-1]: limb for limb, roles in LIMB_ROLES.items()} | {"head": "head"}


@dataclass(frozen=True, eq=False)
class Effector:
    role: str  # a hand, a foot or the head
    part: str  # its limb, or "head"
    target: Target
    pole: Target | None
    reacher: Reacher | None  # None for the head, which only the lean moves


@dataclass(frozen=True, eq=False)
class BodySolved:
    pose: Pose
    footed: "Footed | None"
    targets: Mapping[str, Floats]  # by part
    limbs: Mapping[str, Reached]  # by part
    lean: Floats  # (frames,): the sum of the trunk's turns, in radians


@dataclass(frozen=True, eq=False, kw_only=True)
class FullBody(Component):
    effectors: tuple[Effector, ...]
    lean: Lean
    footing: "Footing | None"

    @property
    def targets(self) -> Sequence[Target]:
        poles = [*(e.pole for e in self.effectors), *(self.footing.poles if self.footing else ())]
        return [*(effector.target for effector in self.effectors), *filter(None, poles)]

    def solve(self, actor: Actor, active: Bools) -> BodySolved:
        stage = actor.stage
        # A target that rides on this body, such as a grip in the other hand, has to wait for it.
        riding = [
            e
            for e in self.effectors
            if stage.scene.carrier(e.target, actor.entity.name) is not None
        ]
        fixed = [effector for effector in self.effectors if effector not in riding]
        targets = {effector.part: stage.position(effector.target) for effector in fixed}
        footed = self.footing.solve(actor, self, active) if self.footing else None
        pose, lean = self.lean.solve(actor, footed.pose if footed else actor.pose, targets)
        limbs, leaned = {}, pose
        if len(self.effectors) > 2:
            actor.world(leaned)  # one pass over the skeleton is cheaper than one for each limb
        for effector in (*fixed, *riding):
            if effector in riding:
                targets[effector.part] = actor.locate(effector.target, pose)
            if reacher := effector.reacher:
                # No limb hangs from another, so each starts from the same pose.
                pole = stage.position(effector.pole) if effector.pole else None
                reached = reach_for(actor, leaned, reacher, targets[effector.part], pole, active)
                joints = list(reacher.bones.joints)
                turned = pose.with_rotations(joints, reached.pose.rotation[:, joints])
                pose = posing.with_end_carried(actor, reacher.bones, pose, turned)
                limbs[effector.part] = reached
        return BodySolved(pose, footed, targets, limbs, lean)


def effector_for(
    character: Character, role: str, target: Target, poles: Mapping[BoneChain, Target] | None = None
) -> Effector:
    if fold(role) not in PART_OF_ROLE:
        raise unknown("effector", role, PART_OF_ROLE)
    role = fold(role)
    if role != "head":
        limb = character.limb(PART_OF_ROLE[role])
        pole = (poles or {}).get(limb)
        return Effector(role, PART_OF_ROLE[role], target, pole, free_reacher(character, limb))
    if "head" not in character.role_joints:
        raise InputError('no bone has the role "head". Override the role.')
    return Effector(role, role, target, None, None)


def full_body(
    character: Character, effectors: Sequence[Effector], footing: "Footing | None" = None
) -> FullBody:
    """An IKRig at full weight."""
    carried = {
        e.part: e.reacher.bones.joints[0] if e.reacher else character.role_joints["head"]
        for e in effectors
        if not e.part.endswith("leg")
    }
    lean = find_lean(character, carried)
    return FullBody(
        type="IKRig", name="IKRig", effectors=tuple(effectors), lean=lean, footing=footing
    )
