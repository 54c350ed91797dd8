"""A figure's walk as a BVH, as motion capture comes: in its own unit, and travelling."""

from pathlib import Path

import numpy as np

from iktools.formats import encode
from iktools.maths import vectors
from iktools.rig.motion import Motion

from .figure import Figure

_SPEED = 1.2  # metres a second
_CYCLES, _FPS = 3, 30


def bvh_of_walk(figure: Figure) -> bytes:
    walk = next(clip for clip in figure.clips if clip.name == "walk")
    cycle = float(walk.times[-1])
    times = np.arange(round(_CYCLES * cycle * _FPS) + 1) / _FPS
    pose = walk.as_clip().sample(times % cycle)
    hips = pose.translation[:, 0] + vectors.Z * times * _SPEED / figure.unit
    motion = Motion.of_poses(walk.character, times, pose.with_translation(0, hips))
    return encode(walk.character.rig, [motion], Path("walk.bvh")).data
