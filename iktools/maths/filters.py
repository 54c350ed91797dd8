"""Filters along the frames axis. A window reaches that many `frames` to each side."""

import numpy as np

from iktools.maths import batches
from iktools.maths.arrays import Bools, Floats


def moving_min(values: Floats, frames: int) -> Floats:
    """The moving minimum of `values` (..., frames). Of flags: whether all in the window hold."""
    lowest, covered = values.copy(), 0
    while covered < min(frames, values.shape[-1] - 1):  # the window doubles in each round
        step, before = min(covered + 1, frames - covered, values.shape[-1] - 1), lowest.copy()
        np.minimum(lowest[..., step:], before[..., :-step], out=lowest[..., step:])
        np.minimum(lowest[..., :-step], before[..., step:], out=lowest[..., :-step])
        covered += step
    return lowest


def moving_max(values: Floats, frames: int) -> Floats:
    return -moving_min(-values, frames)


def moving_mean(values: Floats, frames: int) -> Floats:
    """The moving average of `values` (frames,)."""
    totals, index = np.concatenate(([0.0], np.cumsum(values))), np.arange(len(values))
    start, stop = np.maximum(index - frames, 0), np.minimum(index + frames + 1, len(values))
    mean: Floats = (totals[stop] - totals[start]) / (stop - start)
    return mean


def blurred(rows: Floats, frames: int) -> Floats:
    """Smooth `rows` (rows, frames) with a triangular window."""
    half = max(frames, 1)
    window = np.bartlett(2 * half + 3)[1:-1]
    padded = np.pad(rows, ((0, 0), (half, half)), mode="edge")
    return np.array([np.convolve(row, window / window.sum(), mode="valid") for row in padded])


def latched(enters: Bools, exits: Bools) -> Bools:
    """Hysteresis: true from each frame that `enters` until the next that `exits`."""
    last_event = np.maximum.accumulate(np.where(enters | exits, np.arange(len(enters)), 0))
    return (enters & ~exits)[last_event]


def debounced(flags: Bools, frames: float) -> Bools:
    """Remove the changes that last fewer than `frames`, without delaying the others."""
    steady = flags.copy()
    for run in batches.runs(flags):
        if run.start and run.stop - run.start < frames - 1e-6:
            steady[run] = steady[run.start - 1]
    return steady
