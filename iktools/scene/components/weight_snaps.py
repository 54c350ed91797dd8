"""The rule `weight-snap`, which every kind of component shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import degrees_text
from iktools.maths import batches
from iktools.maths.arrays import TINY, Floats, spread
from iktools.scene.reading import Context, angles, with_frame_before

_MOMENT = 1.0 / 30.0  # seconds
_STEEPEST_EASE = 1.5  # the slope in the middle of a smooth fade, over that of a linear one


def weight_snaps(
    context: Context[Any], joint: int, strength: Floats, pull: Floats, length: Floats | None
) -> Iterator[Finding]:
    """Find where the weight changes so fast that the tip jumps. Arrays are (frames,).

    `pull` is how far weight 1 moves the tip of a chain of that `length`. With no length, it is an
    angle in radians.
    """
    rule, thresholds = rules.WEIGHT_SNAP, context.thresholds
    # A skipped solve pulls nowhere, so a change counts by the stronger of its two frames.
    pull = pull * (strength > 0.0)
    pull = np.maximum(pull, batches.previous(pull))
    change, fade = _fastest_changes(context, strength), rule.threshold(thresholds, "fade")
    moved = pull * change * (change * fade > _STEEPEST_EASE * _MOMENT * (1.0 + 1e-6))
    limit = rule.threshold(thresholds) * (np.ones(len(pull)) if length is None else length)
    for frame, times in context.ranges(with_frame_before(moved > limit), moved / (limit + TINY)):
        if length is None:
            effect = f"turns it {degrees_text(moved[frame])}"
            numbers = angles(moved[frame], limit[frame])
        else:
            effect = f"moves the tip {context.units.length_text(moved[frame], length[frame])}"
            numbers = context.lengths(moved[frame], limit[frame])
        message = f"The weight changes by {change[frame]:.2f} in 1/30 s, which {effect}."
        fix = f"Fade the weight over {fade:g} s or more."
        if (late := context.last_to_spawn).spawn_at > context.times[max(frame - 1, 0)]:
            fix = f"Fade the weight in over {fade:g} s or more, from 0 at {late.spawn_at:g} s."
        yield context.finding(rule, message, fix, joint, **times, **numbers)


def _fastest_changes(context: Context[Any], strength: Floats) -> Floats:
    """The largest change of weight within 1/30 s, for each frame since the one before.

    It is read from the keys, so that it does not depend on the scene's frame rate.
    """
    weight, times, spawn = context.component.weight, context.times, context.last_to_spawn.spawn_at
    changes = np.diff(strength, prepend=strength[0]) != 0.0
    changes[1:] &= times[:-1] >= context.entity.spawn_at - 1e-9  # it may arrive as it likes
    frames = np.flatnonzero(changes)
    middles = np.linspace(times[frames - 1], times[frames], 17)

    def strength_at(moments: Floats) -> Floats:
        values = spread(weight.at(moments.ravel())[0], moments.size).reshape(moments.shape)
        found: Floats = values * (np.maximum(moments, context.entity.spawn_at) >= spawn - 1e-9)
        return found

    fastest = np.zeros(len(times))
    before, after = strength_at(middles - 0.5 * _MOMENT), strength_at(middles + 0.5 * _MOMENT)
    fastest[frames] = np.abs(after - before).max(axis=0)
    return fastest
