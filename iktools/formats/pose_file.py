"""A pose captured from a running game. docs/engines.md describes the format."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, listed, located, quoted, unknown
from iktools.formats.fields import Fields
from iktools.formats.files import read_bytes
from iktools.formats.text import decode_text, parse_typed_json
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, column
from iktools.maths.spaces import GLTF, SPACES, Space
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.matching import CapturedName, match_captured
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES

_TOP_KEYS = ("version", "space", "world", "placement", "bones", "description", "$schema")
_PART_OF_KEY = {
    "translation": "translation",
    "position": "translation",
    "rotation": "rotation",
    "quaternion": "rotation",
    "scale": "scale",
}
_NAMES_SHOWN = 4
_LARGEST_WORLD_NUMBER = 1e30

_Parts = dict[str, Floats]
"""Those of translation (3, 1), rotation (4, 1) and scale (3, 1) that were given, in glTF's axes."""


@dataclass(frozen=True, eq=False)
class CapturedPose:
    pose: Pose  # one frame
    placement: Floats | None  # (3, 4, 1): where the model stood in the world, if the file says
    unmatched: tuple[str, ...]


def load_pose(path: Path, character: Character, space: Space = GLTF) -> CapturedPose:
    """The pose in the file, whose numbers are in `space` unless it names its own."""
    with located(path), np.errstate(all="ignore"):
        root = Fields(parse_typed_json(decode_text(read_bytes(path, capacity.TEXT_BYTES))), "")
        is_report = "schemaVersion" in root and "command" in root
        if not is_report:
            _require_known_keys(root, _TOP_KEYS)
        if root.integer("version", 1) != 1:
            raise root.error("version", "only version 1 is known")
        space = _space(root, space)
        placement = _placement(root, space)
        bones = _bones(root, space)
        matches = match_captured([name for name, _ in bones], character)
        if not matches:
            raise root.error("bones", _why_none([name for name, _ in bones], character.skeleton))
        parts = {joint: bones[index][1] for joint, index in matches.items()}
        pose = _pose(character.skeleton, parts, placement, _is_world(root))
    matched = set(matches.values())
    unmatched = (name.label for index, (name, _) in enumerate(bones) if index not in matched)
    return CapturedPose(pose, placement, tuple(dict.fromkeys(unmatched)))


def _require_known_keys(fields: Fields, known: Collection[str]) -> None:
    for key in fields.data:
        if key not in known:
            error = unknown("key", key, known)
            raise InputError(f"{fields.place}: {error}") if fields.place else error


def _space(root: Fields, default: Space) -> Space:
    name = root.text("space", default.name)
    if name.casefold() not in SPACES:
        raise root.error("space", str(unknown("space", name, SPACES)))
    return SPACES[name.casefold()]


def _is_world(root: Fields) -> bool:
    if "world" in root and not isinstance(root.data["world"], bool):
        raise root.error("world", "expected true or false")
    return bool(root.data.get("world"))


def _placement(root: Fields, space: Space) -> Floats | None:
    if "placement" not in root:
        return None
    unmoved = {"translation": vectors.ZERO, "rotation": quaternions.IDENTITY}
    parts = unmoved | {"scale": column((1, 1, 1))} | _parts(root.child("placement"), space)
    if not parts["scale"].all():
        raise root.error("placement", "a scale of 0 leaves nothing to measure")
    return transforms.compose(**parts)


def _bones(root: Fields, space: Space) -> list[tuple[CapturedName, _Parts]]:
    bones = root.data.get("bones")
    if not bones or not isinstance(bones, dict | list):
        raise root.error("bones", "expected an object or a list with at least one bone")
    with located("bones"):
        capacity.NODES.require(len(bones))
    if isinstance(bones, list):
        return [_listed_bone(entry, space) for entry in root.children("bones")]
    return [
        (CapturedName(name), _parts(Fields(entry, f"bones[{quoted(name)}]"), space))
        for name, entry in bones.items()
    ]


def _listed_bone(entry: Fields, space: Space) -> tuple[CapturedName, _Parts]:
    name = CapturedName(entry.text("name"), entry.integer("node") if "node" in entry else None)
    if "local" in entry:  # a report's entry, whose other keys are results
        parts = _parts(entry.child("local"), space)
    else:
        parts = _parts(entry, space, ("name", "node"))
    if "name" not in entry and "node" not in entry:
        raise InputError(f'{entry.place}: needs a "name" or a "node"')
    return name, parts


def _parts(fields: Fields, space: Space, other_keys: tuple[str, ...] = ()) -> _Parts:
    _require_known_keys(fields, (*_PART_OF_KEY, *other_keys))
    parts = {}
    for key, part in _PART_OF_KEY.items():
        if key not in fields:
            continue
        if part in parts:
            raise fields.error(key, f"means the same as {quoted(part)}. Give only one.")
        with located(fields.place_of(key)):
            parts[part] = _value(key, fields.data[key], space)
    return parts


def _value(key: str, value: Any, space: Space) -> Floats:
    if _PART_OF_KEY[key] == "translation":
        return space.point_in(_numbers(value, "3 numbers", 3))
    if key == "scale":
        spread = value if isinstance(value, list | dict) else [value] * 3
        return space.scale_in(_numbers(spread, "1 or 3 numbers", 3))
    if key == "rotation":
        numbers = _numbers(value, "a quaternion [x, y, z, w] or 3 angles in degrees", 3, 4)
    else:
        numbers = _numbers(value, "4 numbers: x, y, z, w", 4)
    if len(numbers) == 3:
        return space.angles_in(numbers)
    if not 0.9 < (size := vectors.length(numbers)[0]) < 1.1:
        raise InputError(f"a quaternion has length 1, but this one has {size:.3g}")
    return space.rotation_in(quaternions.normalise(numbers))


def _numbers(value: Any, expected: str, *counts: int) -> Floats:
    """A list of numbers, or an object with x, y, z and perhaps w, as a column."""
    if isinstance(value, dict):
        folded = {key.casefold(): number for key, number in value.items()}
        axes = "xyzw"[: len(value)]
        value = [folded[axis] for axis in axes] if set(folded) == set(axes) else None
    if not isinstance(value, list) or len(value) not in counts:
        raise InputError(f"expected {expected}")
    most = capacity.LARGEST_NUMBER
    if not all(type(number) in (int, float) and abs(number) <= most for number in value):
        raise InputError(f"expected finite numbers no larger than {most:g}, without quotes")
    return column(value)


def _why_none(names: list[CapturedName], skeleton: Skeleton) -> str:
    given = listed((name.label for name in names[:_NAMES_SHOWN]), "and")
    known = listed(map(skeleton.label, skeleton.bones[:_NAMES_SHOWN]), "and")
    return f"none matches the model. These start with {given}; the model's with {known}."


def _pose(
    skeleton: Skeleton, parts: Mapping[int, _Parts], placement: Floats | None, is_world: bool
) -> Pose:
    above = transforms.IDENTITY if placement is None else placement
    pose = _from_world(skeleton, parts, above) if is_world else _overlaid(skeleton.rest, parts)
    if not (np.abs(world_transforms(skeleton, pose, above)) <= _LARGEST_WORLD_NUMBER).all():
        raise InputError("bones: their scales multiply to an absurdly large size")
    return pose


def _overlaid(pose: Pose, parts: Mapping[int, _Parts]) -> Pose:
    arrays: _Parts = {part: getattr(pose, part).copy() for part in PROPERTIES}
    for joint, given in parts.items():
        for part, value in given.items():
            arrays[part][:, joint] = value
    return Pose(**arrays)


def _from_world(skeleton: Skeleton, parts: Mapping[int, _Parts], placement: Floats) -> Pose:
    """The local pose in which joints have these world `parts`, and are otherwise at rest."""
    local = skeleton.rest.transforms()
    world = np.empty_like(local)
    for depth, (level, parents) in enumerate(skeleton.levels):
        above = world.take(parents, axis=2) if depth else placement[:, :, None]
        resting = Pose(*transforms.decompose(transforms.multiply(above, local[:, :, level])))
        joints = range(level.start, level.stop)
        given = {row: parts[joint] for row, joint in enumerate(joints) if joint in parts}
        moved = transforms.multiply(
            transforms.inverse(above), _overlaid(resting, given).transforms()
        )
        local[:, :, level][:, :, list(given)] = moved[:, :, list(given)]
        world[:, :, level] = transforms.multiply(above, local[:, :, level])
    translation, rotation, scale = transforms.decompose(local)
    found = {}
    for joint, known in parts.items():
        found[joint] = {"translation": translation[:, joint]} if "translation" in known else {}
        if known.keys() - {"translation"}:  # a mirror may pass from one of these to the other
            found[joint] |= {"rotation": rotation[:, joint], "scale": scale[:, joint]}
    return _overlaid(skeleton.rest, found)
