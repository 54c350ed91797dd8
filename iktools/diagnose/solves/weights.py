"""Findings about a component's weight."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.reading import Subject, with_frame_before
from iktools.errors import quoted
from iktools.maths import batches
from iktools.maths.arrays import TINY, Floats


def no_effect(subject: Subject[Any]) -> Iterator[Finding]:
    weight, last = subject.component.weight, max(subject.scene.duration, subject.times[-1])
    # Between its keys a weight lies between their values.
    if not weight.at(np.clip([0.0, last, *weight.times], 0.0, last)).any():
        message = "Its weight is 0 for the whole scene."
        yield subject.finding(rules.NO_EFFECT, message, measured=0.0, limit=0.0)
    elif subject.is_sweep and (late := subject.last_to_spawn).spawn_at > last + 1e-9:
        message = f"It waits for {quoted(late.name)}, which spawns after the scene has ended."
        fix = 'Raise "duration", or lower "spawnAt".'
        numbers: dict[str, Any] = {"measured": late.spawn_at, "limit": float(last), "unit": "s"}
        yield subject.finding(rules.NO_EFFECT, message, fix, **numbers)


def weight_snaps(
    subject: Subject[Any], joint: int, strength: Floats, pull: Floats, length: Floats
) -> Iterator[Finding]:
    """`pull` is how far weight 1 moves the tip of a chain of that `length`. All are (frames,)."""
    # A skipped solve pulls nowhere, so a change counts by the stronger of its two frames.
    pull = pull * (strength > 0.0)
    pull = np.maximum(pull, batches.previous(pull))
    moved = pull * np.abs(np.diff(strength, prepend=strength[0]))
    moved[1:] *= subject.times[:-1] >= subject.entity.spawn_at - 1e-9  # it may arrive as it likes
    limit = rules.WEIGHT_SNAP.threshold(subject.thresholds) * length
    for frame, times in subject.ranges(with_frame_before(moved > limit), moved / (limit + TINY)):
        message = (
            f"The weight goes from {strength[frame - 1]:.2f} to {strength[frame]:.2f} in a frame, "
            f"which moves the tip {subject.units.length_text(moved[frame], length[frame])}."
        )
        numbers = subject.lengths(moved[frame], limit[frame])
        yield subject.finding(rules.WEIGHT_SNAP, message, None, joint, **times, **numbers)
