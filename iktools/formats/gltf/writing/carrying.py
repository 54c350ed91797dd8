"""Carrying along what a clip animates besides the skeleton: morph weights, materials, lights."""

from typing import cast, get_args

from iktools.formats.gltf.accessors import WIDTHS, read_accessor, require_finite
from iktools.formats.gltf.animations import channel_target
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.fields import Fields
from iktools.formats.gltf.writing.clips import AnimationWriter
from iktools.formats.gltf.writing.draft import Json
from iktools.maths.arrays import Floats
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import Interpolation, Property, Track, TrackBundle


def carry_other_channels(
    writer: AnimationWriter,
    document: Document,
    skeleton: Skeleton,
    source: Fields,
    source_times: Floats | None,
) -> None:
    """`source_times` (frames,) is the time in `source` at each frame; None if the two agree."""
    samplers, keys = source.children("samplers"), writer.keys
    times = keys.times.astype(float) if source_times is None else source_times[keys.frames]
    for channel in source.children("channels"):
        node, path = channel_target(document, channel) or (None, "")
        if node in skeleton.joint_of_node and path in get_args(Property):
            continue
        sampler = samplers[channel.index("sampler", len(samplers), "sampler")]
        # A sampler that outlasts the new clip would lengthen it.
        if source_times is None and _timeline(document, sampler)[-1] <= times[-1]:
            writer.add_channel(channel.data, sampler.data)
        else:
            rows = _resample(document, sampler, times, is_rotation=path == "rotation")
            stepped: Json = {"interpolation": "STEP"} if _interpolation(sampler) == "STEP" else {}
            writer.add_channel(channel.data, writer.sampler(rows) | stepped)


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
