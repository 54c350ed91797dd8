"""How feet and head lie when they are level, learnt from the clips of a rig that rests posed."""

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.humanoid import Humanoid
from iktools.rig.kinematics import world_rotations, world_transforms
from iktools.rig.limbs import Limb

_CLIPS, _FRAMES = 4, 60
_PLANTED = 0.02  # of the leg, over the ankle's lowest
_STEEPEST_LEG = np.radians(45.0)


def usual_ups(body: Humanoid, joints: list[int], leg: Limb) -> dict[int, Floats]:
    """Each joint's direction (3, 1), in its own axes, that is up while the body stands on `leg`.

    That is while its ankle is lowest, and under its hip. It is empty if no clip shows that.
    """
    rig, up, samples = body.character.rig, body.character.body.up, [np.zeros((3, len(joints), 0))]
    for clip in rig.clips[:_CLIPS]:
        pose = clip.sample(np.linspace(0.0, clip.duration, _FRAMES))
        hip, *_, ankle = leg.chain.points(world_transforms(rig.skeleton, pose)).swapaxes(0, 1)
        heights = vectors.dot(ankle, up)
        stands = heights < heights.min() + _PLANTED * body.length_of("leg")
        stands &= vectors.angle_between(hip - ankle, up) < _STEEPEST_LEG
        rotations = world_rotations(rig.skeleton, pose, joints)[..., stands]
        samples.append(quaternions.unrotate(rotations, up[:, None]))
    if not (ups := np.concatenate(samples, axis=-1)).size:
        return {}
    return dict(zip(joints, vectors.unit(np.median(ups, axis=-1)).T[..., None], strict=True))
