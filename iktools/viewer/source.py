"""A subject and its flags as one scene's JSON, and noticing when one of its files is saved."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from iktools.api.arguments import PathLike
from iktools.api.pose_flags import PoseOptions
from iktools.api.subjects import Opened, open_subject
from iktools.diagnose.units import Units
from iktools.errors import InputError
from iktools.formats import STANDARD_INPUT
from iktools.formats.files import beside
from iktools.maths.spaces import GLTF
from iktools.render.text import printable
from iktools.scene.library import Library
from iktools.scene.loading import build_scene
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Playback
from iktools.viewer.json_edits import Json

ANIMATION_KEYS = ("animation", "pose")

_Stamp = tuple[int, int, int] | None


@dataclass(frozen=True, eq=False)
class Source:
    data: Json
    path: Path  # the scene or the bare rig; the files in `data` are relative to its folder
    library: Library
    units: Units
    is_bare: bool
    files: frozenset[Path]  # every file that was read

    @property
    def title(self) -> str:
        return f"{printable(self.path.name)} · iktools"

    def animation_of(self, name: str) -> Json:
        """The keys that animate or pose the entity in the file, if it has any."""
        described: Json = next((it for it in self.data["entities"] if it["name"] == name), {})
        return {key: described[key] for key in ANIMATION_KEYS if described.get(key)}

    def build(self, data: Json) -> Scene:
        return build_scene(data, self.path, self.library)

    def text(self, data: Json, full_paths: bool) -> str:
        """`data` as a file. With `full_paths` it finds its models from any folder."""
        if full_paths:
            data = data | {"entities": [self._anchored(entity) for entity in data["entities"]]}
        return json.dumps(data, indent=2) + "\n"

    def _anchored(self, entity: Json) -> Json:
        def anchored(part: Json, *keys: str) -> Json:
            files = {key: beside(self.path.parent, part[key]) for key in keys if part.get(key)}
            return part | {key: file.absolute().as_posix() for key, file in files.items()}

        entity, played = anchored(entity, "model", "pose"), entity.get("animation")
        if isinstance(played, list):
            return entity | {"animation": [anchored(layer, "source") for layer in played]}
        return entity | {"animation": anchored(played, "source")} if played else entity


class Watcher:
    def __init__(self, source: Source) -> None:
        paths = source.files if source.path.is_file() else ()  # a pipe cannot be read again
        self._loaded = self._last_seen = {path: _stamp(path) for path in paths}

    def has_changed(self) -> bool:
        """True once for each save, when two looks in a row agree that the writing is over."""
        before, self._last_seen = self._last_seen, {path: _stamp(path) for path in self._loaded}
        if self._last_seen != before or self._last_seen == self._loaded:
            return False
        self._loaded = self._last_seen
        return True


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def read_source(subject: PathLike, **options: Unpack[PoseOptions]) -> Source:
    opened = open_subject(subject, **options)
    assert opened.path is not None
    data = opened.scene_file.data if opened.scene_file else _scene_around(opened.rigged())
    if opened.flag_keys:
        rigged = opened.rigged()
        entities = [
            _without_none(each | opened.flag_keys) if each["name"] == rigged.name else each
            for each in data["entities"]
        ]
        data = data | {"entities": entities}
    for entity in opened.scene.entities:
        if entity.character:  # now, so that a damaged mesh fails the load and not the drawing
            _ = entity.character.rig.meshes
    roles = options.get("roles")
    files = opened.library.paths | ({Path(roles)} if isinstance(roles, str | Path) else set())
    is_bare = opened.scene_file is None
    source = Source(
        data,
        opened.path,
        opened.library,
        opened.units,
        is_bare,
        frozenset(files - {STANDARD_INPUT}),
    )
    if options.get("pose_file") and opened.units.space is not GLTF:
        _require_same_pose(source, opened)
    return source


def _scene_around(entity: Entity) -> Json:
    character = entity.character
    assert character is not None and character.rig.path is not None
    return {"version": 1, "entities": [{"name": entity.name, "model": character.rig.path.name}]}


def _require_same_pose(source: Source, opened: Opened) -> None:
    """A scene has no key for the space of a pose file, so the file has to name it."""
    name, ends = opened.rigged().name, np.array([0.0, opened.scene.duration])
    wanted, shown = (
        Playback(scene).at(ends, frozenset(scene.by_name)).actor(name).world()
        for scene in (opened.scene, source.build(source.data))
    )
    if not np.allclose(shown, wanted):
        space = opened.units.space.name
        raise InputError(f'--pose-file: to view it, add "space": "{space}" to the file')


def _without_none(data: Json) -> Json:
    return {key: value for key, value in data.items() if value is not None}
