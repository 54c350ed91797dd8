"""Triangle meshes. They are two-sided, because the winding in files cannot be trusted."""

import numpy as np

from iktools.feet.rays.grid import Grid
from iktools.feet.rays.surface import EDGE_SLACK, Hits, never_zero
from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints

_GRAZING_SINE = 1e-6  # a riser stored as float32 leans by a tenth of this
_DEGENERATE_SINE = 1e-9


class TriangleMesh:
    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        """`vertices` (3, vertices) are finite, and `triangles` (3, triangles) index them."""
        self._vertices = np.ascontiguousarray(vertices, dtype=float)
        self._triangles = np.ascontiguousarray(triangles)
        self._grids: dict[int, Grid] = {}

    def cast(self, origins: Floats, directions: Floats, limit: Floats) -> Hits:
        distance, normal = np.full(origins.shape[1], np.inf), np.zeros(origins.shape)
        if not (self._triangles.size and origins.size):
            return Hits(distance, normal)
        for rays, triangles in self._grid_for(directions).candidates(origins, directions, limit):
            corners = self._vertices.take(self._triangles.take(triangles, axis=1), axis=1)
            found, facing = _intersect(origins.take(rays, 1), directions.take(rays, 1), corners)
            np.minimum.at(distance, rays, found)
            (nearest,) = ((found == distance[rays]) & (found < np.inf)).nonzero()
            normal[:, rays[nearest]] = facing.take(nearest, axis=1)
        return Hits(np.where(distance <= limit, distance, np.inf), vectors.unit(normal))

    def _grid_for(self, directions: Floats) -> Grid:
        axis = int(np.abs(directions).sum(axis=1).argmax())
        if axis not in self._grids:
            self._grids[axis] = Grid(self._vertices, self._triangles, axis)
        return self._grids[axis]


def _intersect(origins: Floats, directions: Floats, corners: Floats) -> tuple[Floats, Floats]:
    """Each ray's distance to its triangle (3, 3 corners, rays), and a normal of any length.

    This is Cramer's rule, as in the Möller–Trumbore test.
    """
    edges, offset = corners[:, 1:] - corners[:, :1], origins - corners[:, 0]
    normal = vectors.cross(edges[:, 0], edges[:, 1])
    approach = -vectors.dot(directions, normal)
    divisor = never_zero(approach)
    minus_v, u = vectors.dot(edges, vectors.cross(offset, directions)[:, None]) / divisor
    distance = vectors.dot(offset, normal) / divisor

    area_squared, lengths_squared = vectors.dot(normal, normal), vectors.dot(edges, edges)
    hit = (np.maximum(np.maximum(-u, minus_v), u - minus_v - 1.0) <= EDGE_SLACK) & (distance >= 0.0)
    hit &= (
        approach * approach > _GRAZING_SINE**2 * vectors.dot(directions, directions) * area_squared
    )
    hit &= area_squared > _DEGENERATE_SINE**2 * lengths_squared[0] * lengths_squared[1]
    return np.where(hit, distance, np.inf), normal * np.sign(approach)
