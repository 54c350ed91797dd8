"""Easing a foot over an edge. The whole motion is known, so the foot can rise before it."""

import numpy as np

from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats

EASY_CLIMB, FASTEST_CLIMB = 1.5, 3.0
"""Leg lengths a second."""

_FASTEST_TILT = np.radians(120.0)
_TILT_SECONDS = 0.1


def eased_heights(
    heights: Floats, known: Bools, planted: Bools, natural: Floats, leg_per_frame: Floats
) -> Floats:
    """The lowest heights (frames,) that are never under `heights` and never jump.

    `natural` is how much each frame's height may differ from the one before with no edge
    involved: on a slope, or on a lift. `leg_per_frame` is a leg length a second, per frame.
    """
    easy = natural + EASY_CLIMB * leg_per_frame
    fastest = natural + FASTEST_CLIMB * leg_per_frame
    steps = np.abs(np.diff(heights, prepend=heights[0]))
    jumps = (steps > easy) & known & np.roll(known, 1)
    if not jumps.any():
        return heights
    # A planted foot stays down and the swing hurries instead, unless it slides over the edge.
    held = planted & known
    for run in batches.true_runs(held):
        held[run] = not jumps[run][1:].any()
    surface = np.where(known, heights, -np.inf)
    ceiling = -_envelope(np.where(held, -heights, -np.inf), fastest)
    eased = np.maximum(np.minimum(_envelope(surface, easy), ceiling), _envelope(surface, fastest))
    return np.where(known, np.maximum(eased, heights), heights)


def eased_normals(normals: Floats, fps: float) -> Floats:
    """Unit `normals` (3, frames), with each sudden change spread over its neighbouring frames."""
    steps = np.diff(normals, prepend=normals[:, :1])
    sudden = np.cumsum(steps - vectors.cap(steps, _FASTEST_TILT / fps), axis=1)
    if not sudden.any():
        return normals
    half = max(round(_TILT_SECONDS * fps), 1)
    window = np.bartlett(2 * half + 3)[1:-1]
    padded = np.pad(sudden, ((0, 0), (half, half)), mode="edge")
    spread_out = np.array([np.convolve(row, window / window.sum(), mode="valid") for row in padded])
    return vectors.unit(normals + spread_out - sudden)


def _envelope(heights: Floats, allowed: Floats) -> Floats:
    """The lowest curve above `heights` that changes by at most `allowed` into each frame."""
    budget = np.cumsum(allowed)
    after = np.maximum.accumulate(heights + budget) - budget
    before = np.maximum.accumulate((heights - budget)[::-1])[::-1] + budget
    envelope: Floats = np.maximum(after, before)
    return envelope
