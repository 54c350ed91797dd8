"""Opening a command's subject, and applying the flags that pose it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from iktools.api.arguments import PathLike, Roles, number, positive, stated_by
from iktools.api.pose_flags import (
    ANIMATION_FLAGS,
    PLACEMENT_FLAGS,
    PoseOptions,
    SceneKeys,
    apply_pose_flags,
    full_path,
)
from iktools.diagnose.units import Units
from iktools.errors import InputError, counted, listed, located, quoted, unknown
from iktools.formats import RIG_SUFFIXES, SCENE_SUFFIXES, SceneFile, load_rig_or_scene
from iktools.formats.bone_maps import load_roles
from iktools.formats.files import is_file, typed_path
from iktools.maths.arrays import Floats
from iktools.maths.spaces import SPACES, Space
from iktools.rig.model import Rig, Stated
from iktools.rig.motion import TransferredClip
from iktools.scene.library import Library
from iktools.scene.model import Entity, Scene, frame_times
from iktools.scene.stage import Playback

SCENE_VARIABLE = "IKTOOLS_SCENE"


@dataclass(frozen=True, eq=False)
class Opened:
    scene: Scene
    named: str | None  # the entity that the subject names; None for a whole scene
    paused: bool
    units: Units
    library: Library
    scene_file: SceneFile | None  # None for a bare rig
    flag_keys: SceneKeys = field(default_factory=dict)  # what the flags changed in `rigged`

    @property
    def path(self) -> Path | None:
        """The file that an error about the subject should name."""
        rig = self.scene.entities[0].character if self.scene_file is None else None
        return rig.rig.path if rig else self.scene.path

    def rigged(self) -> Entity:
        """The entity that a command about one rig works on."""
        with located(self.path):
            return _rigged_entity(self.scene, self.named)

    def playback(self, times: Floats, trace: bool = False) -> Playback:
        return Playback(self.scene, self.paused, trace, float(times.max()))

    def sweep_times(self, fps: float | None, start: float | None, end: float | None) -> Floats:
        first = 0.0 if start is None else number("--from", start)
        last = max(self.scene.duration, first) if end is None else number("--to", end)
        if last < first:
            raise InputError(f"--to ({last:g} s) is before --from ({first:g} s)")
        with located(self.path):
            if fps is None:
                return self.scene.times(first, last)
            return frame_times(first, last, positive("--fps", fps))

    def header(self, entities: list[Entity], times: Floats) -> dict[str, Any]:
        """The fields of a PoseReport about `entities`."""
        clips = {layer.clip.label: None for entity in entities for layer in entity.layers}
        playing = entities if len(times) > 1 and not self.paused else []
        return {
            "mode": "edit" if self.paused else "play",
            "time": float(times[0]),
            "space": self.units.space.name,
            "unit": self.units.name,
            "notes": (
                *(it for entity in entities for it in self._notes(entity)),
                *(it for entity in playing for it in ended_clips(entity, float(times[0]))),
                *self.library.notes(),
            ),
            "playing": None if self.paused else " + ".join(clips) or None,
        }

    def _notes(self, entity: Entity) -> tuple[str, ...]:
        clips = entity.character.rig.clips if entity.character else ()
        if entity.capture:
            from iktools.scene.captures import unrecorded_targets

            entity = replace(entity, notes=(*entity.notes, *unrecorded_targets(entity)))
        is_posed = not self.paused and (entity.layers or entity.captured)
        rig = entity.character.rig if entity.character and not entity.is_ground else None
        own = rig.caveats if rig else ()
        if rig and (caveat := rig.declared.space_notes.get(self.units.space.name)):
            own += (caveat,)
        if is_posed or not (clips or entity.layers) or entity.is_ground:
            return (*own, *entity.notes)
        how = "Leave out --rest to play it." if entity.layers else "Pose it with --clip NAME."
        has = counted(len(clips), "clip") if clips else "an animation"
        return (*own, *entity.notes, f"{entity.name} is measured at rest, and has {has}. {how}")


def ended_clips(entity: Entity, start: float) -> list[str]:
    """Notes on a range of time in which a clip only holds its last pose."""
    return [
        f"{quoted(it.clip.label)} ends at {it.clip.duration:.2f} s, before --from, and holds still."
        for it in entity.layers
        if not it.loop and start > 0.0 and it.clip_times(one_time(start))[0] >= it.clip.duration
    ]


def open_subject(subject: PathLike, **options: Unpack[PoseOptions]) -> Opened:
    """`subject` is a rig file, a scene file, or an entity of the scene in `options`."""
    if strangers := set(options) - set(PoseOptions.__annotations__):
        raise TypeError(str(unknown("keyword", min(strangers), PoseOptions.__annotations__)))
    stated = stated_by(options.get("unit"), options.get("up"))
    space, library = (
        find_space(options.get("space", "gltf")),
        Library(stated, options.get("retarget", False)),
    )
    model = typed_path(given) if (given := options.get("model")) else None
    source, named = _read_subject(os.fspath(subject), options.get("scene"), stated, model)
    roles = read_roles(options.get("roles"))
    if isinstance(source, Rig):
        scene = _bare_scene(source, library, roles, model)
        named = scene.entities[0].name
    else:
        from iktools.scene.loading import ModelOverride, build_scene

        override = ModelOverride(named, model, tuple(roles.items()))
        library.paths |= {source.path, *source.translated_from}
        scene = build_scene(source.data, source.path, library, override if model or roles else None)
    is_posed = any(options.get(flag) is not None for flag in ANIMATION_FLAGS)
    clips = (layer.clip for it in scene.entities for layer in it.layers)
    borrows = any(isinstance(clip, TransferredClip) and clip.is_retargeted for clip in clips)
    if library.retargets and not (options.get("clip_file") or (borrows and not is_posed)):
        raise InputError('--retarget needs a --clip-file, or a scene whose clip has a "source"')
    paused = options.get("rest", False) or (isinstance(source, Rig) and not is_posed)
    file = source if isinstance(source, SceneFile) else None
    opened = Opened(scene, named, paused, Units(space, scene.unit), library, file)
    told = {key: it for key, it in (("modelUnit", stated.unit), ("modelUp", stated.up)) if it}
    if not (is_posed or model or roles or any(options.get(f) is not None for f in PLACEMENT_FLAGS)):
        return replace(opened, flag_keys=told)
    entity, keys = apply_pose_flags(opened.rigged(), library, space, options)
    assert entity.character is not None
    keys |= {"model": full_path(model), "bones": None} if model else {}
    keys |= {"roles": entity.character.overrides} if roles else {}
    return replace(
        opened, scene=scene.with_entity(entity).with_captured_targets(), flag_keys=keys | told
    )


def find_space(name: str) -> Space:
    if name.casefold() not in SPACES:
        raise unknown("space", name, SPACES)
    return SPACES[name.casefold()]


def one_time(time: float) -> Floats:
    return np.array([number("--time", time)])


def _read_subject(
    subject: str, scene: PathLike | None, stated: Stated, model: Path | None
) -> tuple[Rig | SceneFile, str | None]:
    scene = scene or os.environ.get(SCENE_VARIABLE)
    if not scene or subject == "-" or is_file(typed_path(subject)):
        path = typed_path(subject)
        if subject.isidentifier() and not os.path.lexists(path):
            cause = f"no such file. For an entity, give its scene as --scene or {SCENE_VARIABLE}."
            raise InputError(f"{subject}: {cause}")
        return load_rig_or_scene(path, stated, model), None
    source = load_rig_or_scene(typed_path(scene), stated, model)
    if not isinstance(source, SceneFile):
        raise InputError(f"{scene}: this is a rig, and --scene takes a scene file")
    entities = source.data.get("entities") if isinstance(source.data, dict) else None
    if isinstance(entities, list):
        names = [str(entity.get("name")) for entity in entities if isinstance(entity, dict)]
        if subject not in names and Path(subject).suffix.lower() in (
            *RIG_SUFFIXES,
            *SCENE_SUFFIXES,
        ):
            return load_rig_or_scene(typed_path(subject), stated), None
        if subject not in names and "None" not in names:
            raise InputError(f"{source.path}: {unknown('entity', subject, names)}")
    return source, subject


def read_roles(roles: Roles) -> dict[str, str]:
    if roles is None or isinstance(roles, Mapping):
        return dict(roles or {})
    return load_roles(typed_path(roles))


def _bare_scene(rig: Rig, library: Library, roles: dict[str, str], model: PathLike | None) -> Scene:
    assert rig.path is not None
    if model:
        raise InputError(f"{rig.path}: --model swaps the rig of a scene, and this is a rig itself")
    library.add(rig)
    with located(rig.path):
        return Scene((Entity(rig.path.stem, character=library.character(rig.path, roles)),))


def _rigged_entity(scene: Scene, named: str | None) -> Entity:
    if named is not None:
        if scene.entity(named).character is None:
            raise InputError(f"the entity {quoted(named)} has no model or bones")
        return scene.entity(named)
    models = [entity for entity in scene.entities if entity.character and not entity.is_ground]
    choices = [entity for entity in models if entity.is_rigged] or models
    if not choices:
        raise InputError("no entity has a model or bones")
    if len(choices) > 1:
        names = listed(entity.name for entity in choices)
        raise InputError(
            f"several entities have a rig. Name {names}, and give this file as --scene."
        )
    return choices[0]
