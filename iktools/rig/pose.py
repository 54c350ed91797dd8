"""Local transforms of every joint, over a batch of frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, transforms
from iktools.maths.arrays import TINY, Floats, column, spread


@dataclass(frozen=True, eq=False)
class Pose:
    """Each joint relative to its parent. Poses share arrays, so none is ever written to."""

    translation: Floats  # (3, joints, frames)
    rotation: Floats  # (4, joints, frames)
    scale: Floats  # (3, joints, frames)

    @property
    def frames(self) -> int:
        return int(self.rotation.shape[-1])

    def held_for(self, frames: int) -> "Pose":
        """A pose of one frame, repeated."""
        return Pose(*(spread(a, frames) for a in (self.translation, self.rotation, self.scale)))

    def transforms(self, joints: Sequence[int] | slice = slice(None)) -> Floats:
        """(3, 4, joints, frames)"""
        picked = joints if isinstance(joints, slice) else list(joints)
        return transforms.compose(
            self.translation[:, picked], self.rotation[:, picked], self.scale[:, picked]
        )

    def with_rotations(self, joints: Sequence[int], rotations: Floats) -> "Pose":
        """A copy in which `joints` have `rotations` (4, joints, frames)."""
        rotation = self.rotation.copy()
        rotation[:, list(joints)] = rotations
        return Pose(self.translation, rotation, self.scale)

    def with_rotation(self, joint: int, rotation: Floats) -> "Pose":
        return self.with_rotations([joint], rotation[:, None])

    def with_joints(self, joints: Sequence[int], other: "Pose") -> "Pose":
        """A copy in which `joints` are as `other` has them."""
        is_taken = np.isin(np.arange(self.rotation.shape[1]), joints)[:, None]
        return Pose(
            np.where(is_taken, other.translation, self.translation),
            np.where(is_taken, other.rotation, self.rotation),
            np.where(is_taken, other.scale, self.scale),
        )

    def with_translation(self, joint: int, translation: Floats) -> "Pose":
        moved = self.translation.copy()
        moved[:, joint] = translation
        return Pose(moved, self.rotation, self.scale)


def blend(poses: Sequence[Pose], weights: Sequence[Floats], rest: Pose) -> Pose:
    """The weighted mean of `poses`. Where `weights` (frames,) sum to under 1, `rest` fills in."""
    if len(poses) == 1 and (weights[0] == 1.0).all():
        return poses[0]
    total = np.maximum(1.0 - np.sum(weights, axis=0), 0.0)
    mixed = rest.held_for(poses[0].frames)
    for pose, weight in zip(poses, weights, strict=True):
        total = total + weight
        share = weight / (total + TINY)
        mixed = Pose(
            mixed.translation + (pose.translation - mixed.translation) * share,
            quaternions.slerp(mixed.rotation, pose.rotation, share),
            mixed.scale + (pose.scale - mixed.scale) * share,
        )
    return mixed


def fade(incoming: Pose, solved: Pose, weight: Floats) -> Pose:
    """`solved` at `weight` (frames,). Weights of 0 and 1 give either pose bit for bit."""
    if (weight == 1.0).all():
        return solved
    turned = np.flatnonzero((solved.rotation != incoming.rotation).any(axis=(0, 2))).tolist()
    start, end = incoming.rotation[:, turned], solved.rotation[:, turned]
    faded = np.where(weight == 1.0, end, quaternions.slerp(start, end, weight))
    pose = incoming.with_rotations(turned, np.where(weight == 0.0, start, faded))

    def mixed(old: Floats, new: Floats) -> Floats:
        return old if new is old else np.where(weight == 1.0, new, old + (new - old) * weight)

    translation = mixed(incoming.translation, solved.translation)
    return Pose(translation, pose.rotation, mixed(incoming.scale, solved.scale))


@dataclass(frozen=True)
class Marker:
    """A point that is fixed to a joint: the joint's origin, or a virtual tip."""

    joint: int
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def is_virtual(self) -> bool:
        return any(self.offset)

    def position(self, joint_world: Floats) -> Floats:
        """(3, frames), given the joint's world transform (3, 4, frames)."""
        if not self.is_virtual:
            return joint_world[:, 3]
        return transforms.apply_to_point(joint_world, column(self.offset))
