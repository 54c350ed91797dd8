"""A subject and its flags as one scene's JSON, which says all that the flags said."""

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
from iktools.scene.library import Library
from iktools.scene.loading import build_scene
from iktools.scene.model import Entity, Scene
from iktools.viewer.editing.json_edits import Json


@dataclass(frozen=True, eq=False)
class Source:
    data: Json
    path: Path  # the scene or the bare rig; the files in `data` are relative to its folder
    library: Library
    units: Units
    is_bare: bool
    files: frozenset[Path]  # every file that was read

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
    described: Json = {"name": entity.name, "model": character.rig.path.name}
    if character.body.is_humanoid:
        described["components"] = [{"type": "IKRig", "name": "handles"}]
    return {"version": 1, "entities": [described]}


def _require_same_pose(source: Source, opened: Opened) -> None:
    """A scene has no key for the space of a pose file, so the file has to name it."""
    wanted = opened.rigged()
    shown = source.build(source.data).entity(wanted.name).captured
    assert shown and wanted.captured
    if not np.allclose(shown.transforms(), wanted.captured.transforms()):
        space = opened.units.space.name
        raise InputError(f'--pose-file: to view it, add "space": "{space}" to the file')


def _without_none(data: Json) -> Json:
    return {key: value for key, value in data.items() if value is not None}
