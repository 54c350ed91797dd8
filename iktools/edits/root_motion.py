"""Root motion: moving a whole model by keying its topmost bones."""

import numpy as np

from iktools.errors import InputError
from iktools.maths import transforms
from iktools.maths.arrays import Floats
from iktools.rig.kinematics import world_transform
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT

_NOISE = 1e-9
_UNIFORM_SCALE = 1e-5
_MOST_SHEAR = 1e-3


def fold_root_motion(motion: Motion) -> Motion:
    """Bake the model's movement into its root bones, so that the model itself can stay still."""
    return _carried(motion, _travel(motion))


def unfold_root_motion(motion: Motion) -> Motion:
    """The reverse of `fold_root_motion`."""
    return _carried(motion, transforms.inverse(_travel(motion)))


def _carried(motion: Motion, move: Floats) -> Motion:
    """Apply the model-space transform `move` (3, 4, frames) to the root bones."""
    if not travels(motion):
        return motion
    skeleton, carriers = motion.skeleton, _find_carriers(motion)

    def carry(pose: Pose, frames: Frames) -> Pose:
        moved = Pose(pose.translation.copy(), pose.rotation.copy(), pose.scale.copy())
        for joint in carriers:
            above = world_transform(skeleton, pose, skeleton.parents[joint])
            world = transforms.multiply(above, pose.transforms([joint])[:, :, 0])
            world = transforms.multiply(move[..., frames], world)
            parts = _without_shear(transforms.multiply(transforms.inverse(above), world))
            moved.translation[:, joint], moved.rotation[:, joint], moved.scale[:, joint] = parts
        return moved

    return motion.edited(carry)


def travels(motion: Motion) -> bool:
    """Whether the model ever leaves its first placement."""
    first = motion.placement[..., :1]
    return bool(np.abs(motion.placement - first).max() > _NOISE * np.abs(first).max())


def _travel(motion: Motion) -> Floats:
    """The model's placement (3, 4, frames), relative to its first frame."""
    return transforms.multiply(transforms.inverse(motion.placement[..., :1]), motion.placement)


def _find_carriers(motion: Motion) -> list[int]:
    """The joints that together carry the whole model.

    Engines read root motion from a bone, so plain nodes above the bones are skipped. In a .vrma
    they read only humanoid bones, so everything above the hips is skipped.
    """
    rig, skeleton = motion.character.rig, motion.skeleton
    is_skinned = {mesh.joint: mesh.skin is not None for mesh in rig.meshes}
    is_uniform = np.ones(len(skeleton), dtype=bool)
    for _, pose in motion.chunks():
        sizes = np.abs(pose.scale)
        is_uniform &= (sizes.max(axis=0) <= sizes.min(axis=0) * (1.0 + _UNIFORM_SCALE)).all(axis=-1)
    tops = skeleton.top_bones
    if rig.declared.clips_by_role and "hips" in rig.declared.roles:
        tops = [rig.declared.roles["hips"]]
    passed = {NO_PARENT}
    for joint in sorted({above for top in tops for above in skeleton.lineage(top)[:-1]}):
        if skeleton.parents[joint] in passed and is_uniform[joint] and is_skinned.get(joint, True):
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
