"""A chain's solve, its reading, and its record in a report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.units import Units
from iktools.errors import quoted
from iktools.ik.end_effector import EndSetup, Goal, solve_end_effector
from iktools.ik.limits import Hinge, Limit
from iktools.ik.problem import SOLVERS
from iktools.ik.reaching import ChainSetup, ChainSolve
from iktools.ik.twist import twist_share
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints, spread
from iktools.records import OMIT_NONE, Point, Record
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.scene import keyed
from iktools.scene.components.chain.findings import chain_findings
from iktools.scene.components.chain.measure import ChainMeasure, measure_chain, model_reach
from iktools.scene.components.chain.wording import ChainWording, Trial
from iktools.scene.keyed import Keyed
from iktools.scene.model import Attachment, Component, Target
from iktools.scene.reading import Captured, ComponentState, Context, Reading
from iktools.scene.stage import Actor, IKComponent, Run, Stage, TwistTrial
from iktools.scene.trials import try_out

ROLL_LESS = "Turn the target or move the pole, so that the limb has less far to roll."
_TWIST_SHARES = (0.5, 0.7, 0.35, 1.0)  # values of "twist", in the order that they are tried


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
    angle_to_target: float | None = field(default=None, metadata=OMIT_NONE)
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
    end: EndSetup = field(default_factory=EndSetup)

    @property
    def targets(self) -> Sequence[Target]:
        return [target for target in (self.target, self.pole) if target]

    @property
    def chains(self) -> Sequence[BoneChain]:
        return [self.setup.bones]

    @property
    def reaching_chains(self) -> Sequence[Component]:
        return [self] if self.target else []

    @property
    def end_limit(self) -> Limit:
        return self.end.limit

    def goal(self, actor: Actor) -> Goal:
        own = self.end.effector or self.setup.bones.tip
        target = self.target or Keyed(np.zeros(1), actor.position(own))
        return goal_of(actor.stage, target, self.pole, self.rotation_weight)

    def solve(self, actor: Actor, active: Bools) -> ChainSolve:
        goal = self.goal(actor)
        if self.end.twist and not actor.stage.playback.paused:
            goal = replace(goal, unwind=partial(self._unwound, actor))
        return self.solve_for(actor, goal, active)

    def solve_for(self, actor: Actor, goal: Goal, active: Bools) -> ChainSolve:
        traced = actor.stage.playback.trace
        return solve_end_effector(actor, actor.pose, self.setup, self.end, goal, active, traced)

    def read(self, actor: Actor, run: Run, search: bool) -> "ChainReading":
        reached = run.solved
        assert isinstance(reached, ChainSolve)
        excused = np.zeros(len(run.ready), dtype=bool)
        for other in actor.runs:
            excused |= other.component.makes_room_for(other, self) & (run.weight < 1.0)
        measure = measure_chain(
            actor, run, reached, self.target, search, excused, self.pole, self.end.limit
        )
        return ChainReading(run.weight, run.ready, measure.code, measure.clamps, measure)

    def twist_advice(self, character: Character, twisted_with: TwistTrial) -> str:
        """The first value of "twist" that clears the limb in all its frames, if any does."""
        chain, skeleton = self.setup.bones, character.skeleton
        if chain.end is None:
            return ROLL_LESS
        for share in _TWIST_SHARES:
            end = replace(self.end, twist=twist_share(character, chain, share))
            left = twisted_with(replace(self, end=end))
            if not any(it == chain.joints[0] or chain.moves(skeleton, it) for it in left):
                return f'Set "twist": {share:g} on {quoted(self.name)}, to share the roll out.'
        return ROLL_LESS

    def wording(
        self, context: Context[Any], measure: ChainMeasure, strength: Floats, tried: Trial
    ) -> ChainWording:
        turns = bool(self.rotation_weight.values.any())
        parts = self.setup, self.end, self.target, turns
        is_helped = any(it.runs_first and it.targets for it in context.entity.components)
        return ChainWording(context, *parts, measure, strength, tried, is_helped)

    def _unwound(self, actor: Actor, roll: Floats) -> Floats:
        """Unwrap `roll` over time, so that it continues past 180° while the component is on."""

        def observe(past: Actor) -> tuple[Floats | None, Bools]:
            active = past.stage.strength(past.entity, self) > 0.0
            return self.solve_for(past, self.goal(past), active).roll, active

        def simulate(times: Floats, seen: tuple[Any, Bools]) -> tuple[Floats, Floats]:
            rolls, active = seen[0].copy(), seen[1]
            for frames in batches.true_runs(active):
                rolls[frames] = np.unwrap(rolls[frames])
            return times, rolls

        times, rolls = actor.remembered(self, observe, simulate)
        return vectors.wrap_angle(roll, np.interp(actor.stage.times, times, rolls))


@dataclass(frozen=True, eq=False)
class ChainReading(Reading):
    measure: ChainMeasure

    def describe(self, context: Context[ChainComponent], frame: int) -> str:
        return self._wording(context).status(frame)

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
            angle_to_target=measure.degrees_to_target(frame),
            tolerance=length(measure.tolerance[frame]),
            has_pole=context.component.pole is not None,
            iterations=int(measure.passes[frame]),
            hinges=hinges,
            captured=self.captured(context.units, frame),
            trace=None if measure.trace is None else _trace(context, measure, frame),
        )

    def captured(self, units: Units, frames: int | slice) -> Captured | None:
        miss = self.measure.captured_residual
        return None if miss is None else Captured(units.length(miss[frames].max()))

    def residuals(self, units: Units) -> tuple[Floats, str]:
        return self.measure.residual * units.length(1.0), units.name

    @property
    def angles_left(self) -> Floats | None:
        return self.measure.angles_left

    @property
    def effort(self) -> Floats:
        return -self.measure.band.margin(self.measure.distance)

    def _wording(self, context: Context[ChainComponent]) -> ChainWording:
        chain = context.component

        def tried(frames: Ints, point: Floats | None, **changes: Any) -> ChainMeasure:
            moved = (chain.target, point) if chain.target and point is not None else None
            reading = try_out(
                context, frames, replace(chain, **changes) if changes else None, moved
            )
            assert isinstance(reading, ChainReading)
            return reading.measure

        return chain.wording(context, self.measure, self.strength, tried)


def goal_of(stage: Stage, target: Target, pole: Target | None, rotation_weight: Keyed) -> Goal:
    rotation = None
    if isinstance(target, Attachment) and rotation_weight.values.any():
        rotation = spread(transforms.rotation_of(stage.transform(target)), stage.frames)
    return Goal(
        stage.position(target),
        stage.position(pole) if pole else None,
        rotation,
        spread(rotation_weight.at(stage.times)[0], stage.frames),
    )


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


def chains_among(components: Iterable[Component]) -> list[ChainComponent]:
    """The IKLimbs and IKChains that could be bound."""
    return [it for it in components if isinstance(it, ChainComponent)]
