"""Which times become keys when a clip is baked on its own."""

import numpy as np

from iktools.diagnose.frames import times_of_keys
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip

_SAME_TIME = 1e-4  # seconds


def own_times(clip: Clip, fps: float, start: float | None, end: float | None) -> Floats:
    """(frames,): the times at which `check` looks at the clip, cut to `start` and `end`."""
    keys = times_of_keys(clip.tracks, fps)
    first = start if start is not None else keys[0] if end is None else min(keys[0], end)
    last = end if end is not None else max(clip.duration, first)
    inner = keys[(keys > first + _SAME_TIME) & (keys < last - _SAME_TIME)]
    return np.unique(np.concatenate(([first], inner, [last])))
