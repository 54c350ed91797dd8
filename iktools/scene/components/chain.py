"""IKLimb and IKChain: one chain, one target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Bools
from iktools.scene import keyed, posing
from iktools.scene.keyed import Keyed
from iktools.scene.model import Attachment, Component, Target
from iktools.scene.reaching import Reached, Reacher, reach_for
from iktools.scene.stage import Actor
from iktools.solvers.limits import Limit


@dataclass(frozen=True, eq=False, kw_only=True)
class ChainComponent(Component):
    reacher: Reacher
    target: Target | None  # None measures the chain where it is
    pole: Target | None = None
    rotation_weight: Keyed = keyed.ZERO
    end_limit: Limit = None  # on the tip bone, which only `rotation_weight` turns

    @property
    def targets(self) -> Sequence[Target]:
        return [target for target in (self.target, self.pole) if target]

    def solve(self, actor: Actor, active: Bools) -> Reached:
        stage, bones = actor.stage, self.reacher.bones
        target = stage.position(self.target) if self.target else actor.position(bones.tip)
        pole = stage.position(self.pole) if self.pole else None
        reached = reach_for(actor, actor.pose, self.reacher, target, pole, active)
        pose = posing.with_end_carried(actor, bones, actor.pose, reached.pose)
        return self._with_target_rotation(actor, replace(reached, pose=pose))

    def _with_target_rotation(self, actor: Actor, reached: Reached) -> Reached:
        end, weight = self.reacher.bones.end, self.rotation_weight.at(actor.stage.times)[0]
        if end is None or not isinstance(self.target, Attachment) or not weight.any():
            return reached
        wanted = transforms.rotation_of(actor.stage.transform(self.target))
        own, rest = reached.pose.rotation[:, end], actor.skeleton.rest.rotation[:, end]
        matched = posing.oriented(actor, reached.pose, end, wanted).rotation[:, end]
        turn = quaternions.relative(rest, quaternions.slerp(own, matched, weight))
        legal = self.end_limit.project(turn) if self.end_limit else turn
        rotation = np.where(weight > 0.0, quaternions.multiply(rest, legal), own)
        return replace(
            reached, pose=reached.pose.with_rotation(end, rotation), end_turn_wanted=turn
        )
