"""Moving a whole model by keying its topmost bones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from iktools.errors import InputError
from iktools.maths import transforms
from iktools.maths.arrays import Floats
from iktools.rig.kinematics import world_transform
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton

_NOISE = 1e-9
_EVEN_SCALE = 1e-5
_MOST_SHEAR = 1e-3


@dataclass(frozen=True, eq=False)
class RootMotion:
    skeleton: Skeleton
    carriers: Sequence[int]
    travel: Floats  # (3, 4, frames): the entity, seen from its first frame

    def folded(self, pose: Pose) -> Pose:
        """The pose that shows the same motion on an entity that stays where it started."""
        return self._moved(pose, self.travel)

    def unfolded(self, pose: Pose) -> Pose:
        return self._moved(pose, transforms.inverse(self.travel))

    def _moved(self, pose: Pose, move: Floats) -> Pose:
        if not self.carriers:
            return pose
        moved = Pose(pose.translation.copy(), pose.rotation.copy(), pose.scale.copy())
        for joint in self.carriers:
            parent = self.skeleton.parents[joint]
            above = world_transform(self.skeleton, pose, parent, transforms.IDENTITY)
            world = transforms.multiply(above, pose.transforms([joint])[:, :, 0])
            local = transforms.multiply(transforms.inverse(above), transforms.multiply(move, world))
            parts = _without_shear(local)
            moved.translation[:, joint], moved.rotation[:, joint], moved.scale[:, joint] = parts
        return moved


def moves(placement: Floats) -> bool:
    """Whether an entity at `placement` (3, 4, frames) ever leaves its first."""
    first = placement[..., :1]
    return bool(np.abs(placement - first).max() > _NOISE * np.abs(first).max())


def travel_of(placement: Floats) -> Floats:
    return transforms.multiply(transforms.inverse(placement[..., :1]), placement)


def find_carriers(rig: Rig, pose: Pose, is_skinned: Mapping[int, bool]) -> list[int]:
    """The joints that between them carry all of the model. `is_skinned` has those with a mesh.

    Engines read root motion from a bone, so the plain nodes above the bones are passed over. Of
    a .vrma they read only the humanoid bones, so there it is all that lies above the hips.
    """
    skeleton = rig.skeleton
    tops = [bone for bone in skeleton.bones if skeleton.parent_bone(bone) is None]
    if rig.declared.clips_by_role and "hips" in rig.declared.roles:
        tops = [rig.declared.roles["hips"]]
    passed = {NO_PARENT}
    for joint in sorted({above for top in tops for above in skeleton.lineage(top)[:-1]}):
        sizes = np.abs(pose.scale[:, joint])
        is_even = (sizes.max(axis=0) <= sizes.min(axis=0) * (1.0 + _EVEN_SCALE)).all()
        if skeleton.parents[joint] in passed and is_even and is_skinned.get(joint, True):
            passed.add(joint)
    return [
        joint
        for joint, parent in enumerate(skeleton.parents)
        if parent in passed
        and joint not in passed
        # A skinned mesh follows its joints, wherever its own node is.
        and (skeleton.is_bone[joint] or skeleton.children[joint] or not is_skinned.get(joint))
    ]


def _without_shear(local: Floats) -> tuple[Floats, Floats, Floats]:
    parts = transforms.decompose(local)
    if np.abs(transforms.compose(*parts) - local).max() > _MOST_SHEAR * np.abs(parts[2]).max():
        raise InputError(
            "--root-motion: turning under an uneven scale shears the model, which a clip cannot "
            "hold. Give the entity one scale for all three axes."
        )
    return parts
