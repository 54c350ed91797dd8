"""A character in motion. Clips, solved scenes and edits all give one; rules and writers read it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints, is_finite, spread
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES, Property, Track

Frames: TypeAlias = slice | Ints
Measure = TypeVar("Measure")

DEFAULT_FPS = 30.0
_USUAL_RATES, _SLOWEST_RATE = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0), 11.0
SAME_TIME = 1e-4  # seconds
_SECONDS_FILLED = 120  # between the keys of a clip, beyond a second for each key
_FRAMES_TO_STRAYS = 1000
_JOINT_FRAMES_AT_ONCE = 100_000
_CHUNKS_KEPT = 5  # an edit of no more than this is kept whole; of a longer one, what it changed
_MOST_CHANGES_KEPT = 50_000_000  # bytes
# Differences that are not motion, as shares of a track's own values and of the whole rig's.
_FLOAT32_STEP = 2.0**-23
_ARITHMETIC_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Motion:
    """Poses are made on demand, a chunk at a time, so that memory does not grow with a take."""

    character: Character
    times: Floats  # (frames,), increasing
    pose: Callable[[Frames], Pose]  # of those frames
    name: str = ""
    # (3, 4, frames), or one frame: where the model stands. Poses and measures leave it out.
    placement: Floats = field(default_factory=lambda: transforms.IDENTITY)
    source: Clip | None = None  # the clip that it comes from, whose untouched tracks it keeps
    source_times: Floats | None = None  # (frames,): that clip's own time, if it is not `times`
    keyed: Clip | None = None  # a clip that is exactly this motion: `source`, until that is edited

    @classmethod
    def of_clip(cls, character: Character, clip: Clip, fps: float = DEFAULT_FPS) -> "Motion":
        """The clip on its own keys, and at `fps` where those lie far apart."""
        tracks = clip.tracks
        with located(f"clip {quoted(clip.label)}"):
            times = times_of_keys(tracks, fps)
        return replace(cls.sampling(character, clip, times), keyed=clip)

    @classmethod
    def sampling(cls, character: Character, clip: Clip, times: Floats) -> "Motion":
        return cls(character, times, lambda it: clip.sample(times[it]), clip.name, source=clip)

    @classmethod
    def of_poses(cls, character: Character, times: Floats, pose: Pose, name: str = "") -> "Motion":
        arrays = [spread(getattr(pose, part), len(times)) for part in PROPERTIES]
        return cls(character, times, lambda frames: Pose(*(a[..., frames] for a in arrays)), name)

    @property
    def skeleton(self) -> Skeleton:
        return self.character.skeleton

    @property
    def label(self) -> str:
        """Its name, or else that of its clip, which may be an `@index`."""
        return self.name or (self.source.label if self.source else "")

    @cached_property
    def frame_rate(self) -> float:
        """What its keys were made at: as its file says, or as they are spaced; else 30."""
        tracks = self.keyed.tracks if self.keyed else ()
        keys = max((track.times for track in tracks), key=len, default=self.times)
        return self.character.rig.declared.frame_rate or _rate_of(keys)

    def chunks(self) -> Iterator[tuple[slice, Pose]]:
        for frames in batches.chunks(len(self.times), chunk_size(len(self.skeleton))):
            yield frames, self.pose(frames)

    def world(self, frames: Frames) -> Floats:
        """(3, 4, joints, frames), in the model's own space."""
        return world_transforms(self.skeleton, self.pose(frames))

    def measure(self, read: Callable[[Floats], Measure]) -> Measure:
        """What `read` makes of each chunk's world transforms, joined along the frames axis."""
        parts = ((read(world_transforms(self.skeleton, it)), it.frames) for _, it in self.chunks())
        return batches.gather(parts, len(self.times))

    def edited(self, edit: Callable[[Pose, Frames], Pose]) -> "Motion":
        """With `edit` applied to its poses. That is given any frames, and which they are."""
        motion = replace(self, pose=lambda it: edit(self.pose(it), it), keyed=None)
        if len(self.times) <= _CHUNKS_KEPT * chunk_size(len(self.skeleton)):
            whole = batches.gather(((it, it.frames) for _, it in motion.chunks()), len(self.times))
            return replace(motion, pose=Motion.of_poses(self.character, self.times, whole).pose)
        changes = Changes(len(self.times))
        for frames, pose in self.chunks():
            changes.keep(pose, edit(pose, frames), frames)
            if changes.size > _MOST_CHANGES_KEPT:
                return motion  # which works the edit out again on each reading
        return replace(motion, pose=lambda it: changes.applied(self.pose(it), it))

    def picked(self, frames: Ints, times: Floats) -> "Motion":
        """Those of its frames, played at `times`."""
        played = self.times if self.source_times is None else self.source_times
        return replace(
            self,
            times=times,
            pose=lambda it: self.pose(frames[it]),
            placement=batches.take(self.placement, frames),
            source_times=played[frames],
            keyed=None,
        )

    def only(self, joints: Collection[int]) -> "Motion":
        """A motion that is right for `joints`, and cheaper if a clip's other tracks can go."""
        if not self.keyed:
            return self
        tracks = [track for track in self.tracks if track.joint in joints]
        return Motion.of_clip(self.character, replace(self.keyed, read_tracks=tracks.copy))

    def rekeyed(self, changed: Iterable[Track] = ()) -> "Motion":
        """As it plays once it is saved, with `changed` in the place of those tracks."""
        tracks = list({(it.joint, it.property): it for it in (*self.tracks, *changed)}.values())
        clip = replace(self.source or self.as_clip(), name=self.name, read_tracks=tracks.copy)
        return Motion.of_clip(self.character, clip)

    def as_clip(self) -> Clip:
        """So that it can be sampled at any time."""
        if self.keyed:
            return self.keyed
        return Clip(self.name, 0, float(self.times[-1]), self.skeleton.rest, lambda: self.tracks)

    @cached_property
    def tracks(self) -> Sequence[Track]:
        """Keys for all that leaves the rest pose. Untouched tracks of `source` stay as they are."""
        return self.keyed.tracks if self.keyed else _keyed(self)

    @property
    def replaces(self) -> Clip | None:
        """The clip of its rig whose place it takes when it is saved: the one of its name."""
        namesakes = [clip for clip in self.character.rig.clips if clip.name == self.name]
        if self.source in namesakes:
            return self.source
        return namesakes[0] if namesakes and self.name else None


@dataclass(frozen=True, eq=False)
class BorrowedClip(Clip):
    """A clip that was made for another rig. Its keys were copied by name, or retargeted."""

    origin: Motion  # on the rig that it was made for
    is_retargeted: bool


class Changes:
    """The channels of a long motion that an edit or a solve changed. The rest are not held."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        # For a joint's property: its values, and the frames for which they were kept.
        self._channels: dict[tuple[Property, int], tuple[Floats, Bools]] = {}

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(values.nbytes for values, _ in self._channels.values())

    def keep(self, before: Pose, after: Pose, frames: slice) -> None:
        for part in PROPERTIES:
            old, new = getattr(before, part), getattr(after, part)
            for joint in (
                () if new is old else np.flatnonzero((new != old).any(axis=(0, 2))).tolist()
            ):
                if (part, joint) not in self._channels:
                    blank = np.empty((len(new), self._frames)), np.zeros(self._frames, bool)
                    self._channels[part, joint] = blank
                values, kept = self._channels[part, joint]
                values[:, frames], kept[frames] = new[:, joint], True

    def applied(self, before: Pose, frames: Frames) -> Pose:
        parts = {part: getattr(before, part).copy() for part in {it for it, _ in self._channels}}
        for (part, joint), (values, kept) in self._channels.items():
            np.copyto(parts[part][:, joint], values[:, frames], where=kept[frames])
        return replace(before, **parts)


def times_of_keys(tracks: Iterable[Track], fps: float) -> Floats:
    """(frames,): every key of `tracks`, and frames at about `fps` between keys that are far apart.

    A fixed grid would step over one key of a 120 Hz clip, and blur one of a 24 Hz clip.
    """
    timelines = {id(track.times): track.times for track in tracks}
    if not timelines:
        return np.zeros(1)
    keys = np.sort(np.concatenate(list(timelines.values())))
    slots = np.rint(keys / SAME_TIME)
    keys = keys[np.append(slots[1:] != slots[:-1], True)]
    counts = np.maximum(np.rint(np.diff(keys) * fps - 0.01), 1.0)
    capacity.FRAMES.require(counts.sum())
    if counts.sum() > (_SECONDS_FILLED + len(keys)) * fps:
        # One stray key must not buy hours of frames, all on one smooth curve.
        counts = np.minimum(counts, max(np.ceil(fps), _FRAMES_TO_STRAYS // len(keys)))
    frames_of_keys = np.append(0.0, counts.cumsum())
    times: Floats = np.interp(np.arange(frames_of_keys[-1] + 1.0), frames_of_keys, keys)
    return times


def _rate_of(keys: Floats) -> float:
    gaps = np.diff(keys)[:-1]  # a clip may end between two frames
    if len(gaps) > 1 and np.ptp(gaps) < 0.1 * gaps.mean() < 0.1 / _SLOWEST_RATE:
        return round(float(1.0 / gaps.mean()), 2)
    for rate in _USUAL_RATES:  # what is left of keys that were thinned out still lies on frames
        if np.abs(keys * rate - np.rint(keys * rate)).max() < 0.01:
            return rate
    return DEFAULT_FPS


def chunk_size(joints: int) -> int:
    """How many frames to pose at once, so that memory does not grow with a clip's length."""
    return max(_JOINT_FRAMES_AT_ONCE // max(joints, 1), 1)


@dataclass(frozen=True, eq=False)
class _Extent:
    """One property of every joint over a whole motion. Arrays are (components, joints)."""

    first: Floats
    low: Floats
    high: Floats
    touched: Bools  # (joints,): it differs from the source clip's


def _keyed(motion: Motion) -> list[Track]:
    """The motion is read twice, so that only what moves is ever held for every frame."""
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
    return _lasting(tracks, motion.skeleton, ends)


def _extents(motion: Motion) -> dict[Property, _Extent]:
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
                values = _signed_like(motion.skeleton.rest.rotation, values)
            first, low, high = values[..., 0], values.min(axis=-1), values.max(axis=-1)
            if old := found.get(part):
                first, touched = old.first, touched | old.touched
                low, high = np.minimum(low, old.low), np.maximum(high, old.high)
            found[part] = _Extent(first, low, high, touched)
    return found


def _signed_like(start: Floats, rotations: Floats) -> Floats:
    """Unit `rotations` (4, ..., frames), with signs that run on smoothly from `start`."""
    unrolled = quaternions.unroll(quaternions.normalise(rotations))
    signed: Floats = unrolled * np.copysign(1.0, vectors.dot(unrolled[..., :1], start))
    return signed


def _fill(motion: Motion, tracks: Sequence[Track]) -> None:
    start = motion.skeleton.rest.rotation
    for frames, pose in motion.chunks() if tracks else ():
        pose = replace(pose, rotation=_signed_like(start, pose.rotation))
        start = pose.rotation[..., -1:]
        for track in tracks:
            track.values[frames] = getattr(pose, track.property)[:, track.joint].T


def _lasting(tracks: list[Track], skeleton: Skeleton, ends: Floats) -> list[Track]:
    """A clip needs a track, and takes its duration from its last key."""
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
