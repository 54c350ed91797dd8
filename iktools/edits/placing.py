"""Raising, lowering or turning a whole body, by keying the bones that carry it."""

from collections.abc import Sequence

import numpy as np

from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose


def carriers(character: Character, preferred: int) -> list[int]:
    """The joints to key in order to move the whole body, including feet on IK controls.

    That is `preferred` if everything hangs from it, else the lowest common ancestor, else the
    roots.
    """
    skeleton, legs = character.skeleton, character.legs
    parts = [*character.pelvis_joints(legs), *(leg.sole.ankle.joint for leg in legs)]
    if (lowest := skeleton.common_ancestor(parts)) is None:
        return sorted({skeleton.lineage(part)[0] for part in parts})
    return [preferred if preferred in skeleton.lineage(lowest) else lowest]


def raised(motion: Motion, joints: Sequence[int], heights: Floats) -> Motion:
    """Raise `joints` by `heights` (frames,)."""

    def edit(pose: Pose, frames: Frames) -> Pose:
        posed = PosedCharacter(motion.character, pose)
        for joint in joints:
            pose = posing.moved_by(posed, pose, joint, vectors.UP * heights[frames])
        return pose

    return motion.edited(edit)


def turned(motion: Motion, joints: Sequence[int], radians: float) -> Motion:
    """Turn `joints` to the left, about the vertical through their position in the first frame."""
    pivot = motion.world(slice(1))[:, 3, list(joints)].mean(axis=1)
    turn = quaternions.about(vectors.UP, np.array([radians]))

    def edit(pose: Pose, _: Frames) -> Pose:
        posed = PosedCharacter(motion.character, pose)
        for joint in joints:
            offset = posed.transform(joint)[:, 3] - pivot
            pose = posing.moved_by(posed, pose, joint, quaternions.rotate(turn, offset) - offset)
            pose = posing.turned(posed, pose, joint, radians * vectors.UP)
        return pose

    return motion.edited(edit)
