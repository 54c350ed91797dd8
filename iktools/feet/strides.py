"""Gait analysis: whether a clip cycles, travels and strides, and in which direction.

Lengths are in leg lengths. `legs` (3, 2, feet, frames) lead from the hips to each ankle and toe.
`lift` (feet, frames) is a foot's height over its lowest point. A *step* is the horizontal move
between two frames.
"""

from collections.abc import Sequence

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.maths.batches import true_runs
from iktools.maths.filters import moving_min

STILL_SPEED = 0.05
"""A foot that is slower than this, in legs a second, stands still."""

_LONGEST_HALT = 0.2  # of a gait's time
_STRIDE_SECONDS = 0.7  # to each side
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
    """The clip's up axis.

    That is +Y if the clip stands up a body which lies on its back at rest.
    """
    down = legs.mean(axis=(1, 2, 3))
    return rest_up if down @ rest_up[:, 0] < down[1] else vectors.UP


def standing(legs: Floats, up: Floats, least: float) -> Bools:
    """The frames in which the hips are at `least` that far above a foot."""
    stands: Bools = vectors.dot(up[:, 0], legs[:, 0]).min(axis=0) < -least
    return stands


def slower(steps: Floats) -> Floats:
    """The slower of ankle and toe in `steps` (3, 2, ...). A rolling foot keeps one still."""
    ankle, toe = vectors.dot(steps, steps)
    return np.where(ankle <= toe, steps[:, 0], steps[:, 1])


def stance_levels(heights: Floats, at_rest: Floats, height: float) -> Floats:
    """(2, feet, 1): the least height of each ankle and toe, but for a brief dip into the floor."""
    levels = heights.min(axis=-1, keepdims=True)
    for index in map(tuple, np.argwhere(levels[..., 0] < at_rest[..., 0] - height)):
        row = np.sort(heights[index])
        near = row[
            : row.searchsorted(min(row[0] + _DEEPEST_DIP, *at_rest[index] + height), "right")
        ]
        counts = row.searchsorted(near + height, "right") - np.arange(len(near))
        if counts.max() > 2 * counts[0]:
            levels[index] = near[counts.argmax()]
    # An ankle that never comes as low as it does over a flat foot is not what touches the ground.
    levels[0] = np.minimum(levels[0], levels[1] + (at_rest[0] - at_rest[1]).max() + 2.0 * height)
    return np.asarray(levels)


def on_uneven_floor(heights: Floats, levels: Floats, gaps: Floats) -> Floats:
    """Let `levels` vary from stride to stride, since the floor of a capture tilts a little."""
    if gaps.sum() < 3.0 * _STRIDE_SECONDS:
        return levels
    nearby = moving_min(heights, round(_STRIDE_SECONDS / float(np.median(gaps))))
    return np.clip(nearby, levels, levels + _DEEPEST_DIP)


def is_cycle(legs: Floats) -> bool:
    """Whether the legs end as they start, to within one frame's move.

    Many loops omit the frame that repeats the first.
    """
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


def stride_heading(steps: Floats, lift: Floats) -> Floats | None:
    """The direction (3, 1) in which the swinging feet pass the planted ones, if they agree on one.

    The feet are compared with each other, so movement of the whole body cannot hide a walk.
    """
    higher = lift - lift.mean(axis=0)
    higher = higher[:, 1:] + higher[:, :-1]
    passing = 2.0 * (steps - steps.mean(axis=1, keepdims=True))
    weighted = (passing * higher).sum(axis=1)
    total = weighted.sum(axis=1, keepdims=True)
    strides = (vectors.dot(vectors.unit(total), passing) * (higher > 0.0)).sum(axis=1)
    # Of many feet, each is taken by its whole swing: a body that wobbles shakes those in the air.
    parts = weighted if len(lift) == 2 else (passing * higher).sum(axis=2)
    coherent = vectors.length(total)[0] > _LEAST_COHERENCE * vectors.length(parts).sum()
    # The weights would turn the answer towards a foot that swings out at the top of its arc.
    whole_strides = vectors.unit((passing * np.sign(higher)).sum(axis=(1, 2))[:, None])
    do_stride = (strides > _LEAST_STRIDE).mean() >= _MOST_FEET
    return whole_strides if coherent and do_stride else None


def halts(steps: Floats, gaps: Floats) -> list[slice]:
    """The runs of `steps` (3, 2, feet, steps) in which the feet neither spread nor travel.

    In a gait's double support they do not spread either, but the ground carries them along.
    """
    changes = vectors.length(np.ptp(steps, axis=2)).min(axis=0)
    is_kept = changes < STILL_SPEED * gaps
    usual_speed = changes[~is_kept].sum() / (gaps[~is_kept].sum() + TINY)
    return [
        run
        for run in true_runs(is_kept)
        if vectors.length(steps[:, 1, 0, run].sum(axis=1)) < 0.15 * usual_speed * gaps[run].sum()
    ]


def pause(runs: Sequence[slice], steps: int) -> slice:
    """The longer of the halts at the clip's two ends, such as after the legs' last key."""
    at_ends = (run for run in runs if run.start == 0 or run.stop == steps)
    return max(at_ends, key=lambda run: run.stop - run.start, default=slice(0))


def keeps_stepping(runs: Sequence[slice], gaps: Floats) -> bool:
    """Whether the halts other than the `pause` are brief. In a lunge they are not."""
    paused = gaps[pause(runs, len(gaps))].sum()
    halted = sum(gaps[run].sum() for run in runs) - paused
    return bool(halted <= _LONGEST_HALT * (gaps.sum() - paused))


def support_heading(steps: Floats, heights: Floats, low: Bools) -> Floats:
    """The direction (3, 1) opposite to the lowest foot's movement, while some foot is `low`."""
    lowest = (heights[:, 1:] + heights[:, :-1]).argmin(axis=0)
    is_borne = (low[:, 1:] | low[:, :-1]).any(axis=0)
    borne = steps[:, lowest, np.arange(len(lowest))] * is_borne
    return -vectors.unit(borne.sum(axis=1, keepdims=True))


def hip_heading(hip_steps: Floats, gaps: Floats) -> Floats:
    """The hips' direction of travel (3, steps), or zero while the body stands."""
    return vectors.unit_or(hip_steps, vectors.ZERO, _LEAST_SPEED * gaps)


def overtaking(steps_from_hips: Floats, forwards: Floats, gaps: Floats) -> Bools:
    """(feet, frames) in which a foot swings forwards under the body, however low it skims."""
    gains = vectors.dot(forwards[:, None], steps_from_hips)
    ahead = (gains > 0.0) & (gains > gains.mean(axis=0) + 0.5 * STILL_SPEED * gaps)
    swinging: Bools = np.hstack((ahead[:, :1], ahead)) & np.hstack((ahead, ahead[:, -1:]))
    return swinging
