"""Joint limits as wedges and cones, lit while they clamp."""

import math
from collections.abc import Collection

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.solvers.limits import Ball, Hinge, Range
from iktools.viewer.drawing import inks
from iktools.viewer.drawing.shapes import Sketch, arc, cone_rim

_ALONG_ARC = np.linspace(0.0, 1.0, 25)


def draw_limit(
    sketch: Sketch,
    limit: Hinge | Ball,
    bone: Floats,
    turn: Floats,
    towards: Floats,
    clamping: Collection[str],
) -> None:
    """`bone` (3, 4, 1) is in the world, and has made `turn` (4, 1) from rest.

    `towards` (3,) is along the bone in the world, and as long as the wedge should be.
    """
    axes, pivot, size = bone[:, :3, 0], bone[:, 3, 0], math.hypot(*towards)
    axis = limit.axis[:, 0]
    across = vectors.perpendicular(limit.axis)

    def swept(spoke: Floats, allowed: Range, angle: Floats) -> Floats:
        return arc(
            axis, spoke[:, 0], allowed.low - angle + (allowed.high - allowed.low) * _ALONG_ARC
        )

    for allowed, angle in zip(limit.ranges, limit.angles(turn), strict=True):
        if not allowed.is_bounded or (allowed.kind == "hinge" and allowed.low == allowed.high):
            continue
        if allowed.kind == "hinge":
            own = transforms.apply_to_vector(transforms.inverse(bone), towards[:, None])
            rim = swept(vectors.unit_or(vectors.unit(own), across), allowed, angle)
            if (
                abs(vectors.dot(vectors.unit(own), limit.axis)[0]) > 0.9
            ):  # it spins, as a turret does
                rim = swept(across, allowed, angle)
        elif allowed.kind == "swing":
            rim = cone_rim(quaternions.unrotate(turn, limit.axis)[:, 0], allowed.high)
        else:
            rim = swept(across, allowed, angle)
        radius = 0.5 * size if allowed.kind == "twist" else size
        rim = pivot[:, None] + vectors.unit(axes @ rim) * radius
        ink = inks.CLAMPING if allowed.kind in clamping else inks.LIMIT
        sketch.fan(ink, pivot, rim)
        sketch.line(ink, rim if allowed.kind == "swing" else np.column_stack((pivot, rim, pivot)))
