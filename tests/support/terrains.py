"""Terrain meshes as (vertices (3, vertices), triangles (3, triangles)), and rays to cast."""

import numpy as np


def height_field(heights, step=1.0):
    """A lattice in x and z, from the origin, with `heights` (z, x)."""
    rows, columns = np.shape(heights)
    z, x = np.mgrid[:rows, :columns] * step
    a = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].ravel()
    triangles = np.hstack(([a, a + columns, a + 1], [a + 1, a + columns, a + columns + 1]))
    return np.array([x, heights, z], dtype=float).reshape(3, -1), triangles


def soup(corners):
    """Separate triangles, from `corners` (triangles, 3 corners, 3)."""
    vertices = np.array(corners, dtype=float).reshape(-1, 3).T
    return vertices, np.arange(vertices.shape[1]).reshape(-1, 3).T


def cast(surface, origins, directions=((0, -1, 0),), limit=np.inf):
    """Cast rays given one a row. One direction or limit stands for all."""
    origins = np.array(origins, dtype=float).reshape(-1, 3)
    directions = np.broadcast_to(np.array(directions, dtype=float), origins.shape)
    return surface.cast(origins.T, directions.T, np.full(len(origins), limit, dtype=float))
