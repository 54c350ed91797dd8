"""Contact detection on a known ground: from a foot's speed and height over its support."""

from collections.abc import Sequence

import numpy as np

from iktools.feet.footholds import Foot
from iktools.feet.ground import Ground
from iktools.feet.locking import LOOKAHEAD_SECONDS, LockSettings
from iktools.feet.stance import HEEL, SOLE, Stance
from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.maths.filters import debounced, latched, moving_mean, moving_min

ENTER_SPEED, EXIT_SPEED = 1.25, 2.0
ENTER_HEIGHT, EXIT_HEIGHT = 0.03, 0.05
"""Defaults, in leg lengths (a second)."""

_SKID_SECONDS = 0.14
_BRISK_SPEED = 2.4  # leg lengths a second; above it, the speed thresholds grow in step
_HIGHEST_FLOOR = 0.04  # leg lengths


def detect_contact(foot: Foot, settings: LockSettings, fps: float, grounded: bool) -> Bools:
    """Detect contact (frames,) by thresholds on speed and height, with hysteresis and debouncing.

    It also records in `foot.steps` how the foot skids. The height of a `grounded` foot is its lift
    in the clip, since grounding puts the clip's floor on the support.
    """
    speed, skids, lifts, is_over_ground = batches.piecewise(
        _on_support, foot.frames, foot.stance, foot.ground, fps, grounded
    )
    if settings.enter_height is None and settings.exit_height is None:
        lifts = over_own_floor(lifts, foot.length, fps)
    height = lifts.min(axis=0)
    # A sprint slides faster than a stroll, and its planted foot is still the slow one.
    usual_speed = moving_mean(speed, round(0.5 * LOOKAHEAD_SECONDS * fps))
    pace = np.maximum(foot.length, usual_speed / _BRISK_SPEED)
    enter_speed, exit_speed = _thresholds(
        settings.enter_speed, settings.exit_speed, ENTER_SPEED, EXIT_SPEED, pace
    )
    enter_height, exit_height = _thresholds(
        settings.enter_height, settings.exit_height, ENTER_HEIGHT, EXIT_HEIGHT, foot.length
    )
    enters = (speed <= enter_speed) & (height <= enter_height)
    exits = (speed > exit_speed) | (height > exit_height)
    contact = latched(enters, exits)
    if settings.enter_speed is None and settings.exit_speed is None:
        # A foot that skids just before or after it rests, or between two rests, is down as well.
        skid = round(_SKID_SECONDS * fps)
        near_rest = ~moving_min(~contact, skid)
        between_rests = moving_min(near_rest, skid)
        contact |= near_rest & (height <= 0.7 * enter_height)
        contact |= between_rests & (height <= enter_height)
    contact = debounced(contact, settings.debounce * fps)
    # A foot that only grazes the ground in its swing still spends longer locked.
    skating = ~contact & (height <= enter_height) & (speed > exit_speed)
    skating &= moving_mean(1.0 * skating - contact, round(LOOKAHEAD_SECONDS * fps)) > 0.0
    foot.steps.skating[:] = skating & is_over_ground
    for run in batches.true_runs(contact | skating):
        foot.steps.skid[:, run] = np.median(skids[:, run], axis=-1, keepdims=True)
    return contact


def over_own_floor(lifts: Floats, leg_length: Floats, fps: float) -> Floats:
    """Measure `lifts` from their nearby minimum: clips seldom plant right on the rest floor."""
    lowest = moving_min(lifts, round(LOOKAHEAD_SECONDS * fps))
    over: Floats = lifts - np.minimum(lowest, _HIGHEST_FLOOR * leg_length)
    return over


def _on_support(stance: Stance, ground: Ground, fps: float, grounded: bool) -> tuple[Floats, ...]:
    """One foot's speed, its velocity ([x, z], frames), its joints' lifts, and if it has ground."""
    joints = stance.points[:, :HEEL]
    hits = stance.ground_under(ground, joints)
    moves = steps_on_support(joints, hits.support, ground)[:, :, 0]
    above = np.where(hits.hit, joints[1] - hits.height, np.inf)
    lifts = (stance.heights if grounded else above)[SOLE, 0] - stance.rest_heights[SOLE, 0]
    velocities = moves[::2] * fps  # a foot that rolls keeps one point still
    slower = np.take_along_axis(velocities, vectors.length(velocities).argmin(0)[None, None], 1)
    return slowest_speed(moves, fps), slower[:, 0], lifts, np.logical_or.reduce(hits.hit[SOLE, 0])


def _thresholds(
    enter: float | None, leave: float | None, usual_enter: float, usual_leave: float, leg: Floats
) -> tuple[Floats | float, Floats | float]:
    """The enter and exit thresholds. If the user set only one, the other keeps the usual ratio."""
    ratio = usual_leave / usual_enter
    if enter is not None:
        return enter, enter * ratio if leave is None else leave
    if leave is not None:
        return np.minimum(usual_enter * leg, leave / ratio), leave
    return usual_enter * leg, usual_leave * leg


def steps_on_support(points: Floats, support: Ints, ground: Ground) -> Floats:
    """How far `points` (3, ..., frames) move over their `support` from each frame to the next."""
    steps = np.zeros(points.shape)
    steps[..., :-1] = points[..., 1:] - ground.carried(points, support)[..., :-1]
    return steps


def slowest_speed(steps: Floats, fps: float) -> Floats:
    """The horizontal speed (frames,) of a foot's slowest point, from steps (3, points, frames).

    Each frame takes the slower of the steps into and out of it, because a running foot is down for
    very few frames.
    """
    onward = np.hypot(steps[0], steps[2]).min(axis=0) * fps
    if len(onward) > 1:
        onward[-1] = onward[-2]
    speed: Floats = np.minimum(onward, batches.previous(onward))
    return speed


def authored(intervals: Sequence[tuple[float, float]], times: Floats) -> Bools:
    """Contact (frames,) from the time ranges that the user gave."""
    contact = np.zeros(len(times), dtype=bool)
    for start, end in intervals:
        contact |= (times >= start - 1e-6) & (times <= end + 1e-6)
    return contact
