"""A motion as a glTF animation."""

from typing import cast, get_args

import numpy as np

from iktools.formats.fields import Fields
from iktools.formats.gltf.accessors import WIDTHS, read_accessor, require_finite
from iktools.formats.gltf.animations import channel_target
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.draft import Draft, Json
from iktools.maths import quaternions
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip
from iktools.rig.motion import Motion
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES, SAME_TIME, Interpolation, Property, Track, TrackBundle


class AnimationWriter:
    """Collects the channels of one animation, and adds their data to a draft."""

    def __init__(self, draft: Draft, name: str, outputs: dict[int, int] | None = None) -> None:
        """`outputs` are the accessors that already hold some rows, by the `id` of those."""
        self.json: Json = ({"name": name} if name else {}) | {"channels": [], "samplers": []}
        self._draft = draft
        self._inputs: dict[bytes, int] = {}
        self._outputs = outputs or {}

    def add_channel(self, channel: Json, sampler: Json) -> None:
        self.json["channels"].append(channel | {"sampler": len(self.json["samplers"])})
        self.json["samplers"].append(sampler)

    def sampler(self, times: Floats, rows: Floats, interpolation: Interpolation) -> Json:
        """`rows` (count, width) are shared evenly among `times`.

        Stored times must rise from 0 as float32, so of keys that fall together the last is kept.
        """
        stored = np.maximum(times, 0.0).astype(np.float32)
        if not (kept := np.append(stored[1:] > stored[:-1], True)).all():
            stored, rows = stored[kept], rows[kept.repeat(len(rows) // len(times))]
        if (key := stored.tobytes()) not in self._inputs:
            self._inputs[key] = self._draft.add_accessor(stored[:, None], bounds=True)
        output = self._outputs.get(id(rows))
        output = self._draft.add_accessor(rows) if output is None else output
        sampler: Json = {"input": self._inputs[key], "output": output}
        return sampler if interpolation == "LINEAR" else sampler | {"interpolation": interpolation}


def animation_of(draft: Draft, motion: Motion) -> Json:
    """The motion's animation. Its data is added to `draft`, and the animation itself is not."""
    rig, skeleton, source = motion.character.rig, motion.skeleton, motion.source
    own = source if source in rig.clips else None
    document = rig.original if isinstance(rig.original, Document) else None
    outputs = _plain_outputs(document, own, skeleton) if document and own else {}
    writer = AnimationWriter(draft, motion.name, outputs)
    for track in motion.tracks:
        rows = track.values
        is_turn = track.property == "rotation" and track.interpolation != "CUBICSPLINE"
        if is_turn and rows.dtype != np.float32:  # quantised keys are a little off length 1
            rows = quaternions.normalise(rows.T.astype(float)).T
        sampler = writer.sampler(track.times, np.asarray(rows, np.float32), track.interpolation)
        target = {"node": skeleton.nodes[track.joint], "path": track.property}
        writer.add_channel({"target": target}, sampler)
        _replace_matrix(draft, skeleton, track.joint)
    if document and own:
        animation = document.item("animations", own.index)
        _carry_other_channels(writer, document, animation, motion)
        if motion.replaces is own:  # games keep a clip's events and settings here
            kept = {"extras", "extensions"} & animation.data.keys()
            writer.json |= {key: animation.data[key] for key in sorted(kept)}
    return writer.json


def _plain_outputs(document: Document, clip: Clip, skeleton: Skeleton) -> dict[int, int]:
    """The accessors of the clip's own values, so that an untouched track is not stored twice.

    Only those that any reader can decode: not compressed, sparse, strided or quantised.
    """
    animation = document.item("animations", clip.index)
    samplers, found = animation.children("samplers"), {}
    channels = {channel_target(document, it): it for it in animation.children("channels")}
    for track in clip.tracks:
        channel = channels[skeleton.nodes[track.joint], track.property]
        index = samplers[channel.integer("sampler")].integer("output")
        accessor = document.item("accessors", index)
        if (
            track.values.dtype == np.float32
            and "sparse" not in accessor
            and "bufferView" in accessor
        ):
            view = document.item("bufferViews", accessor.integer("bufferView"))
            if "extensions" not in view and "byteStride" not in view:
                found[id(track.values)] = index
    return found


def rest_transform(skeleton: Skeleton, joint: int) -> Json:
    """The translation, rotation and scale keys of a node, less those that have their default."""
    defaults = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
    values = {path: getattr(skeleton.rest, path)[:, joint, 0].tolist() for path in PROPERTIES}
    return {path: value for path, value in values.items() if value != defaults[path]}


def _replace_matrix(draft: Draft, skeleton: Skeleton, joint: int) -> None:
    """An animated node may not have a `matrix`."""
    nodes, index = draft.json["nodes"], skeleton.nodes[joint]
    if "matrix" in nodes[index]:
        kept = {
            key: item for key, item in nodes[index].items() if key not in ("matrix", *PROPERTIES)
        }
        nodes[index] = kept | rest_transform(skeleton, joint)


def _carry_other_channels(
    writer: AnimationWriter, document: Document, source: Fields, motion: Motion
) -> None:
    """Carry what `source` animates besides the skeleton: morph weights, materials, lights."""
    samplers, times, played = source.children("samplers"), motion.times, motion.source_times
    for channel in source.children("channels"):
        node, path = channel_target(document, channel) or (None, "")
        if node in motion.skeleton.joint_of_node and path in PROPERTIES:
            continue
        sampler = samplers[channel.index("sampler", len(samplers), "sampler")]
        # A sampler that outlasts the new clip would lengthen it.
        fits = motion.keyed or _timeline(document, sampler)[-1] <= times[-1] + SAME_TIME
        if played is None and fits:
            writer.add_channel(channel.data, sampler.data)
        else:
            at = times if played is None else played
            rows = _resample(document, sampler, at, is_rotation=path == "rotation")
            kind: Interpolation = "STEP" if _interpolation(sampler) == "STEP" else "LINEAR"
            writer.add_channel(channel.data, writer.sampler(times, rows, kind))


def _timeline(document: Document, sampler: Fields) -> Floats:
    index = document.index(sampler, "input", "accessors")
    times = require_finite(read_accessor(document, index, "SCALAR"), index)
    if not len(times):
        raise sampler.error("input", "has no keys")
    return times[:, 0].astype(float)


def _interpolation(sampler: Fields) -> Interpolation:
    name = sampler.text("interpolation", "LINEAR")
    if name not in get_args(Interpolation):
        raise sampler.error("interpolation", "is not STEP, LINEAR or CUBICSPLINE")
    return cast(Interpolation, name)


def _resample(document: Document, sampler: Fields, times: Floats, *, is_rotation: bool) -> Floats:
    """The sampler's output at `times`, as accessor rows. Each morph weight takes a row."""
    index = document.index(sampler, "output", "accessors")
    kind = document.item("accessors", index).text("type")
    if kind not in WIDTHS or (is_rotation and kind != "VEC4"):
        raise sampler.error("output", "has a type that cannot be resampled")
    stored = require_finite(read_accessor(document, index, kind), index)
    timeline, interpolation = _timeline(document, sampler), _interpolation(sampler)
    needed = len(timeline) * (3 if interpolation == "CUBICSPLINE" else 1)
    if not len(stored) or len(stored) % needed or (is_rotation and len(stored) != needed):
        raise sampler.error("output", f"has {len(stored)} values, which do not fit its keys")
    # Everything but a rotation is interpolated number by number, as a translation is.
    sampled_as: Property = "rotation" if is_rotation else "translation"
    track = Track(0, sampled_as, interpolation, timeline, stored.reshape(needed, -1))
    rows = TrackBundle([track]).sample(times)[:, 0].T.reshape(-1, WIDTHS[kind])
    return rows.astype(stored.dtype)
