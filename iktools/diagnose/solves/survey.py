"""Evaluating a scene and reading its components: what `state`, `reach`, `check` and `view` show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose.findings import SEVERITIES, Finding, Thresholds
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.bodies import read_body
from iktools.diagnose.solves.codes import CODES
from iktools.diagnose.solves.limbs import read_chain
from iktools.diagnose.solves.reading import Reading, Subject
from iktools.diagnose.solves.turns import read_turn
from iktools.diagnose.solves.weights import no_effect
from iktools.diagnose.units import Units
from iktools.errors import quoted
from iktools.maths import batches
from iktools.maths.arrays import Floats
from iktools.scene.components.chain import ChainComponent
from iktools.scene.components.full_body import FullBody
from iktools.scene.components.turning import TurnComponent
from iktools.scene.components.unresolved import Unresolved
from iktools.scene.model import Component, Entity
from iktools.scene.stage import Playback, Stage


@dataclass(frozen=True, eq=False)
class ErrorReading(Reading):
    def describe(self, subject: Subject[Unresolved], frame: int) -> str:
        return f"error: {subject.component.error}"

    def findings(self, subject: Subject[Unresolved]) -> Iterator[Finding]:
        error = subject.component.error
        stop = "" if error.endswith((".", "?")) else "."
        yield subject.finding(rules.UNRESOLVED, f"It cannot resolve: {error}{stop}")


@dataclass(frozen=True, eq=False)
class Surveyed:
    """One component over all the frames asked for."""

    subject: Subject[Any]
    reading: Reading

    def status(self, frame: int) -> str:
        code = self.reading.code_at(frame)
        if code == "waiting":
            return self._waiting()
        if code == "off" and self.reading.weight[frame] == 0.0:
            return "off: its weight is 0"
        if code == "off":
            return "off: it has no grounding and no targets"
        return self.reading.describe(self.subject, frame)

    def findings(self) -> Iterator[Finding]:
        yield from self.reading.findings(self.subject)
        yield from no_effect(self.subject)

    def _waiting(self) -> str:
        last = self.subject.last_to_spawn
        status = f"waiting for {quoted(last.name)}, which spawns at {last.spawn_at:g} s"
        if self.subject.paused:
            return f"{status}; the scene is paused, so the wait will not clear"
        return status


def survey(
    playback: Playback,
    times: Floats,
    units: Units,
    thresholds: Thresholds | None = None,
    search: bool = True,
    on_stage: Callable[[Stage], None] | None = None,
) -> list[Surveyed]:
    """Every component, in the scene's order. `on_stage` sees each solved chunk of frames.

    Without `search`, no miss is solved again to find its cause.
    """
    scene, paused = playback.scene, playback.paused
    owned = [(entity, component) for entity in scene.entities for component in entity.components]

    def read_chunks() -> Iterator[tuple[tuple[Reading, ...], int]]:
        for stage in playback.in_chunks(times):
            readings = tuple(_read(stage, *pair, search) for pair in owned)
            if on_stage:
                on_stage(stage)
            yield readings, stage.frames

    readings = batches.gather(read_chunks(), len(times))
    common = times, paused, units, thresholds or {}, len(times) > 1
    return [
        Surveyed(Subject(scene, entity, component, *common), reading)
        for (entity, component), reading in zip(owned, readings, strict=True)
    ]


def findings_of(surveyed: Sequence[Surveyed]) -> list[Finding]:
    """The most severe first."""
    found = [finding for each in surveyed for finding in each.findings()]
    return sorted(found, key=lambda finding: -SEVERITIES.index(finding.severity))


def _read(stage: Stage, entity: Entity, component: Component, search: bool) -> Reading:
    if isinstance(component, Unresolved):
        weight, ready = stage.readiness(entity, component)
        return ErrorReading(
            weight, np.zeros_like(ready), np.full(stage.frames, CODES.index("error")), ()
        )
    actor = stage.actor(entity.name)
    run = next(run for run in actor.runs if run.component is component)
    if isinstance(component, ChainComponent):
        return read_chain(actor, run, component, search)
    if isinstance(component, TurnComponent):
        return read_turn(actor, run, component)
    assert isinstance(component, FullBody)
    return read_body(actor, run, component, search)
