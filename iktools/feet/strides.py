"""Reading a clip's manner of stepping: whether it cycles, travels and strides, and which way.

Lengths are in legs. `legs` (3, 2, feet, frames) lead from the hips to each ankle and toe, `lift`
(feet, frames) is a foot's height over its lowest, and a step is the level way between two frames.
"""

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats

STILL_SPEED = 0.05
"""A foot that is slower than this, in legs a second, stands still."""

_FROZEN = 1e-3  # a second
_LONGEST_HALT = 0.2  # of a gait's time
_MOST_FEET = 0.75
_DEEPEST_DIP = 0.1
_SAME_PLACE = 0.02
_LEAST_TRAVEL = 0.3  # by the hips, from the first frame to the last
_LEAST_CYCLE_TRAVEL = 0.1  # a cycle in place brings them back
_WIDEST_SWAY = 1.0  # hips that stray further travel, even if they return
_LEAST_STRIDE = 0.15
_LEAST_SPEED = 0.3  # a second, for the hips to show a heading

_LEAST_COHERENCE = 0.7  # the share of all swinging that goes one way


def clip_up(legs: Floats, rest_up: Floats) -> Floats:
    """A body that lies on its back at rest is often stood up by its clips."""
    down = legs.mean(axis=(1, 2, 3))
    return rest_up if down @ rest_up[:, 0] < down[1] else vectors.UP


def standing(legs: Floats, up: Floats, least: float) -> Bools:
    """(frames,) in which the hips are at `least` that far above a foot."""
    stands: Bools = vectors.dot(up[:, 0], legs[:, 0]).min(axis=0) < -least
    return stands


def stance_levels(heights: Floats, at_rest: Floats, height: float) -> Floats:
    """(..., 1): the least of `heights` (..., frames), unless that is a brief dip into the floor."""
    levels = heights.min(axis=-1, keepdims=True)
    for index in map(tuple, np.argwhere(levels[..., 0] < at_rest[..., 0] - height)):
        row = np.sort(heights[index])
        near = row[
            : row.searchsorted(min(row[0] + _DEEPEST_DIP, *at_rest[index] + height), "right")
        ]
        counts = row.searchsorted(near + height, "right") - np.arange(len(near))
        if counts.max() > 2 * counts[0]:
            levels[index] = near[counts.argmax()]
    return np.asarray(levels)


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
    """Whether the feet take turns to be in the air while another is down. Of many, most must."""
    down = lift <= height
    takes_a_turn = (~down & down.any(axis=0)).any(axis=1)
    return bool(takes_a_turn.sum() >= max(2.0, _MOST_FEET * len(lift)))


def stride_heading(steps: Floats, lift: Floats, height: float) -> Floats | None:
    """(3, 1): the way in which the higher feet pass the lower, if they all keep to one.

    It compares the feet with each other, so no sliding of the whole body can hide a walk.
    """
    if not alternates(lift, height):
        return None
    higher = lift - lift.mean(axis=0)
    higher = higher[:, 1:] + higher[:, :-1]
    passing = 2.0 * (steps - steps.mean(axis=1, keepdims=True))
    weighted = (passing * higher).sum(axis=1)
    total = weighted.sum(axis=1, keepdims=True)
    strides = (vectors.dot(vectors.unit(total), passing) * (higher > 0.0)).sum(axis=1)
    coherent = vectors.length(total)[0] > _LEAST_COHERENCE * vectors.length(weighted).sum()
    # The weights would turn the answer towards a foot that swings out at the top of its arc.
    whole_strides = vectors.unit((passing * np.sign(higher)).sum(axis=(1, 2))[:, None])
    do_stride = (strides > _LEAST_STRIDE).mean() >= _MOST_FEET
    return whole_strides if coherent and do_stride else None


def stance_changes(steps: Floats, gaps: Floats) -> Floats:
    """(steps,): how fast the feet move against each other, from `steps` (3, 2, feet, steps)."""
    speeds: Floats = vectors.length(np.ptp(steps, axis=2)).min(axis=0) / (gaps + TINY)
    return speeds


def stepping(changes: Floats) -> Bools:
    """(steps,), but for a pause at one end, where the keys of the legs have run out."""
    alive = changes > _FROZEN
    begun, unfinished = np.logical_or.accumulate(alive), np.logical_or.accumulate(alive[::-1])[::-1]
    return begun if begun.sum() < unfinished.sum() else unfinished


def halts(changes: Floats, gaps: Floats) -> bool:
    """Whether the feet keep their stance for long, as they do in a lunge and never in a gait."""
    counted = gaps * stepping(changes)
    return bool(counted[changes < STILL_SPEED].sum() > _LONGEST_HALT * counted.sum())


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
    ahead = (gains > 0.0) & (gains >= gains.mean(axis=0))
    swinging: Bools = np.hstack((ahead[:, :1], ahead)) & np.hstack((ahead, ahead[:, -1:]))
    return swinging
