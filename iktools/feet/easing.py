"""What feet and pelvis do near an edge, instead of following the surface."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.feet import contacts, pelvis, smoothing
from iktools.feet.alignment import Alignment, align_to_ground
from iktools.feet.footholds import Steps
from iktools.feet.ground import Ground
from iktools.feet.grounding import Placed, place, sole_normal
from iktools.feet.settings import FootSettings
from iktools.feet.stance import ANKLE, MARKER, Stance
from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats

PLANTED = 0.025  # of the leg's length
_CROUCH_SECONDS = 0.3


@dataclass(frozen=True, eq=False)
class Easing:
    """Each value counts only where its flag is set. Arrays are (..., legs, frames)."""

    tilting: Bools
    normal: Floats
    climbing: Bools
    level: Floats  # the world Y that the clip's floor is moved to under the foot
    sinking: Bools
    drop: Floats  # of the pelvis, for that leg's sake
    alignment: Alignment | None


def place_feet(
    stance: Stance, ground: Ground, settings: FootSettings, easing: Easing | None
) -> Placed:
    """`stance` is already shifted by any lock or gait."""
    if not settings.grounding:
        placed = place(stance, ground, np.broadcast_to(stance.up[:, None], stance.hips.shape))
        return replace(placed, rise=np.zeros_like(placed.rise))
    normal = sole_normal(stance, ground, settings.max_slope)
    if easing is None:
        return place(stance, ground, normal)
    placed = place(stance, ground, np.where(easing.tilting, easing.normal, normal))
    eased = np.maximum(placed.rise, easing.level - _floor_level(placed.stance))
    return replace(placed, rise=np.where(easing.climbing, eased, placed.rise))


def ground_goals(animated: Stance, placed: Placed, steps: Steps) -> tuple[Floats, Floats]:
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
    """Over every frame of a simulation."""
    stance = animated.shifted(steps.shift)
    exact = sole_normal(stance, ground, settings.max_slope)
    normal = np.stack([smoothing.eased_normals(n, fps) for n in exact.swapaxes(0, 1)], axis=1)
    placed = place(stance, ground, normal)
    floor, natural = _floor_level(placed.stance), _natural_change(placed, ground)
    level = floor + placed.rise
    planted = stance.lift + steps.lift < PLANTED * stance.leg_length
    rates = smoothing.climb_rates(stance.leg_length, floor, fps)
    per_leg = zip(level, placed.hits.hit, planted, natural, rates, strict=True)
    eased_level = np.array([smoothing.eased_heights(*leg, fps) for leg in per_leg])

    placed = replace(placed, rise=eased_level - floor)
    goals = ground_goals(animated, placed, steps)
    alignment = None
    if settings.align_body:
        alignment = align_to_ground(placed, settings.align_body, settings.max_slope).smoothed(fps)
        animated = alignment.of(animated)
    drop = np.minimum(
        settings.drop_wanted(animated, *goals), pelvis.most_drop(stance, settings.max_drop)
    )
    eased_drop = smoothing.eased_drops(drop, natural, stance.leg_length, floor, fps)
    if alignment:  # it keeps a steady crouch, rather than dip for each trailing foot
        steady = round(_CROUCH_SECONDS * fps)
        eased_drop = smoothing.blurred(-contacts.lowest_nearby(-eased_drop, steady), steady)
    noise = 1e-6 * stance.leg_length
    return Easing(
        tilting=vectors.length(normal - exact) > 1e-9,
        normal=normal,
        climbing=eased_level > level + noise,
        level=eased_level,
        sinking=eased_drop > drop + noise,
        drop=eased_drop,
        alignment=alignment,
    )


def _floor_level(stance: Stance) -> Floats:
    """(legs, frames): the world Y of the clip's floor under each foot."""
    level: Floats = stance.points[1, MARKER] - stance.heights[MARKER]
    return level


def _natural_change(placed: Placed, ground: Ground) -> Floats:
    """(legs, frames): how far a slope or a lift alone changes the height since the frame before."""
    hits = placed.hits
    carried = ground.carried(placed.hit_point, hits.support)
    travel = contacts.steps_on_support(placed.stance.points[:, MARKER], hits.support, ground)
    steepness = np.hypot(hits.normal[0], hits.normal[2]) / np.maximum(hits.normal[1], 0.5)
    onward = np.abs(carried[1] - hits.height) + np.hypot(travel[0], travel[2]) * steepness
    return batches.previous(onward)
