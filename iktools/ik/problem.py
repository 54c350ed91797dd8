"""What a solver is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np

from iktools.ik.chain import Chain
from iktools.maths.arrays import Floats, Ints

SolverName = Literal["auto", "twoBone", "ccd", "fabrik", "dls"]
SOLVERS: tuple[SolverName, ...] = ("auto", "twoBone", "ccd", "fabrik", "dls")

Watcher = Callable[[Ints, Floats], None]
"""Called after each pass with the frames still being solved, and their chain's points."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Points are (3, frames), relative to the chain's root."""

    chain: Chain
    target: Floats
    tolerance: Floats  # (frames,)
    pole: Floats | None = None
    bend_axis: Floats | None = None  # (3, 1): a free middle joint's usual hinge, in its frame

    @property
    def frames(self) -> int:
        return int(self.target.shape[-1])

    def starting_from(self, turns: Floats) -> "Problem":
        return replace(self, chain=self.chain.turned(turns))


@dataclass(frozen=True, eq=False)
class Solution:
    turns: Floats  # (4, joints, frames)
    residual: Floats  # (frames,): steers further solving; reports measure the pose instead
    passes: Ints  # (frames,)
    solver: Ints  # (frames,): an index into SOLVERS

    def updated(self, frames: Ints, other: "Solution") -> "Solution":
        """A copy in which `frames` come from `other`, which holds just those."""
        merged = {field.name: getattr(self, field.name).copy() for field in fields(self)}
        for name, array in merged.items():
            array[..., frames] = getattr(other, name)
        return Solution(**merged)


def solved_by(name: SolverName, turns: Floats, residual: Floats, passes: Ints) -> Solution:
    return Solution(turns, residual, passes, np.full(len(residual), SOLVERS.index(name)))


def watching_only(watch: Watcher | None, frames: Ints) -> Watcher | None:
    """Wrap `watch` for a solve that covers only those `frames` of its batch."""
    return None if watch is None else lambda active, points: watch(frames[active], points)
