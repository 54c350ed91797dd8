"""The axes and units of other programs, for a model that came in through their glTF importer.

"In" is from that program to glTF, and "out" is back. Quaternions are x, y, z, w on both sides.
"""

from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions
from iktools.maths.arrays import Floats


@dataclass(frozen=True)
class Space:
    """The program's axis `i` is glTF's axis `axes[i]` times `signs[i]`."""

    name: str
    unit: str = "m"
    units_per_metre: float = 1.0
    axes: tuple[int, int, int] = (0, 1, 2)
    signs: tuple[int, int, int] = (1, 1, 1)
    is_left_handed: bool = False
    angle_order: str = "YXZ"  # as in `quaternions.from_euler`
    angle_signs: tuple[int, int, int] = (1, 1, 1)

    def point_in(self, point: Floats) -> Floats:
        """(3, ...)"""
        return _reordered(_signed(point, self.signs), self._axes_in) / self.units_per_metre

    def point_out(self, point: Floats) -> Floats:
        return _signed(_reordered(point, self.axes), self.signs) * self.units_per_metre

    def rotation_in(self, rotation: Floats) -> Floats:
        """(4, ...)"""
        return _reordered(_signed(rotation, self._rotation_signs), (*self._axes_in, 3))

    def rotation_out(self, rotation: Floats) -> Floats:
        return _signed(_reordered(rotation, (*self.axes, 3)), self._rotation_signs)

    def scale_in(self, scale: Floats) -> Floats:
        """(3, ...)"""
        return _reordered(scale, self._axes_in)

    def scale_out(self, scale: Floats) -> Floats:
        return _reordered(scale, self.axes)

    def angles_in(self, degrees: Floats) -> Floats:
        """The glTF quaternion (4, ...) for the X, Y and Z fields (3, ...) of the inspector."""
        angles = np.radians(_signed(degrees, self.angle_signs))
        rotation = quaternions.from_euler(angles.reshape(3, -1), self.angle_order)
        return self.rotation_in(rotation.reshape(4, *angles.shape[1:]))

    @property
    def _axes_in(self) -> tuple[int, ...]:
        return tuple(map(self.axes.index, range(3)))

    @property
    def _rotation_signs(self) -> tuple[int, ...]:
        # In a mirror, a turn goes the other way about its mirrored axis.
        return (*(-sign if self.is_left_handed else sign for sign in self.signs), 1)


def _reordered(array: Floats, rows: tuple[int, ...]) -> Floats:
    return np.asarray(array, dtype=float).take(rows, axis=0)


def _signed(array: Floats, signs: tuple[int, ...]) -> Floats:
    # Adding zero turns −0 into 0, which reads better in a report.
    signed: Floats = (np.transpose(array) * signs).T + 0.0
    return signed


GLTF = Space("gltf")
SPACES = {
    space.name: space
    for space in (
        GLTF,
        Space("blender", axes=(0, 2, 1), signs=(1, -1, 1), angle_order="ZYX"),
        Space("godot"),
        Space("unity", signs=(-1, 1, 1), is_left_handed=True),
        Space(
            "unreal",
            unit="cm",
            units_per_metre=100.0,
            axes=(0, 2, 1),
            is_left_handed=True,
            angle_order="ZYX",
            angle_signs=(-1, -1, 1),  # roll and pitch turn the other way from yaw
        ),
    )
}
