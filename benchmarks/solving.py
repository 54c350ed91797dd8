"""The rows about solvers."""

from collections.abc import Iterator
from functools import cache, partial

from benchmarks import solvers
from benchmarks.chains import ARM, FREE, PLANAR, TWO_BONE, Linkage
from benchmarks.rows import Row, Timing, minor, race, time_budget

_MANY = 10_000
_FEW = 300  # the first of the same targets, for whoever takes milliseconds a solve
_BUDGET = 25e-6


@cache
def _per_solve(solver: solvers.Solver, linkage: Linkage, count: int) -> Timing:
    targets = linkage.targets(_MANY)[:count]
    seconds, rotations = solver(linkage, targets)
    share, broken = linkage.judge(rotations, targets)
    note = f"{share:.2%} arrive" + (f", {broken} break a limit" if broken else "")
    return Timing(seconds / count, note, is_right=share >= 0.999 and not broken)


def _rows(name: str, linkage: Linkage, times: float | None) -> Iterator[Row]:
    work, ours = f"{name}, a solve among 10,000", _per_solve(solvers.batched, linkage, _MANY)
    three = partial(_per_solve, solvers.three, linkage, _MANY)
    row = race(work, ours, "three.js", three, times)
    yield row if times else minor(row)
    if linkage is ARM:
        mink, ikpy = (partial(_per_solve, it, ARM, _FEW) for it in (solvers.mink, solvers.ikpy))
        yield race(work, ours, "mink", mink, times)
        yield minor(race(work, ours, "ikpy", ikpy, times))
    if linkage is not TWO_BONE:
        yield minor(time_budget(work, ours, _BUDGET))
    alone = _per_solve(solvers.one_by_one, linkage, _FEW)
    row = race(f"{name}, a single solve", alone, "three.js", three)
    yield row if linkage is TWO_BONE else minor(row)


two_bone = partial(_rows, "Two bones", TWO_BONE, 30)
free = partial(_rows, "Free chain of ten", FREE, 15)
arm = partial(_rows, "Arm of seven hinges", ARM, 10)
planar = partial(_rows, "Planar chain of six hinges", PLANAR, None)
