"""A scanline rasteriser with a depth buffer, on whole arrays of triangles."""

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats, Ints, clamp, column

BACKGROUND = -1

_DEPTH_STEPS = 2.0**22
_ROWS_AT_ONCE = 40_000  # of triangles' scanlines, so that huge faces cannot use up the memory
_KEY_LIGHT = vectors.unit(column((-0.45, -0.6, 0.66)))  # from the viewer's upper left


def rasterise(corners: Floats, width: int, height: int) -> tuple[Ints, Floats]:
    """The nearest triangle at each pixel and its depth, each (height, width).

    `corners` is ([right, down, towards the viewer], 3, triangles), in pixels. A pixel belongs to
    a triangle if its centre does, so neighbours leave no gap.
    """
    # With the depth in the high bits and the triangle in the low, one maximum is the depth test.
    nearest = np.full(width * height, BACKGROUND, dtype=np.int64)
    first = _pixel(corners[1].min(axis=0), height)
    rows = _pixel(corners[1].max(axis=0), height) - first
    columns = _pixel(corners[0].max(axis=0), width) - _pixel(corners[0].min(axis=0), width)
    seen = np.flatnonzero(rows * columns)
    far = float(corners[2].min(initial=0.0))
    step = (float(corners[2].max(initial=0.0)) - far) / _DEPTH_STEPS + TINY
    for part in np.split(seen, np.flatnonzero(np.diff(rows[seen].cumsum() // _ROWS_AT_ONCE)) + 1):
        x, y, z = corners.take(part, axis=2)
        triangle, row = _expand(first[part], rows[part])
        left, right = _span(x, y, triangle, row + 0.5)
        start = _pixel(left, width)
        slope_x, slope_y, origin = _plane(x, y, (z - far) / step)
        at_edge = (origin + 0.5 * (slope_x + slope_y)).take(triangle) + slope_y.take(triangle) * row
        span, across = _expand(start, np.maximum(_pixel(right, width) - start, 0))
        depth = at_edge.take(span) + slope_x.take(triangle).take(span) * across
        packed = clamp(depth, 0.0, _DEPTH_STEPS).astype(np.int64) << 32
        packed |= part.take(triangle).take(span)
        np.maximum.at(nearest, (row * width).take(span) + across, packed)
    rows = nearest.reshape(height, width)
    return rows.astype(np.int32), (rows >> 32).astype(np.float32) * np.float32(step)


def lighting(corners: Floats) -> Floats:
    """(triangles,): 0 to 1. Both sides of a face are lit alike, since a mirror turns them over."""
    normal = vectors.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normal = vectors.unit(normal) * np.copysign(1.0, normal[2])
    key = 0.5 + 0.5 * vectors.dot(normal, _KEY_LIGHT)
    light: Floats = 0.36 + 0.46 * key * key + 0.18 * normal[2]
    return light


def _pixel(position: Floats, count: int) -> Ints:
    """The first pixel whose centre is not before `position`."""
    return clamp(np.ceil(position - 0.5), 0, count).astype(np.intp)


def _expand(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For ranges laid end to end: the range that each number is from, and the number."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (starts - counts.cumsum() + counts).take(owner)


def _span(x: Floats, y: Floats, triangle: Ints, level: Floats) -> tuple[Floats, Floats]:
    """Where each scanline at `level` enters and leaves its `triangle`."""
    corners = np.array((x, y))
    for upper in (0, 1, 0):  # three exchanges sort them from the top, far sooner than argsort
        pair = corners[:, upper : upper + 2]
        pair[:] = np.where(pair[1, 0] > pair[1, 1], pair[:, ::-1], pair)
    x, y = corners
    starts, ends = [0, 0, 1], [2, 1, 2]  # the long edge, then the two short ones
    slopes = (x[ends] - x[starts]) / np.maximum(y[ends] - y[starts], 1e-9)
    origins = x[starts] - slopes * y[starts]
    short = triangle + x.shape[1] * (1 + (level >= y[1].take(triangle)))
    a, b = (origins.take(edge) + slopes.take(edge) * level for edge in (triangle, short))
    return np.minimum(a, b), np.maximum(a, b)


def _plane(x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
    """For each triangle, (a, b, c) of `z = a x + b y + c`."""
    (x1, x2), (y1, y2), (z1, z2) = (each[1:] - each[0] for each in (x, y, z))
    area = x1 * y2 - x2 * y1
    area[np.abs(area) < 1e-9] = np.inf
    a, b = (z1 * y2 - z2 * y1) / area, (x1 * z2 - x2 * z1) / area
    return a, b, z[0] - a * x[0] - b * y[0]
