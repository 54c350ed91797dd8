"""The loop that the iterative solvers share, and the pose that they start from."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from iktools.ik.chain import Chain
from iktools.ik.limits import Hinge
from iktools.ik.problem import Problem, Watcher
from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import Bools, Floats, Ints, spread

DEFAULT_PASSES = 1000

_STRAIGHT = 0.01  # joints this near the line to the target, as a share of the chain, are on it
_CURL = np.radians(30.0)


class Iterate(Protocol):
    """One pass of a solver. It is a dataclass of frames-last arrays, so frames can be dropped."""

    @property
    def values(self) -> Floats: ...

    @property
    def residual(self) -> Floats: ...

    @property
    def stuck(self) -> Bools: ...

    def advanced(self) -> Self: ...

    def points(self) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Iterated:
    values: Floats
    residual: Floats
    passes: Ints


def iterate(state: Iterate, tolerance: Floats, most: int, watch: Watcher | None = None) -> Iterated:
    """Advance each frame until it arrives, is stuck, or has had `most` passes."""
    active = np.arange(len(state.residual))
    result = Iterated(np.empty(state.values.shape), np.empty(len(active)), np.zeros_like(active))
    for passes in range(most + 1):
        finished = (state.residual <= tolerance) | state.stuck | (passes == most)
        if finished.any():
            done, going = np.flatnonzero(finished), np.flatnonzero(~finished)
            result.values[..., active[done]] = state.values.take(done, axis=-1)
            result.residual[active[done]] = state.residual[done]
            result.passes[active[done]] = passes
            if not len(going):
                break
            state, tolerance, active = batches.take((state, tolerance, active), going)
        state = state.advanced()
        if watch:
            watch(active, state.points())
    return result


def starting_pose(problem: Problem) -> tuple[Chain, Floats]:
    """The chain that a solver starts from, and its points (3, joints + 1, frames).

    It is the incoming pose, clamped to its limits, set to any preferred angles, and bent off the
    line to the target, where it would be singular.
    """
    chain = problem.chain.legal()
    turns = chain.turns.copy()
    for joint, limit in enumerate(chain.limits):
        if isinstance(limit, Hinge) and limit.preferred is not None:
            turns[:, joint] = limit.turn(np.full(1, limit.preferred))
    chain = chain.turned(turns)
    points, reach = chain.points(), chain.lengths.sum(axis=0)
    # With the target on the root, the line that matters is the chain's own.
    line = vectors.unit_or(problem.target, vectors.unit(points[:, 1]), 1e-6 * reach)
    # No turn of a straight chain brings its tip nearer along its own line: a gradient of zero.
    stalled = vectors.length(problem.target) < reach - problem.tolerance
    stalled &= vectors.length(points[:, -1] - problem.target) > problem.tolerance
    for joint in range(len(chain), 0, -1):
        if stalled.any():
            stalled &= vectors.length(vectors.reject(points[:, joint], line)) < _STRAIGHT * reach
    points = spread(points, problem.frames)
    if stalled.any():
        frames = np.flatnonzero(stalled)
        curled = _curled(batches.take(chain, frames))
        turns, points = spread(turns, problem.frames).copy(), points.copy()
        turns[..., frames], points[..., frames] = curled.turns, curled.points()
    return chain.turned(turns), points


def _curled(chain: Chain) -> Chain:
    turns, frames = chain.turns.copy(), chain.frames()
    first_bone = quaternions.rotate(frames[:, 0], chain.offsets[:, 0])
    sideways = vectors.perpendicular(vectors.unit_or(first_bone, vectors.Y))
    step = np.full(1, 2.0 * _CURL / len(chain))
    for joint, limit in enumerate(chain.limits[1:], start=1):
        if isinstance(limit, Hinge):
            angle = limit.angles(turns[:, joint])[0]
            towards_room = np.where(angle <= limit.ranges[0].centre + 1e-9, step, -step)
            curl = quaternions.about(limit.axis, towards_room)
        else:
            curl = quaternions.about(quaternions.unrotate(frames[:, joint], sideways), step)
        turns[:, joint] = quaternions.multiply(turns[:, joint], curl)
    return chain.turned(turns).legal()


def barely_moved(before: Floats, after: Floats) -> Bools:
    """Whether a pass changed the residual so little that the solver has stalled."""
    stuck: Bools = np.abs(before - after) <= 1e-6 * before
    return stuck
