"""One motion of any rig as a BVH file."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools import capacity
from iktools.formats import Encoded
from iktools.formats.bvh.parsing import Joint, ParsedBvh
from iktools.formats.bvh.reading import BvhFile
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats
from iktools.rig.kinematics import world_transforms
from iktools.rig.model import Rig
from iktools.rig.motion import DEFAULT_FPS, Motion
from iktools.rig.skeleton import NO_PARENT, Skeleton
from iktools.rig.tracks import SAME_TIME

_POSITIONS = ["Xposition", "Yposition", "Zposition"]
_ROTATIONS = ["Zrotation", "Xrotation", "Yrotation"]


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The hierarchy to write, and how the rig maps onto it."""

    joints: list[Joint]  # depth first
    sources: list[int]  # the rig's joint behind each; NO_PARENT for one that is added
    zero: Floats  # (4, joints, 1): their rotations in the world, in the zero pose
    turn: Floats  # (4, 1), from the file's axes to ours
    unit: float = 1.0


def refusal(rig: Rig, clips: int) -> str:
    """Why `rig` cannot be written as BVH with that many clips, if it cannot."""
    return "" if clips == 1 else "a BVH holds one clip, so choose one"


def write(rig: Rig, motions: Sequence[Motion], suffix: str) -> Encoded:
    """A rig that came as BVH keeps its hierarchy, unit and axes. Any other is in metres, Y up."""
    (motion,) = motions
    original = rig.original if isinstance(rig.original, BvhFile) else None
    hierarchy = _hierarchy_of_file(original) if original else _hierarchy_of_rig(rig)
    has_reference_frame = original and original.has_reference_frame and motion.source in rig.clips
    data = bvh_of(hierarchy, motion, original.capture if original and has_reference_frame else None)
    note = "The BVH has the bones and this clip only, in metres with +Y up."
    return Encoded(data, stated=original.stated) if original else Encoded(data, (note,))


def bvh_of(hierarchy: Hierarchy, motion: Motion, first_row_of: ParsedBvh | None = None) -> bytes:
    """`first_row_of` is the file whose reference pose goes back into frame 0, if it still fits."""
    times = _even_times(motion.times)
    capacity.BVH_POSES.require(len(times) * len(hierarchy.joints))
    if len(times) != len(motion.times) or np.abs(times - motion.times).max() > SAME_TIME:
        motion = Motion.sampling(motion.character, motion.as_clip(), times)
    size = max(float(np.abs(joint.offset).max()) for joint in hierarchy.joints)
    # The motion is read twice, so that it is never held whole: for the channels, then the rows.
    extremes = np.concatenate(
        [
            np.stack((it.min(axis=-1), it.max(axis=-1)), axis=-1)
            for it in _locals(hierarchy, motion)
        ],
        axis=-1,
    )
    joints = [
        _with_needed_channels(joint, extremes[:3, index], extremes[3:, index], size)
        for index, joint in enumerate(hierarchy.joints)
    ]
    file, decimals = io.BytesIO(), _decimals(size)
    file.write(f"{_hierarchy(joints)}MOTION\nFrames: {len(times)}\n".encode(errors="replace"))
    file.write(f"Frame Time: {times[1] if len(times) > 1 else 1 / DEFAULT_FPS:.9g}\n".encode())
    for index, rows in enumerate(_rows(joints, _locals(hierarchy, motion))):
        if not index and first_row_of and first_row_of.rows.shape == (len(times), rows.shape[1]):
            rows[0] = first_row_of.rows[0]
        np.savetxt(file, np.round(rows, decimals) + 0.0, fmt=f"%.{decimals}f")
    with file:  # closed, or a reference cycle in `savetxt` would keep the bytes alive
        return file.getvalue()


def _hierarchy_of_file(file: BvhFile) -> Hierarchy:
    joints = file.capture.joints
    sources = [file.skeleton.joint_of_node[node] for node in range(len(joints))]
    return Hierarchy(
        joints,
        sources,
        np.tile(quaternions.IDENTITY[..., None], (len(joints), 1)),
        file.turn,
        file.unit,
    )


def _hierarchy_of_rig(rig: Rig) -> Hierarchy:
    """The rest pose becomes the zero pose. Several top bones get one root to hang from."""
    skeleton, points = rig.skeleton, rig.rest_world[:, 3, :, 0]
    tops = skeleton.top_bones
    joints, sources = ([Joint("Skeleton", NO_PARENT, False, [0.0] * 3)], [NO_PARENT])
    if len(tops) == 1:
        joints, sources = [], []
    places: dict[int | None, int] = {None: len(joints) - 1}
    for bone in skeleton.bones:
        above = skeleton.parent_bone(bone)
        # Readers differ on whether a root's position adds to its OFFSET. With zero all agree.
        offset = np.zeros(3) if above is None else points[:, bone] - points[:, above]
        name = re.sub(r"[^\S ]|[{}]", "_", skeleton.label(bone)).strip()
        places[bone] = len(joints)
        joints.append(Joint(name, places[above], False, offset.tolist(), _ROTATIONS))
        sources.append(bone)
        if not _has_bone_below(skeleton, bone):
            ends = [it for it in skeleton.children[bone] if not skeleton.children[it]]
            tip = points[:, ends[0]] - points[:, bone] if len(ends) == 1 else np.zeros(3)
            tip = tip if tip.any() else 0.5 * offset
            joints.append(Joint("", places[bone], True, tip.tolist()))
            sources.append(bone)
    joints[0].channels = [*_POSITIONS, *_ROTATIONS]
    zero = transforms.rotation_of(_picked(rig.rest_world, sources))
    return Hierarchy(joints, sources, zero, quaternions.IDENTITY)


def _has_bone_below(skeleton: Skeleton, joint: int) -> bool:
    children = skeleton.children[joint]
    return any(skeleton.is_bone[it] or _has_bone_below(skeleton, it) for it in children)


def _picked(world: Floats, joints: list[int]) -> Floats:
    """The transforms of `joints`, with the origin's for NO_PARENT."""
    picked = world[:, :, joints]
    picked[:, :, np.equal(joints, NO_PARENT)] = transforms.IDENTITY[..., None]
    return picked


def _even_times(times: Floats) -> Floats:
    """Evenly spaced times from 0 to the last of `times`, at their median step."""
    if times[-1] <= 0.0:
        return np.zeros(1)
    step = np.median(np.diff(times)) if len(times) > 1 else times[-1]
    capacity.FRAMES.require(times[-1] / step)
    return np.linspace(0.0, times[-1], max(round(times[-1] / step), 1) + 1)


def _locals(hierarchy: Hierarchy, motion: Motion) -> Iterator[Floats]:
    """For each chunk: ([position, rotation], joints, frames)."""
    for _, pose in motion.chunks():
        yield np.concatenate(_local(hierarchy, world_transforms(motion.skeleton, pose)))


def _local(hierarchy: Hierarchy, world: Floats) -> tuple[Floats, Floats]:
    """Each joint's position and rotation in its parent. Any scale ends up in the positions."""
    own = _picked(world, hierarchy.sources)
    turns = quaternions.multiply(transforms.rotation_of(own), quaternions.inverse(hierarchy.zero))
    parents = [joint.parent for joint in hierarchy.joints]
    is_root = np.equal(parents, NO_PARENT)[:, None]
    above = np.where(is_root, hierarchy.turn[..., None], turns[:, parents])
    steps = own[:, 3] - np.where(is_root, 0.0, own[:, 3, parents])
    return quaternions.unrotate(above, steps) / hierarchy.unit, quaternions.relative(above, turns)


def _with_needed_channels(joint: Joint, position: Floats, rotation: Floats, size: float) -> Joint:
    """Its own channels, and those that it lacks for this motion."""
    if joint.is_end_site:
        return joint
    positions = [it for it in joint.channels if it in _POSITIONS]
    rotations = [it for it in joint.channels if it in _ROTATIONS]
    channels = [it for it in joint.channels if it in _POSITIONS or it in _ROTATIONS]
    strays = np.abs(position.T - joint.offset).max(axis=0) > 1e-5 * size
    if any(it not in positions and stray for it, stray in zip(_POSITIONS, strays, strict=True)):
        channels = [*_POSITIONS, *rotations]
    if sorted(rotations) != sorted(_ROTATIONS) and (rotations or np.abs(rotation[:3]).max() > 1e-7):
        channels = [*(it for it in channels if it in _POSITIONS), *_ROTATIONS]
    return replace(joint, channels=channels)


def _rows(joints: Sequence[Joint], chunks: Iterable[Floats]) -> Iterator[Floats]:
    """(frames, channels) for each chunk of `_locals`. Angles run on from the chunk before."""
    last = np.zeros((3, len(joints), 1))
    for local in chunks:
        columns = []
        for index, joint in enumerate(joints):
            position = angles = local[:3, index]
            if order := "".join(it[0] for it in joint.channels if it in _ROTATIONS):
                radians = quaternions.to_euler(local[3:, index], order, last[:, index])
                angles, last[:, index] = np.degrees(radians), radians[:, -1:]
            columns += [
                (position if it in _POSITIONS else angles)["XYZ".index(it[0])]
                for it in joint.channels
            ]
        yield np.reshape(columns, (len(columns), local.shape[-1])).T


def _decimals(size: float) -> int:
    return int(np.clip(6 - np.floor(np.log10(size or 1.0)), 5, 12))


def _hierarchy(joints: Sequence[Joint]) -> str:
    lines, blocks = ["HIERARCHY"], [NO_PARENT]
    for index, joint in enumerate([*joints, Joint("", NO_PARENT)]):
        while blocks[-1] != joint.parent:
            blocks.pop()
            lines.append("\t" * (len(blocks) - 1) + "}")
        if index == len(joints):
            break
        title = f"{'ROOT' if joint.parent == NO_PARENT else 'JOINT'} {joint.name}"
        offset = (np.format_float_positional(x + 0.0, 9, trim="0") for x in joint.offset)
        block = ["End Site" if joint.is_end_site else title, "{", f"\tOFFSET {' '.join(offset)}"]
        if not joint.is_end_site:
            block.append(" ".join(["\tCHANNELS", str(len(joint.channels)), *joint.channels]))
        lines += ["\t" * (len(blocks) - 1) + line for line in block]
        blocks.append(index)
    return "\n".join(lines) + "\n"
