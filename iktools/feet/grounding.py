"""Putting each foot on the surface under it."""

from dataclasses import dataclass

import numpy as np

from iktools.feet.ground import Ground, GroundHits
from iktools.feet.stance import ANKLE, FOOT, HEEL, SOLE, TOE, Stance
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, clamp

# Of the leg: how much higher than the ankle each point must lift the foot to be the one bearing it.
_BEARS_FROM = np.array([0.0, 1e-3, 0.05, 0.05])[:, None, None]


@dataclass(frozen=True, eq=False)
class GroundedFeet:
    """The feet, tilted to the ground and ready to be raised onto it.

    Arrays are (..., legs, frames).
    """

    stance: Stance  # after the tilt
    tilt: Floats  # (4, legs, frames)
    rise: Floats  # how far up the foot has to go; 0 where no ray hit
    hits: GroundHits  # under whichever point bears the foot
    hit_point: Floats  # (3, legs, frames)


def sole_normal(stance: Stance, ground: Ground, max_slope: float) -> Floats:
    """The ground's normal (3, legs, frames) under each foot, clamped to `max_slope`.

    With no ground it is the animated floor's.
    """
    hits = stance.ground_under(ground, stance.points[:, SOLE])
    normal = np.where(hits.hit[ANKLE], hits.normal[:, ANKLE], hits.normal[:, TOE])
    up = vectors.UP[:, None]
    slope = vectors.cap(quaternions.to_rotation_vector(quaternions.between(up, normal)), max_slope)
    allowed = quaternions.rotate(quaternions.from_rotation_vector(slope), up)
    return np.where(hits.hit.any(axis=0), allowed, stance.up[:, None])


def place(stance: Stance, ground: Ground, normal: Floats) -> GroundedFeet:
    """Tilt each foot to `normal`, and find the height at which no part of its sole is under."""
    tilt = quaternions.between(stance.up[:, None], normal)
    tilted = stance.turned(tilt)
    points = tilted.points[:, FOOT]
    hits = stance.ground_under(ground, points)
    # The foot's own thickness counts square to the slope, and the clip's lift straight up.
    slant = vectors.dot(hits.normal[:, SOLE], normal[:, None]) / np.maximum(
        hits.normal[1, SOLE], 0.1
    )
    thickness = (stance.heights[SOLE] - stance.lift) * clamp(slant, 1.0, 2.0)
    # Heel and toe tip only have to stay out of the ground.
    clearances = thickness + np.maximum(stance.lift, 0.0), stance.rest_heights[HEEL:]
    rises = np.where(hits.hit, hits.height + np.concatenate(clearances) - points[1], -np.inf)
    bearer = (rises - _BEARS_FROM * stance.leg_length).argmax(axis=0)

    def bearing(per_point: Floats) -> Floats:
        picked = bearer.reshape(*(1,) * (per_point.ndim - 2), *bearer.shape)
        return np.take_along_axis(per_point, picked, axis=-3)[..., 0, :, :]

    borne = GroundHits(bearing(hits.support), bearing(hits.height), bearing(hits.normal))
    hit_point = bearing(points)
    hit_point[1] = borne.height
    return GroundedFeet(tilted, tilt, np.where(borne.hit, rises.max(axis=0), 0.0), borne, hit_point)
