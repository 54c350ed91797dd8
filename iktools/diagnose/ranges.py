"""Merging faulty frames into a few ranges of time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.maths.arrays import Bools, Floats

_LONGEST_PAUSE = 0.07  # seconds: a value that hovers at its limit is one fault
_MOST_RANGES = 8


@dataclass(frozen=True)
class TimeRange:
    start: float
    end: float
    worst: float
    worst_time: float
    worst_frame: int

    @property
    def keys(self) -> dict[str, Any]:
        """The range as keyword arguments for a finding."""
        return {"from_": self.start, "to": self.end, "time": self.worst_time}


def ranges_over(limit: float, values: Floats, times: Floats) -> list[TimeRange]:
    """Where `values` (frames,) exceed `limit`. Of very many ranges, the closest are joined."""
    return ranges_where(values > limit, values, times, _LONGEST_PAUSE, _MOST_RANGES)


def ranges_where(
    mask: Bools, badness: Floats, times: Floats, longest_pause: float = 0.0, most: int | None = None
) -> list[TimeRange]:
    """The stretches of `mask`. Those no more than `longest_pause` seconds apart are one."""
    frames = np.flatnonzero(mask)
    if not len(frames):
        return []
    pauses = np.diff(times[frames]) * (np.diff(frames) > 1)
    longest = np.argsort(-pauses, kind="stable")[: most and most - 1]
    ranges = []
    for part in np.split(frames, np.sort(longest[pauses[longest] > longest_pause]) + 1):
        worst = int(part[badness[part].argmax()])
        start, end, worst_time = times[[part[0], part[-1], worst]].tolist()
        ranges.append(TimeRange(start, end, float(badness[worst]), worst_time, worst))
    return ranges
