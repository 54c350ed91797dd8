"""A BVH file as a Rig. It stores no unit and no up axis, so those are the user's to give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from iktools.formats.bvh import reference
from iktools.formats.bvh.parsing import Joint, ParsedBvh, parse
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, column, spread
from iktools.rig.clip import Clip
from iktools.rig.model import UNSTATED, Declared, Rig, Stated
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton, build_skeleton
from iktools.rig.tracks import PROPERTIES, Track

Local: TypeAlias = tuple[Floats, Floats, Floats]
"""A joint's translation, rotation and scale. What has no channel has one frame."""

_SHORTEST_LEG, _LONGEST_LEG = 0.4, 1.7  # metres, of a person
_FRAMES_LOOKED_AT = 100


@dataclass(frozen=True, eq=False)
class BvhFile:
    capture: ParsedBvh
    stated: Stated
    has_reference_frame: bool = False  # frame 0 is a T-pose, which is not part of the motion

    def side_files(self) -> tuple[Path, ...]:
        return ()

    @property
    def unit(self) -> float:
        return self.stated.unit or 1.0

    @property
    def turn(self) -> Floats:
        """The rotation (4, 1) from the file's axes to +Y up."""
        return quaternions.about(vectors.X, np.full(1, -np.pi / 2 * (self.stated.up == "z")))

    @cached_property
    def skeleton(self) -> Skeleton:
        """In the zero pose: the OFFSETs alone. End Sites are nodes, but not bones."""
        joints = self.capture.joints
        bones = [node for node, joint in enumerate(joints) if not joint.is_end_site]
        zero = _stacked([self._local(replace(joint, channels=[]), iter(())) for joint in joints], 1)
        return build_skeleton([it.name for it in joints], [it.parent for it in joints], zero, bones)

    def locals(self, rows: Floats) -> Iterator[tuple[int, Local]]:
        """Each of the skeleton's joints, in the file's order."""
        columns = (values.astype(float) for values in rows.T)
        for node, joint in enumerate(self.capture.joints):
            yield self.skeleton.joint_of_node[node], self._local(joint, columns)

    def pose(self, rows: Floats) -> Pose:
        by_joint = dict(self.locals(rows))
        return _stacked([by_joint[joint] for joint in range(len(by_joint))], len(rows))

    def _local(self, joint: Joint, columns: Iterator[Floats]) -> Local:
        """Position channels replace the OFFSET, and rotations multiply in their order."""
        place: list[Floats] = list(column(joint.offset))
        scale: list[Floats] = [np.ones(1)] * 3
        rotation = quaternions.IDENTITY
        for channel, values in zip(joint.channels, columns, strict=False):
            axis = "XYZ".index(channel[0])
            if channel.endswith("rotation"):
                turn = quaternions.about(np.eye(3)[:, [axis]], np.radians(values))
                rotation = quaternions.multiply(rotation, turn)
            else:
                (scale if channel.endswith("scale") else place)[axis] = values
        translation = np.array(np.broadcast_arrays(*place)) * self.unit
        if joint.parent == NO_PARENT:
            translation = quaternions.rotate(self.turn, translation)
            rotation = quaternions.multiply(self.turn, rotation)
        return translation, rotation, np.array(np.broadcast_arrays(*scale))


def _stacked(joints: Sequence[Local], frames: int) -> Pose:
    parts = zip(*joints, strict=True)
    return Pose(*(np.stack([spread(it, frames) for it in part], axis=1) for part in parts))


def read(path: Path, data: bytes, stated: Stated = UNSTATED) -> Rig:
    capture = parse(data)
    file, rows = BvhFile(capture, stated), capture.rows
    zero = file.skeleton
    start = file.pose(rows[:5]) if len(rows) else zero.rest
    has_reference_frame = reference.starts_with_reference_frame(zero, start)
    moving = rows[int(has_reference_frame) :]
    sample = file.pose(moving[:: len(moving) // _FRAMES_LOOKED_AT + 1]) if len(rows) else zero.rest
    channels = ("".join(capture.joints[node].channels) for node in zero.nodes)
    movable = [joint for joint, names in enumerate(channels) if "position" in names]
    standing = reference.standing_pose(
        zero, sample, start if has_reference_frame else zero.rest, movable, stated.up is not None
    )
    skeleton = replace(zero, rest=standing.pose)
    file = replace(file, has_reference_frame=has_reference_frame)
    duration = capture.frame_time * (len(rows) - 1)
    clip = Clip(_clip_name(path), 0, duration, skeleton.rest, partial(_tracks, file, skeleton))
    rig = Rig(
        skeleton=skeleton,
        clips=[clip] if len(rows) else [],
        path=path,
        has_skin=True,
        declared=Declared(
            unit=stated.unit,
            frame_rate=_frame_rate(capture.frame_time),
            lacks_unit=stated.unit is None,
            zero_pose=zero.rest,
        ),
        original=file,
        notes=_notes(file, standing),
    )
    rig.require_sane_size()
    return rig


def _clip_name(path: Path) -> str:
    return path.stem.strip("<>")


def _frame_rate(frame_time: float) -> float | None:
    """The rate for a frame time, rounded if it is nearly whole: 0.0083333 s gives 120."""
    if frame_time < 1e-6:
        return None
    rate = 1.0 / frame_time
    return float(round(rate)) if abs(rate - round(rate)) < 5e-4 * rate else rate


def _tracks(file: BvhFile, skeleton: Skeleton) -> list[Track]:
    rows = file.capture.rows
    times, tracks = np.arange(len(rows)) * file.capture.frame_time, []
    for joint, local in file.locals(rows):
        for part, values in zip(PROPERTIES, local, strict=True):
            is_keyed = values.shape[1] == len(times) and (len(times) > 1 or part == "rotation")
            if is_keyed or (values != getattr(skeleton.rest, part)[:, joint]).any():
                keys = times if is_keyed else times[:1]
                if is_keyed and file.has_reference_frame:
                    values = np.hstack((values[:, 1:2], values[:, 1:]))
                values = quaternions.unroll(values) if part == "rotation" else values
                tracks.append(Track(joint, part, "LINEAR", keys, values.T.astype(rows.dtype, "C")))
    return sorted(tracks, key=lambda track: track.joint)


def _notes(file: BvhFile, standing: reference.ReferencePose) -> tuple[str, ...]:
    capture, stated, notes = file.capture, file.stated, []
    unit = reference.unit_name(standing.leg_length / (stated.unit or 1.0))
    flags = [f"--unit {unit}"] if unit and not stated.unit else []
    flags += [f"--up {standing.up}"] if standing.up and not stated.up else []
    if not stated.unit or (not stated.up and standing.up == "z"):
        lacking = " or ".join(
            word for word, it in (("unit", stated.unit), ("up axis", stated.up)) if not it
        )
        hint = f"The body suggests {' '.join(flags)}." if flags else "Give --unit and --up."
        notes.append(f"BVH has no {lacking}, so its numbers are taken as they are. {hint}")
    if stated.unit and unit and not _SHORTEST_LEG < standing.leg_length < _LONGEST_LEG:
        legs = f"With this --unit its legs are {standing.leg_length:.3g} m long."
        notes.append(f"{legs} A person's size would be --unit {unit}.")
    if stated.up and standing.lies_along_z:
        other = "z" if stated.up == "y" else "y"
        notes.append(f"With --up {stated.up} the body lies flat. If it should stand: --up {other}.")
    if file.has_reference_frame:
        notes.append("Frame 0 is an added reference pose, so frame 1 is held in its place.")
    if len(capture.rows) != capture.declared_frames:
        notes.append(
            f"It declares {capture.declared_frames:,} frames; the {len(capture.rows):,}"
            " that it has were read."
        )
    return tuple(notes)
