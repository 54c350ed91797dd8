"""Merging faulty frames into a few ranges of time."""

from dataclasses import dataclass

import numpy as np

from iktools.maths.arrays import Floats

_LONGEST_PAUSE = 0.07  # seconds: a value that hovers at its limit is one fault
_MOST_RANGES = 8


@dataclass(frozen=True)
class TimeRange:
    start: float
    end: float
    worst: float
    worst_time: float


def ranges_over(limit: float, values: Floats, times: Floats) -> list[TimeRange]:
    """Where `values` (frames,) exceed `limit`. Of very many ranges, the closest are joined."""
    frames = np.flatnonzero(values > limit)
    if not len(frames):
        return []
    pauses = np.diff(times[frames]) * (np.diff(frames) > 1)
    longest = np.argsort(-pauses, kind="stable")[: _MOST_RANGES - 1]
    ranges = []
    for part in np.split(frames, np.sort(longest[pauses[longest] > _LONGEST_PAUSE]) + 1):
        worst = part[values[part].argmax()]
        start, end, worst_time = times[[part[0], part[-1], worst]].tolist()
        ranges.append(TimeRange(start, end, float(values[worst]), worst_time))
    return ranges
