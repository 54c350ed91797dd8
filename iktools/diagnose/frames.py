"""The times at which a clip is looked at, whatever rate it was keyed at."""

from collections.abc import Iterable

import numpy as np

from iktools import capacity
from iktools.maths.arrays import Floats
from iktools.rig.tracks import Track

_SAME_TIME = 1e-4  # seconds
_JOINT_FRAMES_AT_ONCE = 100_000


def times_of_keys(tracks: Iterable[Track], fps: float) -> Floats:
    """(frames,): every key of `tracks`, and frames at about `fps` between keys that are far apart.

    A fixed grid would step over one key of a 120 Hz clip, and blur one of a 24 Hz clip.
    """
    timelines = {id(track.times): track.times for track in tracks}
    if not timelines:
        return np.zeros(1)
    keys = np.unique(np.concatenate(list(timelines.values())))
    slots = np.rint(keys / _SAME_TIME)
    keys = keys[np.append(slots[1:] != slots[:-1], True)]
    counts = np.maximum(np.rint(np.diff(keys) * fps - 0.01), 1.0)
    capacity.FRAMES.require(counts.sum())
    frames_of_keys = np.append(0.0, counts.cumsum())
    times: Floats = np.interp(np.arange(frames_of_keys[-1] + 1.0), frames_of_keys, keys)
    return times


def chunk_size(joints: int) -> int:
    """How many frames to pose at once, so that memory does not grow with a clip's length."""
    return max(_JOINT_FRAMES_AT_ONCE // max(joints, 1), 1)
