"""`iktools reach`: how far a chain reaches, and whether that is far enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack, overload

import numpy as np

from iktools.api.arguments import PathLike, numbers, numbers_in
from iktools.api.pose_flags import PoseOptions
from iktools.api.reports import Frames, PoseReport
from iktools.api.subjects import Opened, one_time, open_subject
from iktools.diagnose.skin.rules import SkinMeter
from iktools.errors import InputError, located, quoted, unknown
from iktools.ik.reaching import free_setup
from iktools.maths.arrays import Floats, column
from iktools.records import NOT_IN_JSON, OMIT_NONE, Point, Record
from iktools.rig.limbs import LIMB_NAME
from iktools.rig.references import fold
from iktools.scene import keyed
from iktools.scene.codes import Code
from iktools.scene.components.chain.component import ChainComponent, ChainReading
from iktools.scene.components.chain.measure import model_reach
from iktools.scene.components.chain.wording import chain_remarks
from iktools.scene.model import Attachment, Component, Entity, Target
from iktools.scene.reading import Captured, Clamp, clamp_records, sentence
from iktools.scene.skin import SkinWatch, depth_in_body
from iktools.scene.stage import Stage
from iktools.scene.survey import Span, Surveyed, findings_of, survey

_TOUCHING = 0.05  # of the trunk's width

TargetLike = str | Sequence[float]


@dataclass(frozen=True)
class ReachBand(Record):
    min: float
    max: float


@dataclass(frozen=True)
class AtRest(Record):
    root_to_target: float
    reachable: bool


@dataclass(frozen=True, kw_only=True)
class ReachFrame(Record):
    """The fields from `target` on are None, and left out of JSON, when there is no target."""

    time: float
    chain: Sequence[str]
    root: Point
    tip: Point  # before the solve
    reach: float
    reach_world: float
    model_to_world: float
    band: ReachBand
    target: Point | None = field(default=None, metadata=OMIT_NONE)
    root_to_target: float | None = field(default=None, metadata=OMIT_NONE)
    reachable: bool | None = field(default=None, metadata=OMIT_NONE)
    margin: float | None = field(default=None, metadata=OMIT_NONE)
    nearest_reachable: Point | None = field(default=None, metadata=OMIT_NONE)
    distance_to_target: float | None = field(default=None, metadata=OMIT_NONE)
    code: Code | None = field(default=None, metadata=OMIT_NONE)
    status: str | None = field(default=None, metadata=OMIT_NONE)
    clamps: Sequence[Clamp] | None = field(default=None, metadata=OMIT_NONE)
    at_rest: AtRest | None = field(default=None, metadata=OMIT_NONE)
    captured: Captured | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class _ReachHeader(PoseReport):
    command: str = "reach"
    entity: str
    title: str = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class ReachReport(ReachFrame, _ReachHeader):
    @property
    def codes(self) -> set[Code]:
        return {self.code} if self.code else set()


@dataclass(frozen=True, kw_only=True)
class ReachSweep(_ReachHeader):
    chain: Sequence[str]
    spans: Sequence[Span]
    captured: Captured | None = field(default=None, metadata=OMIT_NONE)  # its worst frame
    frames: Sequence[ReachFrame]

    @property
    def codes(self) -> set[Code]:
        return {span.code for span in self.spans}


@overload
def reach(
    subject: PathLike,
    chain: str,
    target: TargetLike | None = None,
    *,
    pole: TargetLike | None = None,
    sweep: Literal[False] = False,
    time: float = 0.0,
    **options: Unpack[PoseOptions],
) -> ReachReport: ...


@overload
def reach(
    subject: PathLike,
    chain: str,
    target: TargetLike | None = None,
    *,
    pole: TargetLike | None = None,
    sweep: Literal[True],
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[PoseOptions],
) -> ReachSweep: ...


def reach(
    subject: PathLike,
    chain: str,
    target: TargetLike | None = None,
    *,
    pole: TargetLike | None = None,
    sweep: bool = False,
    time: float = 0.0,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[PoseOptions],
) -> ReachReport | ReachSweep:
    """Measure a limb, a component's chain or `ROOT..TIP`, and solve it for `target` at weight 1."""
    opened = open_subject(subject, **options)
    times = opened.sweep_times(fps, start, end) if sweep else one_time(time)
    entity = opened.rigged()
    with located(opened.path):
        earlier, probe = _probe(entity, chain)
        probe = replace(
            probe,
            weight=keyed.ONE,
            target=probe.target if target is None else _target(opened, "target", target),
            pole=probe.pole if pole is None else _target(opened, "--pole", pole),
        )
    # A question about distance need not wait for anything to spawn.
    scene = opened.scene.with_entity(replace(entity, components=(*earlier, probe)))
    scene = replace(scene, entities=tuple(replace(e, spawn_at=-math.inf) for e in scene.entities))
    skin, depths = SkinWatch(), []

    def record(stage: Stage) -> None:
        if probe.target is not None:
            skin.record(stage)
            actor = stage.actor(entity.name)
            depths.append(depth_in_body(actor, skin.meter(actor.character), probe))

    playback = replace(opened, scene=scene).playback(times)
    surveyed = survey(playback, times, opened.units, on_stage=record)
    probed = next(each for each in surveyed if each.context.component is probe)

    header: dict[str, Any] = opened.header([entity], times) | {
        "entity": entity.name,
        "title": _title(entity, chain, probe.target, target),
        "findings": [*findings_of([probed]), *skin.findings([probed])] if probe.target else [],
    }
    header["notes"] += tuple(map(sentence, chain_remarks(probed.context, probe.setup, probe.end)))
    if depths:
        header["notes"] += _inside_note(probed, skin.meter(entity.character), np.hstack(depths))
    first = _frame(probed, 0)
    if not sweep:
        return ReachReport(**(header | vars(first)))
    spans = probed.timeline().spans if probe.target else []
    captured = probed.reading.captured(opened.units, slice(None))
    frames = Frames(len(times), lambda frame: _frame(probed, frame))
    return ReachSweep(**header, chain=first.chain, spans=spans, captured=captured, frames=frames)


def _inside_note(probed: Surveyed, meter: SkinMeter, depths: Floats) -> tuple[str, ...]:
    """`depths` are (hulls, frames). Hulls are a little large, so a touch is let be."""
    context, size = probed.context, meter.hulls.trunk_width
    if depths.max(initial=0.0) <= _TOUCHING * size:
        return ()
    hull, frame = np.unravel_index(depths.argmax(), depths.shape)
    when = f" at {context.times[frame]:.2f} s" if len(context.times) > 1 else ""
    depth, bone = (
        context.units.length_text(depths.max(), size),
        context.bone(meter.hulls.joints[hull]),
    )
    return (f"The target lies inside the body{when}: {depth} under the skin of {quoted(bone)}.",)


def _probe(entity: Entity, chain: str) -> tuple[list[Component], ChainComponent]:
    """The component to measure, and those that run before it.

    Where the scene already solves this chain, its limits and its place in the order are kept.
    """
    assert entity.character is not None
    character, order = entity.character, entity.run_order
    is_limb = LIMB_NAME.fullmatch(fold(chain)) is not None
    for index, component in enumerate(order):
        is_default_name = is_limb and component.type == "IKLimb"
        if component.name == chain and not is_default_name:
            if component.error:
                raise InputError(f"the component {quoted(chain)} is in error: {component.error}")
            if not isinstance(component, ChainComponent):
                raise InputError(f"{quoted(chain)} is an {component.type}, which has no reach")
            return order[:index], component
    if ".." in chain:
        root, _, tip = chain.rpartition("..")
        bones = character.chain_between(*map(character.find, (root, tip)))
    elif is_limb:
        bones = character.limb(chain).chain
    else:
        error = unknown(
            "chain",
            chain,
            [*character.limbs, *(component.name for component in order)],
            list_all=True,
        )
        raise InputError(f"{error} Any other chain is written ROOT..TIP.")
    for index, component in enumerate(order):
        if isinstance(component, ChainComponent) and component.setup.bones == bones:
            return order[:index], replace(component, target=None)
    setup = free_setup(character, bones)
    return [], ChainComponent(type="IKChain", name=chain, setup=setup, target=None)


def _target(opened: Opened, name: str, given: TargetLike) -> Target:
    if isinstance(given, str) and (given in opened.scene.by_name or not _has_numbers(given)):
        with located(name):
            return opened.scene.attachment(given)
    return keyed.constant(opened.units.space.point_in(column(numbers(name, given, [3])))[:, 0])


def _has_numbers(text: str) -> bool:
    return numbers_in(text) is not None or ("," in text and "/" not in text)


def _title(entity: Entity, chain: str, target: Target | None, given: TargetLike | None) -> str:
    title = f"{entity.name} · {chain}"
    if isinstance(target, Attachment):
        return f"{title} → {target.label}"
    return title if given is None else f"{title} → {str(given).strip()}"


def _frame(probed: Surveyed, frame: int) -> ReachFrame:
    subject, reading, units = probed.context, probed.reading, probed.context.units
    assert isinstance(reading, ChainReading)
    measure, length = reading.measure, units.length
    near, far, distance = measure.band.near[frame], measure.band.far[frame], measure.distance[frame]
    measured = ReachFrame(
        time=float(subject.times[frame]),
        chain=[subject.bone(joint) for joint in subject.component.setup.bones.bones],
        root=units.point(measure.root[:, frame]),
        tip=units.point(measure.incoming_tip[:, frame]),
        reach=model_reach(measure, frame),
        reach_world=length(measure.reach[frame]),
        model_to_world=length(measure.model_to_world[frame]),
        band=ReachBand(length(near), length(far)),
    )
    if subject.component.target is None:
        return measured
    rest = measure.at_rest
    return replace(
        measured,
        target=units.point(measure.target[:, frame]),
        root_to_target=length(distance),
        reachable=bool(measure.reachable[frame]),
        margin=length(min(far - distance, distance - near)),
        nearest_reachable=units.point(measure.nearest_reachable(frame)),
        distance_to_target=length(measure.residual[frame]),
        code=reading.code_at(frame),
        status=probed.status(frame),
        clamps=clamp_records(subject, reading.clamps, frame),
        at_rest=AtRest(length(rest.distance[frame]), bool(rest.reachable[frame])) if rest else None,
        captured=reading.captured(units, frame),
    )
