"""The look-at shares one clamped turn between body and head. The aim points a bone's muzzle."""

from dataclasses import dataclass

import numpy as np

from iktools.ik import posing
from iktools.ik.gaze import allowed_direction, level_turn
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, column
from iktools.scene.components.turn.component import TurnComponent, Turned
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Aim(TurnComponent):
    up: Floats | None  # (3, 1), in the bone: rolled as near to the world's up as the aim allows

    def solve(self, actor: Actor, active: Bools) -> Turned:
        """Works in the bone's parent space, relative to the bone."""
        pose, bone = actor.pose, self.eye.joint
        rotation, scale = pose.rotation[:, bone], pose.scale[:, bone]
        to_parent = transforms.inverse(actor.parent_transform(bone))
        target = transforms.apply_to_point(to_parent, actor.stage.position(self.target))
        target = target - pose.translation[:, bone]
        up = transforms.apply_to_vector(to_parent, vectors.UP)

        on_barrel, too_close = self._point_on_barrel(scale, vectors.length(target))
        pointing = quaternions.rotate(rotation, on_barrel)
        wanted = quaternions.to_rotation_vector(quaternions.between(pointing, target, up))
        swing = quaternions.from_rotation_vector(vectors.cap(wanted, self.max_angle))
        rotation = quaternions.multiply(swing, rotation)
        if self.up is not None:
            # Rolling about the line to that point leaves it on the target.
            line = vectors.unit(quaternions.rotate(rotation, on_barrel))
            roll = vectors.angle_about(line, quaternions.rotate(rotation, self.up * scale), up)
            roll *= vectors.length(vectors.cross(line, vectors.unit(up))) > 1e-6
            rotation = quaternions.multiply(quaternions.about(line, roll), rotation)
        return Turned(pose.with_rotation(bone, rotation), vectors.length(wanted), too_close)

    def _point_on_barrel(self, scale: Floats, distance: Floats) -> tuple[Floats, Bools]:
        """The point of the line of fire that is `distance` from the bone, and where none is."""
        axis, muzzle = vectors.unit(self.axis * scale), column(self.eye.offset) * scale
        beside = vectors.reject(muzzle, axis)
        squared = distance**2 - vectors.dot(beside, beside)
        ahead = np.sqrt(np.maximum(squared, 0.0))
        too_close = (squared <= 0.0) | (ahead <= vectors.dot(muzzle, axis))
        return np.where(too_close, axis, beside + axis * ahead), too_close
