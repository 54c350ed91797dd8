"""Closing a loop by offset blending: the gap at its seam is eased in before the end.

The first frame stays, since other clips blend into it (Holden, "Creating Looping Animations from
Motion Capture", 2022).
"""

from dataclasses import replace

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose


def stitched(motion: Motion, turns: Floats, shifts: Floats, seconds: float) -> Motion:
    """Blend out the gap at the seam over the last `seconds`.

    `turns` and `shifts` (3, joints, 3) hold three local steps for each joint: into the last frame,
    across the seam, and out of the first frame. The middle one is 0 for a joint with no gap.
    """
    times = motion.times
    ease = vectors.smoothstep(1.0 - (times[-1] - times) / min(seconds, float(np.ptp(times))))
    profiles = np.stack((ease, 1.0 * (times == times[-1]), -1.0 * (times == times[0])))
    turning, shifting = (np.flatnonzero(it[..., 1].any(axis=0)) for it in (turns, shifts))

    def offsets(steps: Floats, frames: Frames) -> Floats:
        """If only the first or last key is off, move just that key. Easing would leave the snap."""
        before, gap, after = np.moveaxis(steps, -1, 0)
        left = vectors.length(np.stack((0.6 * gap, before + gap, after + gap), axis=1))
        spread: Floats = gap[..., None] * profiles[:, frames][left.argmin(axis=0)]
        return spread

    def edit(pose: Pose, frames: Frames) -> Pose:
        turn = quaternions.from_rotation_vector(offsets(turns[:, turning], frames))
        closed = quaternions.multiply(pose.rotation[:, turning], turn)
        translation = pose.translation.copy()
        translation[:, shifting] += offsets(shifts[:, shifting], frames)
        return replace(pose.with_rotations(turning.tolist(), closed), translation=translation)

    return motion.edited(edit)
