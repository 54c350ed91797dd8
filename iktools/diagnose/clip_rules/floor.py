"""Rules on how high a clip's feet are: under the floor, or never on it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.diagnose.ranges import ranges_over, ranges_where
from iktools.edits.lock_feet import Legs
from iktools.edits.placing import carriers, raised
from iktools.feet.clip_contacts import contacts_of
from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats
from iktools.maths.batches import runs_through
from iktools.maths.filters import moving_min

_SEATED_LEAN = np.radians(35.0)  # from straight down, of the lines from the hips to both feet
_STEADY = 0.03  # leg lengths that a standing body's lower sole stays within
_STANDING_SECONDS = 1.0
_STILL_SPEED, _STILL_SECONDS = 0.1, 0.2  # of a foot that bears weight; leg lengths a second
_FLAT = 0.06  # leg lengths between the ankle's and the toe's height over where they rest
_AIRBORNE = 0.15  # leg lengths

FOOT_PENETRATION = Rule(
    "foot-penetration",
    "clip",
    "warning",
    summary="A sole is under a scene's ground, or far under the floor of the rest pose.",
    explanation="The foot sinks out of sight, and grounding has to lift it by as much. With no "
    "scene the floor is the level of the soles at rest, which is a guess. So the limit is wider, "
    "twice so for the skin's heel and toe tip alone, "
    "and only clips that stay upright, never sit, and walk or stand at some time are judged. Toes "
    "that dangle in a swim or a jump are no fault.",
    fix="Raise the body with `iktools fix`, or ground the feet in the "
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
    feet, readings, length = clip.feet, clip.limb_readings, clip.meter.leg_length
    if length == 0.0 or clip.meter.soles is None:
        return
    limit = FOOT_PENETRATION.threshold(clip.settings.thresholds, "unplaced")
    lowest = readings.soles.min(axis=0)
    is_on_that_floor = lowest.max() > -length  # else it hangs, or has an origin of its own
    if lowest.min() >= -limit * length or not (is_on_that_floor and is_upright(clip)):
        return
    depths = -readings.soles / length * _bears_weight(clip, feet.markers, readings.soles)
    # Animators let the tip of a long shoe dip in, so skin alone may go twice as deep.
    joints = clip.of_limbs.measure(partial(clip.meter.heights, with_skin=False))
    depths *= (joints < -limit * length) | (depths > 2.0 * limit)
    for foot, depth in zip(clip.meter.legs, depths, strict=True):
        for span in ranges_over(limit, depth, clip.times):
            yield FOOT_PENETRATION.finding(
                f"{clip.name(foot.sole.ankle.joint)} sinks under the floor of the rest pose, by "
                f"{span.worst * length:.3g} m ({span.worst:.0%} of the leg) at "
                f"{span.worst_time:.2f} s.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **clip.during(foot.sole.ankle.joint, span),
            )


def _bears_weight(clip: Measured, markers: Floats, soles: Floats) -> Bools | bool:
    """Where each foot (feet, frames) should be on the floor. A plain bool stands for all frames."""
    assert clip.meter.rest.feet is not None
    if clip.contacts.is_locomotion:
        return True
    length, times, lowest = clip.meter.leg_length, clip.times, soles.min(axis=0)
    pitch = np.diff(markers[1] - clip.meter.rest.feet.markers[1], axis=0)[0]
    flat: Bools = np.abs(pitch) < _FLAT * length
    if len(times) < 2:
        return flat
    speeds = vectors.length(np.gradient(markers, times, axis=-1)).min(axis=0)
    still = (flat & (speeds < _STILL_SPEED * length)).any(axis=0)
    longest = max((it.end - it.start for it in ranges_where(still, times, times)), default=0.0)
    down: Bools = flat & (np.abs(soles) < _STEADY * length)
    stands = np.logical_and.reduce(down)
    stands[1:-1] = False  # on the way, a swimmer's feet pass through the floor too
    stands |= still & (longest >= min(_STILL_SECONDS, 0.5 * float(np.ptp(times))))
    if not stands.any():
        return False
    return flat if lowest.max() - max(lowest[stands].max(), 0.0) > _AIRBORNE * length else True


def raise_to_floor(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    """Raise the whole clip if it is sunk throughout; else the body or a foot, where it sinks."""
    motion, length, soles = clip.motion, clip.meter.leg_length, clip.limb_readings.soles
    deepest, max_move = int(soles.min(axis=0).argmin()), -1.1 * float(soles.min())
    body, levels = carriers(clip.character, _carrier(clip, deepest, -1.0)), _contact_heights(clip)
    if max(np.quantile(levels, 0.9), soles.min(axis=1).max()) < 0.5 * np.median(levels) < 0.0:
        lift = np.full(len(motion.times), -np.median(levels))
        yield Remedy("raising the body", raised(motion, body, lift), max_move)
    heights = np.array([clip.in_frames(sole) for sole in soles])
    during = clip.frames_of(faults)
    usual = np.clip(np.quantile(heights.min(axis=0), 0.7), -_STEADY * length, 0.0)
    depths = np.array([(usual - it) * runs_through(it < usual, during) for it in heights])
    hips = clip.in_frames(clip.feet.hips[1])
    dip = np.quantile(hips, 0.7) - hips[during].min()
    another_stands = (np.abs(heights[:, during] - usual) < _STEADY * length).all(axis=1).any()
    if dip > 0.5 * depths.max() and not another_stands:
        yield Remedy("raising the body", raised(motion, body, depths.max(axis=0)), max_move)
    legs = Legs(motion, contacts_of(motion) or clip.contacts, clip.meter.legs)
    lifted = legs.shifted(vectors.UP[:, None] * depths).motion
    yield Remedy("lifting the foot", lifted, 3.0 * max_move)  # a knee goes further than its foot


def _contact_heights(clip: Measured) -> Floats:
    """The lower sole's heights at its local minima, ignoring the skin's toe tips."""
    lowest = clip.of_limbs.measure(partial(clip.meter.heights, with_skin=False)).min(axis=0)
    side = int(clip.times.searchsorted(clip.times[0] + _STILL_SECONDS / 2.0))
    nearby = moving_min(lowest, side)
    is_bottom = lowest < nearby + _STEADY / 3.0 * clip.meter.leg_length
    is_bottom[[0, -1]] = False  # a clip may start or end in mid-air
    levels: Floats = lowest[is_bottom | (lowest == lowest.min())]
    return levels


FOOT_FLOAT = Rule(
    "foot-float",
    "clip",
    "warning",
    summary="A clip walks or stands, and its feet never come near the floor.",
    explanation="The character hovers, most often because its hips follow keys made for longer "
    "legs. Only upright clips are judged that are locomotion, or hold their lower sole steady for "
    "a second. The floor is the level of the soles at rest, or Y = 0.",
    fix="Lower the body with `iktools fix`, or scale the hips' position keys to these legs.",
    thresholds={"limit": Threshold(0.15, "L", "the least height of a sole in the whole clip")},
)


def hover(clip: Measured) -> float:
    """The soles' least height over the floor in a clip that walks or stands; otherwise 0."""
    feet, readings, length = clip.feet, clip.limb_readings, clip.meter.leg_length
    if feet.leg_lengths.max() <= 0.5 * length:  # the clip scales the body away
        return 0.0
    lowest = readings.soles.min(axis=0)
    heights = float(lowest.min()), float(lowest.min()) + clip.meter.floor
    height = min(heights, key=abs)
    if height < _STEADY * length or not is_upright(clip):
        return 0.0
    stands = np.ptp(clip.times) >= _STANDING_SECONDS - 1e-3 and np.ptp(lowest) < _STEADY * length
    return height if stands or clip.contacts.is_locomotion else 0.0


def floating_feet(clip: Measured) -> Iterator[Finding]:
    limit, length = FOOT_FLOAT.threshold(clip.settings.thresholds), clip.meter.leg_length
    if (height := hover(clip)) <= limit * length:
        return
    frame, carrier = int(clip.limb_readings.soles.min(axis=0).argmin()), _carrier(clip)
    hips = float(clip.of_limbs.world(np.array([frame]))[1, 3, carrier, 0])
    scaling = f" Its keys need scaling by {1.0 - height / hips:.2f}." if hips > length else ""
    yield FOOT_FLOAT.finding(
        f"The feet stay {height:.3g} m ({height / length:.0%} of the leg) or more over the floor: "
        f"{clip.name(carrier)} is too high.{scaling}",
        measured=height / length,
        limit=limit,
        unit="L",
        **clip.at(carrier, clip.times[0], clip.times[-1], clip.times[frame]),
    )


def lower_to_floor(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    height = (
        hover(clip)
        + float(np.median(_contact_heights(clip)))
        - float(clip.limb_readings.soles.min())
    )
    body, motion = carriers(clip.character, clip.joint_of(faults[0])), clip.motion
    lowered = raised(motion, body, np.full(len(motion.times), -height))
    yield Remedy("lowering the body", lowered, 2.0 * hover(clip))


def _carrier(clip: Measured, frame: int = 0, sign: float = 1.0) -> int:
    """The bone above the legs whose keys raise them most, or with a `sign` of −1 sink them."""
    skeleton, first = clip.character.skeleton, np.array([frame])
    line = skeleton.lineage(clip.meter.legs[0].chain.joints[0])
    rises: Floats = (clip.of_limbs.world(first) - clip.character.rig.rest_world)[1, 3, line, 0]
    shifts = clip.of_limbs.pose(first).translation - skeleton.rest.translation
    is_moved = vectors.length(shifts[:, line, 0]) > 1e-3 * vectors.length(
        skeleton.rest.translation[:, line, 0]
    )
    # A thigh rises a little as a crouch tilts the hips, but has no keys for it.
    lifts = np.where(is_moved | ~is_moved.any(), np.diff(sign * rises, prepend=0.0), -np.inf)
    return line[int(lifts.argmax())]


def is_upright(clip: Measured) -> bool:
    """Whether the body stands throughout. A clip that sits often has its origin at the seat."""
    if (readings := clip.readings) is None or readings.feet is None:
        return False
    trunks = np.hstack((readings.trunk, clip.character.body.up))
    lean = np.degrees(vectors.angle_between(trunks, vectors.UP).max())
    if lean > FOOT_PENETRATION.threshold(clip.settings.thresholds, "upright"):
        return False
    legs = readings.feet.markers[:, 0] - readings.feet.hips[:, None]
    both_ahead = (vectors.angle_between(legs, -vectors.UP[:, None]) > _SEATED_LEAN).all(axis=0)
    together = vectors.dot(legs[::2, 0], legs[::2, -1]) > 0.0
    return not (both_ahead & together).any()
