"""Reading a clip's manner of stepping: whether it cycles, travels and strides, and which way.

Lengths are in legs. `legs` (3, 2, feet, frames) lead from the hips to each ankle and toe, `lift`
(feet, frames) is a foot's height over its lowest, and a step is the level way between two frames.
"""

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats

_SAME_PLACE = 0.02
_LEAST_TRAVEL = 0.3  # by the hips, from the first frame to the last
_LEAST_CYCLE_TRAVEL = 0.1  # a cycle in place brings them back
_WIDEST_SWAY = 1.0  # hips that stray further travel, even if they return
_LEAST_STANDING = 0.5  # from the hips down to the lower foot
_LEAST_STRIDE = 0.15
_LEAST_SPEED = 0.3  # a second, for the hips to show a heading

_LEAST_COHERENCE = 0.7  # the share of all swinging that goes one way


def clip_up(legs: Floats, rest_up: Floats) -> Floats:
    """A body that lies on its back at rest is often stood up by its clips."""
    down = legs.mean(axis=(1, 2, 3))
    return rest_up if down @ rest_up[:, 0] < down[1] else vectors.UP


def standing(legs: Floats, up: Floats) -> Bools:
    """(frames,) in which the hips are well above a foot."""
    stands: Bools = vectors.dot(up[:, 0], legs[:, 0]).min(axis=0) < -_LEAST_STANDING
    return stands


def is_cycle(legs: Floats) -> bool:
    """Many loops leave out the frame that repeats the first, so a step's worth may be missing."""
    longest_step = vectors.length(np.diff(legs)).max(initial=0.0)
    seam = vectors.length(legs[..., -1] - legs[..., 0]).max()
    return bool(seam <= min(longest_step, _LEAST_TRAVEL) + _SAME_PLACE)


def is_in_place(hip_steps: Floats, cycles: bool) -> bool:
    travel = vectors.length(hip_steps.sum(axis=1))
    furthest = vectors.length(hip_steps.cumsum(axis=1)).max(initial=0.0)
    least = _LEAST_CYCLE_TRAVEL if cycles else _LEAST_TRAVEL
    return bool(travel <= least and furthest <= _WIDEST_SWAY)


def alternates(lift: Floats, height: float) -> bool:
    """Whether each foot in its turn is in the air while the other is down."""
    return len(lift) == 2 and bool(((lift <= height) & (lift[::-1] > height)).any(axis=1).all())


def stride_heading(steps: Floats, lift: Floats, height: float) -> Floats | None:
    """(3, 1): the way in which the higher foot passes the lower, if both feet keep to one.

    It compares one foot with the other, so no sliding of the whole body can hide a walk.
    """
    if not alternates(lift, height):
        return None
    higher = lift[0] - lift[1]
    higher = higher[1:] + higher[:-1]
    passing = (steps[:, 0] - steps[:, 1]) * np.sign(higher)
    weighted = passing * np.abs(higher)
    total = weighted.sum(axis=1, keepdims=True)
    heading = vectors.unit(total)
    gained = vectors.dot(heading, passing)
    strides = min(gained[higher > 0.0].sum(), gained[higher < 0.0].sum())
    coherent = vectors.length(total)[0] > _LEAST_COHERENCE * vectors.length(weighted).sum()
    # The weights would turn the answer towards a foot that swings out at the top of its arc.
    whole_strides = vectors.unit(passing.sum(axis=1, keepdims=True))
    return whole_strides if coherent and strides > _LEAST_STRIDE else None


def support_heading(steps: Floats, heights: Floats) -> Floats:
    """(3, 1): against the way that the lower foot moves. `heights` are (feet, frames)."""
    lower = (heights[:, 1:] + heights[:, :-1]).argmin(axis=0)
    return -vectors.unit(steps[:, lower, np.arange(len(lower))].sum(axis=1, keepdims=True))


def hip_heading(hip_steps: Floats, gaps: Floats) -> Floats:
    """(3, steps), zero while the body stands."""
    return vectors.unit_or(hip_steps, vectors.ZERO, _LEAST_SPEED * gaps)


def overtaking(steps_from_hips: Floats, forwards: Floats) -> Bools:
    """(feet, frames) in which a foot swings forwards under the body, however low it skims."""
    gains = vectors.dot(forwards[:, None], steps_from_hips)
    ahead = (gains > 0.0) & (gains >= gains.max(axis=0))
    swinging: Bools = np.hstack((ahead[:, :1], ahead)) & np.hstack((ahead, ahead[:, -1:]))
    return swinging
