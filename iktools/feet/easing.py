"""Smoothing the feet and pelvis over edges in the ground.

The whole motion is known in advance, so a foot can start to rise before it reaches a step.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from iktools.feet import contacts, pelvis
from iktools.feet.alignment import Alignment, align_to_ground
from iktools.feet.footholds import Steps
from iktools.feet.ground import Ground
from iktools.feet.grounding import GroundedFeet, place, sole_normal
from iktools.feet.settings import EASY_CLIMB, FootSettings
from iktools.feet.stance import ANKLE, MARKER, Stance
from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats, spread
from iktools.maths.filters import blurred, moving_max

Measure = TypeVar("Measure")

PLANTED = 0.025  # of the leg's length
_CROUCH_SECONDS = 0.3

_HURRIED_CLIMB = 3.0  # leg lengths a second
_PELVIS_SPEED = 0.6
_SWING_OVER_BODY = 2.5  # a foot is in the air for under half of the time that its body climbs
_LONGEST_STRIDE = 1.0  # seconds on the ground
_FASTEST_TILT = np.radians(120.0)
_TILT_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Easing:
    """Smoothed values, each used only where its flag is set. Arrays are (..., legs, frames)."""

    tilting: Bools
    normal: Floats
    climbing: Bools
    level: Floats  # the world Y that the clip's floor is moved to under the foot
    sinking: Bools
    drop: Floats  # of the pelvis, for that leg's sake
    alignment: Alignment | None


def place_feet(
    stance: Stance, ground: Ground, settings: FootSettings, easing: Easing | None
) -> GroundedFeet:
    """Put the feet on the ground. `stance` already includes any lock or gait offset."""
    if not settings.grounding:
        placed = place(stance, ground, np.broadcast_to(stance.up[:, None], stance.hips.shape))
        return replace(placed, rise=np.zeros_like(placed.rise))
    normal = sole_normal(stance, ground, settings.max_slope)
    if easing is None:
        return place(stance, ground, normal)
    placed = place(stance, ground, np.where(easing.tilting, easing.normal, normal))
    eased = np.maximum(placed.rise, easing.level - _floor_level(placed.stance))
    return replace(placed, rise=np.where(easing.climbing, eased, placed.rise))


def ground_goals(animated: Stance, placed: GroundedFeet, steps: Steps) -> tuple[Floats, Floats]:
    """Where each leg's tip should go (3, legs, frames), and where it would with no lock or gait."""
    moves = placed.stance.points[:, ANKLE] - animated.points[:, ANKLE]
    moves[1] += placed.rise + steps.lift
    goals = animated.tips + moves * placed.hits.hit
    unlocked = goals.copy()
    unlocked[::2] -= (steps.shift[:2] - steps.to_tread) * placed.hits.hit
    return goals, unlocked


def find_easing(
    animated: Stance, ground: Ground, steps: Steps, settings: FootSettings, fps: float
) -> Easing:
    """Compute the easing for every frame of a simulation."""
    lengths, frames = animated.leg_length, len(animated.heading)

    def each_frame(measure: Callable[..., Measure], *more: object) -> Measure:
        return batches.piecewise(measure, frames, animated, ground, steps, *more)

    exact = each_frame(_exact_normals, settings.max_slope)
    normal = np.stack([_eased_normals(n, fps) for n in exact.swapaxes(0, 1)], axis=1)
    floor, level, natural, hit, planted = each_frame(_levels, normal)
    per_leg = zip(level, hit, planted, natural, _climb_rates(lengths, floor, fps), strict=True)
    eased_level = np.array([_eased_heights(*leg, fps) for leg in per_leg])

    rise, alignment = eased_level - floor, None
    if settings.align_body:
        alignment = each_frame(partial(_alignment, settings), normal, rise).smoothed(fps)
    drop = each_frame(partial(_drops, settings), normal, rise, alignment)
    eased_drop = _eased_drops(drop, natural, lengths, floor, fps)
    if alignment:  # it keeps a steady crouch, rather than dip for each trailing foot
        steady = round(_CROUCH_SECONDS * fps)
        eased_drop = blurred(moving_max(eased_drop, steady), steady)
    noise = 1e-6 * lengths
    return Easing(
        *_flagged(vectors.length(normal - exact) > 1e-9, normal),
        *_flagged(eased_level > level + noise, eased_level),
        *_flagged(eased_drop > drop + noise, eased_drop),
        alignment,
    )


def _flagged(flags: Bools, values: Floats) -> tuple[Bools, Floats]:
    """Values that count nowhere, as on a level floor, are not kept."""
    return flags, values if flags.any() else spread(values[..., :1].copy(), flags.shape[-1])


def _exact_normals(animated: Stance, ground: Ground, steps: Steps, max_slope: float) -> Floats:
    return sole_normal(animated.shifted(steps.shift), ground, max_slope)


def _levels(animated: Stance, ground: Ground, steps: Steps, normal: Floats) -> tuple[Floats, ...]:
    """Per foot: the floor's Y as animated and as grounded, its change on a slope, hit, planted."""
    placed = place(animated.shifted(steps.shift), ground, normal)
    floor = _floor_level(placed.stance)
    planted = animated.lift + steps.lift < PLANTED * animated.leg_length
    return floor, floor + placed.rise, _natural_change(placed, ground), placed.hits.hit, planted


def _alignment(
    settings: FootSettings,
    animated: Stance,
    ground: Ground,
    steps: Steps,
    normal: Floats,
    rise: Floats,
) -> Alignment:
    placed = replace(place(animated.shifted(steps.shift), ground, normal), rise=rise)
    return align_to_ground(placed, settings.align_body, settings.max_slope)


def _drops(
    settings: FootSettings,
    animated: Stance,
    ground: Ground,
    steps: Steps,
    normal: Floats,
    rise: Floats,
    alignment: Alignment | None,
) -> Floats:
    placed = replace(place(animated.shifted(steps.shift), ground, normal), rise=rise)
    goals = ground_goals(animated, placed, steps)
    wanted = settings.drop_wanted(alignment.of(animated) if alignment else animated, *goals)
    drops: Floats = np.minimum(wanted, pelvis.most_drop(animated, settings.max_drop))
    return drops


def _floor_level(stance: Stance) -> Floats:
    """(legs, frames): the world Y of the clip's floor under each foot."""
    level: Floats = stance.points[1, MARKER] - stance.heights[MARKER]
    return level


def _natural_change(placed: GroundedFeet, ground: Ground) -> Floats:
    """The change in height (legs, frames) since the last frame, due to a slope or an elevator."""
    hits = placed.hits
    carried = ground.carried(placed.hit_point, hits.support)
    travel = contacts.steps_on_support(placed.stance.points[:, MARKER], hits.support, ground)
    steepness = np.hypot(hits.normal[0], hits.normal[2]) / np.maximum(hits.normal[1], 0.5)
    onward = np.abs(carried[1] - hits.height) + np.hypot(travel[0], travel[2]) * steepness
    return batches.previous(onward)


def _climb_rates(leg_length: Floats, floor: Floats, fps: float) -> Floats:
    """(legs, [easy, hurried], frames): how far a foot may rise or sink into each frame.

    `floor` is the height of the clip's floor under it: a body that runs upstairs needs more.
    """
    with_body = _SWING_OVER_BODY * np.abs(np.diff(floor, prepend=floor[:, :1]))
    rates = np.array([[EASY_CLIMB], [_HURRIED_CLIMB]]) * leg_length[:, None] / fps
    allowed: Floats = np.maximum(rates, with_body[:, None] * np.array([[1.0], [1.3]]))
    return allowed


def _eased_heights(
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
    ceiling = -_rate_limited_above(np.where(held, -heights, -np.inf), fastest)
    eased = np.maximum(
        np.minimum(_rate_limited_above(surface, easy), ceiling),
        _rate_limited_above(surface, fastest),
    )
    return np.where(known, np.maximum(eased, heights), heights)


def _eased_drops(
    drops: Floats, natural: Floats, leg_length: Floats, floor: Floats, fps: float
) -> Floats:
    """The least pelvis drops (legs, frames) that are never under `drops` and never jump.

    On top of `natural`, a drop may undo the body's own climb or fall.
    """
    body = np.abs(np.diff(floor, prepend=floor[:, :1]))
    allowed = natural + body + _PELVIS_SPEED * leg_length / fps
    return np.array([_rate_limited_above(*leg) for leg in zip(drops, allowed, strict=True)])


def _eased_normals(normals: Floats, fps: float) -> Floats:
    """Unit `normals` (3, frames), with each sudden change spread over its neighbouring frames."""
    steps = np.diff(normals, prepend=normals[:, :1])
    sudden = np.cumsum(steps - vectors.cap(steps, _FASTEST_TILT / fps), axis=1)
    if not sudden.any():
        return normals
    return vectors.unit(normals + blurred(sudden, round(_TILT_SECONDS * fps)) - sudden)


def _rate_limited_above(heights: Floats, allowed: Floats) -> Floats:
    """The lowest curve above `heights` that changes by at most `allowed` into each frame."""
    budget = np.cumsum(allowed)
    after = np.maximum.accumulate(heights + budget) - budget
    before = np.maximum.accumulate((heights - budget)[::-1])[::-1] + budget
    envelope: Floats = np.maximum(after, before)
    return envelope
