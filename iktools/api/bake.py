"""`iktools bake`: the solved motion, as a new clip in a copy of the rig."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from iktools.api.reports import Report
from iktools.api.subjects import Opened, PathLike, PoseOptions, open_subject
from iktools.api.timelines import residuals
from iktools.baking import takes
from iktools.baking.destination import require_writable
from iktools.baking.model_file import ModelFile, round_trip_error
from iktools.baking.pipeline import Baked, Version, bake_motion
from iktools.baking.root_motion import moves
from iktools.baking.timing import own_times
from iktools.diagnose.clip_rules import FOOT_SLIDE
from iktools.diagnose.solves.survey import findings_of, survey
from iktools.diagnose.units import Units
from iktools.errors import InputError, listed, located, quoted
from iktools.formats.atomic import write_atomically
from iktools.formats.gltf.container import unpack
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.reading import load_rig, read_rig
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, Record
from iktools.scene.components.unresolved import Unresolved
from iktools.scene.model import Entity, Layer, Scene, frame_times
from iktools.scene.stage import Playback

DEFAULT_NAME = "baked"


@dataclass(frozen=True)
class BakeFigures(Record):
    """Each is the worst over the clip, or None where there is nothing to measure."""

    slide: float | None = None  # of a planted foot, in one contact
    residual: float | None = None  # from a tip to its target, while at its full weight
    angle: float | None = None  # the same for a look-at or an aim, in degrees
    ground_speed: float | None = None  # a second, that a gait in place has to be moved at


@dataclass(frozen=True, kw_only=True)
class BakeReport(Report):
    command: str = "bake"
    entity: str
    output: str | None  # None if a component is in error: nothing was written
    clip: str
    frames: int = 0
    duration: float = 0.0
    round_trip_error: float | None = None
    before: BakeFigures = BakeFigures()
    after: BakeFigures = BakeFigures()
    pelvis_drop: float | None = None  # the deepest that locking the feet needed
    unit: str
    notes: Sequence[str] = ()
    size: float = field(default=1.0, metadata=NOT_IN_JSON)  # of the rig, to choose decimals by


def bake(
    subject: PathLike,
    output: PathLike,
    *,
    name: str = DEFAULT_NAME,
    lock_feet: bool = False,
    root_motion: bool = False,
    force: bool = False,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    **options: Unpack[PoseOptions],
) -> BakeReport:
    """Write a copy of the subject's rig to `output`, with its solved motion as the clip `name`."""
    opened, path = open_subject(subject, **options), Path(output)
    if lock_feet:
        opened = _with_a_clip(opened, options.get("rest", False))
    entity, units = opened.rigged(), opened.units
    assert entity.character is not None
    rig = entity.character.rig
    model = ModelFile(rig)
    require_writable(path, _inputs(opened, options), force)
    _require_free_name(model, name, force)
    times = _times(opened, entity, fps, start, end)
    report = BakeReport(entity=entity.name, output=None, clip=name, unit=units.name)
    if _errors(entity):
        surveyed = survey(opened.playback(times[:1]), times[:1], units, search=False)
        broken = [it for it in surveyed if it.subject.component in _errors(entity)]
        return replace(report, findings=findings_of(broken))

    playback = opened.playback(times)
    with located(opened.path):
        baked = bake_motion(
            playback, entity, model, times, units, lock_feet=lock_feet, fold_root=root_motion
        )
        take = baked.after.take
        travels, is_retimed = moves(take.placement), (fps, start, end) != (None, None, None)
        if not (lock_feet or is_retimed or (root_motion and travels) or _is_new(opened, entity)):
            raise _nothing_to_bake(entity, travels)
    zero = 0.0 if start is None else float(times[0])
    data = model.with_clip(name, take, () if opened.paused else entity.layers, zero)
    write_atomically(path, data)
    # A pipe or a device cannot be read back.
    written = load_rig(path) if path.is_file() else read_rig(Document(path, *unpack(data)))

    scale = units.length(transforms.mean_scale(take.placement)[0])
    return replace(
        report,
        output=str(path),
        frames=len(times),
        duration=float(times[-1]) - zero,
        round_trip_error=units.length(round_trip_error(written, name, rig.skeleton, take, zero)),
        before=_figures(baked.before, take, scale),
        after=_figures(baked.after, take, scale),
        pelvis_drop=baked.pinned.pelvis_drop * scale if baked.pinned else None,
        findings=findings_of(take.components),
        notes=(*entity.notes, *_notes(baked, model, travels and not root_motion)),
        size=scale * float(np.ptp(rig.rest_world[:, 3, :, 0], axis=1).max()),
    )


def baked_glb(scene: Scene, entity: str, name: str = DEFAULT_NAME) -> bytes:
    """The whole scene's bake of one entity, unwritten. It replaces any clip of that name."""
    subject = scene.entity(entity)
    if subject.character is None:
        raise InputError(f"the entity {quoted(entity)} has no model or bones")
    for broken in _errors(subject):
        raise InputError(f"{quoted(broken.name)} cannot resolve: {broken.error}")
    times = frame_times(0.0, scene.duration, scene.fps)
    playback = Playback(scene, horizon=float(times[-1]))
    take = takes.record(playback, entity, times, Units(), search=False)
    return ModelFile(subject.character.rig).with_clip(name, take, subject.layers)


def _errors(entity: Entity) -> list[Unresolved]:
    return [component for component in entity.components if isinstance(component, Unresolved)]


def _with_a_clip(opened: Opened, rest: bool) -> Opened:
    """Feet are locked in an animation. An entity with none plays its rig's only clip."""
    entity = opened.rigged()
    assert entity.character is not None
    if rest or entity.captured:
        raise InputError("--lock-feet needs motion, and --rest or a pose file holds one pose")
    if entity.layers or entity.components:
        return opened
    with located(opened.path), located("--lock-feet needs a clip (--clip)"):
        clip, _ = opened.library.clip(entity.character, None, None)
    scene = opened.scene.with_entity(replace(entity, layers=(Layer(clip, loop=False),)))
    return replace(opened, scene=scene, paused=False)


def _inputs(opened: Opened, options: PoseOptions) -> list[Path]:
    named = (options.get("roles"), options.get("scene"))
    return [
        *opened.library.paths,
        *(Path(it) for it in named if it and not isinstance(it, Mapping)),
    ]


def _require_free_name(model: ModelFile, name: str, force: bool) -> None:
    if not name.strip():
        raise InputError("--name: the clip needs a name")
    if model.clip_called(name) is not None and not force:
        raise InputError(
            f"{model.rig.path}: there is already a clip called {quoted(name)}. "
            "Choose another --name, or pass --force to replace it in the copy."
        )


def _times(
    opened: Opened, entity: Entity, fps: float | None, start: float | None, end: float | None
) -> Floats:
    grid = opened.sweep_times(fps, start, end)
    if opened.paused:
        return grid[:1]
    if opened.scene_file is None and entity.layers and fps is None:
        with located(opened.path):
            return own_times(entity.layers[0].clip, opened.scene.fps, start, end)
    return grid


def _is_new(opened: Opened, entity: Entity) -> bool:
    """Whether the entity does anything that its rig's file does not already hold."""
    assert entity.character is not None
    if entity.components or opened.paused or not entity.layers:
        return bool(entity.components or (entity.captured and not opened.paused))
    layer, *others = entity.layers
    is_as_keyed = (layer.speed, layer.offset) == (1.0, 0.0) and (layer.weight.values == 1.0).all()
    is_own = layer.clip in entity.character.rig.clips
    return bool(others or not (is_own and is_as_keyed) or opened.scene.set_duration is not None)


def _nothing_to_bake(entity: Entity, travels: bool) -> InputError:
    ways = "Give a scene with components, a --clip-file, or --lock-feet"
    return InputError(
        f"nothing to bake: {quoted(entity.name)} has no IK, and no motion that its file lacks. "
        f"{'Pass --root-motion to bake its movement' if travels else ways}."
    )


def _figures(version: Version, solved: takes.Take, scale: float) -> BakeFigures:
    """`scale` leads from the model's space to the report's unit."""
    worst: dict[bool, float] = {}
    for measured, weighted in zip(version.take.components, solved.components, strict=True):
        strength = weighted.reading.weight * weighted.reading.ready
        if strength.any():
            off, unit = residuals(measured)
            at_full = float(off[strength == strength.max()].max())
            worst[unit == "deg"] = max(worst.get(unit == "deg", 0.0), at_full)
    figures = BakeFigures(residual=worst.get(False), angle=worst.get(True))
    if (planting := version.planting) is None:
        return figures
    speed = float(vectors.length(planting.ground_velocity)[0]) * scale
    return replace(figures, slide=planting.slide * scale, ground_speed=speed or None)


def _notes(baked: Baked, model: ModelFile, leaves_travel_out: bool) -> Iterator[str]:
    before, after = baked.before.planting, baked.after.planting
    if baked.pinned and before and after:
        if not before.is_locomotion:
            yield "This is no walk or run that `check` would judge. Look at the pinned feet."
        if baked.pinned.falls_short:
            yield "A leg cannot reach its pin, and the foot lifts. Match the speed to the stride."
        elif after.slide > FOOT_SLIDE.threshold({}) * after.leg_length:
            yield "A foot still slides by more than `check` allows."
    if leaves_travel_out:
        yield "The entity moves, and the clip leaves that out. --root-motion folds it in."
    if missing := model.missing_images():
        yield f"The copy still refers to images that could not be read: {listed(missing, 'and')}."
