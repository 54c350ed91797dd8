"""What the clip rules look at: one clip on one character."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from iktools.diagnose.clip_rules.gauge import Gauge, Readings
from iktools.diagnose.findings import Thresholds
from iktools.diagnose.frames import chunk_size, times_of_keys
from iktools.errors import located, quoted
from iktools.maths.arrays import Floats
from iktools.maths.batches import chunks, concatenate
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.tracks import Track


@dataclass(frozen=True)
class ClipSettings:
    loops: bool = False
    locomotion: bool | None = None  # None: tell from how the feet move
    thresholds: Thresholds = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Motion:
    """One clip under test."""

    gauge: Gauge
    clip: Clip
    settings: ClipSettings
    fps: float

    @property
    def character(self) -> Character:
        return self.gauge.character

    @cached_property
    def limb_tracks(self) -> Sequence[Track]:
        """The tracks that can move a limb. Fingers and faces are most of a clip, and cannot."""
        in_use = self.gauge.joints_in_use
        return [track for track in self.clip.tracks if track.joint in in_use] if in_use else ()

    @cached_property
    def times(self) -> Floats:
        return self.times_of(self.limb_tracks)

    def times_of(self, tracks: Sequence[Track]) -> Floats:
        path, place = self.character.rig.path, f"clip {quoted(self.clip.label)}"
        with located(f"{path}: {place}" if path else place):
            return times_of_keys(tracks, self.fps)

    @cached_property
    def readings(self) -> Readings | None:
        """None for a character with no limbs."""
        if not self.gauge.limbs:
            return None
        skeleton = self.character.skeleton
        clip = replace(self.clip, read_tracks=lambda: self.limb_tracks)
        parts = [self.times[it] for it in chunks(len(self.times), chunk_size(len(skeleton)))]
        read = [self.gauge.read(world_transforms(skeleton, clip.sample(it))) for it in parts]
        return concatenate(read, [len(it) for it in parts])

    def name(self, joint: int) -> str:
        return quoted(self.character.skeleton.label(joint))

    def at(self, joint: int, start: float, end: float) -> dict[str, Any]:
        """The keys of a finding that say which bone it is about, and when."""
        skeleton = self.character.skeleton
        return {
            "bone": skeleton.label(joint),
            "node": skeleton.nodes[joint],
            "clip": self.clip.label,
            "from_": float(start),
            "to": float(end),
        }
