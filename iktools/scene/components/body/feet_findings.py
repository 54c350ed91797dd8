"""Measured feet in words: their status, their record and their findings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.clip_rules.floor import FOOT_FLOAT, FOOT_PENETRATION
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import Units, degrees_text
from iktools.errors import quoted
from iktools.ik.reaching import DEFAULT_TOLERANCE
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.records import Point, Record
from iktools.scene.components.body.feet import FootIK
from iktools.scene.components.body.feet_measure import BURIED, FLOATING, FeetMeasure
from iktools.scene.components.weight_snaps import weight_snaps
from iktools.scene.reading import Context, angles, reported_degrees, sentence
from iktools.scene.stage import NOBODY

_LEVEL = np.radians(2.0)
_HANGING = 0.03  # of the leg
_BETWEEN_STEPS = 1.2  # seconds; a fault that comes back in every step is one finding


@dataclass(frozen=True)
class FootState(Record):
    bone: str
    marker: str
    source: Literal["ground", "target"]
    support: str | None
    hit: Point | None
    slope: float | None
    tilt: float
    locked: bool
    anchor: Point | None
    lock_error: float
    distance_to_target: float


@dataclass(frozen=True, eq=False)
class FeetWording:
    context: Context[Any]
    foot_ik: FootIK
    measure: FeetMeasure

    def ankle(self, leg: int) -> int:
        return self.foot_ik.soles.legs[leg].sole.ankle.joint

    def foot(self, leg: int) -> str:
        return self.context.bone(self.ankle(leg))

    def length(self, value: Floats | float, frame: int) -> str:
        return self.context.units.length_text(value, self.measure.leg_length[0, frame])

    def support_name(self, leg: int, frame: int) -> str | None:
        if (support := int(self.measure.support[leg, frame])) < 0:
            return None
        return self.context.scene.supports_for(self.context.entity)[support].name

    def status(self, frame: int) -> str:
        measure, parts = self.measure, []
        own = np.flatnonzero(~measure.claimed[:, frame]).tolist()
        supports = {leg: self.support_name(leg, frame) for leg in own}
        if short := [leg for leg in own if measure.short[leg, frame]]:
            verdict = "too close" if measure.cramped[short[0], frame] else "limited"
            parts.append(f"{verdict}: {self.shortfall(short[0], frame)}")
        if missing := [self.foot(leg) for leg, support in supports.items() if support is None]:
            parts.append(f"no ground under {' and '.join(missing)}")
        if (culprit := measure.spoilt_by[frame]) != NOBODY:
            parts.append(f"overridden: {quoted(self.context.name_of(culprit))} moved a foot")
        names = " and ".join(dict.fromkeys(filter(None, supports.values())))
        if measure.buried[frame]:
            parts.insert(0, f"buried: {self.burial(frame)}")
        elif measure.floating[frame]:
            parts.append(f"floating: {self.hovering(frame)}")
        elif names:
            parts.append(f"grounded on {names}")
        if self.foot_ik.settings.lock or self.foot_ik.settings.gait:
            parts.append(f"{measure.locked[:, frame].sum()} of {len(measure.locked)} feet locked")
        return "; ".join([*parts, f"pelvis down {self.length(measure.drop[frame], frame)}"])

    def shortfall(self, leg: int, frame: int) -> str:
        measure, foot = self.measure, self.foot(leg)
        if measure.capped[leg, frame]:
            needs = self.length(measure.drop_wanted[leg, frame], frame)
            may = self.length(measure.most_drop[frame], frame)
            return f"the pelvis must drop {needs} for {foot}, and may drop {may}"
        cannot = "fold" if measure.cramped[leg, frame] else "stretch"
        left = self.length(measure.residual[leg, frame], frame)
        return f"the leg cannot {cannot} enough, and leaves {foot} {left} from its place"

    def burial(self, frame: int) -> str:
        context, burial = self.context, self.measure.burial
        support = context.scene.supports_for(context.entity)[burial.support[frame]].name
        depth, bone = self.length(burial.depth[frame], frame), context.bone(burial.joint[frame])
        return f"the skin of {bone} is {depth} under {support}"

    def hovering(self, frame: int) -> str:
        return f"no foot comes within {self.length(self.measure.hover[frame], frame)} of the ground"

    def state(self, leg: int, frame: int) -> FootState:
        context, measure, units = self.context, self.measure, self.context.units
        markers, support = self.foot_ik.soles.legs[leg], self.support_name(leg, frame)
        locked = bool(measure.locked[leg, frame])
        return FootState(
            bone=context.bone(markers.sole.ankle.joint),
            marker=context.bone(markers.sole.marker.joint),
            source="target" if measure.claimed[leg, frame] else "ground",
            support=support,
            hit=None if support is None else units.point(measure.hit[:, leg, frame]),
            slope=None if support is None else reported_degrees(measure.slope[leg, frame]),
            tilt=reported_degrees(measure.tilt[leg, frame]),
            locked=locked,
            anchor=units.point(measure.anchor[:, leg, frame]) if locked else None,
            lock_error=units.length(measure.lock_error[leg, frame]),
            distance_to_target=units.length(measure.residual[leg, frame]),
        )


def feet_findings(feet: FeetWording, strength: Floats) -> Iterator[Finding]:
    measure = feet.measure
    for leg in range(len(measure.locked)):
        yield from _no_ground(feet, leg, strength)
        yield from _shortfalls(feet, leg)
        yield from _slips(feet, leg)
        yield from _skating(feet, leg)
        pull, length = measure.pull[leg], measure.leg_length[leg]
        yield from weight_snaps(feet.context, feet.ankle(leg), strength, pull, length)
    yield from _off_the_ground(feet)
    yield from _slopes(feet)
    yield from _overridden(feet)


def _no_ground(feet: FeetWording, leg: int, strength: Floats) -> Iterator[Finding]:
    context, measure = feet.context, feet.measure
    for frame, times in context.ranges((strength > 0.0) & measure.ungrounded[leg], strength):
        top, bottom = (feet.length(height, frame) for height in measure.ray_span[:, leg, frame])
        message = (
            f"There is no ground under {feet.foot(leg)}, from its knee at a height of {top} "
            f"down to {bottom}, so it stays as animated."
        )
        yield context.finding(rules.NO_GROUND, message, None, feet.ankle(leg), **times)


def _off_the_ground(feet: FeetWording) -> Iterator[Finding]:
    context, measure, length = feet.context, feet.measure, feet.measure.leg_length.max(axis=0)
    for frame, times in context.ranges(measure.floating, measure.hover):
        fix = "Grounding keeps the height that the clip gives each foot. Lower the clip's hips."
        numbers = context.lengths(measure.hover[frame], FLOATING * length[frame])
        message = sentence(feet.hovering(frame))
        yield context.finding(FOOT_FLOAT, message, fix, feet.ankle(0), **times, **numbers)
    for frame, times in context.ranges(measure.buried, measure.burial.depth, _BETWEEN_STEPS):
        fix = 'Let the body follow the slope with "alignBody": 1.'
        if feet.foot_ik.settings.align_body >= 1.0 or measure.slope[:, frame].max() < _LEVEL:
            fix = 'Raise the entity, and check that any "legs" go right down to the feet.'
        numbers = context.lengths(measure.burial.depth[frame], BURIED * length[frame])
        message, joint = sentence(feet.burial(frame)), int(measure.burial.joint[frame])
        yield context.finding(FOOT_PENETRATION, message, fix, joint, **times, **numbers)


def _shortfalls(feet: FeetWording, leg: int) -> Iterator[Finding]:
    context, measure, joint = feet.context, feet.measure, feet.ankle(leg)
    for frame, times in context.ranges(measure.capped[leg], measure.drop_wanted[leg]):
        wanted, message = measure.drop_wanted[leg, frame], sentence(feet.shortfall(leg, frame))
        # One value serves both feet, in every frame.
        units, size = Units(scene_unit=context.scene.unit), measure.leg_length[0, frame]
        most, digit = measure.drop_wanted[measure.capped].max(), units.last_digit(size)
        enough = units.length_text(np.ceil(most / digit - 1e-6) * digit, size)
        fix = f'Raise "maxPelvisDrop" to {enough}, or lower the entity.'
        numbers = context.lengths(wanted, measure.most_drop[frame])
        yield context.finding(rules.PELVIS_CAPPED, message, fix, joint, **times, **numbers)
    # No drop of the pelvis helps these. A locked foot is reported as a slip.
    explained = measure.capped | measure.cramped | measure.locked | measure.claimed
    limit = _HANGING * measure.leg_length[leg]
    hangs = measure.short[leg] & ~explained[leg] & (measure.residual[leg] > limit)
    for frame, times in context.ranges(
        hangs & context.at_full_weight, measure.residual[leg], _BETWEEN_STEPS
    ):
        message, fix = sentence(feet.shortfall(leg, frame)), "Move the body over its feet."
        numbers = context.lengths(measure.residual[leg, frame], limit[frame])
        yield context.finding(FOOT_FLOAT, message, fix, joint, **times, **numbers)
    for frame, times in context.ranges(measure.cramped[leg], measure.residual[leg]):
        message, fix = sentence(feet.shortfall(leg, frame)), "Raise the entity, or lower the step."
        tolerance = DEFAULT_TOLERANCE * measure.leg_length[leg, frame]
        numbers = context.lengths(measure.residual[leg, frame], tolerance)
        yield context.finding(rules.TOO_CLOSE, message, fix, joint, **times, **numbers)


def _slips(feet: FeetWording, leg: int) -> Iterator[Finding]:
    context, measure = feet.context, feet.measure
    limit = rules.LOCK_SLIP.threshold(context.thresholds) * measure.leg_length[leg]
    off = np.maximum(measure.lock_error[leg] * measure.short[leg], measure.dragged[leg])
    for frame, times in context.ranges(off > limit, off, _BETWEEN_STEPS):
        how = "and lets go" if measure.dragged[leg, frame] else "at the leg's full stretch"
        distance = feet.length(off[frame], frame)
        message = f"{feet.foot(leg)} is pulled {distance} from its anchor {how}."
        numbers = context.lengths(off[frame], limit[frame])
        fix = _pace_advice(feet, leg, max(frame - bool(measure.dragged[leg, frame]), 0))
        yield context.finding(rules.LOCK_SLIP, message, fix, feet.ankle(leg), **times, **numbers)


def _skating(feet: FeetWording, leg: int) -> Iterator[Finding]:
    context, measure = feet.context, feet.measure
    speed = vectors.length(measure.skid[:, leg])
    if not (skating := measure.skating[leg]).any():
        return
    usual = -np.abs(speed - np.median(speed[skating]))  # the fastest may be a graze in the swing
    for frame, times in context.ranges(skating, usual, _BETWEEN_STEPS):
        message = (
            f"{feet.foot(leg)} is too fast to lock: while it is down, it skates over the ground "
            f"at {feet.length(speed[frame], frame)}/s."
        )
        numbers = {
            "measured": context.units.length(speed[frame]),
            "unit": f"{context.units.name}/s",
        }
        fix = _pace_advice(feet, leg, frame)
        yield context.finding(rules.LOCK_SLIP, message, fix, feet.ankle(leg), **times | numbers)


def _pace_advice(feet: FeetWording, leg: int, frame: int) -> str | None:
    if feet.foot_ik.settings.gait:
        return 'Slow the entity down, or shorten the gait\'s "stepLength" or "stepDuration".'
    x, z = feet.measure.skid[:, leg, frame]
    if not (x or z):
        return None
    change = feet.context.scene_point(np.array([-x, 0.0, -z]), 5.0 * np.hypot(x, z))
    unit = feet.context.units.name
    return f"Add {change} {unit}/s to the entity's velocity, or match the clip's speed to it."


def _slopes(feet: FeetWording) -> Iterator[Finding]:
    context, rule = feet.context, rules.SLOPE_CLAMPED
    for clamp in (clamp for clamp in feet.measure.clamps if clamp.kind == "slope"):
        for frame, times in context.ranges(clamp.active, clamp.wanted):
            slope, most = clamp.wanted[frame], clamp.high[frame]
            message = (
                f"The ground under {context.bone(clamp.joint)} slopes {degrees_text(slope)}, "
                f"and the foot tilts by {degrees_text(most)}."
            )
            yield context.finding(rule, message, None, clamp.joint, **times, **angles(slope, most))


def _overridden(feet: FeetWording) -> Iterator[Finding]:
    context, measure, worst = feet.context, feet.measure, feet.measure.residual.max(axis=0)
    for frame, times in context.ranges(measure.spoilt_by != NOBODY, worst):
        culprit = quoted(context.name_of(measure.spoilt_by[frame]))
        message = f"{culprit} moves a foot {feet.length(worst[frame], frame)} out of place."
        fix = f"Keep {culprit} off the hips and legs."
        numbers = context.lengths(worst[frame], DEFAULT_TOLERANCE * measure.leg_length[0, frame])
        yield context.finding(rules.OVERRIDDEN, message, fix, **times, **numbers)
