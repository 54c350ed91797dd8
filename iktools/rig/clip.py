"""An animation: tracks that replace parts of the rest pose."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import compress

import numpy as np

from iktools.errors import InputError, listed, nearest, quoted, unknown
from iktools.maths import quaternions
from iktools.maths.arrays import Floats, spread
from iktools.rig.kinematics import world_transforms
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES, Track, TrackBundle, hold_still

_KEYS_A_SECOND = 60
_MOST_SAMPLES = 2_000_000  # joints × times, which bounds the memory for a very long clip


@dataclass(frozen=True, eq=False)
class Clip:
    name: str  # "" for a clip with no name
    index: int
    duration: float
    rest: Pose
    read_tracks: Callable[[], Sequence[Track]]  # called once, when the clip is first sampled

    @property
    def label(self) -> str:
        """The clip's name, or its `@index` reference if it has none."""
        return self.name or f"@{self.index}"

    @cached_property
    def tracks(self) -> Sequence[Track]:
        return self.read_tracks()

    def moves_a_bone(self, skeleton: Skeleton) -> bool:
        """False if it keys nothing, or only what carries no bone, such as a camera."""
        carriers = set(skeleton.bones).union(*map(skeleton.lineage, skeleton.top_bones))
        return any(track.joint in carriers for track in self.tracks)

    @cached_property
    def _held_and_moving(self) -> tuple[dict[str, Floats], list[TrackBundle]]:
        """Most exported tracks never move. Those go into a pose once, and are never sampled."""
        kinds: dict[tuple[str, str], list[Track]] = {}
        for track in self.tracks:
            kinds.setdefault((track.property, track.interpolation), []).append(track)
        held: dict[str, Floats] = {name: getattr(self.rest, name).copy() for name in PROPERTIES}
        bundles = []
        for (name, _), tracks in kinds.items():
            is_still = hold_still(tracks)
            if still := list(compress(tracks, is_still)):
                values = np.array([track.values[0] for track in still], dtype=float).T[..., None]
                values = quaternions.normalise(values) if name == "rotation" else values
                held[name][:, [track.joint for track in still]] = values
            if moving := list(compress(tracks, ~is_still)):
                bundles.append(TrackBundle(moving))
        return held, bundles

    def sample(self, times: Floats) -> Pose:
        """The pose at each of `times` (frames,). Past its end the clip holds its last pose."""
        held, bundles = self._held_and_moving
        moving = {bundle.property for bundle in bundles}
        parts = {
            name: part.repeat(len(times), axis=-1) if name in moving else spread(part, len(times))
            for name, part in held.items()
        }
        for bundle in bundles:
            for tracks, values in bundle.in_parts(times):
                parts[bundle.property][:, bundle.joints[tracks]] = values
        return Pose(**parts)


def find_clip(clips: Sequence[Clip], reference: str) -> Clip:
    """The clip that a name or `@index` means. Case and an `Armature|` prefix may be left out."""
    if not clips:
        raise InputError(f"unknown clip {quoted(reference)}: the file has no clips")
    folded = reference.casefold()
    tests: list[Callable[[Clip], bool]] = [
        lambda clip: reference == f"@{clip.index}",
        lambda clip: reference == clip.name,
        lambda clip: folded in (clip.name.casefold(), clip.name.casefold().rpartition("|")[2]),
    ]
    for test in tests:
        matches = list(filter(test, clips))
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = listed(f"@{clip.index}" for clip in matches)
            raise InputError(f"{len(matches)} clips are called {quoted(reference)}. Use {choices}.")
    raise unknown("clip", reference, (clip.label for clip in clips))


def find_clips(clips: Sequence[Clip], patterns: str | Sequence[str] | None) -> list[Clip]:
    """The clips that shell-style `patterns` match, in the file's order; with none, all of them.

    Each must match something. As in `find_clip`, case and an `Armature|` prefix do not matter.
    """
    picked: set[Clip] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns or ():
        matches = matching_clips(clips, [pattern])
        if not matches:
            names = listed((clip.label for clip in clips), "and")
            has = f"The file has {names}." if clips else "The file has no clips."
            close = nearest(pattern.strip("*"), (clip.label for clip in clips))
            hint = f"Did you mean {listed(close)}?" if close else has
            raise InputError(f"no clip matches {quoted(pattern)}. {hint}")
        picked.update(matches)
    return [clip for clip in clips if clip in picked or not picked]


def matching_clips(clips: Sequence[Clip], patterns: Sequence[str]) -> list[Clip]:
    """As `find_clips`, for one of several files, in which a pattern may match nothing."""
    return [
        clip
        for clip in clips
        if not patterns or f"@{clip.index}" in patterns or clip_matches(patterns, clip.name)
    ]


def clip_matches(patterns: Iterable[str], name: str) -> bool:
    """In any case, and with or without an `Armature|` prefix. A `[` or `*` also matches itself."""
    spellings = name.casefold(), name.casefold().rpartition("|")[2]
    return any(
        it == pattern or fnmatchcase(it, pattern)
        for pattern in map(str.casefold, patterns)
        for it in spellings
    )


def sample_densely(clip: Clip, skeleton: Skeleton) -> tuple[Floats, Floats]:
    """Times (keys,) between which the clip is near linear, and the world (3, 4, joints, keys)."""
    most = max(2, _MOST_SAMPLES // len(skeleton))
    timelines = {id(track.times): track.times for track in clip.tracks}
    # A step stays a step if there is a key just before it.
    steps = {id(track.times): track.times for track in clip.tracks if track.interpolation == "STEP"}
    before_steps = [times * (1.0 - 1e-6) for times in steps.values()]
    grid = np.arange(min(int(clip.duration * _KEYS_A_SECOND), most) + 1) / _KEYS_A_SECOND
    # Rounded as the file's own keys are, so that equal times merge.
    merged = np.concatenate([grid, *timelines.values(), *before_steps], dtype=np.float32)
    times = np.unique(merged).astype(float)
    if len(times) > most:
        times = np.linspace(0.0, clip.duration, most)
    return times, world_transforms(skeleton, clip.sample(times))
