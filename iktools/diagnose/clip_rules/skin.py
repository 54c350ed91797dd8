"""The rules on the skin in motion, for a clip."""

from collections.abc import Iterator
from dataclasses import replace

from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.findings import Finding, require_skin


def wrung_joints(clip: Measured) -> Iterator[Finding]:
    readings, thresholds = clip.limb_readings.skin, clip.settings.thresholds
    for finding in clip.meter.skin.wrung_joints(readings, clip.times, thresholds):
        yield replace(finding, clip=clip.motion.label)


def buried_arms(clip: Measured) -> Iterator[Finding]:
    if any(limb.kind == "arm" for limb in clip.meter.limbs):
        require_skin(clip.character.rig)
        readings, thresholds = clip.limb_readings.skin, clip.settings.thresholds
        for finding in clip.meter.skin.buried_arms(readings, clip.times, thresholds):
            yield replace(finding, clip=clip.motion.label)
