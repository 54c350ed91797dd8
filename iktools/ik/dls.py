"""Damped least squares within the limits, restarted from fixed seeds where it gets stuck."""

import math
from dataclasses import dataclass, replace

import numpy as np

from iktools.ik.chain import reachable_band
from iktools.ik.iteration import Iterated, iterate, starting_pose
from iktools.ik.joint_space import JointSpace, coordinates_of
from iktools.ik.problem import Problem, Solution, Watcher, solved_by, watching_only
from iktools.maths import batches, vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints, join, split, spread

_DEFAULT_PASSES = 100
_RESTART_ROUNDS = (3, 12, 48)  # seeds in each round; a round runs only where all before it failed
_SEEDED_JOINTS = 2048  # seeds × joints for one frame, so a very long chain gets fewer rounds
_FIRST_DAMPING = 0.3
_HASTY, _PATIENT = 0.1, 1e-3  # the least gain in a pass that counts as progress
_SEEDS_AT_ONCE = 4096


def solve_dls(
    problem: Problem, passes: int | None = None, watch: Watcher | None = None, restart: bool = True
) -> Solution:
    """Solve by damped least squares. `passes` caps each attempt; the kept one's are reported."""
    most = _DEFAULT_PASSES if passes is None else passes
    chain, _ = starting_pose(problem)
    coordinates = coordinates_of(chain)
    start = spread(coordinates.angles(chain.turns), problem.frames)
    search = _Search(coordinates.space, problem.target, problem.tolerance, start)
    # Only limits make dead ends. Outside the band nothing arrives, and a few seeds are enough.
    may_restart = np.full(problem.frames, restart and not chain.is_free)
    margin = reachable_band(chain.lengths).margin(vectors.length(problem.target))
    best = search.descend(start, np.where(may_restart, _HASTY, _PATIENT), most, watch)
    seeds_used = 0
    for count in _rounds_for(len(chain)):
        hopeful = may_restart & ((margin >= -problem.tolerance) | (not seeds_used))
        missed = np.flatnonzero(hopeful & (best.residual > problem.tolerance))
        if not len(missed):
            break
        seeds = _seeds(coordinates.space, seeds_used, count)
        for chunk in batches.chunks(len(missed), _SEEDS_AT_ONCE // count):
            _restart(search, best, missed[chunk], seeds, most, watch)
        seeds_used += count
    _settle(search, best, np.flatnonzero(may_restart & (best.residual > problem.tolerance)), most)
    return solved_by("dls", coordinates.turns(best.values), best.residual, best.passes)


def tries_every_seed(joints: int) -> bool:
    return _rounds_for(joints) == _RESTART_ROUNDS


def _rounds_for(joints: int) -> tuple[int, ...]:
    affordable = np.cumsum(_RESTART_ROUNDS) * joints <= _SEEDED_JOINTS
    return _RESTART_ROUNDS[: affordable.sum()]


@dataclass(frozen=True, eq=False)
class _Search:
    space: JointSpace
    target: Floats
    tolerance: Floats
    incoming: Floats  # (freedoms, frames)

    def descend(
        self, angles: Floats, least_gain: Floats, most: int, watch: Watcher | None = None
    ) -> Iterated:
        points, jacobian = self.space.points_and_jacobian(angles)
        error = self.target - points[:, -1]
        frames = angles.shape[-1]
        reach = vectors.length(self.space.offsets).sum(axis=0)
        damping = spread(_FIRST_DAMPING * reach, frames)
        progress = vectors.length(error), damping, least_gain, np.zeros(frames, dtype=int)
        first = _Pass(self.space, self.target, angles, jacobian, error, *progress)
        return iterate(first, self.tolerance, most, watch)


def _restart(
    search: _Search, best: Iterated, frames: Ints, seeds: Floats, most: int, watch: Watcher | None
) -> None:
    """Try every seed on each of `frames`, and write any improvement into `best`."""
    count = seeds.shape[1]
    tries = batches.take(search, np.repeat(frames, count))
    hasty = np.full(1, _HASTY)
    found = tries.descend(np.tile(seeds, len(frames)), hasty, most)
    moved = vectors.length(vectors.wrap_angle(found.values - tries.incoming)).reshape(-1, count)
    arrived = (found.residual <= tries.tolerance).reshape(-1, count)
    nearest_pose = np.where(arrived, moved, np.inf).argmin(axis=1)
    nearest_tip = found.residual.reshape(-1, count).argmin(axis=1)
    seed = np.where(arrived.any(axis=1), nearest_pose, nearest_tip)
    chosen = np.arange(len(frames)) * count + seed
    # A gain that is lost in the tolerance is not worth leaving the incoming pose for.
    worthwhile = found.residual[chosen] < best.residual[frames] - search.tolerance[frames]
    better = worthwhile | arrived.any(axis=1)
    _overwrite(best, frames[better], batches.take(found, chosen[better]))
    if watch and better.any():
        kept = frames[better]
        replay = batches.take(search, kept)
        replay.descend(seeds[:, seed[better]], hasty, most, watching_only(watch, kept))


def _settle(search: _Search, best: Iterated, frames: Ints, most: int) -> None:
    """Continue the attempts that were abandoned early, with their remaining passes."""
    frames = frames[best.passes[frames] <= most // 2]
    if len(frames):
        unhurried = batches.take(search, frames)
        found = unhurried.descend(best.values[:, frames], np.full(1, _PATIENT), most // 2)
        _overwrite(best, frames, replace(found, passes=found.passes + best.passes[frames]))


def _overwrite(best: Iterated, frames: Ints, found: Iterated) -> None:
    best.values[:, frames] = found.values
    best.residual[frames] = found.residual
    best.passes[frames] = found.passes


def _seeds(space: JointSpace, first: int, count: int) -> Floats:
    """Legal poses (freedoms, count) from a low-discrepancy sequence, the same in every run."""
    freedoms = len(space.low)
    ratio = 2.0
    for _ in range(20):  # the generalised golden ratio, whose powers never line up
        ratio = (1.0 + ratio) ** (1.0 / (freedoms + 1))
    strides = ratio ** -np.arange(1.0, freedoms + 1)[:, None]
    fractions = (0.5 + strides * np.arange(first, first + count) * 7.0) % 1.0
    low = np.where(np.isfinite(space.low), space.low, -math.pi)
    high = np.where(np.isfinite(space.high), space.high, math.pi)
    space.swings(high)[:] = np.minimum(space.cones, 2.0)
    space.swings(low)[:] = -np.minimum(space.cones, 2.0)
    return space.within_limits(low + (high - low) * fractions)


@dataclass(frozen=True, eq=False)
class _Pass:
    """One Levenberg–Marquardt step. A step that makes things worse is taken back."""

    space: JointSpace
    target: Floats
    values: Floats
    jacobian: Floats
    error: Floats
    residual: Floats
    damping: Floats  # times the residual, this is λ²: heavy far away and fading on arrival
    least_gain: Floats
    idle_passes: Ints

    @property
    def stuck(self) -> Bools:
        return self.idle_passes >= 4

    def points(self) -> Floats:
        return self.space.points_and_jacobian(self.values)[0]

    def advanced(self) -> "_Pass":
        space, damping = self.space, self.damping * self.residual + TINY**0.25
        step = damped_step(self.jacobian, self.error, damping)
        usable = space.without_blocked(self.jacobian, self.values, step)
        angles = space.within_limits(self.values + damped_step(usable, self.error, damping))
        points, jacobian = space.points_and_jacobian(angles)
        error = self.target - points[:, -1]
        residual = vectors.length(error)
        progressed = residual < self.residual * (1.0 - self.least_gain)
        worse = np.flatnonzero(residual >= self.residual)
        damping = self.damping * 0.4
        if len(worse):
            for new, old in (
                (angles, self.values),
                (jacobian, self.jacobian),
                (error, self.error),
                (residual, self.residual),
                (damping, self.damping * 6.0),
            ):
                new[..., worse] = old[..., worse]
        idle = np.where(progressed, 0, self.idle_passes + 1)
        return _Pass(
            space, self.target, angles, jacobian, error, residual, damping, self.least_gain, idle
        )


def damped_step(jacobian: Floats, error: Floats, damping: Floats) -> Floats:
    """`Jᵀ (J Jᵀ + λ² I)⁻¹ e`, for a Jacobian of (3, freedoms, frames)."""
    x, y, z = jacobian
    sums = [vectors.dot(*rows) for rows in ((x, x), (y, y), (z, z), (x, y), (x, z), (y, z))]
    xx, yy, zz, xy, xz, yz, ridge = split(np.array([*sums, damping]))
    xx, yy, zz = xx + ridge, yy + ridge, zz + ridge
    # The symmetric 3 × 3 system, by cofactors.
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    ex, ey, ez = split(error / np.maximum(xx * a + xy * b + xz * c, ridge * ridge * ridge))
    pull = join((a * ex + b * ey + c * ez, b * ex + d * ey + e * ez, c * ex + e * ey + f * ez), 2)
    step: Floats = np.einsum("ikf,if->kf", jacobian, pull)
    return step
