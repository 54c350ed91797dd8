"""What every surface promises."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from iktools.maths.arrays import TINY, Floats

EDGE_SLACK = 1e-7
"""How far past its edge a face still catches a ray, as a share of the face's size."""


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
