"""Runtime foot locking: latch on contact, and inertialize the offset away on release."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.feet.footholds import Foot, Foothold, first_frame
from iktools.feet.ground import NO_SUPPORT
from iktools.feet.stance import MARKER
from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats, Ints

RELEASE_DISTANCE = 0.5
"""The default, in leg lengths."""

LOOKAHEAD_SECONDS = 1.2

_LEAD_IN_SECONDS = 0.2
_MOST_TWIST = math.radians(60.0)
_SETTLED = 0.2  # of the release distance: a foot that was dragged free locks again this near home
_HALF_LIVES_TO_NOTHING = 16
_LIFTING_SPEED, _CLEAR_OF_GROUND = 0.15, 0.04  # in leg lengths (a second)


@dataclass(frozen=True)
class LockSettings:
    """In world units and seconds. None scales with the leg."""

    enter_speed: float | None = None
    exit_speed: float | None = None
    enter_height: float | None = None
    exit_height: float | None = None
    release_distance: float | None = None
    debounce: float = 0.05
    half_life: float = 0.06
    contacts: tuple[Sequence[tuple[float, float]] | None, ...] = ()  # authored, for each leg


def lock(foot: Foot, contact: Bools, settings: LockSettings, fps: float, is_stride: bool) -> None:
    """Hold the foot through each run of `contact`, and write that into its steps.

    With `is_stride`, the foot is known to swing before each run, and may be steered in the air.
    """
    under = foot.stance.ground_under(foot.ground, foot.stance.points[:, MARKER]).support[0]
    release = np.broadcast_to(
        settings.release_distance or RELEASE_DISTANCE * foot.length, foot.frames
    )
    for run in batches.true_runs(contact):
        frame = run.start
        if is_stride and run.stop - run.start <= LOOKAHEAD_SECONDS * fps:
            _centre_on_slide(foot, run, float(release[frame]), round(_LEAD_IN_SECONDS * fps))
        while frame < run.stop:
            hold = foot.hold_at(frame, foot.steps.shift[:, frame])
            if hold.support == NO_SUPPORT:
                frame = first_frame(lambda f: under[f] != NO_SUPPORT, frame + 1, run.stop)
                continue
            end, dragged = _first_slip(foot, hold, slice(frame + 1, run.stop), under, release)
            foot.plant(hold, np.arange(frame, end))
            last = foot.held(hold, np.array([max(end - 2, 0), end - 1]))[0]
            if is_stride and end == run.stop < foot.frames:
                last += _toe_off(foot, slice(frame, end), fps)
            _inertialize(foot, last, end, settings.half_life * fps)
            if dragged:
                foot.steps.dragged[end] = dragged
            frame = first_frame(lambda f: _is_home(foot, f, release), end + 1, run.stop)


def _centre_on_slide(foot: Foot, run: slice, release: float, lead_in: int) -> None:
    """Steer the foot to land at the middle of its coming slide, which halves the leg's stretch."""
    steps = foot.steps
    shifts = foot.held(foot.hold_at(run.start, np.zeros(3)), np.arange(run.start, run.stop))[0][:2]
    if run.start == 0 and vectors.length(shifts).max() <= release:
        return  # a scene opens as it is animated, unless the foot would then be dragged free
    middle = vectors.cap(0.5 * (shifts.min(axis=1) + shifts.max(axis=1)), 0.5 * release)
    start = max(run.start - lead_in, 0)
    start += int(np.flatnonzero(steps.support[start : run.start] != NO_SUPPORT).max(initial=-1)) + 1
    count = run.start + 1 - start
    ease = vectors.smoothstep(np.arange(1, count + 1) / count)
    if run.start:  # with less time in the air, it gets less far
        ease *= count / (lead_in + 1)
    steps.shift[:2, start : run.start + 1] -= middle[:, None] * ease


def _is_home(foot: Foot, frames: Ints, release: Floats) -> Bools:
    """Where the foot is back near enough to its animated place to lock again."""
    x, z, yaw = foot.steps.shift[:, frames]
    home: Bools = (np.hypot(x, z) <= _SETTLED * release[frames]) & (
        abs(yaw) < _SETTLED * _MOST_TWIST
    )
    return home


def _first_slip(
    foot: Foot, hold: Foothold, span: slice, under: Ints, release: Floats
) -> tuple[int, float]:
    """The frame at which the lock must release, and the foot's distance if that is the cause."""

    def slips(frames: Ints) -> Bools:
        shift, anchor = foot.held(hold, frames)
        stance, distance = batches.take(foot.stance, frames), np.hypot(shift[0], shift[1])
        at_anchor = stance.ground_under(foot.ground.during(frames), anchor[:, None]).support[0]
        # A foot that the clip only nudges over the edge of its stair keeps that stair.
        strayed = (under[frames] != hold.support) & (distance > 0.3 * foot.length[frames])
        too_far = (distance > release[frames]) | (np.abs(shift[2]) > _MOST_TWIST)
        slipped: Bools = too_far | strayed | (at_anchor != hold.support)
        return slipped

    end = first_frame(slips, span.start, span.stop)
    if end >= span.stop:
        return span.stop, 0.0
    distance = float(np.hypot(*foot.held(hold, np.array([end]))[0][:2, 0]))
    return end, distance if distance > release[end] else 0.0


def _toe_off(foot: Foot, held: slice, fps: float) -> Floats:
    """Blend back to the clip as the foot rises, and return what that adds to the last two shifts.

    Thresholds end a contact a frame or two into the swing, and the foot would have to catch up.
    """
    height = foot.stance.heights[MARKER, 0, held] / foot.length[held]
    rising = np.diff(height, prepend=height[0]) * fps > _LIFTING_SPEED
    down = max(np.flatnonzero(~rising)[-1], len(height) - 1 - round(_LEAD_IN_SECONDS * fps), 1)
    added = np.zeros((3, len(height) + 1))
    if down < len(height) - 1:
        # What the lock was cancelling before the rise is slide. The rest is the swing's start.
        cancelled = np.diff(foot.steps.shift[:, held][:, down - 1 :])
        share = vectors.smoothstep((height[down + 1 :] - height[down]) / _CLEAR_OF_GROUND)
        added[:, down + 2 :] = np.cumsum((cancelled[:, :1] - cancelled[:, 1:]) * share, axis=1)
        foot.steps.shift[:, held] += added[:, 1:]
        foot.steps.support[held][down + 1 :] = NO_SUPPORT
    return added[:, -2:]


def _inertialize(foot: Foot, last: Floats, frame: int, half_life_frames: float) -> None:
    """Inertialization: decay the offset and velocity of the `last` (3, 2) shifts to zero.

    The decay is a critically damped spring.
    """
    if frame >= foot.frames:
        return
    offset, speed = last[:, 1:], last[:, 1:] - last[:, :1]
    count = min(math.ceil(_HALF_LIVES_TO_NOTHING * half_life_frames), foot.frames - frame)
    elapsed = np.arange(1.0, count + 1)
    rate = 1.678 / max(half_life_frames, 1e-6)  # (1 + x) e^−x is one half at 1.678
    fading = (offset + (speed + rate * offset) * elapsed) * np.exp(-rate * elapsed)
    foot.steps.shift[:, frame : frame + count] = fading
