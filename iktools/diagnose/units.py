"""Lengths and points as the user wants to read them: in a scene's unit, or an engine's axes."""

import math
from dataclasses import dataclass

from iktools.maths.arrays import Floats
from iktools.maths.spaces import GLTF, Space
from iktools.records import Point, Rotation


@dataclass(frozen=True)
class Units:
    space: Space = GLTF
    scene_unit: str = "m"

    @property
    def name(self) -> str:
        return self.space.unit if self.scene_unit == "m" else self.scene_unit

    def length(self, world: Floats | float) -> float:
        return float(world) * self.space.units_per_metre

    def point(self, world: Floats) -> Point:
        x, y, z = self.space.point_out(world).ravel().tolist()
        return x, y, z

    def rotation(self, world: Floats) -> Rotation:
        x, y, z, w = self.space.rotation_out(world).ravel().tolist()
        return x, y, z, w

    def length_text(self, world: Floats | float, size: Floats | float) -> str:
        """With the decimals that show a thousandth of `size`, the limb that it is about."""
        return f"{fixed(self.length(world), self.length(size))} {self.name}"

    def last_digit(self, size: Floats | float) -> float:
        """In the world, the step in which lengths and points are shown for that `size`."""
        return float(10.0 ** -decimals_for(self.length(size)) / self.space.units_per_metre)

    def point_text(self, world: Floats, size: Floats | float) -> str:
        return point_text(self.point(world), self.length(size))


def decimals_for(size: float) -> int:
    return min(max(math.ceil(2.5 - math.log10(size)), 0), 9) if size > 0.0 else 3


def fixed(value: float, size: float) -> str:
    return f"{value:z.{decimals_for(size)}f}"


def point_text(point: Point, size: float) -> str:
    return f"({', '.join(fixed(coordinate, size) for coordinate in point)})"


def degrees_text(radians: Floats | float) -> str:
    return f"{math.degrees(radians):z.1f}°"
