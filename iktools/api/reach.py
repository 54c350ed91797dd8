"""`iktools reach`: how far a chain reaches, and whether that is far enough."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import numpy as np

from iktools.api.arguments import PathLike
from iktools.api.clip_sweeps import (
    ClipOutcome,
    ClipSweeps,
    Patterns,
    clip_outcome,
    joined_sweeps,
    open_clips,
)
from iktools.api.envelope import Envelope, EnvelopeRow, envelope_of, rows_of
from iktools.api.pose_flags import PoseOptions
from iktools.api.probes import Question, TargetLike
from iktools.api.reach_groups import ReachGroup, RigReach, measure_group, rigs_in
from iktools.api.reports import Frames, PoseReport
from iktools.api.subjects import Opened, one_time, open_subject
from iktools.diagnose.skin.rules import SkinMeter
from iktools.errors import InputError, counted, located, quoted
from iktools.formats.files import is_folder, shown
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, OMIT_NONE, Point, Record
from iktools.scene.codes import Code, is_code
from iktools.scene.components.chain.component import ChainReading
from iktools.scene.components.chain.measure import model_reach
from iktools.scene.components.chain.wording import chain_remarks
from iktools.scene.reading import Captured, Clamp, clamp_records, sentence
from iktools.scene.skin import SkinWatch, depth_in_body
from iktools.scene.stage import Stage
from iktools.scene.survey import Span, Surveyed, findings_of, survey

_TOUCHING = 0.05  # of the trunk's width
_CHAIN_ALONE = (
    "This is the chain alone. It ignores the lean, the crouch and the pelvis drop of the "
    "IKRig, which `iktools state` includes."
)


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
    angle_to_target: float | None = field(default=None, metadata=OMIT_NONE)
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
    envelope: Sequence[EnvelopeRow] | None = field(default=None, metadata=OMIT_NONE)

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


@dataclass(frozen=True, kw_only=True)
class ReachClips(ClipSweeps):
    command: str = "reach"


class ReachOptions(PoseOptions, total=False):
    pole: TargetLike | None
    effector: TargetLike | None


@overload
def reach(
    subject: list[PathLike],
    chain: str,
    target: TargetLike | None = None,
    *,
    envelope: bool = False,
    sweep: bool = False,
    clips: Patterns | None = None,
    time: float = 0.0,
    **options: Unpack[ReachOptions],
) -> ReachGroup: ...


@overload
def reach(
    subject: PathLike,
    chain: str,
    target: TargetLike | None = None,
    *,
    clips: Patterns,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[ReachOptions],
) -> ReachClips: ...


@overload
def reach(
    subject: PathLike,
    chain: str,
    target: TargetLike | None = None,
    *,
    envelope: bool = False,
    sweep: Literal[False] = False,
    time: float = 0.0,
    **options: Unpack[ReachOptions],
) -> ReachReport: ...


@overload
def reach(
    subject: PathLike,
    chain: str,
    target: TargetLike | None = None,
    *,
    sweep: Literal[True],
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[ReachOptions],
) -> ReachSweep: ...


def reach(
    subject: PathLike | list[PathLike],
    chain: str,
    target: TargetLike | None = None,
    *,
    pole: TargetLike | None = None,
    effector: TargetLike | None = None,
    envelope: bool = False,
    sweep: bool = False,
    clips: Patterns | None = None,
    time: float = 0.0,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[PoseOptions],
) -> ReachReport | ReachSweep | ReachClips | ReachGroup:
    """Measure a limb, a component's chain or `ROOT..TIP`, and solve it for `target` at weight 1.

    `clips` sweeps each clip that matches. A list of rigs, or a folder, gives a row for each rig.
    """
    question, is_sweep = Question(chain, target, pole, effector), sweep or bool(clips)
    if envelope and (is_sweep or target is not None):
        raise InputError("--envelope measures one pose, and takes no TARGET, --sweep or --clips")

    def answers(one: PathLike) -> Iterator[_Answer]:
        for opened in (
            open_clips(one, clips, **options) if clips else [open_subject(one, **options)]
        ):
            times = opened.sweep_times(fps, start, end) if is_sweep else one_time(time)
            yield _answer(opened, question, times, envelope)

    if isinstance(subject, list | tuple) or (is_folder(subject) and not options.get("scene")):
        files = rigs_in(subject if isinstance(subject, list | tuple) else [subject])
        title = question.title(counted(len(files), "rig"), None)
        group = measure_group(files, lambda path: _rig_row(path, list(answers(path))), title)
        return replace(group, is_sweep=is_sweep)
    if clips:
        return ReachClips(**joined_sweeps([(it.header, _clip_row(it)) for it in answers(subject)]))
    return _report(next(answers(subject)), sweep)


@dataclass(frozen=True, eq=False)
class _Answer:
    opened: Opened
    header: dict[str, Any]
    probed: Surveyed
    envelope: Envelope | None

    def tightest(self) -> ReachFrame:
        """The frame with the least margin, misses first; with no target, the shortest reach."""
        reading = self.probed.reading
        assert isinstance(reading, ChainReading)
        measure = reading.measure
        if self.probed.context.component.target is None:
            return _frame(self.probed, int(measure.band.far.argmin()))
        keys = measure.band.margin(measure.distance), is_code(reading.code, "reached")
        return _frame(self.probed, int(np.lexsort(keys)[0]))


def _report(answer: _Answer, sweep: bool) -> ReachReport | ReachSweep:
    probed, header, first = answer.probed, answer.header, _frame(answer.probed, 0)
    if not sweep:
        rows = rows_of(answer.envelope) if answer.envelope else None
        return ReachReport(**(header | vars(first)), envelope=rows)
    spans = probed.timeline().spans if probed.context.component.target else []
    captured = probed.reading.captured(probed.context.units, slice(None))
    frames = Frames(len(probed.context.times), lambda frame: _frame(probed, frame))
    return ReachSweep(**header, chain=first.chain, spans=spans, captured=captured, frames=frames)


def _clip_row(answer: _Answer) -> ClipOutcome:
    context, frame = answer.probed.context, answer.tightest()
    row = clip_outcome(
        answer.opened, [answer.probed] if context.component.target else [], context.times
    )
    return replace(row, least_reach=frame.band.max, margin=frame.margin)


def _rig_row(path: Path, answers: list[_Answer]) -> tuple[dict[str, Any], RigReach]:
    frames = (answer.tightest() for answer in answers)
    frame = min(frames, key=lambda it: (it.code == "reached", it.margin or 0.0, it.band.max))
    first, findings = answers[0], [it for answer in answers for it in answer.header["findings"]]
    character = first.opened.rigged().character
    assert character is not None
    keys = "reach_world", "root_to_target", "margin", "reachable", "code", "status"
    rig, own = character.rig, first.header["notes"]
    notes = [it for it in own if it in rig.notes or it == _CHAIN_ALONE]
    return first.header | {"findings": findings, "notes": notes}, RigReach(
        file=shown(path),
        entity=first.header["entity"],
        **{key: getattr(frame, key) for key in keys},
        envelope=rows_of(first.envelope) if first.envelope else None,
        shape=first.envelope,
        facing=first.opened.units.point(character.body.forward / first.opened.units.length(1.0)),
    )


def _answer(opened: Opened, question: Question, times: Floats, envelope: bool) -> _Answer:
    entity = opened.rigged()
    with located(opened.path):
        earlier, probe = question.probe(opened, entity)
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
        "title": question.title(entity.name, probe.target),
        "findings": [*findings_of([probed]), *skin.findings([probed])] if probe.target else [],
    }
    header["notes"] += tuple(map(sentence, chain_remarks(probed.context, probe.setup, probe.end)))
    if depths:
        header["notes"] += _inside_note(probed, skin.meter(entity.character), np.hstack(depths))
    if any(it.runs_first and not it.error and it not in earlier for it in entity.components):
        header["notes"] += (_CHAIN_ALONE,)
    shape = None
    if envelope:
        assert isinstance(probed.reading, ChainReading)
        actor, measure = playback.at(times).actor(entity.name), probed.reading.measure
        with located(opened.path):
            shape = envelope_of(actor, measure.root, float(measure.band.far[0]), opened.units)
    return _Answer(opened, header, probed, shape)


def _inside_note(probed: Surveyed, meter: SkinMeter, depths: Floats) -> tuple[str, ...]:
    """A note if the target is inside the body. `depths` are (hulls, frames)."""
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
        angle_to_target=measure.degrees_to_target(frame),
        code=reading.code_at(frame),
        status=probed.status(frame),
        clamps=clamp_records(subject, reading.clamps, frame),
        at_rest=AtRest(length(rest.distance[frame]), bool(rest.reachable[frame])) if rest else None,
        captured=reading.captured(units, frame),
    )
