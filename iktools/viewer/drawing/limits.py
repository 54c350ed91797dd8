"""Joint limits as wedges and cones, lit while they clamp."""

from collections.abc import Collection

import numpy as np

from iktools.ik.limits import Ball, Hinge
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.viewer.drawing import inks
from iktools.viewer.drawing.shapes import Sketch, arc, cone_rim

_ALONG_ARC = np.linspace(0.0, 1.0, 25)
_OFF_AXIS = 0.3  # the sine of the angle from it


def draw_limit(
    sketch: Sketch,
    limit: Hinge | Ball,
    bone: Floats,
    turn: Floats,
    beyond: Floats,
    size: float,
    clamping: Collection[str],
) -> None:
    """`bone` (3, 4, 1) has made `turn` (4, 1) from rest, and carries the points `beyond` (3, n)."""
    axes, pivot, axis = bone[:, :3, 0], bone[:, 3, 0], limit.axis[:, 0]
    for allowed, angle in zip(limit.ranges, limit.angles(turn), strict=True):
        if not allowed.is_bounded or (allowed.kind == "hinge" and allowed.low == allowed.high):
            continue
        if allowed.kind == "swing":
            rim = cone_rim(quaternions.unrotate(turn, limit.axis)[:, 0], allowed.high)
        else:
            sweep = allowed.low - angle + (allowed.high - allowed.low) * _ALONG_ARC
            rim = arc(axis, _spoke(limit.axis, bone, beyond), sweep)
        radius = 0.5 * size if allowed.kind == "twist" else size
        rim = pivot[:, None] + vectors.unit(axes @ rim) * radius
        ink = inks.CLAMPING if allowed.kind in clamping else inks.LIMIT
        sketch.fan(ink, pivot, rim)
        sketch.line(ink, rim if allowed.kind == "swing" else np.column_stack((pivot, rim, pivot)))


def _spoke(axis: Floats, bone: Floats, beyond: Floats) -> Floats:
    """(3,), in the bone: towards the first point that a turn would move. A turret's is its boom."""
    carried = vectors.unit(transforms.apply_to_point(transforms.inverse(bone), beyond))
    spokes = np.hstack((vectors.reject(carried, axis), vectors.perpendicular(axis)))
    return vectors.unit(spokes[:, (vectors.length(spokes) > _OFF_AXIS).argmax()])
