"""Simple surfaces, each with a colour and the bones that move it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints, column

Point: TypeAlias = Sequence[float] | Floats


@dataclass(frozen=True)
class Paint:
    name: str
    srgb: str  # six hex digits


@dataclass(frozen=True, eq=False)
class Part:
    paint: Paint
    vertices: Floats  # (3, vertices), in the rest pose and the model's units
    triangles: Ints  # (3, triangles)
    bones: Sequence[str]  # for each vertex: a bone, or "a+b" for half of each


@dataclass(frozen=True, eq=False)
class Ring:
    """A cross-section of a tube. `width` is its radius along the tube's `across` direction."""

    bone: str
    centre: Point
    width: float
    depth: float


def tube(
    paint: Paint,
    rings: Sequence[Ring],
    *,
    across: Point = (1, 0, 0),
    along: Point | None = None,
    sides: int = 12,
    squareness: float = 0.0,
) -> Part:
    """A skin over `rings`, with flat ends. They are square to `along`, or else to their path."""
    centres = np.array([ring.centre for ring in rings], dtype=float).T
    tangents = vectors.unit(np.gradient(centres, axis=1) if along is None else column(along))
    wide = vectors.unit(vectors.reject(column(across), tangents))
    deep = vectors.cross(tangents, wide)
    angles = np.arange(sides) * 2.0 * np.pi / sides
    circle = np.round([np.cos(angles), np.sin(angles)], 12)
    cosine, sine = np.sign(circle) * np.abs(circle) ** (1.0 - squareness)
    widths, depths = np.array([(ring.width, ring.depth) for ring in rings]).T
    points = centres[..., None] + (wide * widths)[..., None] * cosine
    points += (deep * depths)[..., None] * sine
    # The end rings are there twice, so that the caps have normals of their own.
    rows = [0, *range(len(rings)), len(rings) - 1]
    index = np.arange(len(rows) * sides).reshape(-1, sides)
    wall = grid_triangles(np.column_stack((index, index[:, 0]))[1:-1])
    triangles = np.hstack((wall, _fan(index[0, ::-1]), _fan(index[-1])))
    bones = [rings[row].bone for row in rows for _ in range(sides)]
    return Part(paint, points[:, rows].reshape(3, -1), triangles, bones)


def ball(paint: Paint, bone: str, centre: Point, radii: Point, sides: int = 10) -> Part:
    """An ellipsoid with those `radii` along x, y and z."""
    rings = [
        Ring(bone, np.add(centre, (0, -radii[1] * np.cos(angle), 0)), *np.sin(angle) * waist)
        for waist in [np.array((radii[0], radii[2]))]
        for angle in np.linspace(0.2, np.pi - 0.2, sides // 2 + 2)
    ]
    return tube(paint, rings, sides=sides)


def rod(paint: Paint, bone: str, start: Point, end: Point, radius: float, sides: int = 6) -> Part:
    across = vectors.perpendicular(vectors.unit(column(end) - column(start)))[:, 0]
    rings = [Ring(bone, point, radius, radius) for point in (start, end)]
    return tube(paint, rings, across=across, sides=sides)


def box(paint: Paint, bone: str, centre: Point, size: Point) -> Part:
    face = np.array(((1, 1, 1, 1), (-1, 1, 1, -1), (-1, -1, 1, 1)))
    faces = [np.roll(side, axis, axis=0) for side in (face, -face[:, ::-1]) for axis in range(3)]
    vertices = column(centre) + 0.5 * column(size) * np.hstack(faces)
    triangles = np.hstack([_fan(corners) for corners in np.arange(24).reshape(6, 4)])
    return Part(paint, vertices, triangles, [bone] * 24)


def mirrored(part: Part, left: str, right: str) -> Part:
    """The part on the other side of x = 0, where bone names have `right` in place of `left`."""
    bones = [bone.replace(left, right) for bone in part.bones]
    return Part(part.paint, part.vertices * column((-1, 1, 1)), part.triangles[::-1], bones)


def grid_triangles(index: Ints) -> Ints:
    """(3, triangles) over a (rows, columns) grid of vertex indices."""
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.hstack((np.reshape((a, b, c), (3, -1)), np.reshape((a, c, d), (3, -1))))


def _fan(outline: Ints) -> Ints:
    return np.array((np.full(len(outline) - 2, outline[0]), outline[1:-1], outline[2:]))
