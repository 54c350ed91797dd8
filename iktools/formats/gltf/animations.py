"""A glTF's animations as clips. Only key times are read until a clip is sampled."""

import re
from functools import partial
from typing import cast, get_args

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.fields import Fields
from iktools.formats.gltf.accessors import read_accessor, require_finite
from iktools.formats.gltf.document import Document
from iktools.maths.arrays import Floats, is_finite
from iktools.rig.clip import Clip
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import Interpolation, Property, Track

_ACCESSOR_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3"}
_INTERPOLATIONS = get_args(Interpolation)
_KEYS_COPIED = 250_000


def read_clips(document: Document, skeleton: Skeleton) -> list[Clip]:
    reader = _ClipReader(document, skeleton)
    return [reader.clip(*entry) for entry in enumerate(document.root.children("animations"))]


def channel_target(document: Document, channel: Fields) -> tuple[int, str] | None:
    """The node and the path that a channel animates, if it animates a node."""
    target = channel.child("target")
    path = target.text("path")
    if path == "pointer":
        pointer = target.child("extensions").child("KHR_animation_pointer").text("pointer")
        found = re.fullmatch(r"/nodes/([0-9]{1,9})/(\w+)", pointer)
        return (int(found[1]), found[2]) if found else None
    return (document.index(target, "node", "nodes"), path) if "node" in target else None


class _ClipReader:
    def __init__(self, document: Document, skeleton: Skeleton) -> None:
        self._document = document
        self._skeleton = skeleton
        self._accessor_count = document.count("accessors")
        self._timelines: dict[int, Floats] = {}

    def clip(self, index: int, animation: Fields) -> Clip:
        inputs = {
            sampler.index("input", self._accessor_count, "accessor")
            for sampler in animation.children("samplers")
        }
        duration = max([0.0, *(float(self._timeline(accessor)[-1]) for accessor in inputs)])
        read_tracks = partial(self._tracks, animation)
        return Clip(animation.text("name"), index, duration, self._skeleton.rest, read_tracks)

    def _timeline(self, accessor: int) -> Floats:
        if accessor not in self._timelines:
            stored = read_accessor(self._document, accessor, "SCALAR")[:, 0]
            with located(f"accessors[{accessor}]"):
                capacity.CLIP_KEYS.require(len(stored))
                if not len(stored):
                    raise InputError("a track has no keys")
            times = require_finite(stored, accessor).astype(float)
            if (times[1:] < times[:-1]).any():
                raise InputError(f"accessors[{accessor}]: its key times go backwards")
            self._timelines[accessor] = times
        return self._timelines[accessor]

    def _tracks(self, animation: Fields) -> list[Track]:
        with located(self._document.path):
            samplers = animation.children("samplers")
            tracks: dict[tuple[int, str], tuple[Track, Fields]] = {}
            for channel in animation.children("channels"):
                target = channel_target(self._document, channel)
                if target and target[0] in self._skeleton.joint_of_node:
                    sampler = samplers[channel.index("sampler", len(samplers), "sampler")]
                    if target[1] in _ACCESSOR_TYPES:
                        tracks[target] = self._track(sampler, *target), sampler
            values = [track.values for track, _ in tracks.values()]
            with located(animation.place):
                capacity.CLIP_KEYS.require(keys := sum(map(len, values)))
            # One test of all values costs far less than one for each track, but copies them.
            if keys > _KEYS_COPIED or (keys and not is_finite(np.concatenate(values, axis=None))):
                for track, sampler in tracks.values():
                    require_finite(track.values, sampler.integer("output"))
        return [track for track, _ in tracks.values()]

    def _track(self, sampler: Fields, node: int, path: str) -> Track:
        interpolation = sampler.text("interpolation", "LINEAR")
        if interpolation not in _INTERPOLATIONS:
            cause = f"{quoted(interpolation)} is not STEP, LINEAR or CUBICSPLINE"
            raise sampler.error("interpolation", cause)
        times = self._timeline(sampler.integer("input"))
        output = sampler.index("output", self._accessor_count, "accessor")
        values = read_accessor(self._document, output, _ACCESSOR_TYPES[path])
        needed = len(times) * (3 if interpolation == "CUBICSPLINE" else 1)
        if len(values) != needed:
            raise sampler.error("output", f"has {len(values)} values, but its keys need {needed}")
        joint = self._skeleton.joint_of_node[node]
        return Track(joint, cast(Property, path), cast(Interpolation, interpolation), times, values)
