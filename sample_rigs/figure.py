"""A model as it is authored: bones placed in model space, the parts on them, and clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, column
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton, build_skeleton

from .shapes import Part, Point


@dataclass(frozen=True, eq=False)
class Bone:
    name: str
    parent: str | None
    position: Point
    y_axis: Point = (0, 1, 0)  # its z axis is then as near to the model's as it can be

    @property
    def rotation(self) -> Floats:
        """(4, 1), in model space."""
        y = vectors.unit(column(self.y_axis))
        z = vectors.unit_or(vectors.reject(vectors.Z, y), vectors.Y)
        return quaternions.from_matrix(np.stack((vectors.cross(y, z), y, z), axis=1))


@dataclass(frozen=True, eq=False)
class Figure:
    bones: Sequence[Bone]  # parents first; the position in the list is the node index
    parts: Sequence[Part]
    clips: Sequence[Motion] = ()
    skinned: bool = False
    unit: float = 1.0  # metres in a model unit: the scale of the node above a skin's bones
    prefix: str = ""  # goes before each bone's name in the file


def skeleton_of(bones: Sequence[Bone]) -> Skeleton:
    index = {bone.name: node for node, bone in enumerate(bones)}
    parents = [index[bone.parent] if bone.parent else NO_PARENT for bone in bones]
    translations, rotations = [], []
    for bone, parent in zip(bones, parents, strict=True):
        above = Bone("", None, (0, 0, 0)) if parent == NO_PARENT else bones[parent]
        offset = column(bone.position) - column(above.position)
        translations.append(quaternions.unrotate(above.rotation, offset))
        rotations.append(quaternions.relative(above.rotation, bone.rotation))
    # Rounding keeps arithmetic noise out of the files, and adding 0 turns −0 into 0.
    translation, rotation = (np.stack(a, axis=1).round(10) + 0.0 for a in (translations, rotations))
    return build_skeleton(list(index), parents, Pose(translation, rotation, translation * 0 + 1))
