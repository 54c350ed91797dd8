"""Rules on how feet meet the ground."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Readings
from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold
from iktools.diagnose.ranges import ranges_over
from iktools.feet.clip_contacts import PLANTED_HEIGHT, find_contacts
from iktools.maths import vectors

_SEATED_LEAN = np.radians(35.0)  # from straight down, of the lines from the hips to both feet

FOOT_SLIDE = Rule(
    "foot-slide",
    "clip",
    "warning",
    summary="In a locomotion clip a planted foot moves against the ground.",
    explanation="The character seems to skate. A clip is locomotion if its feet take turns on the "
    "ground, or if the config says so. A foot is planted near its own lowest point, and the slower "
    "of its ankle and toe is followed, so it may roll. For a clip in place, the steady ground "
    "speed that its planted feet imply is taken off first.",
    fix="Pin the feet with `iktools bake --lock-feet`. Or in Blender, make the foot control's "
    "keys linear while it is down, and match the root's speed to the stride.",
    thresholds={
        "limit": Threshold(0.05, "L", "the longest slide in one contact"),
        "planted": Threshold(PLANTED_HEIGHT, "L", "how near its lowest point a foot is planted"),
    },
)


def sliding_feet(clip: Measured) -> Iterator[Finding]:
    settings, readings = clip.settings, clip.readings
    if settings.locomotion is False:
        return
    if readings is None or readings.feet is None:
        raise NotJudged("no legs were found")
    limit = FOOT_SLIDE.threshold(settings.thresholds)
    height = FOOT_SLIDE.threshold(settings.thresholds, "planted")
    up, declared = clip.character.body.up, bool(settings.locomotion)
    contacts = find_contacts(readings.feet, clip.times, up, height, declared)
    has_feet = all(foot.chain.end is not None for foot in clip.meter.legs)
    if not (declared or contacts.is_locomotion):
        return
    # An estimated tip is not where the leg touches the ground, so only the config opts it in.
    if not (declared or has_feet):
        raise NotJudged("a leg has no foot bone")
    speed = float(vectors.length(contacts.ground_velocity)[0])
    ground = f", on ground that passes at {speed:.3g} m/s" if speed else ""
    for index, foot in enumerate(clip.meter.legs):
        slides = np.zeros(len(clip.times))
        for contact in contacts.footfalls:
            if contact.foot == index:
                slides[contact.frames] = contact.slide / contacts.leg_length
        for span in ranges_over(limit, slides, clip.times):
            yield FOOT_SLIDE.finding(
                f"{clip.name(foot.sole.ankle.joint)} slides while planted, by "
                f"{span.worst * contacts.leg_length:.3g} m ({span.worst:.0%} of the leg){ground}.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **clip.at(foot.sole.ankle.joint, span.start, span.end),
            )


FOOT_PENETRATION = Rule(
    "foot-penetration",
    "clip",
    "warning",
    summary="A sole is under a scene's ground, or far under the floor of the rest pose.",
    explanation="The foot sinks out of sight, and grounding has to lift it by as much. With no "
    "scene the floor is the level of the soles at rest, which is a guess. So the limit is wider, "
    "and only clips that stay upright, never sit, and come within a leg of that floor are judged.",
    fix="Raise the hips or the foot control on these frames in Blender, or ground the feet in the "
    "engine. After retargeting, scale the hips' height to the new legs.",
    thresholds={
        "limit": Threshold(0.03, "L", "the greatest depth under a scene's ground"),
        "unplaced": Threshold(
            0.10, "L", "the greatest depth under the soles at rest, with no scene"
        ),
        "upright": Threshold(45.0, "deg", "the furthest that the trunk of an upright clip leans"),
    },
)


def sunken_feet(clip: Measured) -> Iterator[Finding]:
    readings, meter = clip.readings, clip.meter
    if readings is None or meter.rest.feet is None:
        raise NotJudged("no legs were found")
    limit = FOOT_PENETRATION.threshold(clip.settings.thresholds, "unplaced")
    length = float(meter.rest.feet.leg_lengths.mean())
    lowest = readings.soles.min(axis=0)
    is_on_that_floor = lowest.max() > -length  # else it swims, hangs, or has an origin of its own
    if length == 0.0 or lowest.min() >= -limit * length:
        return
    if not (is_on_that_floor and _is_upright(clip, readings)):
        return
    for foot, depth in zip(meter.legs, -readings.soles / length, strict=True):
        for span in ranges_over(limit, depth, clip.times):
            yield FOOT_PENETRATION.finding(
                f"{clip.name(foot.sole.ankle.joint)} sinks under the floor of the rest pose, by "
                f"{span.worst * length:.3g} m ({span.worst:.0%} of the leg) at "
                f"{span.worst_time:.2f} s.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **clip.at(foot.sole.ankle.joint, span.start, span.end),
            )


def _is_upright(clip: Measured, readings: Readings) -> bool:
    """Whether the body stands throughout. A clip that sits often has its origin at the seat."""
    trunks = np.hstack((readings.trunk, clip.character.body.up))
    lean = np.degrees(vectors.angle_between(trunks, vectors.UP).max())
    if readings.feet is None or lean > FOOT_PENETRATION.threshold(
        clip.settings.thresholds, "upright"
    ):
        return False
    legs = readings.feet.markers[:, 0] - readings.feet.hips[:, None]
    both_ahead = (vectors.angle_between(legs, -vectors.UP[:, None]) > _SEATED_LEAN).all(axis=0)
    together = vectors.dot(legs[::2, 0], legs[::2, -1]) > 0.0
    return not (both_ahead & together).any()
