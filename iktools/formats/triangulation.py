"""Polygons as triangles."""

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints


def triangulate(vertices: Floats, sizes: Ints, corners: Ints) -> Ints:
    """(3, triangles), wound as their faces are. A face of under three corners gives none.

    `vertices` is (3, vertices), and `corners` holds `sizes[i]` indices for face i. A convex face
    becomes a fan, and a concave one is cut by ear clipping.
    """
    starts, triangles = np.cumsum(sizes) - sizes, [np.zeros((3, 0), np.int32)]
    for size in np.unique(sizes[sizes >= 3]):
        faces = corners[starts[sizes == size] + np.arange(size)[:, None]]  # (size, faces)
        if size > 3:
            points = vertices[:, faces] - vertices[:, faces[:1]]
            edges = np.roll(points, -1, axis=1) - points
            areas = vectors.cross(points, edges)
            normals = areas.sum(axis=1)  # Newell's method
            # A fan is right exactly when none of its triangles is turned over.
            is_concave = (vectors.dot(areas, normals[:, None]) < 0).any(axis=0)
            for face in np.flatnonzero(is_concave):
                triangles.append(faces[_ears(points[..., face], normals[:, face]), face])
            faces = faces[:, ~is_concave]
        fan = np.broadcast_arrays(faces[:1], faces[1:-1], faces[2:])
        triangles.append(np.reshape(fan, (3, -1)))
    return np.concatenate(triangles, axis=1, dtype=np.int32)


def _ears(points: Floats, normal: Floats) -> Ints:
    """(3, triangles): indices into the (3, corners) of one face."""
    from mapbox_earcut import triangulate_float64

    flat = np.ascontiguousarray(np.delete(points, np.abs(normal).argmax(), axis=0).T)
    ears = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3).T
    a, b, c = (points[:, corner] for corner in ears)
    return np.where(vectors.dot(vectors.cross(b - a, c - a), normal[:, None]) < 0, ears[::-1], ears)
