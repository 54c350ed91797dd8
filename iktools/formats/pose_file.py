"""A pose, or many frames, captured from a running game. docs/recordings.md has the format."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, listed, located, quoted, unknown
from iktools.formats.fields import Fields
from iktools.formats.text import parse_typed_json, read_text
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, Ints, column, spread
from iktools.maths.spaces import GLTF, SPACES, Space
from iktools.rig.captured_pose import fit_rest, from_world, nothing_given, overlaid
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.matching import CapturedName, match_captured
from iktools.rig.pose import Pose

_FRAME_KEYS = ("bones", "placement", "targets")
_TOP_KEYS = ("version", "space", "world", *_FRAME_KEYS, "frames", "rest", "description", "$schema")
_PART_OF_KEY = {
    "translation": "translation",
    "position": "translation",
    "rotation": "rotation",
    "quaternion": "rotation",
    "scale": "scale",
}
_UNMOVED = {"translation": vectors.ZERO, "rotation": quaternions.IDENTITY, "scale": np.ones((3, 1))}
_NAMES_SHOWN = 4
_MOST_MISFIT = 0.01
_NUMBERS_A_JOINT = 10

Parts = dict[str, tuple[Ints, Floats]]
"""Of translation, rotation and scale: the frames that give it, and its values in glTF's axes."""


@dataclass(frozen=True, eq=False)
class CapturedPose:
    pose: Pose
    placement: Floats | None  # (3, 4, frames): where the model stood in the world, if that is known
    unmatched: tuple[str, ...]
    times: Floats | None = None  # (frames,), from 0; None for a single pose
    targets: Mapping[str, Parts] = field(default_factory=dict)  # by entity, in the world
    notes: tuple[str, ...] = ()


def load_pose(path: Path, character: Character, space: Space = GLTF) -> CapturedPose:
    """The poses in the file, whose numbers are in `space` unless it names its own."""
    with located(path), np.errstate(all="ignore"):
        root = Fields(parse_typed_json(read_text(path)), "")
        is_report = "schemaVersion" in root and "command" in root
        if not is_report:
            _require_known_keys(root, _TOP_KEYS)
        if root.integer("version", 1) != 1:
            raise root.error("version", "only version 1 is known")
        space = _space(root, space)
        frames, times = _frames(root) if "frames" in root else ([root], None)
        capacity.CLIP_KEYS.require(len(frames) * len(character.skeleton) * _NUMBERS_A_JOINT)
        given, unmatched = _bones(frames, "bones", character, space)
        placement, notes = _placement(root, frames, space), []
        if "rest" in root:
            rest = fit_rest(character.rig, _rest(root, character, space))
            given = rest.with_file_axes(given)
            placement = rest.placement if placement is None else placement
            if rest.misfit > _MOST_MISFIT:
                notes.append(
                    f"{path.name}: the engine's rest pose is {rest.misfit:.0%} of its size off the "
                    "model's. Positions are as recorded, but twists and hinges may be misread."
                )
        pose = _pose(character, given, placement, _is_world(root))
        times = None if times is None else times - times[0]
        return CapturedPose(pose, placement, unmatched, times, _targets(frames, space), (*notes,))


class _Transforms:
    """One thing's transform, gathered frame by frame and converted all at once."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._numbers: dict[str, dict[int, Sequence[float]]] = defaultdict(dict)

    def add(self, frame: int, fields: Fields, other_keys: tuple[str, ...] = ()) -> None:
        for key, value in fields.data.items():
            if (part := _PART_OF_KEY.get(key)) is None and key not in other_keys:
                _require_known_keys(fields, (*_PART_OF_KEY, *other_keys))
            if part is None or value is None:
                continue
            if key != part and part in fields:
                raise fields.error(key, f"means the same as {quoted(part)}. Give only one.")
            try:
                self._numbers[part][frame] = self._value(key, value)
            except InputError as error:
                raise fields.error(key, str(error)) from None

    def parts(self) -> Parts:
        space = self._space
        converters = {
            "translation": space.point_in,
            "rotation": lambda it: space.rotation_in(quaternions.normalise(it)),
            "scale": space.scale_in,
        }
        return {
            part: (np.array(list(given)), converters[part](np.array(list(given.values()), float).T))
            for part, given in self._numbers.items()
        }

    def _value(self, key: str, value: Any) -> Sequence[float]:
        if _PART_OF_KEY[key] == "translation":
            return _numbers(value, "3 numbers", 3)
        if key == "scale":
            factors = value if isinstance(value, list | dict) else [value] * 3
            return _numbers(factors, "1 or 3 numbers", 3)
        if key == "rotation":
            numbers = _numbers(value, "a quaternion [x, y, z, w] or 3 angles in degrees", 3, 4)
        else:
            numbers = _numbers(value, "4 numbers: x, y, z, w", 4)
        if len(numbers) == 3:
            return list(self._space.rotation_out(self._space.angles_in(column(numbers)))[:, 0])
        if not 0.9 < (size := math.hypot(*numbers)) < 1.1:
            raise InputError(f"a quaternion has length 1, but this one has {size:.3g}")
        return numbers


def _numbers(value: Any, expected: str, *counts: int) -> list[float]:
    """A list of numbers, or an object with x, y, z and perhaps w."""
    if isinstance(value, dict):
        folded = {key.casefold(): number for key, number in value.items()}
        axes = "xyzw"[: len(value)]
        value = [folded[axis] for axis in axes] if set(folded) == set(axes) else None
    if not isinstance(value, list) or len(value) not in counts:
        raise InputError(f"expected {expected}")
    most = capacity.LARGEST_NUMBER
    for number in value:
        if type(number) not in (int, float) or not -most <= number <= most:
            raise InputError(f"expected finite numbers no larger than {most:g}, without quotes")
    return value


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


def _frames(root: Fields) -> tuple[list[Fields], Floats]:
    """Of frames at one time the last counts, as when a paused game goes on recording."""
    if clash := [key for key in ("bones", "targets") if key in root]:
        raise root.error(clash[0], 'with "frames", each frame has its own')
    capacity.FRAMES.require(len(root.array("frames")))
    by_time: dict[float, Fields] = {}
    for frame in root.children("frames"):
        _require_known_keys(frame, ("time", *_FRAME_KEYS))
        with located(frame.place_of("time")):
            time = _numbers([frame.data.get("time")], "a time in seconds", 1)[0]
            if by_time and time < (last := next(reversed(by_time))):
                raise InputError(f"{time:g} s comes before the frame above it, at {last:g} s")
        by_time[time] = frame
    if not by_time:
        raise root.error("frames", "expected at least one frame")
    return list(by_time.values()), np.array(list(by_time), dtype=float)


def _bones(
    frames: list[Fields], key: str, character: Character, space: Space
) -> tuple[Pose, tuple[str, ...]]:
    """The parts that are given, with NaN for the others, and the names that match no joint."""
    # A list may name a bone twice, when the rig has two of that name.
    gathered: dict[tuple[CapturedName, int], _Transforms] = defaultdict(lambda: _Transforms(space))
    for index, frame in enumerate(frames):
        seen: dict[CapturedName, int] = {}
        for name, entry, other_keys in _entries(frame, key):
            seen[name] = seen.get(name, -1) + 1
            gathered[name, seen[name]].add(index, entry, other_keys)
    capacity.NODES.require(len(gathered))
    names, bones = [name for name, _ in gathered], list(gathered.values())
    if not (matches := match_captured(names, character)):
        raise frames[0].error(key, _why_none(names, character))
    given = nothing_given(len(character.skeleton), len(frames))
    for joint, index in matches.items():
        for part, (at, values) in bones[index].parts().items():
            getattr(given, part)[:, joint, at] = values
    matched = set(matches.values())
    unmatched = (name.label for index, name in enumerate(names) if index not in matched)
    return given, tuple(dict.fromkeys(unmatched))


def _entries(frame: Fields, key: str) -> Iterator[tuple[CapturedName, Fields, tuple[str, ...]]]:
    """Each bone's name, its transform, and the other keys that may stand beside that."""
    bones = frame.data.get(key)
    if not bones or not isinstance(bones, dict | list):
        raise frame.error(key, "expected an object or a list with at least one bone")
    with located(frame.place_of(key)):
        capacity.NODES.require(len(bones))
    if isinstance(bones, dict):
        for name, entry in bones.items():
            yield CapturedName(name), Fields(entry, f"{frame.place_of(key)}[{quoted(name)}]"), ()
        return
    for entry in frame.children(key):
        name = CapturedName(entry.text("name"), entry.integer("node") if "node" in entry else None)
        if "local" in entry:  # a report's entry, whose other keys are results
            yield name, entry.child("local"), ()
        else:
            yield name, entry, ("name", "node")
        if "name" not in entry and "node" not in entry:
            raise InputError(f'{entry.place}: needs a "name" or a "node"')


def _why_none(names: list[CapturedName], character: Character) -> str:
    skeleton = character.skeleton
    given = listed((name.label for name in names[:_NAMES_SHOWN]), "and")
    known = listed(map(skeleton.label, skeleton.bones[:_NAMES_SHOWN]), "and")
    return f"none matches the model. These start with {given}; the model's with {known}."


def _rest(root: Fields, character: Character, space: Space) -> Pose:
    rest, _ = _bones([root], "rest", character, space)
    if not _is_world(root) or np.isnan(rest.translation).all():
        raise root.error("rest", 'it needs "world": true, and the positions of bones')
    return rest


def _placement(root: Fields, frames: list[Fields], space: Space) -> Floats | None:
    """A frame that leaves out a part of it keeps that of the frame before."""
    gathered = _Transforms(space)
    for index, frame in [(0, root), *enumerate(frames)]:
        gathered.add(index, frame.child("placement"))
    if not any("placement" in frame for frame in (root, *frames)):
        return None
    parts = dict(_UNMOVED)
    for part, (at, values) in gathered.parts().items():
        latest = at.searchsorted(np.arange(len(frames)), side="right") - 1
        parts[part] = values[:, np.maximum(latest, 0)]
    if not parts["scale"].all():
        raise root.error("placement", "a scale of 0 leaves nothing to measure")
    return transforms.compose(**{part: spread(it, len(frames)) for part, it in parts.items()})


def _targets(frames: list[Fields], space: Space) -> dict[str, Parts]:
    gathered: dict[str, _Transforms] = defaultdict(lambda: _Transforms(space))
    for index, frame in enumerate(frames):
        for name, entry in frame.child("targets").data.items():
            entry = {"position": entry} if isinstance(entry, list) else entry
            gathered[name].add(index, Fields(entry, f"{frame.place_of('targets')}[{quoted(name)}]"))
        capacity.ENTITIES.require(len(gathered))
    return {name: each.parts() for name, each in gathered.items()}


def _pose(character: Character, given: Pose, placement: Floats | None, is_world: bool) -> Pose:
    skeleton, above = character.skeleton, transforms.IDENTITY if placement is None else placement
    pose = from_world(skeleton, given, above) if is_world else overlaid(skeleton.rest, given)
    if not (np.abs(world_transforms(skeleton, pose, above)) <= capacity.LARGEST_PRODUCT).all():
        raise InputError("bones: their scales multiply to an absurdly large size")
    return pose
