"""Forward kinematics. `placement` (3, 4, frames) is where the model stands."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import batches, quaternions, transforms
from iktools.maths.arrays import Floats
from iktools.rig.pose import Marker, Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton

_MANY_FRAMES = 128


def world_transforms(
    skeleton: Skeleton, pose: Pose, placement: Floats = transforms.IDENTITY
) -> Floats:
    """(3, 4, joints, frames). The positions are `[:, 3]`."""
    walk = _joint_by_joint if pose.frames >= _MANY_FRAMES else _level_by_level
    return walk(skeleton, pose, placement)


def _joint_by_joint(skeleton: Skeleton, pose: Pose, placement: Floats) -> Floats:
    """For many frames. It copies no parent, and local transforms stay in the cache."""
    world = np.empty((3, 4, len(skeleton), pose.frames))
    for joints in batches.cached_rows(len(skeleton), pose.frames):
        local = pose.transforms(joints)
        for row, parent in enumerate(skeleton.parents[joints]):
            above = placement if parent == NO_PARENT else world[:, :, parent]
            transforms.multiply(above, local[:, :, row], out=world[:, :, joints.start + row])
    return world


def _level_by_level(skeleton: Skeleton, pose: Pose, placement: Floats) -> Floats:
    """For few frames. It makes the fewest calls into numpy."""
    local = pose.transforms()
    world = np.empty_like(local)
    for depth, (level, parents) in enumerate(skeleton.levels):
        above = world.take(parents, axis=2) if depth else placement[:, :, None]
        transforms.multiply(above, local[:, :, level], out=world[:, :, level])
    return world


def transforms_along(pose: Pose, path: Sequence[int], above: Floats) -> list[Floats]:
    """The transform (3, 4, frames) of each joint on a `path` that hangs from `above`."""
    local = pose.transforms(path)
    found = []
    for step in range(len(path)):
        above = transforms.multiply(above, local[:, :, step])
        found.append(above)
    return found


def world_transform(
    skeleton: Skeleton, pose: Pose, joint: int, placement: Floats = transforms.IDENTITY
) -> Floats:
    """(3, 4, frames) of one joint, at the cost of its ancestors only."""
    if joint == NO_PARENT:
        return placement
    return transforms_along(pose, skeleton.lineage(joint), placement)[-1]


def world_position(
    skeleton: Skeleton, pose: Pose, marker: Marker, placement: Floats = transforms.IDENTITY
) -> Floats:
    return marker.position(world_transform(skeleton, pose, marker.joint, placement))


def world_rotations(
    skeleton: Skeleton,
    pose: Pose,
    joints: Sequence[int] | None = None,
    above: Floats = quaternions.IDENTITY,
) -> Floats:
    """(4, joints, frames), at the cost of their ancestors only. The size of scales is left out.

    A mirror is a half turn times −1, and as −1 commutes with every rotation it is left out too.
    """
    wanted = range(len(skeleton)) if joints is None else joints
    found, least = {NO_PARENT: above}, skeleton.rest.scale.min(axis=0)[:, 0]
    for joint in sorted({it for end in joints or () for it in skeleton.lineage(end)}) or wanted:
        turn = quaternions.multiply(found[skeleton.parents[joint]], pose.rotation[:, joint])
        if least[joint] < 0.0:
            turn = quaternions.multiply(turn, half_turn_of(skeleton.rest.scale[:, joint]))
        found[joint] = turn
    return np.stack([found[joint] for joint in wanted], axis=1)


def half_turn_of(scale: Floats) -> Floats:
    """The half turn that negative scales amount to, apart from a uniform factor of −1."""
    signs = np.copysign(1.0, scale)
    kept = signs * signs.prod(axis=0) > 0.0
    unturned = kept.all(axis=0)
    return quaternions.from_parts((kept & ~unturned).astype(float), unturned)
