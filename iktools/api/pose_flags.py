"""The flags that pose a subject: what each does to its entity, and how a scene would say that."""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from iktools.api.arguments import Numbers, PathLike, Roles, numbers
from iktools.errors import InputError, located, quoted
from iktools.formats import RIG_SUFFIXES
from iktools.formats.files import typed_path
from iktools.maths import quaternions
from iktools.maths.arrays import Floats, column
from iktools.maths.spaces import Space
from iktools.scene.keyed import constant
from iktools.scene.library import Library
from iktools.scene.model import Entity, Layer


class PoseOptions(TypedDict, total=False):
    """The flags that every command with a subject takes."""

    scene: PathLike | None
    model: PathLike | None
    roles: Roles
    clip: str | None
    clip_file: PathLike | None
    retarget: bool
    pose_file: PathLike | None
    rest: bool
    position: Numbers | None
    rotation: Numbers | None
    scale: Numbers | None
    space: str
    unit: str | float | None
    up: str | None


ANIMATION_FLAGS = ("clip", "clip_file", "pose_file")
PLACEMENT_FLAGS = ("position", "rotation", "scale")

SceneKeys = dict[str, Any]
"""Keys of an entity in a scene file. A value of None removes its key."""


def apply_pose_flags(
    entity: Entity, library: Library, space: Space, options: PoseOptions
) -> tuple[Entity, SceneKeys]:
    """The entity as the flags pose it, and the scene keys that would do the same."""
    entity, keys = _animated(entity, library, space, options)
    for key, value in _placement(space, options).items():
        changed: dict[str, Any] = {key: constant(value[:, 0])}
        entity, keys[key] = replace(entity, **changed), value[:, 0].tolist()
    return entity, keys


def _animated(
    entity: Entity, library: Library, space: Space, options: PoseOptions
) -> tuple[Entity, SceneKeys]:
    assert entity.character is not None
    name, clip_file, rig = options.get("clip"), options.get("clip_file"), entity.character.rig
    if (pose_file := options.get("pose_file")) is not None:
        if name is not None or clip_file is not None:
            raise InputError("give either --pose-file or a clip, not both")
        posed = library.with_captured_pose(entity, typed_path(pose_file), space)
        return posed, {"pose": full_path(pose_file), "animation": None}
    if name is None and clip_file is None:
        return entity, {}
    is_file = name and name.lower().endswith(RIG_SUFFIXES) and not clip_file
    if is_file and all(name != clip.name for clip in rig.clips):
        raise InputError(f"--clip: {quoted(name)} looks like a file. Pass it as --clip-file.")
    with located(None if clip_file else rig.path):
        source = typed_path(clip_file) if clip_file else None
        clip, notes = library.clip(entity.character, name, source)
    played = {"clip": name, "source": source and full_path(source), "loop": False}
    played["retarget"] = library.retargets or None
    keys = {"animation": {key: it for key, it in played.items() if it is not None}, "pose": None}
    layers, notes = (Layer(clip, loop=False),), (*entity.notes, *notes)
    return replace(entity, layers=layers, captured=None, capture=None, notes=notes), keys


def _placement(space: Space, options: PoseOptions) -> dict[str, Floats]:
    """Those of position, rotation and scale that were given, as columns in glTF's axes."""
    found = {}
    if (position := options.get("position")) is not None:
        found["position"] = space.point_in(column(numbers("--position", position, [3])))
    if (rotation := options.get("rotation")) is not None:
        given = column(numbers("--rotation", rotation, [3, 4]))
        if len(given) == 4 and not given.any():
            raise InputError("--rotation: a quaternion may not be all zeros")
        turn = space.angles_in(given) if len(given) == 3 else space.rotation_in(given)
        found["rotation"] = quaternions.normalise(turn)
    if (scale := options.get("scale")) is not None:
        factors = np.broadcast_to(column(numbers("--scale", scale, [1, 3])), (3, 1))
        if np.abs(factors).min() < 1e-12:
            raise InputError("--scale: may not be zero")
        found["scale"] = space.scale_in(factors)
    return found


def full_path(written: PathLike) -> str:
    """An absolute path with forward slashes, which a scene in any folder can use."""
    return typed_path(written).absolute().as_posix()
