"""IKAim: one bone points an axis, from a muzzle, at a target."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, column
from iktools.scene.components.turning import TurnComponent, Turned
from iktools.scene.stage import Actor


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
