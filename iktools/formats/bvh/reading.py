"""A BVH file as a Rig. It stores no unit and no up axis, so those are the user's to give."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from iktools.formats.bvh import reference
from iktools.formats.bvh.parsing import Capture, parse
from iktools.formats.text import decode_text
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip
from iktools.rig.model import UNSTATED, Declared, Rig, Stated
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton, build_skeleton
from iktools.rig.tracks import PROPERTIES, Track

_KINDS = {"translation": "position", "rotation": "rotation", "scale": "scale"}
_FRAMES_LOOKED_AT = 100


@dataclass(frozen=True, eq=False)
class BvhFile:
    capture: Capture
    stated: Stated
    has_reference_frame: bool = False  # frame 0 is a T-pose, which is not part of the motion

    def side_files(self) -> tuple[Path, ...]:
        return ()

    @property
    def unit(self) -> float:
        return self.stated.unit or 1.0

    @property
    def turn(self) -> Floats:
        """(4, 1), from the file's axes to ours."""
        return quaternions.about(vectors.X, np.full(1, -np.pi / 2 * (self.stated.up == "z")))

    @cached_property
    def skeleton(self) -> Skeleton:
        """In the zero pose: the OFFSETs alone. End Sites are nodes, but not bones."""
        joints = self.capture.joints
        bones = [node for node, joint in enumerate(joints) if not joint.is_end_site]
        zero = self._converted(*self._zero_pose(1))
        return build_skeleton([it.name for it in joints], [it.parent for it in joints], zero, bones)

    def pose(self, rows: Floats) -> Pose:
        """Position channels replace the OFFSET, and rotations multiply in their order."""
        translation, rotation, scale = self._zero_pose(len(rows))
        columns = iter(np.ascontiguousarray(rows.T))
        for node, joint in enumerate(self.capture.joints):
            for channel, values in zip(joint.channels, columns, strict=False):
                axis = "XYZ".index(channel[0])
                if channel.endswith("rotation"):
                    turn = quaternions.about(np.eye(3)[:, [axis]], np.radians(values))
                    rotation[:, node] = quaternions.multiply(rotation[:, node], turn)
                else:
                    (scale if channel.endswith("scale") else translation)[axis, node] = values
        pose, order = self._converted(translation, rotation, scale), list(self.skeleton.nodes)
        return Pose(*(getattr(pose, part)[:, order] for part in PROPERTIES))

    def has_channels(self, joint: int, part: str) -> bool:
        channels = self.capture.joints[self.skeleton.nodes[joint]].channels
        return any(channel.endswith(_KINDS[part]) for channel in channels)

    def _zero_pose(self, frames: int) -> tuple[Floats, Floats, Floats]:
        offsets = np.array([joint.offset for joint in self.capture.joints]).T
        translation = offsets[..., None].repeat(frames, axis=2)
        rotation = np.tile(quaternions.IDENTITY[..., None], translation.shape[1:])
        return translation, rotation, np.ones_like(translation)

    def _converted(self, translation: Floats, rotation: Floats, scale: Floats) -> Pose:
        for node, joint in enumerate(self.capture.joints):
            if joint.parent == NO_PARENT:
                translation[:, node] = quaternions.rotate(self.turn, translation[:, node])
                rotation[:, node] = quaternions.multiply(self.turn, rotation[:, node])
        return Pose(translation * self.unit, rotation, scale)


def read(path: Path, data: bytes, stated: Stated = UNSTATED) -> Rig:
    capture = parse(decode_text(data).replace("\x1a", ""))
    file, rows = BvhFile(capture, stated), capture.rows
    zero = file.skeleton
    start = file.pose(rows[:5])
    has_reference_frame = reference.starts_with_reference_frame(zero, start)
    moving = rows[int(has_reference_frame) :]
    sample = file.pose(moving[:: len(moving) // _FRAMES_LOOKED_AT + 1]) if len(rows) else zero.rest
    movable = [joint for joint in zero.bones if file.has_channels(joint, "translation")]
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
    """A frame of 0.0083333 s means 120 a second."""
    if frame_time < 1e-6:
        return None
    rate = 1.0 / frame_time
    return float(round(rate)) if abs(rate - round(rate)) < 5e-4 * rate else rate


def _tracks(file: BvhFile, skeleton: Skeleton) -> list[Track]:
    rows = file.capture.rows
    if file.has_reference_frame:
        rows = np.vstack((rows[1:2], rows[1:]))
    pose, times = file.pose(rows), np.arange(len(rows)) * file.capture.frame_time
    tracks = []
    for part in PROPERTIES:
        values, rest = getattr(pose, part), getattr(skeleton.rest, part)
        for joint in skeleton.bones:
            if file.has_channels(joint, part):
                tracks.append(Track(joint, part, "LINEAR", times, values[:, joint].T))
            elif (values[:, joint, 0] != rest[:, joint, 0]).any():
                tracks.append(Track(joint, part, "LINEAR", times[:1], values[:, joint, :1].T))
    return tracks


def _notes(file: BvhFile, standing: reference.Standing) -> tuple[str, ...]:
    capture, stated, notes = file.capture, file.stated, []
    flags = [f"--unit {standing.unit_name}"] if standing.unit_name and not stated.unit else []
    flags += [f"--up {standing.up}"] if standing.up and not stated.up else []
    if not stated.unit or (not stated.up and standing.up == "z"):
        lacking = " or ".join(
            word for word, it in (("unit", stated.unit), ("up axis", stated.up)) if not it
        )
        hint = f"The body suggests {' '.join(flags)}." if flags else "Give --unit and --up."
        notes.append(f"BVH has no {lacking}, so its numbers are taken as they are. {hint}")
    if file.has_reference_frame:
        notes.append("Frame 0 is an added reference pose, so frame 1 is held in its place.")
    if len(capture.rows) != capture.declared_frames:
        notes.append(
            f"It declares {capture.declared_frames:,} frames; the {len(capture.rows):,}"
            " that it has were read."
        )
    return tuple(notes)
