"""The humanoid with clips that have gone wrong in the usual ways, to try `fix` on."""

from dataclasses import replace

import numpy as np

from iktools.maths import quaternions
from iktools.maths.arrays import Floats
from iktools.rig.motion import Motion

from .figure import Figure
from .humanoid import humanoid
from .puppet import turn, vector, wave


def rough() -> Figure:
    figure = humanoid()
    idle, _, walk = figure.clips
    # Hips that were keyed for shorter legs, and sway more than the feet allow for.
    sunk = _shifted(walk, vector(6.0 * wave(walk.times), -16.0))
    stray = turn(z=55.0 * (np.arange(len(idle.times)) == 30))
    noise = np.radians(np.random.default_rng(0).normal(0.0, 0.7, (3, len(idle.times))))
    shaky = _turned(idle, "Head", quaternions.from_rotation_vector(noise))
    return replace(figure, clips=[_turned(shaky, "LeftArm", stray), sunk])


def _shifted(clip: Motion, shift: Floats) -> Motion:
    return clip.edited(
        lambda pose, at: pose.with_translation(0, pose.translation[:, 0] + shift[:, at])
    )


def _turned(clip: Motion, bone: str, turns: Floats) -> Motion:
    joint = clip.skeleton.names.index(bone)
    return clip.edited(
        lambda pose, at: pose.with_rotation(
            joint, quaternions.multiply(turns[:, at], pose.rotation[:, joint])
        )
    )
