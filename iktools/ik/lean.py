"""Leaning a trunk until the shoulders and the head are near enough to their targets.

This runs on every drag in the viewer, where a numpy call costs more than its arithmetic. So
rotations are matrices here, and cross products are sums over the Levi-Civita symbol.
"""

from dataclasses import dataclass

import numpy as np

from iktools.ik.iteration import iterate
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats

_MOST_PASSES = 10
_EYE = np.eye(3)[:, :, None, None]
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3))


@dataclass(frozen=True, eq=False)
class LeaningTrunk:
    """A small tree of joints, parents first, and the points that it carries."""

    pivots: Floats  # (3, joints, frames)
    parents: tuple[int, ...]  # −1 for a joint that hangs from the fixed hips
    ranges: Floats  # (joints, 1): how far each may turn, in radians
    caps: Floats  # (joints, frames): the same for this pull, which may be less
    points: Floats  # (3, points, frames)
    carriers: tuple[int, ...]  # the joint that each point hangs from


@dataclass(frozen=True, eq=False)
class Pulls:
    targets: Floats  # (3, points, frames)
    slack: Floats  # (points, frames): how far off a point may stay, such as an arm's length


def solve_lean(trunk: LeaningTrunk, pulls: Pulls, tolerance: Floats) -> Floats:
    """(3, joints, frames): each joint's turn as a rotation vector, in the incoming space."""
    owners, joints = (*trunk.parents, *trunk.carriers), len(trunk.parents)
    on_path = np.eye(len(owners))
    for row, owner in enumerate(owners):
        if owner >= 0:
            on_path[row] += on_path[owner]
    places = np.concatenate((trunk.pivots, trunk.points), axis=1)
    links = places - places[:, owners] * (np.array(owners) >= 0)[:, None]
    mobility = on_path[joints:, :joints, None] * trunk.ranges  # stiff joints take a smaller part
    levers = (trunk.points[:, :, None] - trunk.pivots[:, None]) * mobility
    size = np.sqrt((levers * levers).sum(axis=(0, 1, 2))) + TINY
    tree = _Tree(owners, on_path[:, :, None], links, trunk.ranges, trunk.caps, mobility, size)
    still = np.zeros(len(tolerance), dtype=bool)
    first = _measured(tree, pulls, np.zeros(trunk.pivots.shape), still)
    return iterate(first, tolerance, _MOST_PASSES).values


@dataclass(frozen=True, eq=False)
class _Tree:
    """Joints, then points, as one list of places."""

    owners: tuple[int, ...]
    on_path: Floats  # (places, places, 1): 1 where the second is the first, or above it
    links: Floats  # (3, places, frames): from each place's owner
    ranges: Floats
    caps: Floats
    mobility: Floats  # (points, joints, 1): how freely each joint moves each point
    size: Floats  # (frames,): about how far the points can move


@dataclass(frozen=True, eq=False)
class _Pass:
    """One damped least squares step. No step is taken back, so the lean changes smoothly."""

    tree: _Tree
    pulls: Pulls
    values: Floats
    bases: Floats  # (3, 3, joints, frames): how far each joint's parent has turned
    places: Floats
    shortfalls: Floats  # (3, points, frames)
    residual: Floats
    stuck: Bools

    def points(self) -> Floats:
        return self.places

    def advanced(self) -> "_Pass":
        tree, joints, frames = self.tree, self.values.shape[1], len(self.residual)
        levers = (self.places[:, joints:, None] - self.places[:, None, :joints]) * tree.mobility
        # A point with slack matters only along its line to the target; one without, on all axes.
        along = vectors.unit(self.shortfalls)
        directions = np.where(self.pulls.slack == 0.0, _EYE, along[:, None] * along)
        crossed = np.einsum("abc,bpjf->acpjf", _LEVI_CIVITA, levers)
        rows = np.einsum("acpjf,crpf->frpaj", crossed, directions).reshape(frames, -1, 3 * joints)
        damping = tree.size * (0.2 * self.residual + 1e-9 * tree.size) + TINY
        normal = rows @ rows.transpose(0, 2, 1) + damping[:, None, None] * np.eye(rows.shape[1])
        pull = np.linalg.solve(normal, self.shortfalls.reshape(-1, frames).T[:, :, None])
        step = (rows * pull).sum(axis=1).T.reshape(3, joints, frames) * tree.ranges
        turns = self.values + np.einsum("bajf,bjf->ajf", self.bases, step)
        turns = vectors.cap(turns, tree.caps)
        settled = np.abs(turns - self.values).max(axis=(0, 1)) * tree.size < 3e-3 * self.residual
        return _measured(tree, self.pulls, turns, settled)


def _measured(tree: _Tree, pulls: Pulls, turns: Floats, stuck: Bools) -> _Pass:
    joints, own = turns.shape[1], _rotation_matrices(turns)
    turned = np.empty((3, 3, joints + 1, turns.shape[-1]))
    turned[:, :, -1:] = _EYE  # what an owner of −1 finds
    for joint, parent in enumerate(tree.owners[:joints]):
        np.einsum("abf,bcf->acf", turned[:, :, parent], own[:, :, joint], out=turned[:, :, joint])
    above = turned.take(tree.owners, axis=2)
    links = np.einsum("abqf,bqf->aqf", above, tree.links)
    places = np.einsum("pq,aqf->apf", tree.on_path[..., 0], links)
    to_target = pulls.targets - places[:, joints:]
    distance = vectors.length(to_target)
    short = np.maximum(distance - pulls.slack, 0.0)
    shortfalls = to_target * (short / (distance + TINY))
    bases = above[:, :, :joints]
    return _Pass(tree, pulls, turns, bases, places, shortfalls, short.max(axis=0), stuck)


def _rotation_matrices(turns: Floats) -> Floats:
    """(3, 3, joints, frames), by Rodrigues' formula."""
    angle = vectors.length(turns)
    axis, cosine = turns / (angle + TINY), np.cos(angle)
    skew = np.einsum("abc,bjf->acjf", _LEVI_CIVITA, axis * np.sin(angle))
    matrices: Floats = _EYE * cosine + skew + axis[:, None] * (axis * (1.0 - cosine))
    return matrices
