"""`iktools bake`: the solved motion, as a new clip in a copy of the rig."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from iktools.api.arguments import PathLike
from iktools.api.outputs import require_picture, require_writable, write_picture
from iktools.api.pose_flags import PoseOptions
from iktools.api.reports import Report
from iktools.api.subjects import Opened, open_subject
from iktools.diagnose.clip_rules import FOOT_SLIDE
from iktools.diagnose.clip_rules.measures import ClipSettings
from iktools.diagnose.findings import Finding, fold_repeats
from iktools.diagnose.harm import new_faults, skating_feet
from iktools.diagnose.units import Units
from iktools.edits.root_motion import travels, unfold_root_motion
from iktools.errors import InputError, located, quoted
from iktools.formats import converts, decode, encode, load, require_savable, save
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, Record
from iktools.rig.clip import Clip
from iktools.rig.matching import replay_error
from iktools.rig.model import Rig
from iktools.rig.motion import SAME_TIME, Motion, times_of_keys
from iktools.scene.baking import Baked, Take, bake_entity, record
from iktools.scene.model import Component, Entity, Layer, Scene, frame_times
from iktools.scene.stage import Playback
from iktools.scene.survey import findings_of, survey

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
    new_faults: int = field(default=0, metadata=NOT_IN_JSON)  # that the input did not have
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
    preview: PathLike | None = None,
    **options: Unpack[PoseOptions],
) -> BakeReport:
    """Write a copy of the subject's rig to `output`, with its solved motion as the clip `name`."""
    opened, path = open_subject(subject, **options), Path(output)
    if lock_feet:
        opened = _with_a_clip(opened, options.get("rest", False))
    entity, units = opened.rigged(), opened.units
    assert entity.character is not None
    rig = entity.character.rig
    require_writable(path, _inputs(opened, options), force)
    if preview is not None:
        require_picture(Path(preview), _inputs(opened, options), force)
    report = BakeReport(entity=entity.name, output=None, clip=name, unit=units.name)
    if converts(rig, path) and not (entity.layers or entity.components or entity.captured):
        if len(rig.clips) != 1:
            if preview is not None:
                raise InputError("--preview draws one clip. Name it with --clip.")
            notes = (*rig.notes, *save(rig, [], path).notes)
            return replace(report, output=str(path), clip="", notes=notes)
        opened = _with_a_clip(opened, False)
        entity, name = opened.rigged(), rig.clips[0].name if name == DEFAULT_NAME else name
        report = replace(report, clip=name)
    else:
        _require_free_name(rig, name, force)
    require_savable(rig, path)
    times = _times(opened, entity, fps, start, end)
    if _errors(entity):
        surveyed = survey(opened.playback(times[:1]), times[:1], units, search=False)
        broken = [it for it in surveyed if it.context.component in _errors(entity)]
        return replace(report, findings=findings_of(broken))

    playback = opened.playback(times)
    with located(opened.path):
        baked = bake_entity(playback, entity, times, units, lock_feet, root_motion)
        motion, is_retimed = (
            replace(baked.after.motion, name=name),
            (fps, start, end) != (None,) * 3,
        )
        moves = travels(motion)
        is_asked = lock_feet or is_retimed or (root_motion and moves) or converts(rig, path)
        if not (is_asked or _is_new(opened, entity)):
            raise _nothing_to_bake(entity, moves)
    if start or fps:
        motion = motion.picked(np.arange(len(times)), times - (times[0] if start else 0.0))
    faults = _new_faults(baked, entity, motion, path)
    saved = save(rig, [motion], path)
    # A pipe or a device cannot be read back.
    written = load(path, saved.stated) if path.is_file() else decode(path, saved.data, saved.stated)
    if preview is not None:
        _write_preview(Path(preview), baked, name, playback, entity, root_motion)
    scale = units.length(transforms.mean_scale(motion.placement)[0])
    return replace(
        report,
        output=str(path),
        frames=len(times),
        duration=float(motion.times[-1]),
        round_trip_error=units.length(replay_error(motion, written)),
        before=_figures(baked.before, baked.after, scale),
        after=_figures(baked.after, baked.after, scale),
        pelvis_drop=baked.locked.pelvis_drop * scale if baked.locked else None,
        findings=[*findings_of(baked.after.components), *faults],
        new_faults=len(fold_repeats(it for it in faults if it.severity != "note")),
        notes=(*rig.notes, *entity.notes, *_notes(baked, moves and not root_motion), *saved.notes),
        size=scale * float(np.ptp(rig.rest_world[:, 3, :, 0], axis=1).max()),
    )


def baked_glb(
    scene: Scene, entity: str, name: str = DEFAULT_NAME, rest_at: float | None = None
) -> bytes:
    """The whole scene's bake of one entity, unwritten. It replaces any clip of that name.

    With `rest_at`, it is the one pose that edit mode has at that time.
    """
    subject = scene.entity(entity)
    if subject.character is None:
        raise InputError(f"the entity {quoted(entity)} has no model or bones")
    for broken in _errors(subject):
        raise InputError(f"{quoted(broken.name)} cannot resolve: {broken.error}")
    times = frame_times(0.0, scene.duration, scene.fps) if rest_at is None else np.array([rest_at])
    playback = Playback(scene, rest_at is not None, horizon=float(times[-1]))
    motion = record(playback, entity, times, Units(), search=False).motion
    motion = replace(motion, times=times - times[0])
    return encode(subject.character.rig, [replace(motion, name=name)], Path("baked.glb")).data


def _write_preview(
    path: Path, baked: Baked, name: str, playback: Playback, entity: Entity, is_folded: bool
) -> None:
    from iktools.picture.scenes import scene_shots
    from iktools.picture.strips import preview

    pair = baked.before.motion, replace(baked.after.motion, name=name)
    if is_folded:  # its travel would count twice: in the bones, and in where the model stands
        pair = unfold_root_motion(pair[0]), unfold_root_motion(pair[1])
    setting = partial(scene_shots, playback, entity, frame_rate=playback.scene.fps)
    write_picture(path, preview([pair], setting=setting))


def _errors(entity: Entity) -> list[Component]:
    return [component for component in entity.components if component.error]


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
        *opened.library.side_files(),
        *(Path(it) for it in named if it and not isinstance(it, Mapping)),
    ]


def _require_free_name(rig: Rig, name: str, force: bool) -> None:
    if not name.strip():
        raise InputError("--name: the clip needs a name")
    if any(clip.name == name for clip in rig.clips) and not force:
        raise InputError(
            f"{rig.path}: there is already a clip called {quoted(name)}. "
            "Choose another --name, or pass --force to replace it in the copy."
        )


def _times(
    opened: Opened, entity: Entity, fps: float | None, start: float | None, end: float | None
) -> Floats:
    grid = opened.sweep_times(fps, start, end)
    if opened.paused:
        # --from alone picks the moment at which the components are solved.
        if (fps, end) != (None, None) or (start is not None and not entity.components):
            how = "Leave out --rest" if entity.layers else "Choose one with --clip NAME"
            raise InputError(f"--from, --to and --fps need a clip, and none is playing. {how}.")
        return grid[:1]
    if opened.scene_file is None and entity.layers and fps is None:
        with located(opened.path):
            return _own_times(entity.layers[0].clip, opened.scene.fps, start, end)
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


def _nothing_to_bake(entity: Entity, moves: bool) -> InputError:
    ways = "Give a scene with components, a --clip-file, or --lock-feet"
    return InputError(
        f"nothing to bake: {quoted(entity.name)} has no IK, and no motion that its file lacks. "
        f"{'Pass --root-motion to bake its movement' if moves else ways}."
    )


def _figures(take: Take, solved: Take, scale: float) -> BakeFigures:
    """`scale` leads from the model's space to the report's unit."""
    worst: dict[bool, float] = {}
    for measured, weighted in zip(take.components, solved.components, strict=True):
        strength = weighted.reading.weight * weighted.reading.ready
        if strength.any():
            off, unit = measured.residuals()
            at_full = float(off[strength == strength.max()].max())
            worst[unit == "deg"] = max(worst.get(unit == "deg", 0.0), at_full)
    figures = BakeFigures(residual=worst.get(False), angle=worst.get(True))
    if (contacts := take.contacts) is None:
        return figures
    speed = float(vectors.length(contacts.ground_velocity)[0]) * scale
    return replace(figures, slide=contacts.slide * scale, ground_speed=speed or None)


def _notes(baked: Baked, leaves_travel_out: bool) -> Iterator[str]:
    motion, before, after = baked.before.motion, baked.before.contacts, baked.after.contacts
    if baked.locked and before and after:
        is_judged = before.kind in ("locomotion", "standing")
        if not before.footfalls:
            yield "No foot comes down on a floor, so none was pinned."
        elif not is_judged:
            yield "This is no walk, run or stand: slips are pinned, and a dragged foot is left."
        if not travels(motion) and (skating := skating_feet(motion, baked.locked.motion)):
            yield f"A foot that stood still now moves: {', '.join(it.words for it in skating)}."
        if baked.locked.falls_short:
            yield "A leg cannot reach its pin, and the foot lifts. Match the speed to the stride."
        elif is_judged and after.slide > FOOT_SLIDE.threshold({}) * after.leg_length:
            yield "A foot still slides by more than `check` allows."
    if leaves_travel_out:
        yield "The entity moves, and the clip leaves that out. --root-motion folds it in."


def _own_times(clip: Clip, fps: float, start: float | None, end: float | None) -> Floats:
    """(frames,): the times at which `check` looks at the clip, cut to `start` and `end`."""
    keys = times_of_keys(clip.tracks, fps)
    first = start if start is not None else keys[0] if end is None else min(keys[0], end)
    last = end if end is not None else max(clip.duration, first)
    inner = keys[(keys > first + SAME_TIME) & (keys < last - SAME_TIME)]
    return np.unique(np.concatenate(([first], inner, [last])))


def _new_faults(baked: Baked, entity: Entity, written: Motion, path: Path) -> list[Finding]:
    """What `check` will say of the new clip, and would not have said of the animation."""
    # One whole cycle has to stay a loop, unless targets lead it elsewhere.
    clip = written.source
    is_whole = clip is not None and abs(clip.duration - written.times[-1]) < SAME_TIME
    loops = is_whole and not any(it.targets for it in entity.components)
    found = new_faults(baked.before.motion, written, ClipSettings(loops=loops))
    # Grounded feet are judged on the scene's ground, which the clip rules do not know.
    kept = (it for it in found if not (entity.soles and it.rule.startswith("foot-")))
    return [replace(finding, file=str(path)) for finding in kept]
