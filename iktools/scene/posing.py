"""Changing a pose by what should happen in the world, under any parent: mirrored or sheared."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain
from iktools.rig.pose import Pose
from iktools.scene.stage import Actor


def turned_by(pose: Pose, joints: Sequence[int], parents: Floats, turns: Floats) -> Pose:
    """Turn `joints` by rotation vectors (3, joints, frames) that are given in the world.

    `parents` (3, 4, joints, frames) holds the world transform of each joint's parent.
    """
    axes = vectors.unit(transforms.apply_to_vector(transforms.inverse(parents), turns))
    local = quaternions.about(axes * transforms.handedness(parents), vectors.length(turns))
    return pose.with_rotations(joints, quaternions.multiply(local, pose.rotation[:, list(joints)]))


def swung(pose: Pose, joint: int, parent: Floats, start: Floats, end: Floats) -> Pose:
    """Turn `joint` so that what it has along the world direction `start` lies along `end`."""
    to_parent = transforms.inverse(parent)
    swing = quaternions.between(*(transforms.apply_to_vector(to_parent, v) for v in (start, end)))
    return pose.with_rotation(joint, quaternions.multiply(swing, pose.rotation[:, joint]))


def oriented(actor: Actor, pose: Pose, joint: int, rotation: Floats) -> Pose:
    """Give `joint` the world `rotation` (4, frames), as `transforms.rotation_of` reads it."""
    parent = actor.parent_transform(joint, pose)
    return pose.with_rotation(joint, local_rotation(parent, pose.scale[:, joint], rotation))


def local_rotation(parent: Floats, own_scale: Floats, world_rotation: Floats) -> Floats:
    """A world rotation leaves out a mirror in x, so the bone's own signs are put in and out."""
    signs = np.copysign(1.0, own_scale)
    signs[0] *= transforms.handedness(parent) * signs.prod(axis=0)
    wanted = transforms.compose(vectors.ZERO, world_rotation, signs)
    return transforms.rotation_of(transforms.multiply(transforms.inverse(parent), wanted))


def moved_by(actor: Actor, pose: Pose, joint: int, shift: Floats) -> Pose:
    """Move `joint` by the world vector `shift` (3, frames)."""
    to_parent = transforms.inverse(actor.parent_transform(joint, pose))
    local_shift = transforms.apply_to_vector(to_parent, shift)
    return pose.with_translation(joint, pose.translation[:, joint] + local_shift)


def with_end_carried(actor: Actor, chain: BoneChain, before: Pose, after: Pose) -> Pose:
    """A foot that is not below its shin keeps its place beside the virtual tip."""
    if chain.end is None or chain.tip_kind != "detached":
        return after
    gaps = [
        actor.transform(chain.end, pose)[:, 3] - actor.position(chain.tip, pose)
        for pose in (before, after)
    ]
    return moved_by(actor, after, chain.end, gaps[0] - gaps[1])
