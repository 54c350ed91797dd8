"""A strip of bumpy ground, in metres: x from −1.5 to 1.5, z from −1 to 9, y from 0 to 0.12."""

import numpy as np

from iktools.maths import vectors

from .figure import Bone, Figure
from .shapes import Paint, Part, grid_triangles

HEIGHT = 0.12


def bumps() -> Figure:
    x, z = np.meshgrid(np.linspace(-1.5, 1.5, 25), np.linspace(-1.0, 9.0, 81), indexing="ij")
    # Wavelengths with no common measure, so that no two steps meet the same ground.
    swell = (
        np.sin(3.1 * z + 1.3 * x)
        + 0.7 * np.sin(4.7 * z - 2.9 * x + 1.0)
        + 0.5 * np.sin(4.1 * x + 1.1 * z)
    )
    # It starts level, so that a walker can set out from y = 0 at the origin.
    y = (swell - swell.min()) * vectors.smoothstep(z - 0.25)
    vertices = np.array((x, y * HEIGHT / y.max(), z)).reshape(3, -1)
    triangles = grid_triangles(np.arange(x.size).reshape(x.shape))
    ground = Part(Paint("Grass", "7c9a5b"), vertices, triangles, ["Bumps"] * x.size)
    return Figure([Bone("Bumps", None, (0, 0, 0))], [ground])
