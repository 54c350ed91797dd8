"""Running a solver by name, what `auto` picks, and poles on longer chains."""

from collections.abc import Callable

import numpy as np

from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.solvers.ccd import solve_ccd
from iktools.solvers.chain import bulge, reachable_band
from iktools.solvers.dls import solve_dls
from iktools.solvers.fabrik import solve_fabrik
from iktools.solvers.limits import Hinge
from iktools.solvers.problem import Problem, Solution, SolverName, Watcher, watching_only
from iktools.solvers.two_bone import solve_two_bone

_Iterative = Callable[[Problem, int | None, Watcher | None], Solution]

_FABRIK_PASSES_IN_AUTO = 40
_CHUNK_NUMBERS = 40_000  # joints × frames whose working arrays fit the processor's cache


def solve(
    problem: Problem,
    solver: SolverName = "auto",
    passes: int | None = None,
    watch: Watcher | None = None,
) -> Solution:
    """Solve at full strength. `passes` caps an iterative solver."""
    size = max(_CHUNK_NUMBERS // max(len(problem.chain), 8), 64)
    if problem.frames <= size:
        return _solve_chunk(problem, solver, passes, watch)
    parts = [np.arange(part.start, part.stop) for part in batches.chunks(problem.frames, size)]
    solutions = [
        _solve_chunk(batches.take(problem, part), solver, passes, watching_only(watch, part))
        for part in parts
    ]
    return batches.concatenate(solutions, [len(part) for part in parts])


def _solve_chunk(
    problem: Problem, solver: SolverName, passes: int | None, watch: Watcher | None
) -> Solution:
    if solver == "twoBone" or (solver == "auto" and len(problem.chain) == 2):
        solution = solve_two_bone(problem)
        if watch:
            watch(np.arange(problem.frames), problem.chain.turned(solution.turns).points())
        middle = problem.chain.limits[1]
        exact = problem.chain.limits[0] is None and (middle is None or isinstance(middle, Hinge))
        if solver == "twoBone" or exact:
            return solution
        return _finish_with_dls(problem, solution, passes, watch)
    run = _ITERATIVE[solver]
    solution = run(problem, passes, watch)
    return solution if problem.pole is None else _facing_pole(problem, solution, run, passes)


def _solve_auto(problem: Problem, passes: int | None, watch: Watcher | None) -> Solution:
    """FABRIK is the quickest on a free chain, but it crawls near full stretch and ignores limits."""
    if not problem.chain.is_free:
        return solve_dls(problem, passes, watch)
    most = _FABRIK_PASSES_IN_AUTO if passes is None else min(passes, _FABRIK_PASSES_IN_AUTO)
    solution = solve_fabrik(problem, most, watch)
    if passes is not None and passes <= most:
        return solution
    return _finish_with_dls(problem, solution, passes and passes - most, watch)


_ITERATIVE: dict[str, _Iterative] = {
    "auto": _solve_auto,
    "ccd": solve_ccd,
    "fabrik": solve_fabrik,
    "dls": solve_dls,
}


def _finish_with_dls(
    problem: Problem, solution: Solution, passes: int | None, watch: Watcher | None
) -> Solution:
    """Go on from `solution` where it missed inside the band, and keep what then arrives."""
    margin = reachable_band(problem.chain.lengths).margin(vectors.length(problem.target))
    missed = np.flatnonzero((solution.residual > problem.tolerance) & (margin > -problem.tolerance))
    if not len(missed):
        return solution
    rest = batches.take(problem.starting_from(solution.turns), missed)
    finished = solve_dls(rest, passes, watching_only(watch, missed))
    finished.passes[:] += solution.passes[missed]
    better = np.flatnonzero(finished.residual < solution.residual[missed] - rest.tolerance * 1e-3)
    return solution.updated(missed[better], batches.take(finished, better))


def _facing_pole(
    problem: Problem, solution: Solution, run: _Iterative, passes: int | None
) -> Solution:
    """Spin the solved chain about the line from root to tip, so that it bulges towards the pole."""
    assert problem.pole is not None
    chain = problem.chain.turned(solution.turns)
    points = chain.points()
    line, side = vectors.unit(points[:, -1]), bulge(points)
    has_side = vectors.length(side) > 1e-9 * chain.lengths.sum(axis=0)
    has_side &= vectors.length(vectors.cross(line, problem.pole)) > 1e-9 * vectors.length(side)
    spin = quaternions.about(line, vectors.angle_about(line, side, problem.pole) * has_side)
    if chain.limits[0] is None:
        turns, base = solution.turns.copy(), chain.bases[:, 0]
        spun = quaternions.multiply(spin, quaternions.multiply(base, turns[:, 0]))
        turns[:, 0] = quaternions.relative(base, spun)
        return Solution(turns, solution.residual, solution.passes, solution.solver)
    # A limited root may not spin, so the chain is laid along the spun points and solved again.
    start = chain.following(quaternions.rotate(spin[:, None], points))
    again = run(problem.starting_from(start.turns), passes, None)

    def lean(turns: Floats) -> Floats:
        assert problem.pole is not None
        return vectors.dot(vectors.unit(bulge(chain.turned(turns).points())), problem.pole)

    as_near = again.residual <= np.maximum(solution.residual, problem.tolerance)
    better = np.flatnonzero(as_near & (lean(again.turns) > lean(solution.turns)))
    return solution.updated(better, batches.take(again, better))
