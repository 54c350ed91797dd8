"""Opening a command's subject, and applying the flags that pose it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from iktools import capacity
from iktools.api.arguments import Numbers, number, numbers, positive
from iktools.diagnose.units import Units
from iktools.errors import InputError, listed, located, quoted, unknown
from iktools.formats.files import beside, read_bytes
from iktools.formats.subjects import SceneFile, read_rig_or_scene
from iktools.formats.text import decode_text, parse_typed_json
from iktools.maths import quaternions
from iktools.maths.arrays import Floats, column
from iktools.maths.spaces import SPACES, Space
from iktools.rig.model import Rig
from iktools.scene.keyed import constant
from iktools.scene.loading.library import Library
from iktools.scene.model import Entity, Layer, Scene, frame_times
from iktools.scene.stage import Playback

PathLike = str | os.PathLike[str]
SCENE_VARIABLE = "IKTOOLS_SCENE"


class PoseOptions(TypedDict, total=False):
    """The flags that every command with a subject takes."""

    scene: PathLike | None
    model: PathLike | None
    roles: PathLike | Mapping[str, str] | None
    clip: str | None
    clip_file: PathLike | None
    pose_file: PathLike | None
    rest: bool
    position: Numbers | None
    rotation: Numbers | None
    scale: Numbers | None
    space: str


@dataclass(frozen=True, eq=False)
class Opened:
    scene: Scene
    named: str | None  # the entity that the subject names; None for a whole scene
    paused: bool
    units: Units
    library: Library
    scene_file: SceneFile | None  # None for a bare rig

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
            return frame_times(
                first, last, self.scene.fps if fps is None else positive("--fps", fps)
            )

    def header(self, entities: list[Entity], times: Floats) -> dict[str, Any]:
        """The fields of a PoseReport about `entities`."""
        clips = {layer.clip.label: None for entity in entities for layer in entity.layers}
        return {
            "mode": "edit" if self.paused else "play",
            "time": float(times[0]),
            "space": self.units.space.name,
            "unit": self.units.name,
            "notes": tuple(note for entity in entities for note in self._notes(entity)),
            "playing": None if self.paused else " + ".join(clips) or None,
        }

    def _notes(self, entity: Entity) -> tuple[str, ...]:
        clips = entity.character.rig.clips if entity.character else ()
        is_posed = not self.paused and (entity.layers or entity.captured)
        if is_posed or not (clips or entity.layers) or entity.is_ground:
            return entity.notes
        how = "Leave out --rest to play it." if entity.layers else "Pose it with --clip NAME."
        has = f"{len(clips)} clip{'s' * (len(clips) != 1)}" if clips else "an animation"
        return (*entity.notes, f"{entity.name} is measured at rest, and has {has}. {how}")


def open_subject(subject: PathLike, **options: Unpack[PoseOptions]) -> Opened:
    """`subject` is a rig file, a scene file, or an entity of the scene in `options`."""
    if strangers := set(options) - set(PoseOptions.__annotations__):
        raise TypeError(str(unknown("keyword", min(strangers), PoseOptions.__annotations__)))
    space, library = find_space(options.get("space", "gltf")), Library()
    source, named = _read_subject(os.fspath(subject), options.get("scene"))
    roles, model = read_roles(options.get("roles")), options.get("model")
    if isinstance(source, Rig):
        scene = _bare_scene(source, library, roles, model)
        named = scene.entities[0].name
    else:
        from iktools.scene.loading.scenes import Recast, build_scene

        recast = Recast(named, _path(model) if model else None, tuple(roles.items()))
        library.paths.add(source.path)
        scene = build_scene(source.data, source.path, library, recast if model or roles else None)
    is_posed = any(options.get(flag) is not None for flag in ("clip", "clip_file", "pose_file"))
    paused = options.get("rest", False) or (isinstance(source, Rig) and not is_posed)
    file = source if isinstance(source, SceneFile) else None
    opened = Opened(scene, named, paused, Units(space, scene.unit), library, file)
    if is_posed or any(options.get(flag) is not None for flag in ("position", "rotation", "scale")):
        entity = _placed(_posed(opened.rigged(), library, space, options), space, options)
        return replace(opened, scene=scene.with_entity(entity))
    return opened


def find_space(name: str) -> Space:
    if name.casefold() not in SPACES:
        raise unknown("space", name, SPACES)
    return SPACES[name.casefold()]


def one_time(time: float) -> Floats:
    return np.array([number("--time", time)])


def _path(written: PathLike) -> Path:
    return beside(Path(), os.fspath(written))


def _read_subject(subject: str, scene: PathLike | None) -> tuple[Rig | SceneFile, str | None]:
    scene = scene or os.environ.get(SCENE_VARIABLE)
    if not scene or subject == "-" or os.path.isfile(_path(subject)):  # noqa: PTH113 (never raises)
        path = _path(subject)
        if subject.isidentifier() and not os.path.lexists(path):
            cause = f"no such file. For an entity, give its scene as --scene or {SCENE_VARIABLE}."
            raise InputError(f"{subject}: {cause}")
        return read_rig_or_scene(path), None
    source = read_rig_or_scene(_path(scene))
    if not isinstance(source, SceneFile):
        raise InputError(f"{scene}: this is a rig, and --scene takes a scene file")
    entities = source.data.get("entities") if isinstance(source.data, dict) else None
    if isinstance(entities, list):
        names = [str(entity.get("name")) for entity in entities if isinstance(entity, dict)]
        if subject not in names and Path(subject).suffix.lower() in (
            ".glb",
            ".gltf",
            ".vrm",
            ".json",
        ):
            return read_rig_or_scene(_path(subject)), None
        if subject not in names and "None" not in names:
            raise InputError(f"{source.path}: {unknown('entity', subject, names)}")
    return source, subject


def read_roles(roles: PathLike | Mapping[str, str] | None) -> dict[str, str]:
    if roles is None or isinstance(roles, Mapping):
        return dict(roles or {})
    with located(roles):
        data = parse_typed_json(decode_text(read_bytes(_path(roles), capacity.TEXT_BYTES)))
        data = data["roles"] if isinstance(data, dict) and list(data) == ["roles"] else data
        if not isinstance(data, dict):
            raise InputError('expected an object such as {"leftarm": "UpperArm.L"}')
        for role, bone in data.items():
            if not isinstance(bone, str):
                raise InputError(f'{role}: expected a bone\'s name, or "@node"')
    return data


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


def _posed(entity: Entity, library: Library, space: Space, options: PoseOptions) -> Entity:
    assert entity.character is not None
    name, clip_file, pose_file = (
        options.get("clip"),
        options.get("clip_file"),
        options.get("pose_file"),
    )
    if pose_file is not None:
        if name is not None or clip_file is not None:
            raise InputError("give either --pose-file or a clip, not both")
        return library.with_captured_pose(entity, _path(pose_file), space)
    if name is None and clip_file is None:
        return entity
    if (
        not clip_file
        and name
        and name.lower().endswith((".glb", ".gltf", ".vrma"))
        and all(name != clip.name for clip in entity.character.rig.clips)
    ):
        raise InputError(f"--clip: {quoted(name)} looks like a file. Pass it as --clip-file.")
    with located(None if clip_file else entity.character.rig.path):
        clip, notes = library.clip(entity.character, name, _path(clip_file) if clip_file else None)
    return replace(entity, layers=(Layer(clip, loop=False),), captured=None, notes=notes)


def _placed(entity: Entity, space: Space, options: PoseOptions) -> Entity:
    if (position := options.get("position")) is not None:
        point = space.point_in(column(numbers("--position", position, [3])))
        entity = replace(entity, position=constant(point[:, 0]))
    if (rotation := options.get("rotation")) is not None:
        given = column(numbers("--rotation", rotation, [3, 4]))
        if len(given) == 4 and not given.any():
            raise InputError("--rotation: a quaternion may not be all zeros")
        turn = space.angles_in(given) if len(given) == 3 else space.rotation_in(given)
        entity = replace(entity, rotation=constant(quaternions.normalise(turn)[:, 0]))
    if (scale := options.get("scale")) is not None:
        factors = np.broadcast_to(column(numbers("--scale", scale, [1, 3])), (3, 1))
        if np.abs(factors).min() < 1e-12:
            raise InputError("--scale: may not be zero")
        entity = replace(entity, scale=constant(space.scale_in(factors)[:, 0]))
    return entity
