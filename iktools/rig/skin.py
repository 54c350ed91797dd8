"""Meshes, and how they follow the skeleton."""

from dataclasses import dataclass

from iktools.maths.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Skin:
    joints: Ints  # (skin joints,): the skeleton joint of each
    inverse_binds: Floats  # (3, 4, skin joints)
    influences: Ints  # (slots, vertices): indices into `joints`
    weights: Floats  # (slots, vertices), as the file has them


@dataclass(frozen=True, eq=False)
class Mesh:
    """One triangle primitive. With no skin it is rigid, in the space of `joint`."""

    name: str
    joint: int
    vertices: Floats  # (3, vertices)
    triangles: Ints  # (3, triangles)
    skin: Skin | None
    colour: tuple[float, float, float] | None  # linear RGB
