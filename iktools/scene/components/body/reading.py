"""The reading of an IKRig: its status line, its findings and its record in a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solve_rules import OUT_OF_REACH
from iktools.diagnose.units import Units, degrees_text
from iktools.maths import batches
from iktools.maths.arrays import Floats, Ints
from iktools.records import OMIT_NONE, Record
from iktools.scene.codes import CODES, MISSES, Code
from iktools.scene.components.body.feet_findings import FeetWording, FootState, feet_findings
from iktools.scene.components.body.feet_measure import FeetMeasure
from iktools.scene.components.body.points import PointMeasure
from iktools.scene.components.body.setup import BodySetup, Effector
from iktools.scene.components.chain.findings import chain_findings
from iktools.scene.components.chain.measure import ChainMeasure
from iktools.scene.components.chain.wording import ChainWording
from iktools.scene.reading import (
    ComponentState,
    Context,
    FootTimeline,
    Reading,
    reported_degrees,
    target_name,
)
from iktools.scene.trials import try_out

_MOST_TRIED = 600  # frames


@dataclass(frozen=True)
class EffectorState(Record):
    role: str
    code: Code
    distance_to_target: float
    angle_to_target: float | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class BodyState(ComponentState):
    pelvis_drop: float
    lean: float  # degrees
    drawn_in: float  # how far one hand was moved, so that the other reaches what it holds
    effectors: Sequence[EffectorState]
    feet: Sequence[FootState]


@dataclass(frozen=True, eq=False)
class BodyReading(Reading):
    """Its code is the worst of its parts' codes."""

    effectors: tuple[ChainMeasure | PointMeasure, ...]  # in the component's order
    feet: FeetMeasure | None
    lean: Floats  # radians, as it is seen
    squat: Floats
    drawn_in: Floats
    holder: str | None  # the arm that is drawn in

    def describe(self, context: Context[BodySetup], frame: int) -> str:
        component, parts, arrived = context.component, [], []
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if CODES[measure.code[frame]] == "reached":
                arrived.append(effector.role)
            elif isinstance(measure, ChainMeasure):
                parts.append(
                    f"{effector.role} {self._wording(context, effector, measure).status(frame)}"
                )
            else:
                parts.append(measure.status(context, target_name(effector.target), frame))
        if arrived:
            parts.append(f"reached with {', '.join(arrived)}")
        parts += self._help(context, frame)
        if component.foot_ik and self.feet:
            feet = FeetWording(context, component.foot_ik, self.feet).status(frame)
            parts.insert(0 if self.feet.code[frame] == self.code[frame] else len(parts), feet)
        if self.code_at(frame) == "blending" and "blending" not in "".join(parts):
            parts.insert(0, f"blending at weight {self.weight[frame]:.2f}")
        return "; ".join(parts) or "reached: the hands need no help"

    def _help(self, context: Context[BodySetup], frame: int) -> Iterator[str]:
        """What the body does for its hands."""
        units = context.units
        if self.squat[frame] > 1e-4:
            yield f"crouching {units.length_text(self.squat[frame], max(self.squat[frame], 0.5))}"
        if self.lean[frame] > 1e-3:
            yield f"leaning {degrees_text(self.lean[frame])}"
        if (drawn := self.drawn_in[frame]) > 0.0:
            yield f"both hands are drawn in by {units.length_text(drawn, max(drawn, 0.5))}"

    def findings(self, context: Context[BodySetup]) -> Iterator[Finding]:
        component = context.component
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if isinstance(measure, ChainMeasure):
                found = chain_findings(self._wording(context, effector, measure))
                yield from (_offer_crouch(context, effector, it) for it in found)
            else:
                yield from measure.findings(context, target_name(effector.target), self.strength)
        if component.foot_ik and self.feet:
            feet = FeetWording(context, component.foot_ik, self.feet)
            yield from feet_findings(feet, self.strength)

    def state(self, context: Context[BodySetup], frame: int, common: dict[str, Any]) -> BodyState:
        component, length = context.component, context.units.length
        effectors = [
            EffectorState(
                effector.role,
                CODES[it.code[frame]],
                length(it.residual[frame]),
                it.degrees_to_target(frame),
            )
            for effector, it in zip(component.effectors, self.effectors, strict=True)
        ]
        lean, drop = reported_degrees(self.lean[frame]), length(self.squat[frame])
        common = common | {"lean": lean, "drawn_in": length(self.drawn_in[frame])}
        if component.foot_ik is None or self.feet is None:
            return BodyState(**common, pelvis_drop=drop, effectors=effectors, feet=[])
        wording = FeetWording(context, component.foot_ik, self.feet)
        feet = [wording.state(leg, frame) for leg in range(len(component.chains))]
        drop += length(self.feet.drop[frame])
        return BodyState(**common, pelvis_drop=drop, effectors=effectors, feet=feet)

    def residuals(self, units: Units) -> tuple[Floats, str]:
        parts = [np.zeros(len(self.code)), *(effector.residual for effector in self.effectors)]
        parts += list(self.feet.residual) if self.feet else []
        return np.max(parts, axis=0) * units.length(1.0), units.name

    @property
    def angles_left(self) -> Floats | None:
        angles = [it.angles_left for it in self.effectors if it.angles_left is not None]
        return np.max(angles, axis=0) if angles else None

    @property
    def effort(self) -> Floats:
        moved: Floats = self.drawn_in + self.squat + (self.feet.drop if self.feet else 0.0)
        return moved

    @property
    def most_drawn_in(self) -> float:
        return float(self.drawn_in.max())

    def foot_timelines(self, context: Context[BodySetup]) -> list[FootTimeline]:
        if (soles := context.component.soles) is None or self.feet is None:
            return []
        times = context.times.tolist()
        return [
            FootTimeline(
                context.bone(leg.sole.ankle.joint),
                [(times[run.start], times[run.stop - 1]) for run in batches.true_runs(planted)],
                context.units.length(errors.max()),
            )
            for leg, planted, errors in zip(
                soles.legs, self.feet.planted, self.feet.lock_error, strict=True
            )
        ]

    @property
    def pelvis_drop(self) -> Floats | None:
        return self.feet.drop if self.feet else None

    def _wording(
        self, context: Context[BodySetup], effector: Effector, measure: ChainMeasure
    ) -> ChainWording:
        assert effector.setup is not None

        def tried(frames: Ints, point: Floats | None, **changes: Any) -> ChainMeasure:
            reading = try_out(
                context, frames, None, None if point is None else (effector.target, point)
            )
            assert isinstance(reading, BodyReading)
            found = reading.effectors[context.component.effectors.index(effector)]
            assert isinstance(found, ChainMeasure)
            return found

        return replace(
            effector.limb.wording(context, measure, self.strength, tried),
            is_helped=effector.part in context.component.lean.carried
            or context.component.hips is not None,
            drawn_in=self.drawn_in if effector.part == self.holder else None,
        )


def _offer_crouch(context: Context[BodySetup], effector: Effector, finding: Finding) -> Finding:
    """Advise "crouch" for a hand that falls short, if a trial shows that it then arrives."""
    component, times = context.component, context.times
    if finding.rule != OUT_OF_REACH.name or not effector.part.endswith("arm"):
        return finding
    if component.hips or component.crouching is None or len(times) > _MOST_TRIED:
        return finding
    frames = np.flatnonzero((times >= (finding.from_ or 0.0)) & (times <= (finding.to or 0.0)))
    tried = try_out(context, frames, replace(component, hips=component.crouching()))
    if np.isin(tried.code, [CODES.index(it) for it in MISSES]).any():
        return finding
    return replace(finding, fix=f'Set "crouch": true. Or {finding.fix[0].lower()}{finding.fix[1:]}')
