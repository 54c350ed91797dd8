"""Posing bones over a loop, in the model's own axes whichever way each bone's axes point."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, column, spread
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.motion import Motion

from .figure import Bone, skeleton_of


def turn(x: Floats | float = 0.0, y: Floats | float = 0.0, z: Floats | float = 0.0) -> Floats:
    """(4, frames) from degrees: about z, then x, then y. Positive x tips the top forwards."""
    angles = np.radians(np.broadcast_arrays(x, y, z)).reshape(3, -1)
    return quaternions.from_euler(angles, "YXZ")


def vector(x: Floats | float = 0.0, y: Floats | float = 0.0, z: Floats | float = 0.0) -> Floats:
    """(3, frames)"""
    return np.array(np.broadcast_arrays(x, y, z), dtype=float).reshape(3, -1)


def wave(phase: Floats) -> Floats:
    """A sine with a period of 1."""
    sine: Floats = np.sin(2.0 * np.pi * phase)
    return sine


class Puppet:
    """Pose parents before their children."""

    def __init__(self, bones: Sequence[Bone], duration: float, fps: int) -> None:
        self.times = np.linspace(0.0, duration, round(duration * fps) + 1)
        self.phase = self.times / duration % 1.0  # the last frame is the first again
        self._bones = {bone.name: bone for bone in bones}
        self._turns = dict.fromkeys(self._bones, quaternions.IDENTITY)
        self._shift = vectors.ZERO

    def shift(self, offset: Floats) -> None:
        """Move the top bone."""
        self._shift = offset

    def bend(self, name: str, rotation: Floats) -> None:
        """Turn a bone from rest, about model axes that its parent has carried along."""
        self._turns[name] = rotation

    def orient(self, name: str, rotation: Floats) -> None:
        """Turn a bone from rest, about the model's axes, whatever its parent does."""
        self.bend(name, quaternions.relative(self._whole_turn(self._bones[name].parent), rotation))

    def rest(self, name: str) -> Floats:
        """(3, 1): where a bone is at rest."""
        return column(self._bones[name].position)

    def reach(self, limb: Sequence[str], target: Floats, pole: Floats) -> None:
        """Put the third bone of `limb` on `target`, with its middle joint towards `pole`."""
        root, middle, tip = map(self.rest, limb)
        upper, lower = vectors.length(middle - root), vectors.length(tip - middle)
        line = target - self._position(limb[0])
        distance, direction = vectors.length(line), vectors.unit(line)
        if (distance >= upper + lower).any():
            raise ValueError(f"{limb[2]} is {(distance - upper - lower).max():.3g} out of reach")
        along = (distance**2 + upper**2 - lower**2) / (2.0 * distance)
        outwards = vectors.unit(vectors.reject(pole, direction))
        joint = direction * along + outwards * np.sqrt(upper**2 - along**2)
        rest_hinge, hinge = vectors.cross(middle - root, tip - middle), vectors.cross(joint, line)
        segments = ((middle - root, joint), (tip - middle, line - joint))
        for name, (before, after) in zip(limb[:2], segments, strict=True):
            undo = quaternions.inverse(_frame(before, rest_hinge))
            self.orient(name, quaternions.multiply(_frame(after, hinge), undo))

    def clip(self, name: str) -> Motion:
        skeleton, frames = skeleton_of(list(self._bones.values())), len(self.times)
        rotations = []
        for joint, bone in enumerate(self._bones[name] for name in skeleton.names):
            turned = quaternions.multiply(self._turns[bone.name], bone.rotation)
            local_turn = quaternions.relative(bone.rotation, turned)
            rotation = quaternions.multiply(skeleton.rest.rotation[:, joint], local_turn)
            rotations.append(spread(rotation, frames))
        pose = skeleton.rest.held_for(frames)
        pose = pose.with_rotations(range(len(skeleton)), np.stack(rotations, axis=1))
        pose = pose.with_translation(0, pose.translation[:, 0] + self._shift)
        return Motion.of_poses(Character(Rig(skeleton)), self.times, pose, name)

    def _whole_turn(self, name: str | None) -> Floats:
        whole = quaternions.IDENTITY
        while name:
            whole, name = quaternions.multiply(self._turns[name], whole), self._bones[name].parent
        return whole

    def _position(self, name: str) -> Floats:
        position = self._shift
        while parent := self._bones[name].parent:
            offset = self.rest(name) - self.rest(parent)
            position, name = position + quaternions.rotate(self._whole_turn(parent), offset), parent
        return position + self.rest(name)


def _frame(direction: Floats, hinge: Floats) -> Floats:
    x, y = vectors.unit(hinge), vectors.unit(direction)
    return quaternions.from_matrix(np.stack((x, y, vectors.cross(x, y)), axis=1))
