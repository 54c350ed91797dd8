"""A chain's solve, its reading, and its record in a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.units import Units
from iktools.ik import posing
from iktools.ik.limits import Hinge, Limit
from iktools.ik.problem import SOLVERS
from iktools.ik.reaching import ChainSetup, ChainSolve, solve_chain
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, spread
from iktools.records import OMIT_NONE, Point, Record
from iktools.rig.chains import BoneChain
from iktools.scene import keyed
from iktools.scene.components.chain.findings import ChainWording, chain_findings
from iktools.scene.components.chain.measure import (
    ChainMeasure,
    limit_clamps,
    measure_chain,
    model_reach,
)
from iktools.scene.keyed import Keyed
from iktools.scene.model import Attachment, Target
from iktools.scene.reading import ComponentState, Context, Reading
from iktools.scene.stage import Actor, IKComponent, Run


@dataclass(frozen=True)
class HingeState(Record):
    bone: str
    axis: Point  # in the bone's own glTF frame, as a scene would give it
    source: str


@dataclass(frozen=True)
class TracedPass(Record):
    iteration: int
    positions: Sequence[Point]
    residual: float


@dataclass(frozen=True)
class Captured(Record):
    """What a captured pose shows, before anything is solved."""

    distance_to_target: float


@dataclass(frozen=True, kw_only=True)
class ChainState(ComponentState):
    solver: str
    bones: Sequence[str]
    target: Point | None
    target_name: str | None  # None for a plain position
    pole: Point | None
    pole_name: str | None
    bone_count: int
    reach: float
    reach_world: float
    root_to_target: float
    distance_to_target: float
    tolerance: float
    has_pole: bool
    iterations: int
    hinges: Sequence[HingeState]
    captured: Captured | None = field(default=None, metadata=OMIT_NONE)
    trace: Sequence[TracedPass] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, eq=False, kw_only=True)
class ChainComponent(IKComponent):
    setup: ChainSetup
    target: Target | None  # None measures the chain where it is
    pole: Target | None = None
    rotation_weight: Keyed = keyed.ZERO
    end_limit: Limit = None  # on the tip bone, which only `rotation_weight` turns

    @property
    def targets(self) -> Sequence[Target]:
        return [target for target in (self.target, self.pole) if target]

    @property
    def chains(self) -> Sequence[BoneChain]:
        return [self.setup.bones]

    def solve(self, actor: Actor, active: Bools) -> ChainSolve:
        stage, bones = actor.stage, self.setup.bones
        target = stage.position(self.target) if self.target else actor.position(bones.tip)
        pole = stage.position(self.pole) if self.pole else None
        reached = solve_chain(
            actor, actor.pose, self.setup, target, pole, active, stage.playback.trace
        )
        pose = posing.with_end_carried(actor, bones, actor.pose, reached.pose)
        return self._with_target_rotation(actor, replace(reached, pose=pose))

    def read(self, actor: Actor, run: Run, search: bool) -> "ChainReading":
        reached = run.solved
        assert isinstance(reached, ChainSolve)
        excused = np.zeros(len(run.ready), dtype=bool)
        for other in actor.runs:
            excused |= other.component.makes_room_for(other, self) & (run.weight < 1.0)
        measure = measure_chain(actor, run, reached, self.target, search, excused, self.pole)
        clamps, limit, end = measure.clamps, self.end_limit, self.setup.bones.end
        if limit and end is not None:
            turn = reached.end_turn_wanted
            turn = spread(quaternions.IDENTITY, len(run.ready)) if turn is None else turn
            turning = (run.weight * run.ready * self.rotation_weight.at(actor.stage.times)[0]) > 0.0
            wanted, applied = limit.angles(turn), limit.angles(limit.project(turn))
            clamps += tuple(limit_clamps(end, limit, wanted, applied, turning))
        return ChainReading(run.weight, run.ready, measure.code, clamps, measure)

    def _with_target_rotation(self, actor: Actor, reached: ChainSolve) -> ChainSolve:
        end, weight = self.setup.bones.end, self.rotation_weight.at(actor.stage.times)[0]
        if end is None or not isinstance(self.target, Attachment) or not weight.any():
            return reached
        wanted = transforms.rotation_of(actor.stage.transform(self.target))
        own, rest = reached.pose.rotation[:, end], actor.skeleton.rest.rotation[:, end]
        matched = posing.oriented(actor, reached.pose, end, wanted).rotation[:, end]
        turn = quaternions.relative(rest, quaternions.slerp(own, matched, weight))
        legal = self.end_limit.project(turn) if self.end_limit else turn
        rotation = np.where(weight > 0.0, quaternions.multiply(rest, legal), own)
        return replace(
            reached, pose=reached.pose.with_rotation(end, rotation), end_turn_wanted=turn
        )


@dataclass(frozen=True, eq=False)
class ChainReading(Reading):
    measure: ChainMeasure

    def describe(self, context: Context[ChainComponent], frame: int) -> str:
        status, component = self._wording(context).status(frame), context.component
        if component.rotation_weight.values.any() and not isinstance(component.target, Attachment):
            return f"{status}; rotationWeight does nothing, since a position has no rotation"
        return status

    def findings(self, context: Context[ChainComponent]) -> Iterator[Finding]:
        return chain_findings(self._wording(context))

    def state(
        self, context: Context[ChainComponent], frame: int, common: dict[str, Any]
    ) -> ChainState:
        measure, component = self.measure, context.component
        setup, length, point = component.setup, context.units.length, context.units.point
        hinges = []
        for joint, limit, source in zip(
            setup.bones.joints, setup.limits, setup.hinge_sources, strict=True
        ):
            axis = limit.axis if isinstance(limit, Hinge) else setup.bend_axis
            if source and axis is not None:
                x, y, z = axis[:, 0].tolist()
                hinges.append(HingeState(context.bone(joint), (x, y, z), source))
        return ChainState(
            **common,
            solver=SOLVERS[measure.solver[frame]],
            bones=[context.bone(joint) for joint in sorted({*setup.fixed, *setup.bones.joints})]
            + ([] if setup.bones.end is None else [context.bone(setup.bones.end)]),
            target=point(measure.target[:, frame]) if component.target else None,
            target_name=_label(component.target),
            pole=None if measure.pole is None else point(measure.pole[:, frame]),
            pole_name=_label(component.pole),
            bone_count=len(setup.bones.bones) + len(setup.fixed),
            reach=model_reach(measure, frame),
            reach_world=length(measure.reach[frame]),
            root_to_target=length(measure.distance[frame]),
            distance_to_target=length(measure.residual[frame]),
            tolerance=length(measure.tolerance[frame]),
            has_pole=context.component.pole is not None,
            iterations=int(measure.passes[frame]),
            hinges=hinges,
            captured=self.captured(context.units, frame),
            trace=None if measure.trace is None else _trace(context, measure, frame),
        )

    def captured(self, units: Units, frame: int) -> Captured | None:
        miss = self.measure.captured_residual
        return None if miss is None else Captured(units.length(miss[frame]))

    def residuals(self, units: Units) -> tuple[Floats, str]:
        return self.measure.residual * units.length(1.0), units.name

    def _wording(self, context: Context[ChainComponent]) -> ChainWording:
        component = context.component
        return ChainWording(context, component.setup, component.target, self.measure, self.strength)


def _label(target: Target | None) -> str | None:
    return target.label if isinstance(target, Attachment) else None


def _trace(context: Context[Any], measure: ChainMeasure, frame: int) -> list[TracedPass]:
    assert measure.trace is not None
    units = context.units
    return [
        TracedPass(
            number,
            [units.point(point) for point in points.T],
            units.length(vectors.length(points[:, -1] - measure.target[:, frame])),
        )
        for number, points in enumerate(measure.trace[frame], start=1)
    ]
