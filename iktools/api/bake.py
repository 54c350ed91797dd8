"""`iktools bake`: the solved motion, as a new clip in a copy of the rig."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from iktools.api.arguments import PathLike
from iktools.api.bake_report import (
    BakeReport,
    ClipBake,
    added_faults,
    clip_notes,
    clip_row,
    severity_key,
)
from iktools.api.clip_sweeps import Patterns, merged_notes, open_clips
from iktools.api.outputs import require_picture, require_writable, write_picture
from iktools.api.pose_flags import PoseOptions
from iktools.api.subjects import Opened, ended_clips, open_subject
from iktools.diagnose.findings import fold_repeats
from iktools.diagnose.units import Units
from iktools.edits.root_motion import travels, unfold_root_motion
from iktools.edits.transfer import require_match
from iktools.errors import InputError, located, quoted
from iktools.formats import converts, decode, encode, require_savable, save
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip
from iktools.rig.model import Rig
from iktools.rig.motion import times_of_keys
from iktools.rig.tracks import SAME_TIME
from iktools.scene.baking import Baked, bake_entity, record
from iktools.scene.model import Component, Entity, Layer, Scene, frame_times
from iktools.scene.stage import Playback
from iktools.scene.strays import Stray, stray_between_keys
from iktools.scene.survey import findings_of, survey

DEFAULT_NAME = "baked"
_SCENE_HAS_CLIPS = 'No clip is playing. The scene\'s "clips" are baked by naming them with --clips.'
_FINER = (2, 4, 8)  # times as many keys


def bake(
    subject: PathLike,
    output: PathLike,
    *,
    name: str = DEFAULT_NAME,
    clips: Patterns | None = None,
    lock_feet: bool = False,
    root_motion: bool = False,
    force: bool = False,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    preview: PathLike | None = None,
    **options: Unpack[PoseOptions],
) -> BakeReport:
    """Write a copy of the subject's rig to `output`, with its solved motion as the clip `name`.

    With `clips`, each clip that matches is solved, and written under its own name.
    """
    if clips and name != DEFAULT_NAME:
        raise InputError("give either --clips or --name, not both: each clip keeps its own name")
    takes = list(open_clips(subject, clips, **options)) if clips else []
    opened, path = takes[0] if takes else open_subject(subject, **options), Path(output)
    if lock_feet:
        opened = _with_a_clip(opened, options.get("rest", False))
    entity, units = opened.rigged(), opened.units
    assert entity.character is not None
    rig = entity.character.rig
    inputs = opened.library.inputs(options.get("roles"))
    require_writable(path, inputs, force)
    if preview is not None:
        require_picture(Path(preview), inputs, force)
    report = BakeReport(entity=entity.name, output=None, clip=name, unit=units.name)
    if converts(rig, path) and not (entity.layers or entity.components or entity.captured):
        if len(rig.clips) != 1:
            if preview is not None:
                raise InputError("--preview draws one clip. Name it with --clip.")
            if (fps, start, end) != (None,) * 3 or name != DEFAULT_NAME or root_motion:
                flags = "--from, --to, --fps, --name and --root-motion"
                raise InputError(f"{flags} need a clip, and none is playing. Name it with --clip.")
            require_savable(rig, path, 0, every_bone=True)
            notes = (*rig.notes, *save(rig, [], path).notes)
            return replace(report, output=str(path), clip="", notes=notes)
        opened = _with_a_clip(opened, False)
        name = rig.clips[0].name if name == DEFAULT_NAME else name
    elif not clips:
        _require_free_name(rig, name, force)
    named = [(it, _own_name(it, force)) for it in takes] or [(opened, name)]
    require_savable(rig, path, len(named), every_bone=True)
    if _errors(entity):
        times = _times(opened, entity, fps, start, end)[:1]
        surveyed = survey(opened.playback(times), times, units, search=False)
        broken = [it for it in surveyed if it.context.component in _errors(entity)]
        return replace(report, findings=findings_of(broken))

    jobs = [_solved(*it, lock_feet, root_motion, fps, start, end, bool(clips)) for it in named]
    moves = any(travels(it.motion) for it in jobs)
    is_asked = lock_feet or (fps, start, end) != (None,) * 3 or (root_motion and moves)
    if not (is_asked or converts(rig, path) or _is_new(opened, jobs[0].entity, bool(clips))):
        with located(opened.path):
            raise _nothing_to_bake(entity, moves)
    faults = [it for job in jobs for it in added_faults(job, path)]
    saved = save(rig, [it.motion for it in jobs], path)
    written, left_out = decode(path, saved.data, saved.stated), saved.notes
    del saved  # the text of a long BVH is larger than all else that is held
    scale = units.length(transforms.mean_scale(jobs[0].motion.placement)[0])
    rows = {job: clip_row(job, written, units, scale) for job in jobs}
    del written
    jobs.sort(key=lambda it: severity_key(rows[it]), reverse=True)
    if preview is not None:
        _write_preview(Path(preview), jobs, root_motion)
    unused = [_SCENE_HAS_CLIPS] if entity.checked_clips and not (clips or entity.layers) else []
    advice = {
        it.motion.label: [
            *it.entity.notes,
            *ended_clips(it.entity, start or 0.0),
            *clip_notes(it, units, root_motion),
        ]
        for it in jobs
    }
    return replace(
        report,
        **vars(rows[jobs[0]]),
        output=str(path),
        clips=[rows[it] for it in jobs] if clips else None,
        findings=[*(it for job in jobs for it in findings_of(job.baked.after.components)), *faults],
        new_faults=len(fold_repeats(it for it in faults if it.is_fault)),
        notes=(*rig.caveats, *opened.library.notes(), *merged_notes(advice), *unused, *left_out),
        size=scale * vectors.extent(rig.rest_world[:, 3]),
    )


def _solved(
    opened: Opened,
    name: str,
    lock_feet: bool,
    root_motion: bool,
    fps: float | None,
    start: float | None,
    end: float | None,
    adds_keys: bool,
) -> ClipBake:
    entity = opened.rigged()
    for layer in entity.layers:
        require_match(layer.clip)
    times = _times(opened, entity, fps, start, end)
    playback = opened.playback(times)

    def keyed_at(times: Floats) -> tuple[Baked, Stray | None]:
        with located(opened.path):
            baked = bake_entity(playback, entity, times, opened.units, lock_feet, root_motion)
            played = unfold_root_motion(baked.after.motion) if root_motion else baked.after.motion
            return baked, stray_between_keys(playback.scene, entity, played)

    baked, stray = keyed_at(times)
    for factor in _FINER if adds_keys and stray and fps is None else ():
        finer = np.interp(
            np.arange((len(times) - 1) * factor + 1) / factor, range(len(times)), times
        )
        if (tried := keyed_at(finer))[1] is None:
            (baked, stray), times = tried, finer
            break
    motion = replace(baked.after.motion, name=name)
    if start or fps:
        motion = motion.picked(np.arange(len(times)), times - (times[0] if start else 0.0))
    return ClipBake(playback, entity, baked, motion, stray)


def baked_glb(
    scene: Scene, entity: str, name: str = DEFAULT_NAME, rest_at: float | None = None
) -> bytes:
    """One entity's bake over the whole scene, as GLB bytes. It replaces any clip of that name.

    With `rest_at`, it is the one pose that edit mode has at that time.
    """
    subject = scene.entity(entity)
    if subject.character is None:
        raise InputError(f"the entity {quoted(entity)} has no model or bones")
    for broken in _errors(subject):
        raise InputError(f"{quoted(broken.name)} cannot resolve: {broken.error}")
    for layer in subject.layers:
        require_match(layer.clip)
    times = frame_times(0.0, scene.duration, scene.fps) if rest_at is None else np.array([rest_at])
    playback = Playback(scene, rest_at is not None, horizon=float(times[-1]))
    motion = record(playback, entity, times, Units(), search=False).motion
    motion = replace(motion, times=times - times[0])
    return encode(subject.character.rig, [replace(motion, name=name)], Path("baked.glb")).data


def _write_preview(path: Path, jobs: Sequence[ClipBake], is_folded: bool) -> None:
    from iktools.picture.scenes import scene_shots
    from iktools.picture.strips import preview

    pairs = [
        (it.baked.before.motion, replace(it.baked.after.motion, name=it.motion.name)) for it in jobs
    ]
    if is_folded:  # its travel would count twice: in the bones, and in where the model stands
        pairs = [(unfold_root_motion(old), unfold_root_motion(new)) for old, new in pairs]
    settings = [
        partial(scene_shots, it.playback, it.entity, frame_rate=it.playback.scene.fps)
        for it in jobs
    ]
    write_picture(path, preview(pairs, settings=settings))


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


def _require_free_name(rig: Rig, name: str, force: bool) -> None:
    if not name.strip():
        raise InputError("--name: the clip needs a name")
    if any(clip.name == name for clip in rig.clips) and not force:
        raise InputError(
            f"{rig.path}: there is already a clip called {quoted(name)}. "
            "Choose another --name, or pass --force to replace it in the copy."
        )


def _own_name(opened: Opened, force: bool) -> str:
    """The playing clip's name. One from another file replaces a namesake only with `force`."""
    entity = opened.rigged()
    assert entity.character is not None
    clip, rig = entity.layers[0].clip, entity.character.rig
    if clip not in rig.clips and any(it.name == clip.name != "" for it in rig.clips) and not force:
        raise InputError(
            f"{rig.path}: there is already a clip called {quoted(clip.name)}. "
            "Pass --force to replace it in the copy."
        )
    return clip.name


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


def _is_new(opened: Opened, entity: Entity, is_whole_clip: bool) -> bool:
    """Whether the entity does anything that its rig's file does not already hold."""
    assert entity.character is not None
    if entity.components or opened.paused or not entity.layers:
        return bool(entity.components or (entity.captured and not opened.paused))
    layer, *others = entity.layers
    is_as_keyed = (layer.speed, layer.offset) == (1.0, 0.0) and (layer.weight.values == 1.0).all()
    is_own = layer.clip in entity.character.rig.clips
    is_cut = opened.scene.set_duration is not None and not is_whole_clip
    return bool(others or not (is_own and is_as_keyed) or is_cut)


def _nothing_to_bake(entity: Entity, moves: bool) -> InputError:
    ways = "Give a scene with components, a --clip-file, or --lock-feet"
    return InputError(
        f"nothing to bake: {quoted(entity.name)} has no IK, and no motion that its file lacks. "
        f"{'Pass --root-motion to bake its movement' if moves else ways}."
    )


def _own_times(clip: Clip, fps: float, start: float | None, end: float | None) -> Floats:
    """(frames,): the times at which `check` looks at the clip, cut to `start` and `end`."""
    keys = times_of_keys(clip.tracks, fps)
    first = start if start is not None else keys[0] if end is None else min(keys[0], end)
    last = end if end is not None else max(clip.duration, first)
    inner = keys[(keys > first + SAME_TIME) & (keys < last - SAME_TIME)]
    return np.unique(np.concatenate(([first], inner, [last])))
