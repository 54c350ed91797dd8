"""Rules on how feet meet the ground."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.clip_rules.motion import Motion
from iktools.diagnose.clip_rules.ranges import ranges_over
from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.feet.planted import PLANTED_HEIGHT, find_footing
from iktools.maths import vectors

FOOT_SLIDE = Rule(
    "foot-slide",
    "clip",
    "warning",
    summary="In a locomotion clip a planted foot moves against the ground.",
    explanation="The character seems to skate. A clip is locomotion if its feet take turns on the "
    "ground, or if the config says so. A foot is planted near its own lowest point, and the slower "
    "of its ankle and toe is followed, so it may roll. For a clip in place, the steady ground "
    "speed that fits best is taken off first: what is left slides at any playback speed.",
    fix="Pin the feet with `iktools bake --lock-feet`. Or in Blender, make the foot control's "
    "keys linear while it is down, and match the root's speed to the stride.",
    thresholds={
        "limit": Threshold(0.05, "L", "the longest slide in one contact"),
        "planted": Threshold(PLANTED_HEIGHT, "L", "how near its lowest point a foot is planted"),
    },
)


def sliding_feet(motion: Motion) -> Iterator[Finding]:
    settings, readings = motion.settings, motion.readings
    if readings is None or readings.feet is None or settings.locomotion is False:
        return
    limit = FOOT_SLIDE.threshold(settings.thresholds)
    height = FOOT_SLIDE.threshold(settings.thresholds, "planted")
    footing = find_footing(readings.feet, motion.times, motion.character.body.up, height)
    if not (settings.locomotion or footing.is_locomotion):
        return
    speed = float(vectors.length(footing.ground_velocity)[0])
    ground = f", on ground that passes at {speed:.3g} m/s" if speed else ""
    for index, foot in enumerate(motion.gauge.feet):
        slides = np.zeros(len(motion.times))
        for contact in footing.contacts:
            if contact.foot == index:
                slides[contact.frames] = contact.slide / footing.leg_length
        for span in ranges_over(limit, slides, motion.times):
            yield FOOT_SLIDE.finding(
                f"{motion.name(foot.ankle.joint)} slides while planted, by "
                f"{span.worst * footing.leg_length:.3g} m ({span.worst:.0%} of the leg){ground}.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **motion.at(foot.ankle.joint, span.start, span.end),
            )


FOOT_PENETRATION = Rule(
    "foot-penetration",
    "clip",
    "warning",
    summary="A sole is under a scene's ground, or far under the floor of the rest pose.",
    explanation="The foot sinks out of sight, and grounding has to lift it by as much. With no "
    "scene the floor is the level of the soles at rest, which is a guess. So the limit is wider, "
    "and only clips that stay upright are judged.",
    fix="Raise the hips or the foot control on these frames in Blender, or ground the feet in the "
    "engine. After retargeting, scale the hips' height to the new legs.",
    thresholds={
        "limit": Threshold(0.03, "L", "the greatest depth under a scene's ground"),
        "unplaced": Threshold(
            0.10, "L", "the greatest depth under the soles at rest, with no scene"
        ),
        "upright": Threshold(
            45.0, "degrees", "the furthest that the trunk of an upright clip leans"
        ),
    },
)


def sunken_feet(motion: Motion) -> Iterator[Finding]:
    readings, gauge = motion.readings, motion.gauge
    if readings is None or readings.feet is None or gauge.rest.feet is None:
        return
    limit = FOOT_PENETRATION.threshold(motion.settings.thresholds, "unplaced")
    lean = np.radians(FOOT_PENETRATION.threshold(motion.settings.thresholds, "upright"))
    length = float(gauge.rest.feet.leg_lengths.mean())
    leans = vectors.angle_between(np.hstack((readings.trunk, gauge.character.body.up)), vectors.UP)
    if length == 0.0 or leans.max() > lean:
        return
    # The lower foot of the rest pose shows how high a standing ankle and toe are.
    standing = gauge.rest.feet.markers[1].min(axis=1, keepdims=True)
    depths = (standing - readings.feet.markers[1]).max(axis=0) / length
    for foot, depth in zip(gauge.feet, depths, strict=True):
        for span in ranges_over(limit, depth, motion.times):
            yield FOOT_PENETRATION.finding(
                f"{motion.name(foot.ankle.joint)} sinks under the floor of the rest pose, by "
                f"{span.worst * length:.3g} m ({span.worst:.0%} of the leg) at "
                f"{span.worst_time:.2f} s.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **motion.at(foot.ankle.joint, span.start, span.end),
            )
