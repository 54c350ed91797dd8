"""A posed character, and functions that edit its local pose in world-space terms."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, spread
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transform, world_transforms
from iktools.rig.pose import Marker, Pose
from iktools.rig.skeleton import NO_PARENT


class PosedCharacter:
    """A character in a batch of poses, at a `placement` (3, 4, frames) in the world."""

    def __init__(
        self, character: Character, pose: Pose, placement: Floats = transforms.IDENTITY
    ) -> None:
        self.character = character
        self.skeleton = character.skeleton
        self.pose = pose
        self._placement = placement
        self._keeps_world = True
        self._last_world: tuple[Pose, Floats] | None = None

    @property
    def placement(self) -> Floats:
        return self._placement

    @property
    def up(self) -> Floats:
        """(3, frames): the body's own up axis, in the world."""
        return vectors.unit(transforms.apply_to_vector(self.placement, self.character.body.up))

    def transform(self, joint: int, pose: Pose | None = None) -> Floats:
        """(3, 4, frames) of one joint in the world; by default in the current pose."""
        pose = pose or self.pose
        if self._last_world and self._last_world[0] is pose and joint != NO_PARENT:
            return self._last_world[1][:, :, joint]
        return world_transform(self.skeleton, pose, joint, self.placement)

    def parent_transform(self, joint: int, pose: Pose | None = None) -> Floats:
        return spread(
            self.transform(self.skeleton.parents[joint], pose), (pose or self.pose).frames
        )

    def position(self, marker: Marker, pose: Pose | None = None) -> Floats:
        return marker.position(self.transform(marker.joint, pose))

    def world(self, pose: Pose | None = None) -> Floats:
        """The world transforms (3, 4, joints, frames).

        The latest is cached, also for `transform`.
        """
        pose = pose or self.pose
        if self._last_world and self._last_world[0] is pose:
            return self._last_world[1]
        world = world_transforms(self.skeleton, pose, self.placement)
        if self._keeps_world:
            self._last_world = pose, world
        return world


def turned_by(pose: Pose, joints: Sequence[int], parents: Floats, turns: Floats) -> Pose:
    """Turn `joints` by rotation vectors (3, joints, frames) that are given in the world.

    `parents` (3, 4, joints, frames) holds the world transform of each joint's parent.
    """
    axes = vectors.unit(transforms.apply_to_vector(transforms.inverse(parents), turns))
    local = quaternions.about(axes * transforms.handedness(parents), vectors.length(turns))
    return pose.with_rotations(joints, quaternions.multiply(local, pose.rotation[:, list(joints)]))


def turned(posed: PosedCharacter, pose: Pose, joint: int, turn: Floats) -> Pose:
    """Turn one joint by the world's rotation vector `turn` (3, frames)."""
    parent = posed.parent_transform(joint, pose)
    return turned_by(pose, [joint], parent[:, :, None], turn[:, None])


def swung(pose: Pose, joint: int, parent: Floats, start: Floats, end: Floats) -> Pose:
    """Swing `joint` by the shortest arc from the world direction `start` to `end`."""
    to_parent = transforms.inverse(parent)
    swing = quaternions.between(*(transforms.apply_to_vector(to_parent, v) for v in (start, end)))
    return pose.with_rotation(joint, quaternions.multiply(swing, pose.rotation[:, joint]))


def oriented(posed: PosedCharacter, pose: Pose, joint: int, rotation: Floats) -> Pose:
    """Give `joint` the world `rotation` (4, frames), as `transforms.rotation_of` reads it."""
    parent = posed.parent_transform(joint, pose)
    return pose.with_rotation(joint, local_rotation(parent, pose.scale[:, joint], rotation))


def local_rotation(parent: Floats, own_scale: Floats, world_rotation: Floats) -> Floats:
    """The local rotation that gives `world_rotation` under `parent`, allowing for mirrors."""
    signs = np.copysign(1.0, own_scale)
    signs[0] *= transforms.handedness(parent) * signs.prod(axis=0)
    wanted = transforms.compose(vectors.ZERO, world_rotation, signs)
    return transforms.rotation_of(transforms.multiply(transforms.inverse(parent), wanted))


def moved_by(posed: PosedCharacter, pose: Pose, joint: int, shift: Floats) -> Pose:
    """Move `joint` by the world vector `shift` (3, frames)."""
    to_parent = transforms.inverse(posed.parent_transform(joint, pose))
    local_shift = transforms.apply_to_vector(to_parent, shift)
    return pose.with_translation(joint, pose.translation[:, joint] + local_shift)


def with_end_carried(posed: PosedCharacter, chain: BoneChain, before: Pose, after: Pose) -> Pose:
    """Move a detached foot or hand along with the chain's virtual tip."""
    if chain.end is None or chain.tip_kind != "detached":
        return after
    gaps = [
        posed.transform(chain.end, pose)[:, 3] - posed.position(chain.tip, pose)
        for pose in (before, after)
    ]
    return moved_by(posed, after, chain.end, gaps[0] - gaps[1])
