"""One component in one frame, as the record that `state` reports."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from iktools.diagnose.solves.bodies import BodyReading
from iktools.diagnose.solves.chains import ChainMeasure
from iktools.diagnose.solves.codes import CODES, Code
from iktools.diagnose.solves.feet_wording import FeetWording
from iktools.diagnose.solves.limbs import ChainReading
from iktools.diagnose.solves.reading import LENGTH_CLAMPS, Clamping, ClampKind, Subject
from iktools.diagnose.solves.survey import Surveyed
from iktools.diagnose.solves.turns import TurnReading
from iktools.maths import vectors
from iktools.maths.arrays import TINY
from iktools.records import OMIT_NONE, Point, Record
from iktools.scene.components.chain import ChainComponent
from iktools.scene.components.full_body import FullBody
from iktools.scene.components.look_at import LookAt
from iktools.scene.components.unresolved import Unresolved
from iktools.solvers.limits import Hinge
from iktools.solvers.problem import SOLVERS


@dataclass(frozen=True)
class Clamp(Record):
    """In degrees; in world units for the kinds `pelvis` and `extension`."""

    bone: str
    kind: ClampKind
    wanted: float
    applied: float
    min: float
    max: float


@dataclass(frozen=True, kw_only=True)
class ComponentState(Record):
    """What every component reports. One that is in error reports no more."""

    type: str
    name: str
    weight: float
    status: str
    code: Code
    ready: bool
    error: str | None
    clamped: bool
    clamps: Sequence[Clamp]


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
    bone_count: int
    reach: float
    reach_world: float
    root_to_target: float
    distance_to_target: float
    tolerance: float
    has_pole: bool
    iterations: int
    hinges: Sequence[HingeState]
    trace: Sequence[TracedPass] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True)
class Share(Record):
    bone: str
    share: float
    angle: float


@dataclass(frozen=True, kw_only=True)
class TurnState(ComponentState):
    angle_wanted: float
    angle_applied: float
    angle_to_target: float
    shares: Sequence[Share] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True)
class EffectorState(Record):
    role: str
    code: Code
    distance_to_target: float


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


@dataclass(frozen=True, kw_only=True)
class BodyState(ComponentState):
    pelvis_drop: float
    effectors: Sequence[EffectorState]
    feet: Sequence[FootState]


def component_state(surveyed: Surveyed, frame: int) -> ComponentState:
    subject, reading, component = surveyed.subject, surveyed.reading, surveyed.subject.component
    clamps = clamp_records(subject, reading.clamps, frame)
    common: dict[str, Any] = {
        "type": component.type,
        "name": component.name,
        "weight": float(reading.weight[frame]),
        "status": surveyed.status(frame),
        "code": reading.code_at(frame),
        "ready": bool(reading.ready[frame]),
        "error": component.error if isinstance(component, Unresolved) else None,
        "clamped": bool(clamps),
        "clamps": clamps,
    }
    if isinstance(reading, ChainReading):
        return _chain_state(subject, reading.measure, frame, common)
    if isinstance(reading, TurnReading):
        return _turn_state(subject, reading, frame, common)
    if isinstance(reading, BodyReading):
        return _body_state(subject, reading, frame, common)
    return ComponentState(**common)


def clamp_records(subject: Subject[Any], clamps: Iterable[Clamping], frame: int) -> list[Clamp]:
    records = []
    for clamp in clamps:
        if clamp.active[frame]:
            convert = subject.units.length if clamp.kind in LENGTH_CLAMPS else _degrees
            values = (clamp.wanted, clamp.applied, clamp.low, clamp.high)
            numbers = [convert(each[frame]) for each in values]
            records.append(Clamp(subject.bone(clamp.joint), clamp.kind, *numbers))
    return records


def _degrees(radians: Any) -> float:
    """Rounded just enough that a limit of 60 is not reported as 59.99999999999999."""
    return round(math.degrees(radians), 10)


def model_reach(measure: ChainMeasure, frame: int) -> float:
    return float(measure.reach[frame] / (measure.model_to_world[frame] + TINY))


def _chain_state(
    subject: Subject[ChainComponent], measure: ChainMeasure, frame: int, common: dict[str, Any]
) -> ChainState:
    reacher, length = subject.component.reacher, subject.units.length
    hinges = []
    for joint, limit, source in zip(
        reacher.bones.joints, reacher.limits, reacher.hinge_sources, strict=True
    ):
        axis = limit.axis if isinstance(limit, Hinge) else reacher.bend_axis
        if source and axis is not None:
            x, y, z = axis[:, 0].tolist()
            hinges.append(HingeState(subject.bone(joint), (x, y, z), source))
    return ChainState(
        **common,
        solver=SOLVERS[measure.solver[frame]],
        bone_count=len(reacher.bones.bones) + len(reacher.fixed),
        reach=model_reach(measure, frame),
        reach_world=length(measure.reach[frame]),
        root_to_target=length(measure.distance[frame]),
        distance_to_target=length(measure.residual[frame]),
        tolerance=length(measure.tolerance[frame]),
        has_pole=subject.component.pole is not None,
        iterations=int(measure.passes[frame]),
        hinges=hinges,
        trace=None if measure.trace is None else _trace(subject, measure, frame),
    )


def _trace(subject: Subject[Any], measure: ChainMeasure, frame: int) -> list[TracedPass]:
    assert measure.trace is not None
    units = subject.units
    return [
        TracedPass(
            number,
            [units.point(point) for point in points.T],
            units.length(vectors.length(points[:, -1] - measure.target[:, frame])),
        )
        for number, points in enumerate(measure.trace[frame], start=1)
    ]


def _turn_state(
    subject: Subject[Any], reading: TurnReading, frame: int, common: dict[str, Any]
) -> TurnState:
    applied, shares = _degrees(reading.applied[frame]), None
    if isinstance(subject.component, LookAt):
        parts = subject.component.shares.items()
        shares = [Share(subject.bone(joint), share, share * applied) for joint, share in parts]
    return TurnState(
        **common,
        angle_wanted=_degrees(reading.wanted[frame]),
        angle_applied=applied,
        angle_to_target=_degrees(reading.left[frame]),
        shares=shares,
    )


def _body_state(
    subject: Subject[FullBody], reading: BodyReading, frame: int, common: dict[str, Any]
) -> BodyState:
    component, length = subject.component, subject.units.length
    effectors = [
        EffectorState(effector.role, CODES[measure.code[frame]], length(measure.residual[frame]))
        for effector, measure in zip(component.effectors, reading.effectors, strict=True)
    ]
    if component.footing is None or reading.feet is None:
        return BodyState(**common, pelvis_drop=0.0, effectors=effectors, feet=[])
    wording = FeetWording(subject, component.footing, reading.feet)
    feet = [_foot_state(wording, leg, frame) for leg in range(len(component.footing.reachers))]
    drop = length(reading.feet.drop[frame])
    return BodyState(**common, pelvis_drop=drop, effectors=effectors, feet=feet)


def _foot_state(wording: FeetWording, leg: int, frame: int) -> FootState:
    subject, measure, units = wording.subject, wording.measure, wording.subject.units
    markers, support = wording.footing.soles.legs[leg], wording.support_name(leg, frame)
    locked = bool(measure.locked[leg, frame])
    return FootState(
        bone=subject.bone(markers.ankle.joint),
        marker=subject.bone(markers.marker.joint),
        source="target" if measure.claimed[leg, frame] else "ground",
        support=support,
        hit=None if support is None else units.point(measure.hit[:, leg, frame]),
        slope=None if support is None else _degrees(measure.slope[leg, frame]),
        tilt=_degrees(measure.tilt[leg, frame]),
        locked=locked,
        anchor=units.point(measure.anchor[:, leg, frame]) if locked else None,
        lock_error=units.length(measure.lock_error[leg, frame]),
        distance_to_target=units.length(measure.residual[leg, frame]),
    )
