"""Spreading a correction over time, so that it starts and ends without a jolt."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats
from iktools.maths.filters import moving_max

_WIDEST_WINDOW = 64  # frames to each side


@dataclass(frozen=True, eq=False)
class Clock:
    """The times of a motion's frames, and how it wraps round if it is a cycle."""

    times: Floats  # (frames,)
    # Seconds from the last frame to the first: 0 if they are the same pose, None if not a cycle.
    seam: float | None


def interpolate_gaps(values: Floats, known: Bools, clock: Clock) -> Floats:
    """Smoothstep `values` (components, frames) between the `known` frames. The ends are held."""
    times = clock.times
    if not known.any():
        return np.zeros_like(values)
    at, keys = times[known], values[:, known]
    if clock.seam is not None:
        period = times[-1] - times[0] + clock.seam
        at = np.concatenate(([at[-1] - period], at, [at[0] + period]))
        keys = np.hstack((keys[:, -1:], keys, keys[:, :1]))
    place = np.interp(times, at, np.arange(len(at)))
    before = place.astype(int)
    start, end = keys[:, before], keys.take(before + 1, axis=1, mode="clip")
    return np.where(known, values, start + (end - start) * vectors.smoothstep(place - before))


def envelope(least: Floats, seconds: float, clock: Clock) -> Floats:
    """A smooth upper envelope of `least` (frames,): a running maximum, then a Hann blur.

    It takes about `seconds` to rise.
    """
    times = clock.times
    if len(times) < 2 or not least.any():
        return least
    side = int(np.clip(round(0.5 * seconds / np.median(np.diff(times))), 1, _WIDEST_WINDOW))
    if clock.seam == 0.0:
        lap = np.append(max(least[0], least[-1]), least[1:-1])
        padded = np.pad(lap, (2 * side, 2 * side + 1), "wrap")
    else:
        padded = np.pad(least, 2 * side, "edge" if clock.seam is None else "wrap")
    # Every peak is first made as wide as the blur, which therefore cannot lower it.
    peaks = moving_max(padded, side)[side:-side]
    blur = np.hanning(2 * side + 3)[1:-1]
    return np.convolve(peaks, blur / blur.sum(), "valid")
