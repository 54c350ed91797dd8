"""A leg of three or more segments, solved so that it keeps its zigzag.

All its bends open or close in proportion until its length is the distance to the goal, and the
whole leg then swings onto the goal. So the result changes smoothly, and a cycle still loops.
"""

import numpy as np

from iktools.ik.posing import PosedCharacter, turned_by
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, spread
from iktools.rig.chains import BoneChain
from iktools.rig.pose import Pose

_TIGHTEST_BEND = np.radians(165.0)
_NEWTON_STEPS = 12
_CLOSE_ENOUGH = 1e-7


def fold_to_reach(
    posed: PosedCharacter, pose: Pose, chain: BoneChain, goal: Floats, active: Bools
) -> Pose:
    """The pose with the chain's tip on `goal` (3, frames), or as near as folding brings it."""
    joints = list(chain.joints)
    places = [posed.transform(it, pose)[:, 3] for it in joints] + [posed.position(chain.tip, pose)]
    points = np.stack([spread(it, pose.frames) for it in places], axis=1)
    segments, way = np.diff(points, axis=1), goal - points[:, 0]
    axes = vectors.unit(vectors.cross(segments[:, :-1], segments[:, 1:]))
    given = bends = vectors.angle_between(segments[:, :-1], segments[:, 1:])
    span, slopes = _folded(segments, axes, bends - given)
    for _ in range(_NEWTON_STEPS):
        excess = (vectors.length(span) - vectors.length(way)) * active
        if (np.abs(excess) <= _CLOSE_ENOUGH * vectors.length(way)).all():
            break
        # Newton's method on the logarithms of the bends, so that none can change its side.
        gains = slopes * bends
        shares = np.tanh(4.0 * gains / (np.abs(gains).max(axis=0) + TINY))
        steps = np.clip(-excess * shares / ((gains * shares).sum(axis=0) + TINY), -1.0, 0.5)
        bends = np.minimum(bends * np.exp(steps), np.maximum(given, _TIGHTEST_BEND))
        span, slopes = _folded(segments, axes, bends - given)
    swing = quaternions.to_rotation_vector(quaternions.between(span, way))
    turns = np.concatenate((swing[:, None], axes * (bends - given)), axis=1) * active
    parents = np.stack([posed.parent_transform(it, pose) for it in joints], axis=2)
    return turned_by(pose, joints, parents, turns)


def _folded(segments: Floats, axes: Floats, changes: Floats) -> tuple[Floats, Floats]:
    """The root-to-tip vector after the bends change, and its length's derivative by each bend."""
    turns = quaternions.about(axes, changes)
    below, sweeps = segments[:, -1], np.zeros(axes.shape)
    for at in reversed(range(len(changes))):
        below = quaternions.rotate(turns[:, at], below)
        sweeps[:, at + 1 :] = quaternions.rotate(turns[:, at, None], sweeps[:, at + 1 :])
        sweeps[:, at] = vectors.cross(axes[:, at], below)
        below = below + segments[:, at]
    return below, vectors.dot(sweeps, vectors.unit(below)[:, None])
