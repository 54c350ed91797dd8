"""Easing a foot over an edge. The whole motion is known, so the foot can rise before it."""

import numpy as np

from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats

EASY_CLIMB = 1.5
"""Leg lengths a second."""

_HURRIED_CLIMB = 3.0
_PELVIS_SPEED = 0.6
_SWING_OVER_BODY = 2.5  # a foot is in the air for under half of the time that its body climbs
_LONGEST_STRIDE = 1.0  # seconds on the ground
_FASTEST_TILT = np.radians(120.0)
_TILT_SECONDS = 0.1


def climb_rates(leg_length: Floats, floor: Floats, fps: float) -> Floats:
    """(legs, [easy, hurried], frames): how far a foot may rise or sink into each frame.

    `floor` is the height of the clip's floor under it: a body that runs upstairs needs more.
    """
    with_body = _SWING_OVER_BODY * np.abs(np.diff(floor, prepend=floor[:, :1]))
    rates = np.array([[EASY_CLIMB], [_HURRIED_CLIMB]]) * leg_length[:, None] / fps
    allowed: Floats = np.maximum(rates, with_body[:, None] * np.array([[1.0], [1.3]]))
    return allowed


def eased_heights(
    heights: Floats, known: Bools, planted: Bools, natural: Floats, rates: Floats, fps: float
) -> Floats:
    """The lowest heights (frames,) that are never under `heights` and never jump.

    `natural` is how much each frame's height may differ from the one before with no edge
    involved: on a slope, or on a lift. An edge may add one leg's `rates` to that.
    """
    easy, fastest = natural + rates
    steps = np.abs(np.diff(heights, prepend=heights[0]))
    jumps = (steps > easy) & known & np.roll(known, 1)
    if not jumps.any():
        return heights
    # A stride stays down and hurries instead. A standing foot that is slid over takes its time.
    held = planted & known
    for run in batches.true_runs(held):
        held[run] = run.stop - run.start < _LONGEST_STRIDE * fps or not jumps[run][1:].any()
    surface = np.where(known, heights, -np.inf)
    ceiling = -_envelope(np.where(held, -heights, -np.inf), fastest)
    eased = np.maximum(np.minimum(_envelope(surface, easy), ceiling), _envelope(surface, fastest))
    return np.where(known, np.maximum(eased, heights), heights)


def eased_drops(
    drops: Floats, natural: Floats, leg_length: Floats, floor: Floats, fps: float
) -> Floats:
    """The least pelvis drops (legs, frames) that are never under `drops` and never jump.

    On top of `natural`, a drop may undo the body's own climb or fall.
    """
    body = np.abs(np.diff(floor, prepend=floor[:, :1]))
    allowed = natural + body + _PELVIS_SPEED * leg_length / fps
    return np.array([_envelope(*leg) for leg in zip(drops, allowed, strict=True)])


def eased_normals(normals: Floats, fps: float) -> Floats:
    """Unit `normals` (3, frames), with each sudden change spread over its neighbouring frames."""
    steps = np.diff(normals, prepend=normals[:, :1])
    sudden = np.cumsum(steps - vectors.cap(steps, _FASTEST_TILT / fps), axis=1)
    if not sudden.any():
        return normals
    return vectors.unit(normals + blurred(sudden, round(_TILT_SECONDS * fps)) - sudden)


def blurred(rows: Floats, frames: int) -> Floats:
    """(rows, frames) under a triangular window of that many `frames` to each side."""
    half = max(frames, 1)
    window = np.bartlett(2 * half + 3)[1:-1]
    padded = np.pad(rows, ((0, 0), (half, half)), mode="edge")
    return np.array([np.convolve(row, window / window.sum(), mode="valid") for row in padded])


def _envelope(heights: Floats, allowed: Floats) -> Floats:
    """The lowest curve above `heights` that changes by at most `allowed` into each frame."""
    budget = np.cumsum(allowed)
    after = np.maximum.accumulate(heights + budget) - budget
    before = np.maximum.accumulate((heights - budget)[::-1])[::-1] + budget
    envelope: Floats = np.maximum(after, before)
    return envelope
