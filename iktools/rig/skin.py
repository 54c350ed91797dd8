"""Meshes, and how they follow the skeleton."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.maths import transforms
from iktools.maths.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Skin:
    joints: Ints  # (skin joints,): the skeleton joint of each
    inverse_binds: Floats  # (3, 4, skin joints)
    influences: Ints  # (slots, vertices): indices into `joints`
    weights: Floats  # (slots, vertices), as the file has them

    def of(self, vertices: Ints) -> "Skin":
        """For only those vertices, by index or by mask."""
        return replace(
            self, influences=self.influences[:, vertices], weights=self.weights[:, vertices]
        )


@dataclass(frozen=True, eq=False)
class Mesh:
    """One triangle primitive. With no skin it is rigid, in the space of `joint`."""

    name: str
    joint: int
    vertices: Floats  # (3, vertices)
    triangles: Ints  # (3, triangles)
    skin: Skin | None
    colour: tuple[float, float, float] | None  # linear RGB
    material: str = ""  # its name


def shares_of(skin: Skin) -> Floats:
    """Its weights, relative to their sum. A vertex with no weight follows its first influence."""
    totals = skin.weights.sum(axis=0)
    shares: Floats = skin.weights / np.where(totals > 0.0, totals, np.inf)
    shares[0] += totals <= 0.0
    return shares


def posed_vertices(mesh: Mesh, world: Floats) -> Floats:
    """Linear blend skinning: (3, vertices) for one frame's `world` transforms (3, 4, joints)."""
    skin = mesh.skin
    if skin is None:
        return transforms.apply_to_point(world[:, :, mesh.joint, None], mesh.vertices)
    moves = transforms.multiply(world[:, :, skin.joints], skin.inverse_binds)
    posed = np.zeros(mesh.vertices.shape)
    for influence, share in zip(skin.influences, shares_of(skin), strict=True):
        posed += share * transforms.apply_to_point(moves.take(influence, axis=2), mesh.vertices)
    return posed
