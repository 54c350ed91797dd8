"""Why a solve missed, found by solving again: with the best solver, then without limits."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.ik.chain import Chain
from iktools.ik.dls import solve_dls, tries_every_seed
from iktools.ik.limits import Ball, Hinge
from iktools.ik.problem import Problem, Solution, SolverName
from iktools.ik.solve import solve
from iktools.ik.two_bone import hinge_angle
from iktools.maths import batches
from iktools.maths.arrays import Bools, Floats, Ints

_PATIENT_PASSES = 2000
_MOST_JOINTS_TRIED_ALONE = 16
# What one search may do, which only a long chain uses up.
_JOINT_PASSES = 40_000
_JOINT_FRAMES = 4096
_FRAMES_FOR_FREE = 800  # a pass over this many costs as much again as the calls that make it


@dataclass(eq=False)
class Budget:
    """The solver passes that all of a run's searches may spend together: a few seconds' worth."""

    joint_passes: float = 50_000.0


@dataclass(frozen=True, eq=False)
class Causes:
    """Why each frame missed. Arrays are (frames,), and meaningless where the solve arrived."""

    legal_pose_arrives: Bools
    passes_needed: Ints  # by the same solver; 0 if no number of passes is enough
    wanted: Floats  # (4, joints, frames): the turns with the blocking limits opened
    wanted_arrives: Bools
    ran_out: Bools  # the budget did not cover a whole search, so an arrival may have been missed


def no_causes(solution: Solution) -> Causes:
    none = np.zeros(len(solution.residual), dtype=bool)
    passes = np.zeros(len(none), dtype=int)
    return Causes(none, passes, solution.turns.copy(), none.copy(), none.copy())


def find_causes(
    problem: Problem,
    solution: Solution,
    solver: SolverName,
    missed: Bools,
    may_arrive: Bools,
    budget: Budget,
) -> Causes:
    """Find the cause of each miss. `may_arrive` marks where a better solver is worth trying."""
    causes = no_causes(solution)
    nearest, joints = solution.turns.copy(), len(problem.chain)
    if not tries_every_seed(joints):
        causes.ran_out[:] = missed
        worst_first = np.argsort(-solution.residual * missed, kind="stable")
        missed = missed & (np.argsort(worst_first) <= _JOINT_FRAMES // joints)
    frames = np.flatnonzero(missed & may_arrive)
    if len(frames):
        some = batches.take(problem, frames)
        best = solve(some, "auto")
        causes.legal_pose_arrives[frames] = best.residual <= some.tolerance
        nearest[..., frames] = best.turns
    frames = np.flatnonzero(causes.legal_pose_arrives)
    if len(frames) and solver != "twoBone":
        needed, ran_out = _passes_needed(batches.take(problem, frames), solver, budget)
        causes.passes_needed[frames] = needed
        causes.ran_out[frames] |= ran_out
    frames = np.flatnonzero(missed & ~causes.legal_pose_arrives)
    if len(frames) and not problem.chain.is_free:
        blocked = batches.take(problem.starting_from(nearest), frames)
        causes.wanted[..., frames], causes.wanted_arrives[frames] = _least_opening(blocked)
    causes.ran_out[causes.passes_needed > 0] = False
    return causes


def _passes_needed(problem: Problem, solver: SolverName, budget: Budget) -> tuple[Ints, Bools]:
    """The passes that the solver needs, or 0 if it never arrives; and where the budget ran out."""
    joints = len(problem.chain)
    price = joints * (1.0 + problem.frames / _FRAMES_FOR_FREE)
    most = min(_PATIENT_PASSES, _JOINT_PASSES // joints, int(budget.joint_passes / price))
    if most < 1:
        return np.zeros(problem.frames, dtype=int), np.ones(problem.frames, dtype=bool)
    patient = solve(problem, solver, most)
    budget.joint_passes -= price * int(patient.passes.max())
    arrived = patient.residual <= problem.tolerance
    return patient.passes * arrived, ~arrived & (patient.passes >= most) & (most < _PATIENT_PASSES)


def limit_angles(chain: Chain, turns: Floats) -> list[tuple[Floats, ...]]:
    """For each joint, one (frames,) angle for each range of its limit."""
    return [
        (hinge_angle(chain.turned(turns), limit),)
        if isinstance(limit, Hinge) and joint == 1 and len(chain) == 2
        else (limit.angles(turns[:, joint]) if limit else ())
        for joint, limit in enumerate(chain.limits)
    ]


def _least_opening(problem: Problem) -> tuple[Floats, Bools]:
    """Find the smallest widening of one joint's limit that lets the tip arrive, or else of all."""
    chain = problem.chain
    limited = [joint for joint, limit in enumerate(chain.limits) if limit]
    wanted, arrives = _solve_opened(problem, limited, thorough=True)
    if not arrives.any() or not 1 < len(limited) <= _MOST_JOINTS_TRIED_ALONE:
        return wanted, arrives
    least = np.full(problem.frames, np.inf)
    for joint in limited:
        turns, enough = _solve_opened(problem, [joint], thorough=False)
        limit = chain.limits[joint]
        assert limit is not None
        pairs = zip(limit.ranges, limit_angles(chain, turns)[joint], strict=True)
        excess = np.where(enough, sum(allowed.excess(angle) for allowed, angle in pairs), np.inf)
        wanted, least = np.where(excess < least, turns, wanted), np.minimum(excess, least)
    return wanted, arrives


def _solve_opened(problem: Problem, joints: list[int], thorough: bool) -> tuple[Floats, Bools]:
    limits = tuple(
        limit.opened() if limit and joint in joints else limit and _without_preference(limit)
        for joint, limit in enumerate(problem.chain.limits)
    )
    opened = replace(problem, chain=replace(problem.chain, limits=limits))
    solution = solve(opened) if len(limits) == 2 else solve_dls(opened, restart=thorough)
    return solution.turns, solution.residual <= problem.tolerance


def _without_preference(limit: Hinge | Ball) -> Hinge | Ball:
    """Drop a hinge's preferred angle, so that the search starts from the nearest legal pose."""
    return replace(limit, preferred=None) if isinstance(limit, Hinge) else limit
