"""Cyclic coordinate descent: from the tip back to the root, each joint aims the tip."""

from dataclasses import dataclass

import numpy as np

from iktools.ik.chain import Chain, aimed
from iktools.ik.iteration import DEFAULT_PASSES, barely_moved, iterate, starting_pose
from iktools.ik.problem import Problem, Solution, Watcher, solved_by
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Bools, Floats, spread


def solve_ccd(
    problem: Problem, passes: int | None = None, watch: Watcher | None = None
) -> Solution:
    chain, points = starting_pose(problem)
    start = _Pass(
        chain.turned(spread(chain.turns, problem.frames)),
        problem.target,
        vectors.length(points[:, -1] - problem.target),
        np.zeros(problem.frames, dtype=bool),
    )
    outcome = iterate(start, problem.tolerance, DEFAULT_PASSES if passes is None else passes, watch)
    return solved_by("ccd", outcome.values, outcome.residual, outcome.passes)


@dataclass(frozen=True, eq=False)
class _Pass:
    chain: Chain
    target: Floats
    residual: Floats
    stuck: Bools

    @property
    def values(self) -> Floats:
        return self.chain.turns

    def points(self) -> Floats:
        return self.chain.points()

    def advanced(self) -> "_Pass":
        chain, turns = self.chain, self.chain.turns.copy()
        frames = chain.frames()
        # A joint's base does not move until the joints before it do, and they come later.
        bases = quaternions.multiply(frames, quaternions.inverse(turns))
        wanted = quaternions.unrotate(bases, self.target[:, None] - chain.points(frames)[:, :-1])
        tip = vectors.ZERO
        for joint in reversed(range(len(chain))):
            tip = tip + chain.offsets[:, joint]
            current = quaternions.rotate(turns[:, joint], tip)
            turns[:, joint] = aimed(turns[:, joint], current, wanted[:, joint], chain.limits[joint])
            tip = quaternions.rotate(
                chain.bases[:, joint], quaternions.rotate(turns[:, joint], tip)
            )
        residual = vectors.length(tip - self.target)
        turned = chain.turned(quaternions.normalise(turns))
        return _Pass(turned, self.target, residual, barely_moved(self.residual, residual))
