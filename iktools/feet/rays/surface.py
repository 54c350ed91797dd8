"""The interface for ray casting, and the two analytic surfaces: solid boxes and spheres."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats, column

EDGE_SLACK = 1e-7
"""How far past its edge a face still catches a ray, as a share of the face's size."""
_AXES = np.arange(3)[:, None]


@dataclass(frozen=True, eq=False)
class Hits:
    distance: Floats  # (rays,), in lengths of the ray's direction; infinite for a miss
    normal: Floats  # (3, rays), unit and facing the ray's origin; any finite vector for a miss


class Surface(Protocol):
    def cast(self, origins: Floats, directions: Floats, limit: Floats) -> Hits:
        """The first hit of each ray at a distance from 0 to its `limit` (rays,).

        `origins` and `directions` are (3, rays). Directions have any length, so a distance is
        the same in every space that the ray is transformed to. A zero direction misses.
        """


def never_zero(divisor: Floats) -> Floats:
    """`divisor` moved off zero by too little to change any other value."""
    moved: Floats = divisor + np.copysign(TINY, divisor)
    return moved


def slab_crossings(origins: Floats, directions: Floats, corners: Floats) -> tuple[Floats, Floats]:
    """For each axis (3, rays), the distances at which rays enter and leave a box's extent.

    `corners` (2, 3, 1) are the lowest and the highest point of the box.
    """
    first, second = (corners - origins) / never_zero(directions)
    return np.minimum(first, second), np.maximum(first, second)


class Box:
    def __init__(self, size: Iterable[float]) -> None:
        """`size` is the full size, and may be 0 on one axis."""
        self._half = 0.5 * np.abs(column(size))
        self._corners = np.array((-self._half, self._half)) * (1.0 + EDGE_SLACK)

    def cast(self, origins: Floats, directions: Floats, limit: Floats) -> Hits:
        enter, leave = slab_crossings(origins, directions, self._corners)
        # The slack decides which face is met, and the face's true plane how far away it is.
        normal = -np.sign(directions) * (enter.argmax(axis=0) == _AXES)
        height = (normal * origins - np.abs(normal) * self._half).sum(axis=0)
        approach = -vectors.dot(normal, directions)
        distance = height / never_zero(approach)
        hit = (approach > 0.0) & (height >= 0.0)
        hit &= distance <= np.minimum(leave.min(axis=0), limit)
        return Hits(np.where(hit, distance, np.inf), normal)


class Sphere:
    def __init__(self, radius: float) -> None:
        self._radius = radius

    def cast(self, origins: Floats, directions: Floats, limit: Floats) -> Hits:
        speed = vectors.length(directions)
        heading = directions / (speed + TINY)
        # Working from the nearest point keeps the digits that a distant origin would cancel.
        to_nearest = -vectors.dot(origins, heading)
        nearest = origins + heading * to_nearest
        room = self._radius**2 - vectors.dot(nearest, nearest)
        half_chord = np.sqrt(np.maximum(room, 0.0))
        distance = np.maximum(to_nearest - half_chord, 0.0) / (speed + TINY)
        hit = (room > -EDGE_SLACK * self._radius**2) & (to_nearest > 0.0) & (distance <= limit)
        hit &= vectors.dot(origins, origins) >= self._radius**2
        return Hits(np.where(hit, distance, np.inf), vectors.unit(nearest - heading * half_chord))
