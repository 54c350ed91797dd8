"""Lowering the pelvis so that the legs get to their goals, and clamping those that do not.

Goals are (3, legs, frames), for each leg's tip in the world.
"""

import numpy as np

from iktools.feet.stance import Stance
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats

MAX_DROP = 0.5
"""The default, in leg lengths."""

DROP_FOR_A_LOCK = 0.15
"""In leg lengths. The body does not squat to keep a lock; beyond this the foot is dragged."""

_GIVE_UP = 0.25  # leg lengths past its reach, over which the body stops sinking after a goal


def drop_to_reach(spans: Floats, longest: Floats, up: Floats = vectors.UP) -> Floats:
    """(legs, frames): how far each hip must sink for its `span` to be no more than `longest`."""
    below = -vectors.dot(spans, up[:, None])
    room_squared = longest**2 - (vectors.dot(spans, spans) - below**2)
    drop: Floats = below - np.sqrt(np.maximum(room_squared, 0.0))
    return drop


def most_drop(stance: Stance, set_by_user: float | None) -> Floats:
    """The limit (frames,) on the pelvis drop."""
    usual: Floats = MAX_DROP * stance.leg_length.min(axis=0)
    return usual if set_by_user is None else np.full(len(usual), set_by_user)


def beyond_any_drop(stance: Stance, goals: Floats) -> Floats:
    """(legs, frames): how far each goal is out of reach sideways, where sinking cannot help."""
    beyond: Floats = np.maximum(vectors.length((goals - stance.hips)[::2]) - stance.longest, 0.0)
    return beyond


def drop_for(stance: Stance, goals: Floats) -> Floats:
    """(legs, frames): how far each hip must sink to get its foot to its goal."""
    drop = drop_to_reach(goals - stance.hips, stance.longest)
    hopeless = beyond_any_drop(stance, goals) / (_GIVE_UP * stance.longest + TINY)
    return np.where(drop > 1e-6 * stance.longest, drop * vectors.smoothstep(1.0 - hopeless), 0.0)


def drop_for_locked(stance: Stance, goals: Floats, unlocked: Floats) -> Floats:
    """As `drop_for`, but a lock adds only a little to the drop that the `unlocked` goals need."""
    allowed = drop_for(stance, unlocked) + DROP_FOR_A_LOCK * stance.longest
    stretched = beyond_any_drop(stance, goals) > beyond_any_drop(stance, unlocked)
    return np.where(stretched, allowed, np.minimum(drop_for(stance, goals), allowed))


def level_reach(longest: Floats, height: Floats) -> Floats:
    """How far to the side a leg gets, with its foot that far under or over its hip."""
    reach: Floats = np.sqrt(np.maximum(longest**2 - height**2, 0.0))
    return reach


def clamp_to_reach(stance: Stance, goals: Floats, unlocked: Floats, sunk: Floats) -> Floats:
    """Pull `goals` horizontally towards the hips, lowered by `sunk`, until the legs reach them.

    No goal comes nearer than it would be `unlocked`. Any miss that remains is then vertical.
    """
    level = (goals - stance.hips)[::2]
    height = goals[1] - stance.hips[1] + sunk
    room = level_reach(stance.longest, height)
    allowed = np.maximum(room, vectors.length((unlocked - stance.hips)[::2]))
    clamped = goals.copy()
    clamped[::2] += vectors.cap(level, allowed) - level
    return clamped
