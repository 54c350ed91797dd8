"""Leaning a trunk until the shoulders and the head are near enough to their targets."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.solvers.iteration import iterate

_MOST_PASSES = 12


@dataclass(frozen=True, eq=False)
class Trunk:
    """A small tree of joints, parents first, and the points that it carries."""

    pivots: Floats  # (3, joints, frames)
    parents: tuple[int, ...]  # −1 for a joint that hangs from the fixed hips
    ranges: Floats  # (joints, 1): how far each may turn, in radians
    points: Floats  # (3, points, frames)
    carriers: tuple[int, ...]  # the joint that each point hangs from


@dataclass(frozen=True, eq=False)
class Pulls:
    targets: Floats  # (3, points, frames)
    slack: Floats  # (points, frames): how far off a point may stay, such as an arm's length


def solve_lean(trunk: Trunk, pulls: Pulls, tolerance: Floats) -> Floats:
    """(3, joints, frames): each joint's turn as a rotation vector, in the trunk's incoming space."""
    owners = (*trunk.parents, *trunk.carriers)
    moved_by = np.zeros((len(owners), len(trunk.parents)))
    for row, owner in enumerate(owners):
        if owner >= 0:
            moved_by[row] = moved_by[owner]
            moved_by[row, owner] = 1.0
    places = np.concatenate((trunk.pivots, trunk.points), axis=1)
    links = places - places[:, np.maximum(owners, 0)]
    tree = _Tree(trunk.parents, owners, moved_by[:, :, None], trunk.ranges, places, links)
    still = np.zeros(len(tolerance), dtype=bool)
    first = _measured(tree, pulls, np.zeros(trunk.pivots.shape), still)
    return iterate(first, tolerance, _MOST_PASSES).values


@dataclass(frozen=True, eq=False)
class _Tree:
    """Joints, then points, as one list of places."""

    parents: tuple[int, ...]
    owners: tuple[int, ...]
    moved_by: Floats  # (places, joints, 1): 1 where the joint is above the place
    ranges: Floats
    places: Floats  # (3, places, frames)
    links: Floats  # (3, places, frames): from each place's owner


@dataclass(frozen=True, eq=False)
class _Pass:
    """One damped least squares step. No step is taken back, so the lean changes smoothly."""

    tree: _Tree
    pulls: Pulls
    values: Floats
    bases: Floats  # (4, joints, frames): how far each joint's parent has turned
    places: Floats
    shortfalls: Floats  # (3, points, frames)
    residual: Floats
    stuck: Bools

    def points(self) -> Floats:
        return self.places

    def advanced(self) -> "_Pass":
        tree, joints = self.tree, len(self.tree.parents)
        levers = self.places[:, joints:, None] - self.places[:, None, :joints]
        levers *= tree.moved_by[joints:] * tree.ranges  # stiff joints take a smaller part
        # A point with slack matters only along its line to the target; one without, on all axes.
        along = vectors.unit(self.shortfalls)
        across = np.eye(3)[:, :, None, None] - along[:, None] * along
        directions = along[:, None] * along + across * (self.pulls.slack == 0.0)
        rows = vectors.cross(levers[:, None], directions[:, :, :, None])
        frames = rows.shape[-1]
        jacobian = rows.transpose(4, 1, 2, 0, 3).reshape(frames, -1, 3 * joints)
        size = np.sqrt((levers * levers).sum(axis=(0, 1, 2)))
        damping = (0.3 * size * self.residual + 1e-9 * size**2 + TINY)[:, None, None]
        normal = jacobian @ jacobian.transpose(0, 2, 1) + damping * np.eye(jacobian.shape[1])
        pull = np.linalg.solve(normal, self.shortfalls.reshape(-1, frames).T[:, :, None])
        step = (jacobian * pull).sum(axis=1).T.reshape(3, joints, frames) * tree.ranges
        turns = vectors.cap(self.values + quaternions.unrotate(self.bases, step), tree.ranges)
        settled = np.abs(turns - self.values).max(axis=(0, 1)) < 1e-3 * self.residual / (
            size + TINY
        )
        return _measured(tree, self.pulls, turns, settled)


def _measured(tree: _Tree, pulls: Pulls, turns: Floats, stuck: Bools) -> _Pass:
    joints = len(tree.parents)
    own = quaternions.from_rotation_vector(turns)
    turned = np.empty((4, joints + 1, turns.shape[-1]))
    turned[:, -1] = quaternions.IDENTITY  # what a parent of −1 finds
    for joint, parent in enumerate(tree.parents):
        turned[:, joint] = quaternions.multiply(turned[:, parent], own[:, joint])
    above = turned[:, tree.owners]
    shifts = quaternions.rotate(above, tree.links) - tree.links
    places = (
        tree.places + shifts + np.einsum("pj,ijf->ipf", tree.moved_by[..., 0], shifts[:, :joints])
    )
    to_target = pulls.targets - places[:, joints:]
    shortfalls = to_target - vectors.cap(to_target, pulls.slack)
    residual = vectors.length(shortfalls).max(axis=0)
    return _Pass(tree, pulls, turns, above[:, :joints], places, shortfalls, residual, stuck)
