"""The findings of measured feet."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.chain_wording import sentence
from iktools.diagnose.solves.feet_wording import FeetWording
from iktools.diagnose.solves.reading import NOBODY, angles
from iktools.diagnose.solves.weights import weight_snaps
from iktools.diagnose.units import Units, degrees_text
from iktools.errors import quoted
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.scene.reaching import DEFAULT_TOLERANCE

_BETWEEN_STEPS = 1.2  # seconds; a fault that comes back in every step is one finding


def feet_findings(feet: FeetWording, strength: Floats) -> Iterator[Finding]:
    measure = feet.measure
    for leg in range(len(measure.locked)):
        yield from _no_ground(feet, leg, strength)
        yield from _shortfalls(feet, leg)
        yield from _slips(feet, leg)
        yield from _skating(feet, leg)
        pull, length = measure.pull[leg], measure.leg_length[leg]
        yield from weight_snaps(feet.subject, feet.ankle(leg), strength, pull, length)
    yield from _slopes(feet)
    yield from _overridden(feet)


def _no_ground(feet: FeetWording, leg: int, strength: Floats) -> Iterator[Finding]:
    subject, measure = feet.subject, feet.measure
    for frame, times in subject.ranges((strength > 0.0) & measure.ungrounded[leg], strength):
        top, bottom = (feet.length(height, frame) for height in measure.ray_span[:, leg, frame])
        message = (
            f"There is no ground under {feet.foot(leg)}, from its knee at a height of {top} "
            f"down to {bottom}, so it stays as animated."
        )
        yield subject.finding(rules.NO_GROUND, message, None, feet.ankle(leg), **times)


def _shortfalls(feet: FeetWording, leg: int) -> Iterator[Finding]:
    subject, measure, joint = feet.subject, feet.measure, feet.ankle(leg)
    for frame, times in subject.ranges(measure.capped[leg], measure.drop_wanted[leg]):
        wanted, message = measure.drop_wanted[leg, frame], sentence(feet.shortfall(leg, frame))
        enough = Units(scene_unit=subject.scene.unit).length_text(
            wanted, measure.leg_length[0, frame]
        )
        fix = f'Raise "maxPelvisDrop" to {enough}, or lower the entity.'
        numbers = subject.lengths(wanted, measure.most_drop[frame])
        yield subject.finding(rules.PELVIS_CAPPED, message, fix, joint, **times, **numbers)
    for frame, times in subject.ranges(measure.cramped[leg], measure.residual[leg]):
        message, fix = sentence(feet.shortfall(leg, frame)), "Raise the entity, or lower the step."
        tolerance = DEFAULT_TOLERANCE * measure.leg_length[leg, frame]
        numbers = subject.lengths(measure.residual[leg, frame], tolerance)
        yield subject.finding(rules.TOO_CLOSE, message, fix, joint, **times, **numbers)


def _slips(feet: FeetWording, leg: int) -> Iterator[Finding]:
    subject, measure = feet.subject, feet.measure
    limit = rules.LOCK_SLIP.threshold(subject.thresholds) * measure.leg_length[leg]
    off = np.maximum(measure.lock_error[leg] * measure.short[leg], measure.dragged[leg])
    for frame, times in subject.ranges(off > limit, off, _BETWEEN_STEPS):
        how = "and lets go" if measure.dragged[leg, frame] else "at the leg's full stretch"
        distance = feet.length(off[frame], frame)
        message = f"{feet.foot(leg)} is pulled {distance} from its anchor {how}."
        numbers = subject.lengths(off[frame], limit[frame])
        fix = _pace_advice(feet, leg, max(frame - bool(measure.dragged[leg, frame]), 0))
        yield subject.finding(rules.LOCK_SLIP, message, fix, feet.ankle(leg), **times, **numbers)


def _skating(feet: FeetWording, leg: int) -> Iterator[Finding]:
    subject, measure = feet.subject, feet.measure
    speed = vectors.length(measure.skid[:, leg])
    if not (skating := measure.skating[leg]).any():
        return
    usual = -np.abs(speed - np.median(speed[skating]))  # the fastest may be a graze in the swing
    for frame, times in subject.ranges(skating, usual, _BETWEEN_STEPS):
        message = (
            f"{feet.foot(leg)} is too fast to lock: while it is down, it skates over the ground "
            f"at {feet.length(speed[frame], frame)}/s."
        )
        numbers = {
            "measured": subject.units.length(speed[frame]),
            "unit": f"{subject.units.name}/s",
        }
        fix = _pace_advice(feet, leg, frame)
        yield subject.finding(rules.LOCK_SLIP, message, fix, feet.ankle(leg), **times | numbers)


def _pace_advice(feet: FeetWording, leg: int, frame: int) -> str | None:
    if feet.footing.settings.gait:
        return 'Slow the entity down, or shorten the gait\'s "stepLength" or "stepDuration".'
    x, z = feet.measure.skid[:, leg, frame]
    if not (x or z):
        return None
    change = feet.subject.scene_point(np.array([-x, 0.0, -z]), 5.0 * np.hypot(x, z))
    unit = feet.subject.units.name
    return f"Add {change} {unit}/s to the entity's velocity, or match the clip's speed to it."


def _slopes(feet: FeetWording) -> Iterator[Finding]:
    subject, rule = feet.subject, rules.SLOPE_CLAMPED
    for clamp in (clamp for clamp in feet.measure.clamps if clamp.kind == "slope"):
        for frame, times in subject.ranges(clamp.active, clamp.wanted):
            slope, most = clamp.wanted[frame], clamp.high[frame]
            message = (
                f"The ground under {subject.bone(clamp.joint)} slopes {degrees_text(slope)}, "
                f"and the foot tilts by {degrees_text(most)}."
            )
            yield subject.finding(rule, message, None, clamp.joint, **times, **angles(slope, most))


def _overridden(feet: FeetWording) -> Iterator[Finding]:
    subject, measure, worst = feet.subject, feet.measure, feet.measure.residual.max(axis=0)
    for frame, times in subject.ranges(measure.spoilt_by != NOBODY, worst):
        culprit = quoted(subject.name_of(measure.spoilt_by[frame]))
        message = f"{culprit} moves a foot {feet.length(worst[frame], frame)} out of place."
        fix = f"Keep {culprit} off the hips and legs."
        numbers = subject.lengths(worst[frame], DEFAULT_TOLERANCE * measure.leg_length[0, frame])
        yield subject.finding(rules.OVERRIDDEN, message, fix, **times, **numbers)
