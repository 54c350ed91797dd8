"""A leg of three or more segments, solved so that it keeps its zigzag.

All of its bends open or close in proportion until it is as long as the way to the goal, and the
whole leg then swings onto that. So the result changes smoothly with the pose and the goal, and a
cycle still loops.
"""

from collections.abc import Callable

import numpy as np

from iktools.ik.posing import PosedCharacter, turned_by
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, spread
from iktools.rig.chains import BoneChain
from iktools.rig.pose import Pose

_TIGHTEST_BEND = np.radians(165.0)
_MOST_FOLD = 8.0  # times the bends that it came with
_HALVINGS = 10


def fold_to_reach(
    posed: PosedCharacter, pose: Pose, chain: BoneChain, goal: Floats, active: Bools
) -> Pose:
    """The pose with the chain's tip on `goal` (3, frames), or as near as folding brings it."""
    joints = list(chain.joints)
    places = [posed.transform(it, pose)[:, 3] for it in joints] + [posed.position(chain.tip, pose)]
    points = np.stack([spread(it, pose.frames) for it in places], axis=1)
    segments, way = np.diff(points, axis=1), goal - points[:, 0]
    axes = vectors.unit(vectors.cross(segments[:, :-1], segments[:, 1:]))
    bends = vectors.angle_between(segments[:, :-1], segments[:, 1:])

    def changes(fold: Floats) -> Floats:
        folded: Floats = np.minimum(bends * fold, np.maximum(bends, _TIGHTEST_BEND))
        return folded - bends

    def span(fold: Floats) -> Floats:
        """From the root to the tip, worked out from the tip upwards."""
        turns, below = quaternions.about(axes, changes(fold)), segments[:, -1]
        for at in reversed(range(len(bends))):
            below = segments[:, at] + quaternions.rotate(turns[:, at], below)
        return below

    fold = _fold_for(lambda it: vectors.length(span(it)) - vectors.length(way), bends)
    swing = quaternions.to_rotation_vector(quaternions.between(span(fold), way))
    turns = np.concatenate((swing[:, None], axes * changes(fold)), axis=1) * active
    parents = np.stack([posed.parent_transform(it, pose) for it in joints], axis=2)
    return turned_by(pose, joints, parents, turns)


def _fold_for(excess: Callable[[Floats], Floats], bends: Floats) -> Floats:
    """(frames,): the factor on `bends` that leaves no `excess` length, by bisection."""
    tightest = np.clip(_TIGHTEST_BEND / (bends.mean(axis=0) + TINY), 1.0, _MOST_FOLD)
    curled = np.maximum(np.pi / (0.5 * bends.sum(axis=0) + TINY), 1.0)  # an arch closes there
    as_it_is = np.ones(bends.shape[-1])
    is_long = excess(as_it_is) > 0.0
    low, high = 1.0 * is_long, np.where(is_long, np.minimum(tightest, curled), 1.0)
    for _ in range(_HALVINGS):
        middle = 0.5 * (low + high)
        is_long = excess(middle) > 0.0
        low, high = np.where(is_long, middle, low), np.where(is_long, high, middle)
    over, under = excess(low), excess(high)
    fold: Floats = low + (high - low) * np.clip(over / np.maximum(over - under, TINY), 0.0, 1.0)
    return fold
