"""A sweep's frames, merged into time ranges of equal outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.diagnose.solves.bodies import BodyReading
from iktools.diagnose.solves.codes import Code
from iktools.diagnose.solves.limbs import ChainReading
from iktools.diagnose.solves.survey import Surveyed
from iktools.diagnose.solves.turns import TurnReading
from iktools.maths import batches
from iktools.maths.arrays import Floats
from iktools.records import Record


@dataclass(frozen=True)
class Span(Record):
    from_: float
    to: float
    code: Code
    status: str  # of its worst frame
    worst_residual: float


@dataclass(frozen=True)
class FootTimeline(Record):
    bone: str
    contacts: Sequence[tuple[float, float]]
    worst_lock_error: float


@dataclass(frozen=True)
class Timeline(Record):
    entity: str
    component: str
    type: str
    residual_unit: str
    spans: Sequence[Span]
    feet: Sequence[FootTimeline]
    worst_pelvis_drop: float | None


def residuals(surveyed: Surveyed) -> tuple[Floats, str]:
    """How far off the component is in each frame, and the unit of that."""
    reading, units = surveyed.reading, surveyed.subject.units
    if isinstance(reading, TurnReading):
        return np.degrees(reading.left), "deg"
    parts = [np.zeros(len(reading.code))]
    if isinstance(reading, ChainReading):
        parts.append(reading.measure.residual)
    elif isinstance(reading, BodyReading):
        parts += [effector.residual for effector in reading.effectors]
        parts += list(reading.feet.residual) if reading.feet else []
    return np.max(parts, axis=0) * units.length(1.0), units.name


def timeline(surveyed: Surveyed) -> Timeline:
    subject, reading, times = surveyed.subject, surveyed.reading, surveyed.subject.times.tolist()
    residual, unit = residuals(surveyed)
    feet = reading.feet if isinstance(reading, BodyReading) else None
    badness = residual + feet.drop if feet else residual
    spans = []
    for run in batches.runs(reading.code):
        worst = run.start + int(badness[run].argmax())
        outcome = reading.code_at(worst), surveyed.status(worst), float(residual[run].max())
        spans.append(Span(times[run.start], times[run.stop - 1], *outcome))
    contacts = [
        FootTimeline(
            subject.bone(leg.ankle.joint),
            [
                (times[run.start], times[run.stop - 1])
                for run in batches.true_runs(feet.planted[index])
            ],
            subject.units.length(feet.lock_error[index].max()),
        )
        for index, leg in enumerate(subject.component.footing.soles.legs if feet else ())
        if feet
    ]
    drop = subject.units.length(feet.drop.max()) if feet else None
    component = subject.component
    return Timeline(
        subject.entity.name, component.name, component.type, unit, spans, contacts, drop
    )
