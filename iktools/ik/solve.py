"""Running a solver by name, what `auto` picks, and poles on longer chains."""

from collections.abc import Callable

import numpy as np

from iktools.ik.ccd import solve_ccd
from iktools.ik.chain import Chain, bulge, reachable_band
from iktools.ik.dls import solve_dls
from iktools.ik.fabrik import solve_fabrik
from iktools.ik.limits import Hinge
from iktools.ik.problem import Problem, Solution, SolverName, Watcher, watching_only
from iktools.ik.two_bone import solve_two_bone
from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import TINY, Floats

_Iterative = Callable[[Problem, int | None, Watcher | None], Solution]

_FABRIK_PASSES_IN_AUTO = 40
_CHUNK_NUMBERS = 120_000  # joints × frames. Each chunk pays for its slowest frame's passes.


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
    if problem.pole is None:
        return solution
    return _facing_pole(problem, problem.pole, solution, run, passes)


def _solve_auto(problem: Problem, passes: int | None, watch: Watcher | None) -> Solution:
    """FABRIK for a free chain, where it is fastest. DLS under limits, or where FABRIK stalls."""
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
    """Continue with DLS where the target may still be reachable, and keep what is nearer."""
    margin = reachable_band(problem.chain.lengths).margin(vectors.length(problem.target))
    hopeful = (margin > -problem.tolerance) | (not problem.chain.is_free)
    missed = np.flatnonzero((solution.residual > problem.tolerance) & hopeful)
    if not len(missed):
        return solution
    rest = batches.take(problem.starting_from(solution.turns), missed)
    finished = solve_dls(rest, passes, watching_only(watch, missed))
    finished.passes[:] += solution.passes[missed]
    arrived = finished.residual <= rest.tolerance
    better = np.flatnonzero(
        arrived | (finished.residual < solution.residual[missed] - rest.tolerance)
    )
    return solution.updated(missed[better], batches.take(finished, better))


def _facing_pole(
    problem: Problem, pole: Floats, solution: Solution, run: _Iterative, passes: int | None
) -> Solution:
    """The solved chain, bulging towards the pole."""
    if problem.chain.limits[0] is None:
        turns = _spun_to_pole(problem.chain.turned(solution.turns), pole)
        return Solution(turns, solution.residual, solution.passes, solution.solver)
    # A limited root may not spin, so the chain is solved again from an arch on the pole's side.
    arch = problem.chain.legal().following(_arch_towards(problem.chain, problem.target, pole))
    again = run(problem.starting_from(arch.turns), passes, None)
    as_near = np.flatnonzero(again.residual <= np.maximum(solution.residual, problem.tolerance))
    return solution.updated(as_near, batches.take(again, as_near))


def _spun_to_pole(chain: Chain, pole: Floats) -> Floats:
    """The chain's turns, spun about its line from root to tip until it bulges towards `pole`."""
    points = chain.points()
    line, side = vectors.unit(points[:, -1]), bulge(points)
    has_side = vectors.length(side) > 1e-9 * chain.lengths.sum(axis=0)
    has_side &= vectors.length(vectors.cross(line, pole)) > 1e-9 * vectors.length(pole)
    spin = quaternions.about(line, vectors.angle_about(line, side, pole) * has_side)
    turns, base = chain.turns.copy(), chain.bases[:, 0]
    spun = quaternions.multiply(spin, quaternions.multiply(base, turns[:, 0]))
    turns[:, 0] = quaternions.relative(base, spun)
    return turns


def _arch_towards(chain: Chain, target: Floats, pole: Floats) -> Floats:
    """(3, joints + 1, frames): an arch about as long as the chain, from its root to `target`."""
    travelled = np.cumsum(chain.lengths, axis=0)
    reach = travelled[-1]
    fractions = np.concatenate((np.zeros_like(travelled[:1]), travelled / (reach + TINY)))
    height = 0.45 * np.sqrt(np.maximum(reach**2 - vectors.dot(target, target), 0.0))
    rise = vectors.unit(vectors.reject(pole, vectors.unit(target))) * height
    arch: Floats = target[:, None] * fractions + rise[:, None] * np.sin(np.pi * fractions)
    return arch
