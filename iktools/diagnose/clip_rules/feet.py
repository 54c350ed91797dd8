"""The rule on feet that slide."""

from collections.abc import Iterator, Sequence

import numpy as np

from iktools.diagnose.clip_rules.floor import is_upright
from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold
from iktools.diagnose.ranges import ranges_over
from iktools.edits.lock_feet import lock_feet
from iktools.feet.clip_contacts import PLANTED_HEIGHT, Footfall
from iktools.maths import vectors
from iktools.maths.arrays import Floats, clamp

_FASTEST_DRIFT = 0.7  # leg lengths a second
_FEW = 0.34  # of the contacts: pinning one of a cycle's two alone could make it limp
_KNEE_PLAY = 0.15  # leg lengths that a straight knee comes forward as the hips sink by 5%

FOOT_SLIDE = Rule(
    "foot-slide",
    "clip",
    "warning",
    summary="In a clip that walks or stands, a planted foot moves against the ground.",
    explanation="The character seems to skate. A clip is locomotion if its feet take turns on the "
    "ground, or if the config says so. A foot is planted near its own lowest point, and the slower "
    "of its ankle and toe is followed, so it may roll. For a clip in place, the steady ground "
    "speed that its planted feet imply is taken off first. Under a clip that stands, no "
    "ground passes. The way that an ankle goes as its foot rolls about the heel is let be.",
    fix="Pin the feet with `iktools fix`. Or in Blender, make the foot control's "
    "keys linear while it is down, and match the root's speed to the stride.",
    thresholds={
        "limit": Threshold(0.05, "L", "the longest slide in one contact"),
        "standing": Threshold(0.08, "L", "the same in a clip that stands, if this is more"),
        "planted": Threshold(PLANTED_HEIGHT, "L", "how near its lowest point a foot is planted"),
    },
)


def sliding_feet(clip: Measured) -> Iterator[Finding]:
    settings = clip.settings
    if settings.locomotion is False:
        return
    contacts, declared = clip.contacts, bool(settings.locomotion)
    has_feet = all(foot.chain.end is not None or not foot.is_humanoid for foot in clip.meter.legs)
    if not (declared or contacts.kind in ("locomotion", "standing") or _drifts(clip)):
        return
    # A humanoid's estimated tip is not where it touches the ground, so only the config opts it in.
    if not (declared or has_feet):
        raise NotJudged("a leg has no foot bone")
    limit = FOOT_SLIDE.threshold(settings.thresholds)
    if not (declared or contacts.is_locomotion):
        limit = max(limit, FOOT_SLIDE.threshold(settings.thresholds, "standing"))
    speed = float(vectors.length(contacts.ground_velocity)[0])
    ground = f", on ground that passes at {speed:.3g} m/s" if speed else ""
    for index, foot in enumerate(clip.meter.legs):
        slides = np.zeros(len(clip.times))
        for contact in contacts.footfalls:
            slide = contact.slide / contacts.leg_length
            if contact.foot == index and slide > limit and _heel_slide(clip, contact) > limit:
                # A contact that runs over a loop's end is one slide, listed where most of it is.
                parts = np.split(contact.frames, np.flatnonzero(np.diff(contact.frames) < 0) + 1)
                slides[max(parts, key=lambda it: _extent(contacts.drift[:, index, it]))] = slide
        drift = vectors.length(contacts.drift[:, index])
        for span in ranges_over(limit, slides, clip.times):
            during = (clip.times >= span.start) & (clip.times <= span.end)
            furthest = clip.times[during][drift[during].argmax()]
            yield FOOT_SLIDE.finding(
                f"{clip.name(foot.sole.ankle.joint)} slides while planted, by "
                f"{span.worst * contacts.leg_length:.3g} m ({span.worst:.0%} of the leg){ground}.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **clip.at(foot.sole.ankle.joint, span.start, span.end, furthest),
            )


def _drifts(clip: Measured) -> bool:
    """Whether an upright body creeps along on feet that never lift. A fast glide is intended."""
    contacts, way = clip.contacts, _extent(clip.feet.hips[::2])
    is_slow = way < _FASTEST_DRIFT * contacts.leg_length * float(np.ptp(clip.times))
    return is_slow and not contacts.in_place and bool(contacts.planted.all()) and is_upright(clip)


def _heel_slide(clip: Measured, contact: Footfall) -> float:
    """The slide in leg lengths, less the ankle's forward move as the foot rolls off its heel."""
    ankle, toe = clip.feet.markers[:, :, contact.foot, contact.frames].swapaxes(0, 1)
    up, along = clip.contacts.up, vectors.unit(toe - ankle)
    pitch = np.arcsin(clamp(vectors.dot(along, up), -1.0, 1.0))
    raised = np.minimum.accumulate(np.maximum(pitch - np.median(pitch), 0.0))
    roll = vectors.unit(vectors.reject(along, up)) * np.sin(raised)
    drift = clip.contacts.drift[:, contact.foot, contact.frames]
    slides = (_extent(drift + height * roll) for height in clip.meter.ankle_heights)
    return min(slides) / clip.contacts.leg_length


def _extent(path: Floats) -> float:
    """The approximate diameter of `path` (axes, frames)."""
    furthest = path[:, [vectors.length(path - path[:, :1]).argmax()]]
    return float(vectors.length(path - furthest).max())


def pin_feet(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    """Footskate clean-up, after Kovar, Schreiner and Gleicher (2002)."""
    slide, declared = max(it.measured or 0.0 for it in faults), bool(clip.settings.locomotion)
    max_move = (slide + _KNEE_PLAY) * clip.contacts.leg_length
    if len(faults) <= _FEW * len(clip.contacts.footfalls):
        ankles = (leg.sole.ankle.joint for leg in clip.character.legs)
        only = [clip.frames_of([it for it in faults if clip.joint_of(it) == at]) for at in ankles]
        locked = lock_feet(clip.motion, declared, np.array(only))
        yield Remedy("pinning those steps", locked.motion, max_move)
    yield Remedy("pinning the feet", lock_feet(clip.motion, declared).motion, max_move)
