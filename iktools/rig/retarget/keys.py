"""Making new keys, for motion that no single track of the source holds."""

import numpy as np

from iktools.maths import quaternions
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import Property, Track

_KEYS_A_SECOND = 60
_MOST_SAMPLES = 2_000_000  # joints × times, which bounds the memory for a very long clip


def sample_densely(clip: Clip, skeleton: Skeleton) -> tuple[Floats, Floats]:
    """Times (keys,) between which the clip is near linear, and the world (3, 4, joints, keys)."""
    most = max(2, _MOST_SAMPLES // len(skeleton))
    timelines = {id(track.times): track.times for track in clip.tracks}
    # A step stays a step if there is a key just before it.
    steps = {id(track.times): track.times for track in clip.tracks if track.interpolation == "STEP"}
    before_steps = [times * (1.0 - 1e-6) for times in steps.values()]
    grid = np.arange(min(int(clip.duration * _KEYS_A_SECOND), most) + 1) / _KEYS_A_SECOND
    # Rounded as the file's own keys are, so that equal times merge.
    merged = np.concatenate([grid, *timelines.values(), *before_steps], dtype=np.float32)
    times = np.unique(merged).astype(float)
    if len(times) > most:
        times = np.linspace(0.0, clip.duration, most)
    return times, world_transforms(skeleton, clip.sample(times))


def linear_track(joint: int, part: Property, times: Floats, values: Floats) -> Track:
    """`values` is (components, keys)."""
    keys = quaternions.unroll(values) if part == "rotation" else values
    return Track(joint, part, "LINEAR", times, keys.T)
