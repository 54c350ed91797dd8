"""When a foot is on the ground, from its speed and height relative to its support."""

from collections.abc import Sequence

import numpy as np

from iktools.feet.ground import Ground
from iktools.maths import batches
from iktools.maths.arrays import Bools, Floats, Ints


def steps_on_support(points: Floats, support: Ints, ground: Ground) -> Floats:
    """How far `points` (3, ..., frames) move over their `support` from each frame to the next."""
    steps = np.zeros(points.shape)
    steps[..., :-1] = points[..., 1:] - ground.carried(points, support)[..., :-1]
    return steps


def slowest_speed(steps: Floats, fps: float) -> Floats:
    """(frames,): the level speed of the slowest of a foot's points, from steps (3, points, frames).

    A frame counts by its slower side, because a running foot is down for very few frames.
    """
    onward = np.hypot(steps[0], steps[2]).min(axis=0) * fps
    if len(onward) > 1:
        onward[-1] = onward[-2]
    speed: Floats = np.minimum(onward, batches.previous(onward))
    return speed


def lowest_nearby(heights: Floats, frames: int) -> Floats:
    """The least of `heights` (..., frames) within that many `frames` of each."""
    lowest, covered = heights.copy(), 0
    while covered < min(frames, heights.shape[-1] - 1):  # the window doubles in each round
        step, before = min(covered + 1, frames - covered, heights.shape[-1] - 1), lowest.copy()
        np.minimum(lowest[..., step:], before[..., :-step], out=lowest[..., step:])
        np.minimum(lowest[..., :-step], before[..., step:], out=lowest[..., :-step])
        covered += step
    return lowest


def mean_nearby(values: Floats, frames: int) -> Floats:
    """The mean of `values` (frames,) within that many `frames` of each."""
    totals, index = np.concatenate(([0.0], np.cumsum(values))), np.arange(len(values))
    start, stop = np.maximum(index - frames, 0), np.minimum(index + frames + 1, len(values))
    mean: Floats = (totals[stop] - totals[start]) / (stop - start)
    return mean


def latched(enters: Bools, exits: Bools) -> Bools:
    """True from each frame that `enters` until the next that `exits`."""
    last_event = np.maximum.accumulate(np.where(enters | exits, np.arange(len(enters)), 0))
    return (enters & ~exits)[last_event]


def debounced(contact: Bools, frames: float) -> Bools:
    """Without the changes that last fewer than `frames`. The others are not delayed."""
    steady = contact.copy()
    for run in batches.runs(contact):
        if run.start and run.stop - run.start < frames - 1e-6:
            steady[run] = steady[run.start - 1]
    return steady


def authored(intervals: Sequence[tuple[float, float]], times: Floats) -> Bools:
    contact = np.zeros(len(times), dtype=bool)
    for start, end in intervals:
        contact |= (times >= start - 1e-6) & (times <= end + 1e-6)
    return contact
