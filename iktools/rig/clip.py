"""An animation: tracks that replace parts of the rest pose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.errors import InputError, listed, quoted, unknown
from iktools.maths.arrays import Floats, spread
from iktools.rig.pose import Pose
from iktools.rig.tracks import Track, TrackBundle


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

    @cached_property
    def _bundles(self) -> list[TrackBundle]:
        kinds: dict[tuple[str, str], list[Track]] = {}
        for track in self.tracks:
            kinds.setdefault((track.property, track.interpolation), []).append(track)
        return [TrackBundle(tracks) for tracks in kinds.values()]

    def sample(self, times: Floats) -> Pose:
        """The pose at each of `times` (frames,). Past its end the clip holds its last pose."""
        frames = len(times)
        parts: dict[str, Floats] = {}
        for bundle in self._bundles:
            if bundle.property not in parts:
                parts[bundle.property] = np.repeat(getattr(self.rest, bundle.property), frames, -1)
            parts[bundle.property][:, bundle.joints] = bundle.sample(times)
        return Pose(
            *(
                parts[name] if name in parts else spread(getattr(self.rest, name), frames)
                for name in ("translation", "rotation", "scale")
            )
        )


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
