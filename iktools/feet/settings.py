"""The settings of an IKRig's foot IK."""

from dataclasses import dataclass

import numpy as np

from iktools.feet import gait, locking, pelvis
from iktools.feet.stance import Stance
from iktools.maths.arrays import Floats

EASY_CLIMB = 1.5
"""How fast a foot rises over an edge, in leg lengths a second."""


@dataclass(frozen=True)
class FootSettings:
    grounding: bool
    max_slope: float  # radians
    max_drop: float | None  # None scales with the legs
    lock: locking.LockSettings | None
    gait: gait.GaitSettings | None
    align_body: float = 0.0

    def lookahead(self, stance: Stance) -> float:
        """How many seconds of the future can change a frame."""
        deepest = float((stance.ray_depth / np.maximum(stance.leg_length, 1e-30)).max())
        seconds = min(deepest, 15.0) / EASY_CLIMB + 2.0
        if self.gait:
            seconds += gait.LOOKAHEAD_SECONDS + 2.0 * self.gait.step_duration
        if self.lock:
            seconds += 2.0 * locking.LOOKAHEAD_SECONDS + self.lock.debounce
        return seconds

    def drop_wanted(self, stance: Stance, goals: Floats, unlocked: Floats) -> Floats:
        """The pelvis drop (legs, frames) that `goals` need.

        A gait gets it all, a lock only a little.
        """
        if self.gait:
            return pelvis.drop_for(stance, goals)
        return pelvis.drop_for_locked(stance, goals, unlocked)
