"""FABRIK: drag the joints after the target, then back after the root."""

from dataclasses import dataclass

import numpy as np

from iktools.ik.chain import Chain
from iktools.ik.iteration import DEFAULT_PASSES, barely_moved, iterate, starting_pose
from iktools.ik.problem import Problem, Solution, Watcher, solved_by
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, spread


def solve_fabrik(
    problem: Problem, passes: int | None = None, watch: Watcher | None = None
) -> Solution:
    (chain, points), target = starting_pose(problem), problem.target
    residual, stuck = vectors.length(points[:, -1] - target), np.zeros(problem.frames, dtype=bool)
    most = DEFAULT_PASSES if passes is None else passes
    if chain.is_free:
        start = _FreePass(points, chain.lengths, target, residual, stuck)
        outcome = iterate(start, problem.tolerance, most, watch)
        turns = problem.chain.following(outcome.values).turns
    else:
        chain = chain.turned(spread(chain.turns, problem.frames))
        limited = _LimitedPass(chain, points, target, residual, stuck)
        outcome = iterate(limited, problem.tolerance, most, watch)
        turns = outcome.values
    return solved_by("fabrik", turns, outcome.residual, outcome.passes)


def _drag(points: Floats, lengths: Floats, lead: Floats, dragged: Floats) -> None:
    """Put the first point on `lead`, and pull each next one along. Writes into `dragged`."""
    dragged[:, 0] = lead
    ahead, *placed = dragged.swapaxes(0, 1)
    for point, length, place in zip(points.swapaxes(0, 1)[1:], lengths, placed, strict=True):
        link = point - ahead
        link[1] += TINY  # so that two points on one spot still have a direction
        link *= length / vectors.length(link)
        ahead = np.add(ahead, link, out=place)


def _towards_target(points: Floats, lengths: Floats, target: Floats) -> Floats:
    dragged = np.empty(points.shape)
    _drag(points[:, ::-1], lengths[::-1], target, dragged[:, ::-1])
    return dragged


@dataclass(frozen=True, eq=False)
class _FreePass:
    """With no limits only the points matter, and rotations are found once at the end."""

    values: Floats
    lengths: Floats
    target: Floats
    residual: Floats
    stuck: Bools

    def points(self) -> Floats:
        return self.values

    def advanced(self) -> "_FreePass":
        points = _towards_target(self.values, self.lengths, self.target)
        beyond = vectors.length(self.target) >= self.lengths.sum(axis=0)
        if beyond.any():
            points = np.where(beyond, 2.0 * self.target[:, None], points)
        _drag(points, self.lengths, vectors.ZERO, points)
        residual = vectors.length(points[:, -1] - self.target)
        stuck = beyond | barely_moved(self.residual, residual)
        return _FreePass(points, self.lengths, self.target, residual, stuck)


@dataclass(frozen=True, eq=False)
class _LimitedPass:
    """On the way back from the root, each bone turns only as far as its limit lets it."""

    chain: Chain
    current: Floats
    target: Floats
    residual: Floats
    stuck: Bools

    @property
    def values(self) -> Floats:
        return self.chain.turns

    def points(self) -> Floats:
        return self.current

    def advanced(self) -> "_LimitedPass":
        chain = self.chain.following(_towards_target(self.current, self.chain.lengths, self.target))
        chain = chain.turned(quaternions.normalise(chain.turns))
        points = chain.points()
        residual = vectors.length(points[:, -1] - self.target)
        stuck = barely_moved(self.residual, residual)
        return _LimitedPass(chain, points, self.target, residual, stuck)
