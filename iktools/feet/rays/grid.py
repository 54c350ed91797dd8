"""Finds the few triangles that a ray may hit, among millions.

Seen along one axis, triangles are sorted into classes by width and height. Each class has a
uniform grid of rows as high as its highest triangle, and a triangle is listed once, at its lowest
corner. Empty rows are not stored. So memory is one key for each triangle, however their sizes
differ and however far apart they lie.

A key is the row's number plus a fraction for the place along the row. The triangles near one
stretch of a row are then one slice of the sorted keys.
"""

from collections.abc import Iterator

import numpy as np

from iktools.feet.rays.surface import EDGE_SLACK, never_zero, slab_crossings
from iktools.maths.arrays import TINY, Floats, Ints, clamp
from iktools.maths.batches import chunks

_BATCH = 16_384  # fits the cache, and bounds memory whatever the rays pass through
_MOST_ROWS = 2**22  # in one class: leaves a key enough digits for its fraction
_THINNEST = 1 / 64  # slivers thinner than this share a class, so that classes stay few
_MARGIN = 1_000 * EDGE_SLACK  # in cells; also covers rounding
# A triangle listed at 0 lies between 0 and 1, in its class's cells, and so a row reaches to 2.
_LISTED_WITHIN = np.array((-1.0 - _MARGIN, _MARGIN))[:, None]
_ROW_REACH = np.array((-_MARGIN, 2.0 + _MARGIN))[:, None]


class Grid:
    """Correct for rays in any direction, and fastest for those along `axis`."""

    def __init__(self, vertices: Floats, triangles: Ints, axis: int) -> None:
        self._plane = (np.s_[1:], np.s_[::2], np.s_[:2])[axis]
        low, high = vertices.min(axis=1, keepdims=True), vertices.max(axis=1, keepdims=True)
        margin = _MARGIN * (high - low).max() + TINY
        self._bounds = np.array((low - margin, high + margin))
        self._origin, far = self._bounds[:, self._plane]
        extent = np.maximum(far - self._origin, np.abs(far) / _MOST_ROWS)

        corners, sizes = _rectangles(vertices[self._plane] - self._origin, triangles)
        classes, cells = _size_classes(np.maximum(sizes, extent / _MOST_ROWS, out=sizes))
        self._key_per_length = 0.5 / extent[0, 0]  # half a row stays clear of the next
        self._key_per_cell = cells[0] * self._key_per_length
        self._rows_per_length = 1.0 / cells[1]
        row_counts = np.ceil(extent[1, 0] * self._rows_per_length) + 1.0
        self._first_rows = np.cumsum(row_counts) - row_counts

        rows = np.floor(corners[1] * self._rows_per_length[classes]) + self._first_rows[classes]
        keys = rows + corners[0] * self._key_per_length
        self._triangles = keys.argsort()
        self._keys = keys[self._triangles]
        rows = np.floor(self._keys)
        self._rows = rows[np.diff(rows, prepend=-1.0) > 0.0]

    def candidates(
        self, origins: Floats, directions: Floats, limit: Floats
    ) -> Iterator[tuple[Ints, Ints]]:
        """Batches of (rays, triangles) index pairs, which include every hit."""
        enter, leave = slab_crossings(origins, directions, self._bounds)
        span = np.array((enter.max(axis=0, initial=0.0), np.minimum(leave.min(axis=0), limit)))
        (inside,) = (span[0] <= span[1]).nonzero()
        ends = (origins[self._plane] - self._origin)[:, None]
        ends = ends + directions[self._plane, None] * span
        for chunk in chunks(len(inside), _BATCH // len(self._first_rows)):
            rays = inside[chunk]
            for segments, triangles in self._near(ends.take(rays, axis=2)):
                yield rays[segments], triangles

    def _near(self, ends: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Batches of (segments, triangles), for segments with `ends` (2 axes, 2 ends, segments)."""
        heights = ends[1, :, :, None] * self._rows_per_length  # (2 ends, segments, classes)
        crossed = np.floor(np.sort(heights, axis=0) + _LISTED_WITHIN[:, :, None])
        crossed = (np.maximum(crossed, 0.0) + self._first_rows).reshape(2, -1)
        heights = (heights + self._first_rows).reshape(2, -1)
        for pairs, listed in _indices_in_ranges(self._rows, crossed):
            segments, classes = np.divmod(pairs, len(self._first_rows))
            rows = self._rows[listed]
            across = _stretch(ends[0].take(segments, axis=1), heights.take(pairs, axis=1) - rows)
            across = across * self._key_per_length + _LISTED_WITHIN * self._key_per_cell[classes]
            for stretches, found in _indices_in_ranges(self._keys, rows + np.maximum(across, 0.0)):
                yield segments[stretches], self._triangles[found]


def _rectangles(points: Floats, triangles: Ints) -> tuple[Floats, Floats]:
    """The lowest corner and the size, each (2, triangles), of the rectangle around each."""
    corners, sizes = np.empty((2, triangles.shape[1])), np.empty((2, triangles.shape[1]))
    for chunk in chunks(triangles.shape[1], _BATCH):
        placed = points.take(triangles[:, chunk], axis=1)
        corners[:, chunk] = placed.min(axis=1)
        sizes[:, chunk] = placed.max(axis=1) - corners[:, chunk]
    return corners, sizes


def _size_classes(sizes: Floats) -> tuple[Ints, Floats]:
    """A class for each of `sizes` (2, triangles), and the largest size (2, classes) in each.

    Within a class, widths differ by less than four times, and so do heights.
    """
    _, exponents = np.frexp(np.maximum(sizes, sizes.max(axis=0) * _THINNEST))
    wide, high = (exponents - exponents.min(axis=1, keepdims=True)) >> 1
    codes = wide * (high.max() + 1) + high
    largest = np.zeros((2, codes.max() + 1))
    for side in range(2):
        np.maximum.at(largest[side], codes, sizes[side])
    used = largest[0] > 0.0
    return (np.cumsum(used) - 1)[codes], largest[:, used]


def _stretch(across: Floats, heights: Floats) -> Floats:
    """(least, most) of `across` over the part of each segment that a row's triangles can reach.

    Both are (2 ends, segments), and `heights` are in rows from the row's own foot.
    """
    fractions = clamp((_ROW_REACH - heights[0]) / never_zero(heights[1] - heights[0]), 0.0, 1.0)
    return np.sort(across[0] + fractions * (across[1] - across[0]), axis=0)


def _indices_in_ranges(ordered: Floats, ranges: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Batches of (range, index), for every value of `ordered` within each of `ranges` (2, n)."""
    stops = ordered.searchsorted(ranges[1], side="right")
    totals = (stops - ordered.searchsorted(ranges[0])).cumsum()
    shifts = stops - totals
    for chunk in chunks(int(totals[-1]), _BATCH):
        positions = np.arange(chunk.start, chunk.stop)
        owners = totals.searchsorted(positions, side="right")
        yield owners, positions + shifts[owners]
