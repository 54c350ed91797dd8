"""Poses as a glTF animation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iktools.errors import InputError, quoted
from iktools.formats.gltf.accessors import is_finite
from iktools.formats.gltf.writing.draft import Draft, Json
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, Ints, spread
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton

_PATHS = ("translation", "rotation", "scale")
# Differences that are not motion, as shares of a track's own values and of the whole rig's.
_FLOAT32_STEP = 2.0**-23
_ARITHMETIC_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class NewClip:
    name: str
    times: Floats  # (frames,), increasing
    pose: Pose  # every joint of the skeleton, over those frames
    morph_source: int | None = None  # the clip whose morph and other non-bone tracks come along
    morph_times: Floats | None = None  # (frames,): that clip's own time; None if it is `times`


@dataclass(frozen=True, eq=False)
class Keys:
    frames: Ints  # the frames of the clip that become keys
    times: Floats  # float32, from 0 up and strictly increasing


def keys_of(clip: NewClip) -> Keys:
    """Of frames that round to one time, or that come before 0, the last is kept."""
    if not len(clip.times):
        raise InputError(f"clip {quoted(clip.name)}: it has no frames")
    if not is_finite(clip.times) or (np.diff(clip.times) < 0.0).any():
        raise InputError(f"clip {quoted(clip.name)}: its times must be finite and in order")
    stored = np.maximum(clip.times, 0.0).astype(np.float32)
    frames = np.flatnonzero(np.append(stored[1:] > stored[:-1], True))
    return Keys(frames, stored[frames])


class AnimationWriter:
    """Collects the channels of one animation, and adds their data to a draft."""

    def __init__(self, draft: Draft, name: str, keys: Keys) -> None:
        self.keys = keys
        self.json: Json = {"name": name, "channels": [], "samplers": []}
        self._draft = draft
        self._inputs: dict[bool, int] = {}

    def add_channel(self, channel: Json, sampler: Json) -> None:
        self.json["channels"].append(channel | {"sampler": len(self.json["samplers"])})
        self.json["samplers"].append(sampler)

    def sampler(self, rows: Floats, *, held: bool = False) -> Json:
        """`rows` (count, width) belong to every key, or if `held` to the first and last only."""
        if held not in self._inputs:
            times = np.unique(self.keys.times[[0, -1]]) if held else self.keys.times
            self._inputs[held] = self._draft.add_accessor(times[:, None], bounds=True)
        return {"input": self._inputs[held], "output": self._draft.add_accessor(rows)}


def write_poses(draft: Draft, skeleton: Skeleton, clip: NewClip) -> AnimationWriter:
    """An animation with a channel for all that leaves the rest pose. It is not yet in `draft`."""
    writer = AnimationWriter(draft, clip.name, keys_of(clip))
    # An animation needs a channel, and takes its duration from it.
    idle = skeleton.bones[0] if skeleton.bones else 0
    tracks = list(_tracks(skeleton, clip, writer.keys.frames))
    for joint, path, values in tracks or [(idle, "rotation", skeleton.rest.rotation[:, idle])]:
        held = values.shape[-1] == 1
        rows = spread(values, min(2, len(writer.keys.times))).T if held else values.T
        target = {"node": skeleton.nodes[joint], "path": path}
        writer.add_channel({"target": target}, writer.sampler(rows, held=held))
        _replace_matrix(draft, skeleton, joint)
    return writer


def rest_transform(skeleton: Skeleton, joint: int) -> Json:
    """The translation, rotation and scale keys of a node, less those that have their default."""
    defaults = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
    values = {path: getattr(skeleton.rest, path)[:, joint, 0].tolist() for path in _PATHS}
    return {path: value for path, value in values.items() if value != defaults[path]}


def _tracks(skeleton: Skeleton, clip: NewClip, frames: Ints) -> Iterator[tuple[int, str, Floats]]:
    """(joint, path, values). The values are (components, keys), with one key if constant."""
    for path in _PATHS:
        rest = getattr(skeleton.rest, path)
        values = spread(getattr(clip.pose, path), len(clip.times))[..., frames]
        if not is_finite(values):
            raise InputError(f"clip {quoted(clip.name)}: a {path} is NaN or absurdly large")
        if path == "rotation":
            values = quaternions.unroll(quaternions.normalise(values))
            values *= np.copysign(1.0, vectors.dot(values[..., :1], rest))
        low, high = values.min(axis=-1), values.max(axis=-1)
        size = np.maximum(high, -low).max(axis=0)
        noise = _FLOAT32_STEP * size + _ARITHMETIC_NOISE * size.max()
        moves = (high - low).max(axis=0) > noise
        displaced = np.abs(values[..., 0] - rest[..., 0]).max(axis=0) > noise
        for joint in np.flatnonzero(moves | displaced).tolist():
            yield joint, path, values[:, joint] if moves[joint] else values[:, joint, :1]


def _replace_matrix(draft: Draft, skeleton: Skeleton, joint: int) -> None:
    """An animated node may not have a `matrix`."""
    nodes, index = draft.json["nodes"], skeleton.nodes[joint]
    if "matrix" in nodes[index]:
        kept = {key: item for key, item in nodes[index].items() if key not in ("matrix", *_PATHS)}
        nodes[index] = kept | rest_transform(skeleton, joint)
