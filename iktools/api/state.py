"""`iktools state`: what every component is doing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Unpack, overload

from iktools.api.arguments import PathLike
from iktools.api.bones import Bone, bone_records
from iktools.api.clip_sweeps import (
    ClipSweeps,
    Patterns,
    clip_outcome,
    header_of,
    joined_sweeps,
    open_clips,
)
from iktools.api.pose_flags import PoseOptions
from iktools.api.reports import Frames, PoseReport
from iktools.api.subjects import Opened, one_time, open_subject
from iktools.errors import InputError
from iktools.maths import batches, transforms
from iktools.maths.arrays import Floats, spread
from iktools.records import OMIT_NONE, Point, Record
from iktools.scene.codes import Code
from iktools.scene.layers import layer_findings
from iktools.scene.model import Entity
from iktools.scene.reading import ComponentState
from iktools.scene.skin import SkinWatch
from iktools.scene.stage import Playback, Stage
from iktools.scene.survey import Surveyed, Timeline, findings_of, survey


@dataclass(frozen=True)
class EntityState(Record):
    name: str
    model_to_world: float
    components: Sequence[ComponentState]
    position: Point | None = field(default=None, metadata=OMIT_NONE)
    bones: Sequence[Bone] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True)
class StateFrame(Record):
    time: float
    entities: Sequence[EntityState]


@dataclass(frozen=True, kw_only=True)
class StateReport(PoseReport):
    command: str = "state"
    entities: Sequence[EntityState]

    @property
    def codes(self) -> set[Code]:
        return {component.code for entity in self.entities for component in entity.components}


@dataclass(frozen=True, kw_only=True)
class StateSweep(PoseReport):
    command: str = "state"
    timelines: Sequence[Timeline]
    frames: Sequence[StateFrame]

    @property
    def codes(self) -> set[Code]:
        return {span.code for each in self.timelines for span in each.spans}


@dataclass(frozen=True, kw_only=True)
class StateClips(ClipSweeps):
    command: str = "state"


@overload
def state(
    subject: PathLike,
    *,
    clips: Patterns,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[PoseOptions],
) -> StateClips: ...


@overload
def state(
    subject: PathLike,
    *,
    sweep: Literal[False] = False,
    time: float = 0.0,
    bones: bool = False,
    trace: bool = False,
    **options: Unpack[PoseOptions],
) -> StateReport: ...


@overload
def state(
    subject: PathLike,
    *,
    sweep: Literal[True],
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    bones: bool = False,
    trace: bool = False,
    **options: Unpack[PoseOptions],
) -> StateSweep: ...


def state(
    subject: PathLike,
    *,
    sweep: bool = False,
    clips: Patterns | None = None,
    time: float = 0.0,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    bones: bool = False,
    trace: bool = False,
    **options: Unpack[PoseOptions],
) -> StateReport | StateSweep | StateClips:
    """Solve a scene at one `time`, or with `sweep` at every frame from `start` to `end`.

    With `clips`, it is swept over each clip that matches.
    """
    if not clips:
        opened = open_subject(subject, **options)
        times = opened.sweep_times(fps, start, end) if sweep else one_time(time)
        return _state(opened, times, sweep, bones, trace)[0]
    if bones or trace:
        raise InputError("--clips gives a row for each clip. For --bones or --trace, name one.")
    rows = []
    for opened in open_clips(subject, clips, **options):
        times, name = opened.sweep_times(fps, start, end), opened.rigged().name
        report, surveyed = _state(opened, times, sweep=False, bones=False, trace=False)
        header = header_of(report) | {"entity": name, "title": name}
        rows.append((header, clip_outcome(opened, surveyed, times)))
    return StateClips(**joined_sweeps(rows))


def _state(
    opened: Opened, times: Floats, sweep: bool, bones: bool, trace: bool
) -> tuple[StateReport | StateSweep, list[Surveyed]]:
    entities = [e for e in opened.scene.entities if opened.named in (None, e.name)]
    playback, scales = opened.playback(times, trace), _Scales(entities)
    skin = SkinWatch()

    def record(stage: Stage) -> None:
        scales.record(stage)
        skin.record(stage)

    surveyed = survey(playback, times, opened.units, on_stage=record)
    by_entity: dict[str, list[Surveyed]] = {entity.name: [] for entity in entities}
    shown = [each for each in surveyed if each.context.entity.name in by_entity]
    for each in shown:
        by_entity[each.context.entity.name].append(each)
    poses, model_to_world = _Poses(opened, playback, times), scales.joined()

    def frame_at(frame: int) -> StateFrame:
        states = [
            EntityState(
                entity.name,
                opened.units.length(scale[frame]),
                [each.state(frame) for each in by_entity[entity.name]],
                *(poses.of(entity, frame) if bones else (None, None)),
            )
            for entity, scale in zip(entities, model_to_world, strict=True)
        ]
        return StateFrame(float(times[frame]), states)

    header = opened.header(entities, times)
    header["findings"] = [*findings_of(shown), *skin.findings(shown)]
    for entity in () if opened.paused else entities:
        header["findings"] += layer_findings(opened.scene, entity, times, {})
    if not sweep:
        return StateReport(**header, entities=frame_at(0).entities), shown
    timelines = [each.timeline() for each in shown]
    return StateSweep(**header, timelines=timelines, frames=Frames(len(times), frame_at)), shown


class _Scales:
    """Each entity's `modelToWorld`, gathered chunk by chunk."""

    def __init__(self, entities: list[Entity]) -> None:
        self._entities = entities
        self._chunks: list[tuple[Floats, ...]] = []
        self._sizes: list[int] = []

    def record(self, stage: Stage) -> None:
        scales = (
            stage.actor(entity.name).model_to_world
            if entity.character
            else spread(transforms.mean_scale(stage.placement(entity.name)), stage.frames)
            for entity in self._entities
        )
        self._chunks.append(tuple(scales))
        self._sizes.append(stage.frames)

    def joined(self) -> tuple[Floats, ...]:
        return batches.concatenate(self._chunks, self._sizes)


class _Poses:
    """Solved bones for `--bones`. Whole poses are too large to keep, so they are solved again."""

    def __init__(self, opened: Opened, playback: Playback, times: Floats) -> None:
        self._units = opened.units
        self._playback = playback
        self._times = times
        self._start = 0
        self._stage: Stage | None = None
        self._worlds: dict[str, Floats] = {}

    def of(self, entity: Entity, frame: int) -> tuple[Point, list[Bone]]:
        if self._stage is None or not 0 <= frame - self._start < self._stage.frames:
            if self._stage:
                self._stage.release()
            self._start, self._worlds = frame, {}
            self._stage = next(self._playback.in_chunks(self._times[frame:]))
        stage, column = self._stage, frame - self._start
        position = self._units.point(
            spread(stage.placement(entity.name), stage.frames)[:, 3, column]
        )
        if entity.character is None:
            return position, []
        actor = stage.actor(entity.name)
        if entity.name not in self._worlds:
            self._worlds[entity.name] = actor.world()
        world = self._worlds[entity.name]
        return position, bone_records(actor, world, column, actor.skeleton.bones, self._units)
