"""Boxes and spheres, centred on their origin. They are solid: a ray from inside misses."""

from collections.abc import Iterable

import numpy as np

from iktools.feet.rays.surface import EDGE_SLACK, Hits, never_zero, slab_crossings
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats, column

_AXES = np.arange(3)[:, None]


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
