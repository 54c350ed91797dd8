"""The rules on the skin in motion, for a clip."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, require_skin
from iktools.edits.blending import Clock, envelope
from iktools.edits.limb_turns import rolled
from iktools.maths.batches import runs_through, true_runs

_KEPT_TWIST = 0.7  # of the limit
_EASE_SECONDS = 0.15
_OFF_AXIS = 0.01  # limb lengths that a joint may move


def twisted_joints(clip: Measured) -> Iterator[Finding]:
    readings, thresholds = clip.limb_readings.skin, clip.settings.thresholds
    for finding in clip.meter.skin.twisted_joints(readings, clip.times, thresholds):
        yield replace(finding, clip=clip.motion.label)


def share_twist(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    """Roll one bone about its own axis, so that both its ends share the twist. No joint moves."""
    twists, clock = clip.meter.skin.twists, Clock(clip.motion.times, None)
    signed, rolls = clip.motion.measure(twists.signed), []
    for seam, degrees in zip(twists.seams, signed, strict=True):
        if own := [it for it in faults if clip.joint_of(it) == seam.lower]:
            during = clip.frames_of(own)
            kept, excess = _KEPT_TWIST * (own[0].limit or 0.0), np.zeros(len(during))
            for run in true_runs(runs_through(np.abs(degrees) > kept, during)):
                unwrapped = np.unwrap(degrees[run], period=360.0)
                excess[run] = unwrapped - np.copysign(kept, unwrapped[0])
            left, right = (
                envelope(np.maximum(it, 0.0), _EASE_SECONDS, clock) for it in (excess, -excess)
            )
            rolls.append((seam, np.radians(left - right)))
    for side, sign in (("upper", 1.0), ("lower", -1.0)):
        motion = clip.motion
        for seam, radians in rolls:
            joint = getattr(seam, side)
            if (axis := twists.roll_axis(seam, joint)) is not None:
                motion = rolled(motion, joint, axis, sign * radians)
        yield Remedy("sharing the roll", motion, _OFF_AXIS * clip.size)


def penetrating_arms(clip: Measured) -> Iterator[Finding]:
    if any(limb.kind == "arm" for limb in clip.meter.limbs):
        require_skin(clip.character.rig)
        readings, thresholds = clip.limb_readings.skin, clip.settings.thresholds
        buried = clip.meter.skin.penetrating_arms(
            readings, clip.times, thresholds, clip.of_limbs.world
        )
        for finding in buried:
            yield replace(finding, clip=clip.motion.label)
