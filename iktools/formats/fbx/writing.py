"""A copy of a binary FBX with takes added or replaced. All else stays byte for byte."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from iktools.errors import InputError, listed, quoted
from iktools.formats import Encoded
from iktools.formats.fbx import channels, records
from iktools.formats.fbx.objects import Objects, name_of, properties_of
from iktools.formats.fbx.parsing import version_of
from iktools.formats.fbx.reading import FbxFile
from iktools.formats.fbx.records import NodeRecord, record
from iktools.formats.fbx.ufbx_child import DEFAULT_TAKE, PIVOTS
from iktools.maths import batches
from iktools.maths.arrays import Floats, Ints
from iktools.rig.clip import Clip
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from iktools.rig.tracks import SAME_TIME

_KINDS = (b"AnimationStack", b"AnimationLayer", b"AnimationCurveNode", b"AnimationCurve")
_PROPERTIES = {"T": b"Translation", "R": b"Rotation", "S": b"Scaling"}
_TRANSFORM = {
    *(b"Lcl " + name for name in _PROPERTIES.values()),
    *(name.encode() for name in ("PreRotation", "PostRotation", *PIVOTS)),
}
_LINEAR_KEY = 0x104
_DEFAULT_WEIGHTS = np.array([0, 0, 0x0D050D05, 0], np.int32).view(np.float32)  # a third each


def refusal(rig: Rig, clips: int) -> str:
    """Why `rig` cannot be written as FBX, if it cannot."""
    if not isinstance(rig.original, FbxFile):
        return "an FBX is written by patching the original, and the model is not an FBX"
    data = rig.original.data
    if not data.startswith(records.MAGIC):
        return "only a binary FBX can be patched, and the model is ASCII"
    if version_of(data) < 7000:
        return f"only FBX 7000 (2011) and later can be patched, and the model is {version_of(data)}"
    return ""


def write(rig: Rig, motions: Sequence[Motion], suffix: str) -> Encoded:
    assert isinstance(rig.original, FbxFile)
    patch = _Patch(rig, rig.original)
    for motion in motions:
        patch.add_take(motion)
    for old, new in patch.replaced.items():
        patch.objects.put_in_place_of(new, old, _KINDS)
    if patch.freed:
        patch.notes.append(
            f"The limits of {listed(patch.freed, 'and')} were switched off:"
            " the Autodesk SDK would have clamped the new pose to them."
        )
    return Encoded(patch.objects.to_bytes(), tuple(patch.notes))


def _clip_in_step(motion: Motion) -> Clip | None:
    """The clip that the motion comes from, if it plays all of that at its own times."""
    played = motion.times if motion.source_times is None else motion.source_times
    is_whole = motion.source and abs(motion.source.duration - motion.times[-1]) < SAME_TIME
    return motion.source if is_whole and np.abs(played - motion.times).max() < SAME_TIME else None


class _Patch:
    def __init__(self, rig: Rig, file: FbxFile) -> None:
        self.objects = Objects(file.data)
        self.notes: list[str] = []
        self.freed: dict[str, None] = {}
        self.replaced: dict[NodeRecord, NodeRecord] = {}  # old take: new take
        self._rig, self._file, self._nodes = rig, file, channels.Nodes(file, rig.skeleton)
        self._models, self._stacks = map(self.objects.all, (b"Model", b"AnimationStack"))
        counts = len(self._nodes.all), len(file.scene["takes"])
        if (len(self._models), len(self._stacks)) != counts:
            raise InputError("its objects are too irregular to be patched. Write a .glb instead.")

    def add_take(self, motion: Motion) -> None:
        """Add `motion` as a take.

        The curves that it leaves unchanged are copied from its source.
        """
        source, start = self._source(motion)
        old = self._namesake(motion)
        name = name_of(old) if old else (motion.name or DEFAULT_TAKE).encode()
        changed = self._changed(motion, _clip_in_step(motion) if source else None)
        ticks = self._ticks(start + motion.times)
        stack = self._stack(name, np.append(self._ticks(np.array([start])), ticks[-1]))
        layers = [
            self._copy(layer, stack, changed)
            for layer in (self.objects.parts(source) if source else ())
            if layer.name == b"AnimationLayer"
        ]
        if not layers:
            layers.append(self.objects.add(b"AnimationLayer", b"AnimLayer", b"BaseLayer", []))
            self.objects.connect(layers[0], stack)
        for model, curves in changed.items():
            for letter, values in curves.items():
                self._add_curves(layers[0], model, letter, ticks, values)
                self._free_limits(model, _PROPERTIES[letter], values)
        if old:
            self.replaced[old] = stack

    def _namesake(self, motion: Motion) -> NodeRecord | None:
        """The take that `motion` replaces. It may be an empty one, which is not a clip."""
        if motion.replaces and motion.replaces in self._rig.clips:
            return self._stacks[self._file.takes[motion.replaces.index]]
        return next((it for it in self._stacks if name_of(it) == motion.name.encode()), None)

    def _source(self, motion: Motion) -> tuple[NodeRecord | None, float]:
        """The take whose curves still fit the motion, and the time in it of the motion's 0."""
        if motion.source is None or motion.source not in self._rig.clips:
            return None, 0.0
        index = self._file.takes[motion.source.index]
        played = motion.times if motion.source_times is None else motion.source_times
        if np.ptp(played - motion.times) < SAME_TIME:
            start = self._file.scene["takes"][index]["start"] + played[0] - motion.times[0]
            return self._stacks[index], start
        layers = self.objects.parts(self._stacks[index])
        groups = (it for layer in layers for it in self.objects.parts(layer))
        keyed = (
            it
            for group in groups
            if self.objects.parts(group)
            for it in self.objects.targets(group)
        )
        if lost := sorted(
            {name.decode(errors="replace") for _, name in keyed if name not in _TRANSFORM}
        ):
            self.notes.append(
                f"{quoted(motion.label)} is retimed, so it has no curves for {listed(lost)}."
            )
        return None, 0.0

    def _changed(self, motion: Motion, kept: Clip | None) -> dict[NodeRecord, dict[str, Floats]]:
        """The curves (3, frames) of each node that `kept` does not already move as it should."""
        skeleton, nodes = self._rig.skeleton, self._nodes
        rests = [nodes.channels(node, skeleton.rest) for node in nodes.all]
        # Some importers leave a bone with no curves as the last take posed it.
        letters = [{"R"} if skeleton.is_bone[nodes.joints[it["id"]]] else set() for it in nodes.all]
        is_touched = [kept is None] * len(nodes.all)
        angles: dict[int, Floats] = {}  # which run on from one chunk to the next

        def curves(row: int, pose: Pose, before: Pose | None) -> tuple[Floats, ...]:
            own = nodes.channels(node := nodes.all[row], pose)
            if before and own.differences(nodes.channels(node, before)):
                is_touched[row] = True
            letters[row] |= own.differences(rests[row])
            angles[row] = channels.degrees(node, own.rotation, angles.get(row))
            return tuple(
                it.astype(np.float32) for it in (own.translation, angles[row], own.scaling)
            )

        def chunks() -> Iterator[tuple[tuple[tuple[Floats, ...], ...], int]]:
            for frames, pose in motion.chunks():
                before = kept.sample(motion.times[frames]) if kept else None
                yield tuple(curves(row, pose, before) for row in range(len(rests))), pose.frames

        values = batches.gather(chunks(), len(motion.times), compact=True)
        return {
            model: {
                it: curve
                for it, curve in zip("TRS", values[row], strict=True)
                if it in letters[row]
            }
            for row, model in enumerate(self._models)
            if is_touched[row]
        }

    def _ticks(self, times: Floats) -> Ints:
        """Times in FBX ticks. Those near a frame are snapped to it, as Unreal requires."""
        frames = times * (rate := self._rig.declared.frame_rate or 1.0)
        frames = np.where(np.abs(frames - np.rint(frames)) < 1e-5 * rate, np.rint(frames), frames)
        ticks: Floats = np.rint(frames / rate * self._file.scene["ticks_per_second"])
        if np.abs(ticks).max() >= 2.0**63:
            raise InputError("the clip is too long for an FBX")
        return ticks.astype(np.int64)

    def _stack(self, name: bytes, span: Ints) -> NodeRecord:
        """Create a take: its object, and its entry in the older list "Takes"."""
        takes = self.objects.tree.root.child(b"Takes")
        if not any(it.value(0) == name for it in takes.all(b"Take")):
            children = [record(b"FileName", name.replace(b" ", b"_") + b".tak")]
            takes.children.append(record(b"Take", name, children=children))
        entry = next(it for it in takes.all(b"Take") if it.value(0) == name)
        entry.children = [it for it in entry.children if not it.name.endswith(b"Time")]
        entry.children += [record(kind + b"Time", *span) for kind in (b"Local", b"Reference")]
        times = [
            record(b"P", kind + end, b"KTime", b"Time", b"", tick)
            for kind in (b"Local", b"Reference")
            for end, tick in zip((b"Start", b"Stop"), span, strict=True)
        ]
        children = [record(b"Properties70", children=times)]
        return self.objects.add(b"AnimationStack", b"AnimStack", name, children)

    def _copy(
        self, layer: NodeRecord, stack: NodeRecord, changed: dict[NodeRecord, Any]
    ) -> NodeRecord:
        """The layer with its curves, less those that move the `changed` nodes."""
        objects = self.objects
        copies = {layer: objects.add_copy(layer)}
        objects.connect(copies[layer], stack)
        for group in objects.parts(layer):
            targets = objects.targets(group)
            if group.name not in _KINDS or any(
                a in changed and b in _TRANSFORM for a, b in targets
            ):
                continue
            copies[group] = objects.add_copy(group)
            objects.connect(copies[group], copies[layer])
            for target, name in targets:
                objects.connect(copies[group], copies.get(target, target), name)
            for curve in objects.parts(group):
                for name in (name for target, name in objects.targets(curve) if target is group):
                    objects.connect(objects.add_copy(curve), copies[group], name)
        return copies[layer]

    def _add_curves(
        self, layer: NodeRecord, model: NodeRecord, letter: str, ticks: Ints, values: Floats
    ) -> None:
        values = values.astype(np.float32)
        if (values == values[:, :1]).all():
            ticks = np.unique(ticks[[0, -1]])
            values = values[:, : len(ticks)]
        axes = dict(zip((b"d|X", b"d|Y", b"d|Z"), values, strict=True))
        firsts = [record(b"P", it, b"Number", b"", b"A", float(axes[it][0])) for it in axes]
        children = [record(b"Properties70", children=firsts)]
        group = self.objects.add(b"AnimationCurveNode", b"AnimCurveNode", letter.encode(), children)
        self.objects.connect(group, layer)
        self.objects.connect(group, model, b"Lcl " + _PROPERTIES[letter])
        for axis, keys in axes.items():
            children = [
                record(b"Default", float(keys[0])),
                record(b"KeyVer", 4008),
                record(b"KeyTime", ticks),
                record(b"KeyValueFloat", keys),
                record(b"KeyAttrFlags", np.array([_LINEAR_KEY], np.int32)),
                record(b"KeyAttrDataFloat", _DEFAULT_WEIGHTS),
                record(b"KeyAttrRefCount", np.array([len(keys)], np.int32)),
            ]
            curve = self.objects.add(b"AnimationCurve", b"AnimCurve", b"", children)
            self.objects.connect(curve, group, axis)

    def _free_limits(self, model: NodeRecord, name: bytes, values: Floats) -> None:
        """Switch off each limit that `values` pass. Only the Autodesk SDK clamps to them."""
        properties = properties_of(model)
        for end, sign in ((b"Min", -1.0), (b"Max", 1.0)):
            limits = properties.get(name + end)
            for index, axis in enumerate((b"X", b"Y", b"Z")):
                switch, limit = (
                    properties.get(name + end + axis),
                    limits and limits.value(4 + index),
                )
                excess = sign * (values[index] - (limit if isinstance(limit, float) else 0.0))
                if switch and switch.value(4) and excess.max() > 1e-3:
                    switch.fields[4] = records.encode(0)
                    self.freed[name_of(model).decode(errors="replace")] = None
