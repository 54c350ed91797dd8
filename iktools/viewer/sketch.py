"""Lines, triangles and labels, collected by their ink. Points are (3, ...), in the world."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints

Colour = tuple[int, int, int]

_MARK = 0.011  # of the rig's size


@dataclass(frozen=True)
class Ink:
    layer: str  # the user switches these on and off
    colour: Colour
    width: float = 2.0  # of lines, in pixels
    opacity: float = 1.0  # of triangles


@dataclass(frozen=True, eq=False)
class Solid:
    vertices: Floats  # (3, vertices)
    triangles: Ints  # (3, triangles)

    def placed(self, centre: Floats, size: float) -> "Solid":
        return Solid(self.vertices * size + centre[:, None], self.triangles)


class Sketch:
    """Whatever shares an ink is one object in the browser, and so one message."""

    def __init__(self, size: float) -> None:
        self.size = size  # of the largest rig
        self.mark = _MARK * size  # a target's radius
        self.labels: list[tuple[Ink, Floats, str]] = []
        self.misses: list[tuple[Floats, Floats]] = []  # each a tip and its target
        self._segments: dict[Ink, list[Floats]] = defaultdict(list)
        self._solids: dict[Ink, list[Solid]] = defaultdict(list)

    def segments(self, ink: Ink, ends: Floats) -> None:
        """`ends` is (3, segments, 2)."""
        if ends.size:
            self._segments[ink].append(ends)

    def line(self, ink: Ink, points: Floats) -> None:
        """Through `points` (3, points)."""
        self.segments(ink, points[:, _neighbours(points.shape[1])])

    def between(self, ink: Ink, start: Floats, end: Floats) -> None:
        self.segments(ink, np.array((start, end)).T[:, None])

    def dotted(self, ink: Ink, start: Floats, end: Floats) -> None:
        self.segments(ink, start[:, None, None] + (end - start)[:, None, None] * _DASHES)

    def solid(self, ink: Ink, solid: Solid) -> None:
        self._solids[ink].append(solid)

    def fan(self, ink: Ink, apex: Floats, rim: Floats) -> None:
        """A wedge or a cone, from `apex` (3,) to `rim` (3, points)."""
        self.solid(ink, Solid(np.column_stack((rim, apex)), _fan(rim.shape[1])))

    def callout(self, ink: Ink, point: Floats, words: str) -> None:
        """`words` above `point` (3,), at the end of a thin line."""
        above = point + vectors.UP[:, 0] * (9.0 * self.mark)
        self.between(replace(ink, width=1.0), point, above)
        self.labels.append((ink, above, words))

    def encircle(self, ink: Ink, point: Floats, words: str) -> None:
        self.solid(ink, SPHERE.placed(point, 3.0 * self.mark))
        self.callout(ink, point, words)

    def all_segments(self) -> dict[Ink, Floats]:
        return {ink: np.concatenate(parts, axis=1) for ink, parts in self._segments.items()}

    def all_solids(self) -> dict[Ink, Solid]:
        return {ink: joined(parts) for ink, parts in self._solids.items()}


def joined(solids: list[Solid]) -> Solid:
    if len(solids) == 1:
        return solids[0]
    firsts = np.cumsum([0, *(solid.vertices.shape[1] for solid in solids[:-1])])
    triangles = [solid.triangles + first for solid, first in zip(solids, firsts, strict=True)]
    return Solid(np.hstack([solid.vertices for solid in solids]), np.hstack(triangles))


def arc(axis: Floats, spoke: Floats, angles: Floats) -> Floats:
    """(3, angles): `spoke` (3,) turned about the unit `axis` (3,)."""
    along = axis * (axis @ spoke)
    sideways = vectors.cross(axis[:, None], spoke[:, None])
    swept: Floats = along[:, None] + (spoke - along)[:, None] * np.cos(angles)
    swept += sideways * np.sin(angles)
    return swept


def cone_rim(axis: Floats, half_angle: float) -> Floats:
    """(3, points): the unit directions that are `half_angle` away from the unit `axis`."""
    across = vectors.perpendicular(axis[:, None])[:, 0]
    return arc(axis, axis * np.cos(half_angle) + across * np.sin(half_angle), FULL_TURN)


def _neighbours(count: int) -> Ints:
    return np.arange(count - 1)[:, None] + np.arange(2)


@cache
def _fan(rim: int) -> Ints:
    return np.vstack((_neighbours(rim).T, np.full(rim - 1, rim)))


def _globe(around: int, down: int) -> Solid:
    """Radius 1."""
    turn, tilt = np.meshgrid(
        np.arange(around) * (2.0 * np.pi / around), np.linspace(0.0, np.pi, down + 1)
    )
    vertices = np.array([np.sin(tilt) * np.cos(turn), np.cos(tilt), np.sin(tilt) * np.sin(turn)])
    here = np.arange(around * down).reshape(down, around)
    beside = np.roll(here, -1, axis=1)
    lower = np.array((here, beside + around, here + around))[:, :-1]
    upper = np.array((here, beside, beside + around))[:, 1:]
    return Solid(vertices.reshape(3, -1), np.hstack((lower.reshape(3, -1), upper.reshape(3, -1))))


def _cube() -> Solid:
    """Sides of 1, centred."""
    vertices = np.indices((2, 2, 2)).reshape(3, -1) - 0.5
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    corners = np.array(faces).T
    return Solid(vertices, np.hstack((corners[[0, 1, 2]], corners[[0, 2, 3]])))


FULL_TURN = np.linspace(0.0, 2.0 * np.pi, 49)
_DASHES = np.linspace(0.0, 1.0, 32).reshape(-1, 2)
SPHERE, BEAD, DIAMOND, CUBE = _globe(32, 16), _globe(8, 5), _globe(4, 2), _cube()
