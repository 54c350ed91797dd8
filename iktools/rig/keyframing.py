"""Turning poses into the tracks of a clip, with keys only for the channels that need them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from iktools.errors import InputError, quoted
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Bools, Floats, is_finite
from iktools.rig.clip import Clip
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES, SAME_TIME, Property, Track

# Rounding noise, relative to a track's own values and to the largest value in the rig.
_FLOAT32_STEP = 2.0**-23
_ARITHMETIC_NOISE = 1e-12


class Sampled(Protocol):
    """The part of a `Motion` that is read here."""

    @property
    def label(self) -> str: ...
    @property
    def skeleton(self) -> Skeleton: ...
    @property
    def times(self) -> Floats: ...
    @property
    def source(self) -> Clip | None: ...
    @property
    def source_times(self) -> Floats | None: ...
    def chunks(self) -> Iterator[tuple[slice, Pose]]: ...


@dataclass(frozen=True, eq=False)
class _Extent:
    """The range of one property over a whole motion. Arrays are (components, joints)."""

    first: Floats
    low: Floats
    high: Floats
    touched: Bools  # (joints,): it differs from the source clip's


def make_tracks(motion: Sampled) -> list[Track]:
    """Make tracks in two passes, so that only the channels that move are held for every frame."""
    times, extents = motion.times, _extents(motion)
    own = {(it.joint, it.property): it for it in motion.source.tracks} if motion.source else {}
    ends, tracks, moving = np.unique(times[[0, -1]]), [], []
    for part, extent in extents.items():
        size = np.maximum(extent.high, -extent.low).max(axis=0)
        noise = _FLOAT32_STEP * size + _ARITHMETIC_NOISE * size.max()
        moves = (extent.high - extent.low).max(axis=0) > noise
        rest = getattr(motion.skeleton.rest, part)[..., 0]
        differs = moves | (np.abs(extent.first - rest).max(axis=0) > noise)
        for joint in range(len(motion.skeleton)):
            old = None if extent.touched[joint] else own.get((joint, part))
            if old and motion.source_times is None and old.times[-1] <= times[-1] + SAME_TIME:
                tracks.append(old)
            elif moves[joint]:
                keys = np.empty((len(times), len(rest)), dtype=np.float32)
                is_stepped = old is not None and old.interpolation == "STEP"
                moving.append(Track(joint, part, "STEP" if is_stepped else "LINEAR", times, keys))
                tracks.append(moving[-1])
            elif differs[joint]:
                held = np.tile(extent.first[:, joint], (len(ends), 1))
                tracks.append(Track(joint, part, "LINEAR", ends, held))
    _fill(motion, moving)
    return _with_full_duration(tracks, motion.skeleton, ends)


def _extents(motion: Sampled) -> dict[Property, _Extent]:
    found: dict[Property, _Extent] = {}
    played = motion.times if motion.source_times is None else motion.source_times
    for frames, pose in motion.chunks():
        before = motion.source.sample(played[frames]) if motion.source else pose
        for part in PROPERTIES:
            values = getattr(pose, part)
            if not is_finite(values):
                raise InputError(f"clip {quoted(motion.label)}: a {part} is NaN or absurdly large")
            touched = (np.abs(values - getattr(before, part)) > 1e-9).any(axis=(0, 2))
            if part == "rotation":
                values = _unrolled_from(motion.skeleton.rest.rotation, values)
            first, low, high = values[..., 0], values.min(axis=-1), values.max(axis=-1)
            if old := found.get(part):
                first, touched = old.first, touched | old.touched
                low, high = np.minimum(low, old.low), np.maximum(high, old.high)
            found[part] = _Extent(first, low, high, touched)
    return found


def _unrolled_from(start: Floats, rotations: Floats) -> Floats:
    """Normalise `rotations` (4, ..., frames), and unroll their signs starting from `start`."""
    unrolled = quaternions.unroll(quaternions.normalise(rotations))
    signed: Floats = unrolled * np.copysign(1.0, vectors.dot(unrolled[..., :1], start))
    return signed


def _fill(motion: Sampled, tracks: Sequence[Track]) -> None:
    """Write the motion's values into `tracks`."""
    start = motion.skeleton.rest.rotation
    for frames, pose in motion.chunks() if tracks else ():
        pose = replace(pose, rotation=_unrolled_from(start, pose.rotation))
        start = pose.rotation[..., -1:]
        for track in tracks:
            track.values[frames] = getattr(pose, track.property)[:, track.joint].T


def _with_full_duration(tracks: list[Track], skeleton: Skeleton, ends: Floats) -> list[Track]:
    """Add a final key if needed, since a clip takes its duration from its last key."""
    if any(track.times[-1] >= ends[-1] - SAME_TIME for track in tracks):
        return tracks
    if not tracks:
        joint = skeleton.bones[0] if skeleton.bones else 0
        tracks = [Track(joint, "rotation", "LINEAR", ends[:1], skeleton.rest.rotation[:, joint].T)]
    first, times = tracks[0], np.append(tracks[0].times, ends[-1])
    values, held = first.values.copy(), first.values[-1:]
    if first.interpolation == "CUBICSPLINE":
        values[-1], held = 0.0, values[-2] * np.array([[0.0], [1.0], [0.0]])
    return [replace(first, times=times, values=np.vstack((values, held))), *tracks[1:]]
