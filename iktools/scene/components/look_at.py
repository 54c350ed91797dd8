"""IKLookAt: one clamped turn, shared between the body and the head."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.scene import posing
from iktools.scene.components.turning import TurnComponent, Turned
from iktools.scene.stage import Actor

_EYE_ROUNDS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class LookAt(TurnComponent):
    body: tuple[int, ...]  # from the lowest bone up; the head is the eye's bone
    body_weight: float

    @property
    def turned_joints(self) -> tuple[int, ...]:
        return (*self.body, self.eye.joint)

    @property
    def shares(self) -> dict[int, float]:
        """Each joint's part of the whole turn."""
        shares = dict.fromkeys(self.body, self.body_weight / max(len(self.body), 1))
        return shares | {self.eye.joint: 1.0 - sum(shares.values())}

    def solve(self, actor: Actor, active: Bools) -> Turned:
        pose, target, head = actor.pose, actor.stage.position(self.target), self.eye.joint
        eye, forward = self.sight(actor, pose)
        up = vectors.unit(transforms.apply_to_vector(actor.placement, actor.character.body.up))

        def whole_turn(eye: Floats) -> Floats:
            return quaternions.to_rotation_vector(quaternions.between(forward, target - eye, up))

        if self.body and self.body_weight:
            parents = np.stack([actor.parent_transform(joint) for joint in self.body], axis=2)
            pivots = transforms.apply_to_point(parents, pose.translation[:, list(self.body)])
            links = np.diff(pivots, axis=1, append=eye[:, None])
            share = self.body_weight / len(self.body)
            so_far = share * np.arange(1, len(self.body) + 1)[:, None]
            # Turning the body moves the eye, which changes the turn a little.
            for _ in range(_EYE_ROUNDS):
                turn = vectors.cap(whole_turn(eye), self.max_angle)[:, None]
                carried = quaternions.rotate(quaternions.from_rotation_vector(turn * so_far), links)
                eye = pivots[:, 0] + carried.sum(axis=1)
            pose = posing.turned_by(pose, self.body, parents, turn * share)

        eye, so_far_forward = self.sight(actor, pose)
        wanted = whole_turn(eye)
        allowed = quaternions.from_rotation_vector(vectors.cap(wanted, self.max_angle))
        facing = quaternions.rotate(allowed, forward)
        pose = posing.swung(pose, head, actor.parent_transform(head, pose), so_far_forward, facing)
        on_eye = vectors.length(target - eye) <= 1e-12 * vectors.length(eye)
        return Turned(pose, vectors.length(wanted), on_eye)
