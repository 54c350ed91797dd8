"""Lowering the pelvis so that the legs get to their goals, and reining in those that do not."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats

MAX_DROP = 0.5
"""The default, in leg lengths."""

DROP_FOR_A_LOCK = 0.15
"""In leg lengths. The body does not squat to keep a lock; beyond this the foot is dragged."""


@dataclass(frozen=True, eq=False)
class Hips:
    """Goals and points are (3, legs, frames), in the world."""

    points: Floats
    longest: Floats  # (legs, frames): how far each leg may stretch
    sink: Bools  # (legs, 1): whether the leg hangs from the pelvis

    def drop_for(self, goals: Floats) -> Floats:
        """(legs, frames): how far each hip must sink to get its foot to its goal."""
        to_goal = goals - self.points
        room_squared = self.longest**2 - to_goal[0] ** 2 - to_goal[2] ** 2
        drop = -to_goal[1] - np.sqrt(np.maximum(room_squared, 0.0))
        return np.where(self.sink & (drop > 1e-6 * self.longest), drop, 0.0)

    def reined_in(self, goals: Floats, unlocked: Floats, drop: Floats) -> Floats:
        """`goals`, drawn towards the hip along the ground until the leg is long enough.

        No goal comes nearer than it would be `unlocked`: what is still missing then is height.
        """
        level = (goals - self.points)[::2]
        height = goals[1] - self.points[1] + drop * self.sink
        room = np.sqrt(np.maximum(self.longest**2 - height**2, 0.0))
        allowed = np.maximum(room, vectors.length((unlocked - self.points)[::2]))
        reined = goals.copy()
        reined[::2] += vectors.cap(level, allowed) - level
        return reined
