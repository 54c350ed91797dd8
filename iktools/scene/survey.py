"""Evaluating a scene and reading its components: what `state`, `reach`, `check` and `view` show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding, most_severe_first
from iktools.diagnose.units import Units
from iktools.errors import quoted
from iktools.ik.causes import Budget
from iktools.maths import batches
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, OMIT_NONE, Record
from iktools.scene.codes import CODES, Code, is_code
from iktools.scene.model import Component, Entity
from iktools.scene.reading import (
    Captured,
    ComponentState,
    Context,
    ErrorReading,
    FootTimeline,
    Reading,
    clamp_records,
    sentence,
)
from iktools.scene.stage import Playback, Stage


@dataclass(frozen=True)
class Span(Record):
    from_: float
    to: float
    code: Code
    status: str  # of its worst frame
    worst_residual: float
    worst_time: float = field(default=0.0, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Timeline(Record):
    entity: str
    component: str
    type: str
    residual_unit: str
    spans: Sequence[Span]
    feet: Sequence[FootTimeline]
    worst_pelvis_drop: float | None
    captured: Captured | None = field(default=None, metadata=OMIT_NONE)  # its worst frame


@dataclass(frozen=True, eq=False)
class Surveyed:
    """One component over all the frames asked for."""

    context: Context[Any]
    reading: Reading

    def status(self, frame: int) -> str:
        code = self.reading.code_at(frame)
        if code == "waiting":
            return self._waiting()
        if code == "off" and self.reading.weight[frame] == 0.0:
            return f"off: {self.context.component.inactive or 'its weight is 0'}"
        if code == "off":
            return "off: it has no grounding and no targets"
        return self.reading.describe(self.context, frame)

    def findings(self) -> Iterator[Finding]:
        component = self.context.component
        if component.inactive and not component.error:
            yield self.context.finding(rules.ENGINE_SETUP, sentence(component.inactive))
            return
        yield from self.reading.findings(self.context)
        if not component.inactive:
            yield from _no_effect(self.context, self.reading.strength)

    def state(self, frame: int) -> ComponentState:
        reading, component = self.reading, self.context.component
        clamps = clamp_records(self.context, reading.clamps, frame)
        common: dict[str, Any] = {
            "type": component.type,
            "name": component.name,
            "weight": float(reading.weight[frame]),
            "status": self.status(frame),
            "code": reading.code_at(frame),
            "ready": bool(reading.ready[frame]),
            "error": component.error,
            "clamped": bool(clamps),
            "clamps": clamps,
        }
        return reading.state(self.context, frame, common)

    def residuals(self) -> tuple[Floats, str]:
        return self.reading.residuals(self.context.units)

    def timeline(self) -> Timeline:
        """Its frames, merged into time ranges of equal outcome."""
        context, reading, times = self.context, self.reading, self.context.times.tolist()
        (residual, unit), drop = self.residuals(), reading.pelvis_drop
        badness = residual if drop is None else residual + drop
        if reading.angles_left is not None:
            badness = np.where(is_code(reading.code, "misaligned"), reading.angles_left, badness)
        spans = []
        for run in batches.runs(reading.code):
            worst = run.start + int(badness[run].argmax())
            outcome = reading.code_at(worst), self.status(worst), float(residual[run].max())
            spans.append(Span(times[run.start], times[run.stop - 1], *outcome, times[worst]))
        names = context.entity.name, context.component.name, context.component.type
        deepest = None if drop is None else context.units.length(drop.max())
        captured = reading.captured(context.units, slice(None))
        return Timeline(*names, unit, spans, reading.foot_timelines(context), deepest, captured)

    def _waiting(self) -> str:
        last = self.context.last_to_spawn
        status = f"waiting for {quoted(last.name)}, which spawns at {last.spawn_at:g} s"
        if self.context.paused:
            return f"{status}; the scene is paused, so the wait will not clear"
        return status


def survey(
    playback: Playback,
    times: Floats,
    units: Units,
    search: bool = True,
    on_stage: Callable[[Stage], None] | None = None,
) -> list[Surveyed]:
    """Solve the scene at `times`, and read every component, in the scene's order.

    `on_stage` is called with each solved chunk of frames. Without `search`, misses are not solved
    again to find their cause.
    """
    scene, paused = playback.scene, playback.paused
    playback.memory[Budget] = Budget()
    owned = [(entity, component) for entity in scene.entities for component in entity.components]

    def read_chunks() -> Iterator[tuple[tuple[Reading, ...], int]]:
        for stage in playback.in_chunks(times):
            readings = tuple(_read(stage, *pair, search) for pair in owned)
            if on_stage:
                on_stage(stage)
            yield readings, stage.frames

    readings = batches.gather(read_chunks(), len(times), compact=True)
    is_sweep, memory = len(times) > 1, playback.memory
    return [
        Surveyed(
            Context(scene, entity, component, times, paused, units, {}, is_sweep, memory), reading
        )
        for (entity, component), reading in zip(owned, readings, strict=True)
    ]


def findings_of(surveyed: Sequence[Surveyed]) -> list[Finding]:
    """The most severe first."""
    return most_severe_first(finding for each in surveyed for finding in each.findings())


def _read(stage: Stage, entity: Entity, component: Component, search: bool) -> Reading:
    if component.error:
        weight, ready = stage.readiness(entity, component)
        codes = np.full(stage.frames, CODES.index("error"))
        return ErrorReading(weight, np.zeros_like(ready), codes, ())
    actor = stage.actor(entity.name)
    run = next(run for run in actor.runs if run.component is component)
    return run.component.read(actor, run, search)


def _no_effect(context: Context[Any], strength: Floats) -> Iterator[Finding]:
    scene, component, times = context.scene, context.component, context.times
    last = max(scene.duration, times[-1])
    is_whole = context.is_sweep and times[0] <= 0.0 and times[-1] >= last
    if not scene.greatest_weight(component, 0.0, last):
        message = "Its weight is 0 for the whole scene."
        yield context.finding(rules.NO_EFFECT, message, measured=0.0, limit=0.0)
    elif context.is_sweep and (late := context.last_to_spawn).spawn_at > last + 1e-9:
        message = f"It waits for {quoted(late.name)}, which spawns after the scene has ended."
        fix = 'Raise "duration", or lower "spawnAt".'
        numbers: dict[str, Any] = {"measured": late.spawn_at, "limit": float(last), "unit": "s"}
        yield context.finding(rules.NO_EFFECT, message, fix, **numbers)
    elif is_whole and not (strength.any() or component.error):
        message = "Its weight is over 0 only between frames, or while it waits."
        yield context.finding(rules.NO_EFFECT, message, measured=0.0, limit=0.0)
