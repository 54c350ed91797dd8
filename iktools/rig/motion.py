"""A character in motion: the type that clips, solves and edits all produce."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np

from iktools import capacity
from iktools.errors import located, quoted
from iktools.maths import batches, transforms
from iktools.maths.arrays import Bools, Floats, Ints, spread
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.keyframing import make_tracks
from iktools.rig.kinematics import world_transforms
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES, SAME_TIME, Property, Track

Frames: TypeAlias = slice | Ints
Measure = TypeVar("Measure")

DEFAULT_FPS = 30.0
_USUAL_RATES, _SLOWEST_RATE = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0), 11.0
_SECONDS_FILLED = 120  # a clip with longer gaps between its keys is sampled more coarsely
_FRAMES_IN_LONG_GAPS = 1000
_JOINT_FRAMES_AT_ONCE = 100_000
_CHUNKS_KEPT = 5  # a shorter edit caches whole poses, a longer one only changed channels
_MOST_CHANGES_KEPT = 50_000_000  # bytes


@dataclass(frozen=True, eq=False)
class Motion:
    """A character, a list of times, and its pose at each of them.

    Poses are computed on demand, a chunk of frames at a time, so that memory does not grow with the
    length of a take.
    """

    character: Character
    times: Floats  # (frames,), increasing
    pose: Callable[[Frames], Pose]  # of those frames
    name: str = ""
    # The model's world transform, (3, 4, frames) or one frame. Poses and measures leave it out.
    placement: Floats = field(default_factory=lambda: transforms.IDENTITY)
    source: Clip | None = None  # the clip that it was made from; unedited tracks are kept
    source_times: Floats | None = None  # (frames,): each frame's time in `source`, if not `times`
    keyed: Clip | None = None  # a clip that plays exactly this motion; None after an edit

    @classmethod
    def of_clip(cls, character: Character, clip: Clip, fps: float = DEFAULT_FPS) -> "Motion":
        """Sample a clip at its own keys, and at `fps` where those lie far apart."""
        tracks = clip.tracks
        with located(f"clip {quoted(clip.label)}"):
            times = times_of_keys(tracks, fps)
        return replace(cls.sampling(character, clip, times), keyed=clip)

    @classmethod
    def sampling(cls, character: Character, clip: Clip, times: Floats) -> "Motion":
        """Sample a clip at the given times."""
        return cls(character, times, lambda it: clip.sample(times[it]), clip.name, source=clip)

    @classmethod
    def of_poses(cls, character: Character, times: Floats, pose: Pose, name: str = "") -> "Motion":
        """Wrap poses that are already in memory. A pose of one frame is held throughout."""
        arrays = [spread(getattr(pose, part), len(times)) for part in PROPERTIES]
        return cls(character, times, lambda frames: Pose(*(a[..., frames] for a in arrays)), name)

    @property
    def skeleton(self) -> Skeleton:
        return self.character.skeleton

    @property
    def label(self) -> str:
        """Its name, or else its clip's label, which may be an `@index`."""
        return self.name or (self.source.label if self.source else "")

    @cached_property
    def frame_rate(self) -> float:
        """The rate that the file declares, or else the one that the keys imply, or 30."""
        tracks = self.keyed.tracks if self.keyed else ()
        keys = max((track.times for track in tracks), key=len, default=self.times)
        return self.character.rig.declared.frame_rate or _rate_of(keys)

    def chunks(self) -> Iterator[tuple[slice, Pose]]:
        for frames in batches.chunks(len(self.times), chunk_size(len(self.skeleton))):
            yield frames, self.pose(frames)

    def world(self, frames: Frames) -> Floats:
        """The joints' transforms (3, 4, joints, frames) in model space, by forward kinematics."""
        return world_transforms(self.skeleton, self.pose(frames))

    def measure(self, read: Callable[[Floats], Measure]) -> Measure:
        """Call `read` on each chunk's world transforms, and join the results over frames."""
        parts = ((read(world_transforms(self.skeleton, it)), it.frames) for _, it in self.chunks())
        return batches.gather(parts, len(self.times))

    def edited(self, edit: Callable[[Pose, Frames], Pose]) -> "Motion":
        """A copy with `edit` applied. It is called with some frames' poses and their indices."""
        motion = replace(self, pose=lambda it: edit(self.pose(it), it), keyed=None)
        if len(self.times) <= _CHUNKS_KEPT * chunk_size(len(self.skeleton)):
            whole = batches.gather(((it, it.frames) for _, it in motion.chunks()), len(self.times))
            return replace(motion, pose=Motion.of_poses(self.character, self.times, whole).pose)
        changes = Changes(len(self.times))
        for frames, pose in self.chunks():
            changes.keep(pose, edit(pose, frames), frames)
            if changes.size > _MOST_CHANGES_KEPT:
                return motion  # too large to cache, so the edit is run again on each read
        return replace(motion, pose=lambda it: changes.applied(self.pose(it), it))

    def picked(self, frames: Ints, times: Floats) -> "Motion":
        """A motion of only the given frames, played at `times`."""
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
        """A cheaper motion without the other joints' tracks. Only `joints` are posed correctly."""
        if not self.keyed:
            return self
        tracks = [track for track in self.tracks if track.joint in joints]
        return Motion.of_clip(self.character, replace(self.keyed, read_tracks=tracks.copy))

    def rekeyed(self, changed: Iterable[Track] = ()) -> "Motion":
        """The motion as it will play once saved, with the `changed` tracks replacing its own."""
        tracks = list({(it.joint, it.property): it for it in (*self.tracks, *changed)}.values())
        clip = replace(self.source or self.as_clip(), name=self.name, read_tracks=tracks.copy)
        return Motion.of_clip(self.character, clip)

    def as_clip(self) -> Clip:
        """The motion as a clip, which can be sampled at any time."""
        if self.keyed:
            return self.keyed
        return Clip(self.name, 0, float(self.times[-1]), self.skeleton.rest, lambda: self.tracks)

    @cached_property
    def tracks(self) -> Sequence[Track]:
        """A track for each channel that leaves the rest pose. Unedited ones keep their own keys."""
        return self.keyed.tracks if self.keyed else make_tracks(self)

    @property
    def replaces(self) -> Clip | None:
        """The rig's clip of the same name, which saving this motion overwrites."""
        namesakes = [clip for clip in self.character.rig.clips if clip.name == self.name]
        if self.source in namesakes:
            return self.source
        return namesakes[0] if namesakes and self.name else None


@dataclass(frozen=True, eq=False)
class TransferredClip(Clip):
    """A clip that was made for another rig. Its keys were copied by name, or retargeted."""

    origin: Motion  # on the rig that it was made for
    is_retargeted: bool
    mismatch: str = ""  # if its keys reach no limb, a message that says so


class Changes:
    """A cache of only those channels of a long motion that an edit or a solve changed."""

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
            if new is old:
                continue
            for joint in np.flatnonzero((new != old).any(axis=(0, 2))).tolist():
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
        # A stray key hours after the rest must not add hours of frames.
        counts = np.minimum(counts, max(np.ceil(fps), _FRAMES_IN_LONG_GAPS // len(keys)))
    frames_of_keys = np.append(0.0, counts.cumsum())
    times: Floats = np.interp(np.arange(frames_of_keys[-1] + 1.0), frames_of_keys, keys)
    return times


def _rate_of(keys: Floats) -> float:
    """The frame rate that key times imply."""
    gaps = np.diff(keys)[:-1]  # a clip may end between two frames
    if len(gaps) > 1 and np.ptp(gaps) < 0.1 * gaps.mean() < 0.1 / _SLOWEST_RATE:
        return round(float(1.0 / gaps.mean()), 2)
    for rate in _USUAL_RATES:  # keys that survive key reduction still lie on whole frames
        if np.abs(keys * rate - np.rint(keys * rate)).max() < 0.01:
            return rate
    return DEFAULT_FPS


def chunk_size(joints: int) -> int:
    """How many frames to pose at once, so that memory does not grow with a clip's length."""
    return max(_JOINT_FRAMES_AT_ONCE // max(joints, 1), 1)
