"""A position, rotation or weight that may change over time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, clamp, column


@dataclass(frozen=True, eq=False)
class Keyed:
    times: Floats  # (keys,)
    values: Floats  # (components, keys); four components are a rotation
    steps: Floats | None = None  # the change to each next key; for rotations a rotation vector
    interpolation: Literal["linear", "step", "smooth"] = "linear"
    loop: bool = False

    @property
    def end(self) -> float:
        return float(self.times[-1])

    def at(self, times: Floats) -> Floats:
        """(components, frames), or one frame for a value that never changes."""
        if self.steps is None:
            return self.values
        if self.loop:
            times = self.times[0] + looped(times - self.times[0], self.end - float(self.times[0]))
        keys = np.maximum(self.times.searchsorted(times + 1e-9, side="right") - 1, 0)
        if self.interpolation == "step":
            return self.values[:, keys]
        gap = self.times.take(keys + 1, mode="clip") - self.times[keys]
        fraction = clamp((times - self.times[keys]) / np.where(gap > 1e-12, gap, np.inf), 0.0, 1.0)
        if self.interpolation == "smooth":
            fraction = vectors.smoothstep(fraction)
        start, change = self.values[:, keys], self.steps[:, keys] * fraction
        if len(start) == 4:
            return quaternions.multiply(start, quaternions.from_rotation_vector(change))
        moved: Floats = start + change
        return moved


def constant(values: Iterable[float]) -> Keyed:
    return Keyed(np.zeros(1), column(values))


def looped(times: Floats, period: float) -> Floats:
    """`times` wrapped into the period. Its very end still shows the last pose, not the first."""
    if period <= 0.0:
        return times
    return np.where((times >= 0.0) & (times <= period * (1.0 + 1e-6)), times, times % period)


ZERO, ONE = constant([0.0]), constant([1.0])
ORIGIN, UNTURNED, UNSCALED = constant([0, 0, 0]), constant([0, 0, 0, 1]), constant([1, 1, 1])
