"""IKLookAt: one clamped turn, shared between the body and the head."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.scene import posing
from iktools.scene.components.turning import TurnComponent, Turned
from iktools.scene.stage import Actor
from iktools.solvers.gaze import allowed_direction, level_turn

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

        def facing_from(eye: Floats) -> Floats:
            return allowed_direction(forward, target - eye, up, self.max_angle)

        joints, shares = list(self.shares), np.array(list(self.shares.values()))[:, None]
        parents = np.stack([actor.parent_transform(joint) for joint in joints], axis=2)
        pivots = transforms.apply_to_point(parents, pose.translation[:, joints])
        turn = level_turn(forward, facing_from(eye), up)[:, None]
        # Turning the body moves the eye, which changes the turn a little.
        for _ in range(_EYE_ROUNDS if self.body and self.body_weight else 0):
            so_far = quaternions.from_rotation_vector(turn * np.cumsum(shares[:-1], axis=0))
            eye = pivots[:, 0] + quaternions.rotate(so_far, np.diff(pivots, axis=1)).sum(axis=1)
            turn = level_turn(forward, facing_from(eye), up)[:, None]
        pose = posing.turned_by(pose, joints, parents, turn * shares)

        # The head makes up for the rest, and for any uneven scale above it.
        eye, nearly = self.sight(actor, pose)
        pose = posing.swung(
            pose, head, actor.parent_transform(head, pose), nearly, facing_from(eye)
        )
        on_eye = vectors.length(target - eye) <= 1e-12 * vectors.length(eye)
        return Turned(pose, vectors.angle_between(forward, target - eye), on_eye)
