"""Classifying a clip by its feet: locomotion, standing, airborne or other.

Lengths are in leg lengths. A *step* is the horizontal move from one frame to the next.
"""

from typing import Literal

import numpy as np

from iktools.feet import strides
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.maths.batches import true_runs

ClipKind = Literal["locomotion", "standing", "airborne", "other"]

_NEAR_FLOOR = 0.08
_RAISED = 0.15
_WIDEST_STANCE = 0.35  # from the hips to between the feet; a seat puts them further
_LEAST_STANDING, _LEAST_CROUCH = 0.5, 0.3  # of the hips' height at rest
_LEAST_FLIGHT = 0.2  # of the clip's time
_LONGEST_FLIGHT = 0.35  # seconds: any longer is a jump
_BRIEFEST_REST = 0.09  # seconds
_SAME_SPEED = 0.15  # of the ground's


class ClipFeet:
    """The feet of one clip.

    `markers` (3, 2, feet, frames) are the ankles and toes, and `hips` is (3, frames). `at_rest` (2,
    feet, 1) are the markers' heights in the rest pose, in which the hips are `tall` above the
    ankles. A foot is down while it is within `height` of its lowest point.
    """

    def __init__(
        self,
        markers: Floats,
        hips: Floats,
        times: Floats,
        rest_up: Floats,
        at_rest: Floats,
        tall: float,
        height: float,
    ) -> None:
        self.gaps, self._height = np.diff(times), height
        self._legs, self._at_rest, self._tall = markers - hips[:, None, None], at_rest, tall
        self.up = up = strides.clip_up(self._legs, rest_up)
        self.heights, self._hips = vectors.dot(up[:, 0], markers), vectors.dot(up, hips)
        self.steps = vectors.reject(np.diff(markers), up[:, :, None, None])
        self.hip_steps = vectors.reject(np.diff(hips), up)
        self.is_cycle = strides.is_cycle(self._legs)
        self.in_place = strides.is_in_place(self.hip_steps, self.is_cycle)
        self._levels = strides.stance_levels(self.heights, at_rest, height)
        if not self.in_place:
            self._levels = strides.on_uneven_floor(self.heights, self._levels, self.gaps)
        self.lift = (self.heights - self._levels).min(axis=0)
        self._halts = strides.halts(self.steps, self.gaps)

    def heading(self) -> Floats | None:
        """The direction (3, 1) of the strides.

        If long toes trail on the ground, ankles are used.
        """
        both = self.lift, self.heights[0] - self._levels[0]
        lifts = (it for it in both if strides.alternates(it, self._height))
        headings = (strides.stride_heading(self.steps[:, 0], lift) for lift in lifts)
        return next((it for it in headings if it is not None), None)

    def held(self, planted: Bools, ground_passes: bool) -> Bools:
        """Which steps (feet, steps) lie inside a contact.

        Its first and last frame must be well down.
        """
        around = np.pad(planted, ((0, 0), (1, 1)), "edge")
        settled = planted & ((self.lift <= 0.5 * self._height) | (around[:, :-2] & around[:, 2:]))
        held: Bools = settled[:, 1:] & settled[:, :-1] & ~self.paused(ground_passes)
        return held

    def paused(self, ground_passes: bool) -> Bools:
        """The steps in which the legs are frozen, as they are past their last key.

        No foot slides.
        """
        paused: Bools = np.count_nonzero(self.steps, axis=(0, 1, 2)) == 0
        paused[strides.pause(self._halts, len(self.gaps))] |= ground_passes
        return paused

    def still(self) -> Bools:
        """Where each foot stands still (feet, frames).

        A moment's change of direction is too brief.
        """
        slow = vectors.length(self.steps).min(axis=0) < strides.STILL_SPEED * self.gaps
        still = np.zeros(self.lift.shape, bool)
        for foot, steps in enumerate(slow):
            for run in true_runs(steps):
                still[foot, run.start : run.stop + 1] = self.gaps[run].sum() > _BRIEFEST_REST
        return still

    def slips(self, velocity: Floats) -> Floats:
        """Each foot's steps (3, feet, steps), relative to a ground that moves at `velocity`."""
        return strides.slower(self.steps - velocity[:, :, None, None] * self.gaps)

    def is_gait(self, planted: Bools, heading: Floats | None, velocity: Floats) -> bool:
        """Whether the feet alternate under an upright body that travels, or on a steady ground."""
        least = (_LEAST_STANDING if heading is None else _LEAST_CROUCH) * min(self._tall, 1.0)
        upright = strides.standing(self._legs, self.up, least)[planted.any(axis=0)].all()
        if not upright or (heading is None and not strides.alternates(self.lift, self._height)):
            return False
        if not self.in_place:
            return heading is not None or len(planted) == 2  # four feet also take turns in a fall
        if max(self._flights(), default=0.0) > _LONGEST_FLIGHT:
            return False
        if not (velocity.any() and strides.keeps_stepping(self._halts, self.gaps)):
            return False
        # Under a start, a stop or a turn in place the ground has no steady velocity.
        held = self.held(planted, True)
        return self.is_cycle or _feet_agree(self.slips(velocity) * held, self.gaps, held, velocity)

    def on_floor(self) -> Bools:
        """Which feet (feet, 1) land on a floor: the rest pose's, or one that the clip implies."""
        soles = self.heights.min(axis=0) - self._at_rest.min()
        lowest, levels = soles.min(axis=0), soles.min(axis=1, keepdims=True)
        reaches: Bools = levels < max(lowest.min(), 0.0) + _RAISED
        is_flat = (abs(soles) < 0.5 * self._height).mean(axis=1).max() > 0.35
        if is_flat or abs(lowest.min()) < _NEAR_FLOOR:
            return reaches
        # On a floor of their own the feet are level, and keep their height while the hips do not.
        low, middle = np.quantile(lowest, (0.1, 0.6))
        is_steady = middle - low < min(self._height, 0.15 * np.ptp(self._hips) + 0.002)
        level: Bools = levels < lowest.min() + _RAISED
        level &= is_steady and level.mean() > 0.5
        return level

    def kind(self, planted: Bools, slide: float) -> ClipKind:
        """Classify a clip that is not locomotion."""
        if not planted.any():
            lies = self._hips.mean() - self._at_rest.min() < 0.6 * self._tall
            return "other" if lies and self.heights.min() > -_RAISED else "airborne"
        if sum(self._flights()) > _LEAST_FLIGHT * self.gaps.sum():
            return "airborne"
        stance = vectors.reject(self._legs[:, 0, planted.any(axis=1)].mean(axis=1), self.up)
        is_up = self._hips.min() - self._levels[0].min() > _LEAST_CROUCH * self._tall
        is_over_feet = is_up and np.median(vectors.length(stance)) < _WIDEST_STANCE
        stays = planted.all(axis=1)
        # A foot that drags while the other steps is a lunge whose root motion was taken out.
        moves = np.cumsum(self.steps[:, 1], axis=-1)
        spread = vectors.length(np.ptp(moves, axis=1)).max(initial=0.0)
        is_rooted = spread < _WIDEST_STANCE if stays.all() else stays.any() and slide < _RAISED
        return "standing" if self.in_place and is_over_feet and is_rooted else "other"

    def _flights(self) -> list[float]:
        """The duration of each flight phase: all feet up, and the hips above standing height."""
        rise = self._hips - self._levels[0].min() - self._tall
        flies = np.minimum(self.lift.min(axis=0), rise) > _NEAR_FLOOR
        return [float(self.gaps[run].sum()) for run in true_runs(flies)]


def _feet_agree(slips: Floats, gaps: Floats, held: Bools, velocity: Floats) -> bool:
    """Whether the ground passes under each foot at `velocity`, taking its contacts together."""
    ground_covered = vectors.length(velocity) * (gaps * held).sum(axis=-1)
    excess = vectors.length(slips.sum(axis=-1)) / (ground_covered + TINY)
    if len(held) > 2:  # forelegs and hind legs are seldom keyed to quite one speed
        return bool(held.any() and (excess < 3.0 * _SAME_SPEED).all())
    return bool(ground_covered.all() and (excess < _SAME_SPEED).all())
