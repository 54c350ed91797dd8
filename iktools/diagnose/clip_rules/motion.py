"""What the clip rules look at: a few numbers for each limb in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from iktools.diagnose.findings import Thresholds
from iktools.diagnose.folds import expected_fold, is_leg, signed_bend
from iktools.diagnose.frames import chunk_size, frame_times
from iktools.errors import located, quoted
from iktools.feet.planted import FootTracks, find_feet, track_feet
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.maths.batches import chunks, concatenate
from iktools.rig.chains import segment_lengths
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.soles import sole_level
from iktools.rig.tracks import Track


@dataclass(frozen=True)
class ClipSettings:
    loops: bool = False
    locomotion: bool | None = None  # None: tell from how the feet move
    thresholds: Thresholds = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Readings:
    lengths: Floats  # (limbs, frames)
    bends: Floats  # (limbs, frames): radians, negative the wrong way
    trunk: Floats  # (3, frames): from the thighs to the top of the body
    feet: FootTracks | None


class Gauge:
    """Takes readings of one character. What it needs of the rest pose is worked out once."""

    def __init__(self, character: Character) -> None:
        self.character = character
        self.limbs = character.limbs
        self.feet = find_feet(character)
        skeleton, roles = character.skeleton, character.role_joints
        self._top = [roles[it] for it in ("neck", "head", "leftarm", "rightarm") if it in roles]
        ends = [bone for limb in self.limbs.values() for bone in limb.bones]
        ends += [*self._top, *(foot.toe.joint for foot in self.feet)]
        self.joints_in_use = {joint for end in ends for joint in skeleton.lineage(end)}
        self._above_middles = [skeleton.parents[limb.joints[1]] for limb in self.limbs.values()]
        self._legs = [row for row, it in enumerate(self.limbs.values()) if is_leg(character, it)]

    @cached_property
    def rest(self) -> Readings:
        return self.read(self.character.rig.rest_world)

    @cached_property
    def sole_level(self) -> float:
        return sole_level(self.character.rig, [foot.leg for foot in self.feet])

    @cached_property
    def _folds(self) -> Floats:
        """(3, limbs, 1): the way that each limb folds, fixed to the bone above its middle joint."""
        folds = np.stack([expected_fold(self.character, it) for it in self.limbs.values()], axis=1)
        above = self.character.rig.rest_world[:, :, self._above_middles]
        return transforms.apply_to_vector(transforms.inverse(above), folds)

    def read(self, world: Floats) -> Readings:
        """`world` is (3, 4, joints, frames). The character must have a limb."""
        points = np.stack([limb.points(world) for limb in self.limbs.values()], axis=2)
        folds = transforms.apply_to_vector(world[:, :, self._above_middles], self._folds)
        bends = signed_bend(points[:, 1] - points[:, 0], points[:, 2] - points[:, 1], folds)
        feet = track_feet(self.feet, world) if self.feet else None
        trunk = np.zeros_like(points[:, 0, 0])
        if feet and self._top:
            trunk = world[:, 3, self._top].mean(axis=1) - feet.hips
        if len(self._legs) == 2:
            bends[self._legs] *= self._knee_sides(points[:, :, self._legs], bends[self._legs])
        return Readings(segment_lengths(points).sum(axis=0), bends, trunk, feet)

    def _knee_sides(self, legs: Floats, bends: Floats) -> Floats:
        """(2, frames): −1 where a knee bends as it should, on a thigh that has rolled right round."""
        leftwards = vectors.unit(legs[:, 0, 0] - legs[:, 0, 1]) * self._left_is_left
        axes = vectors.unit(vectors.cross(legs[:, 1] - legs[:, 0], legs[:, 2] - legs[:, 1]))
        rolled = (vectors.dot(axes, leftwards[:, None]) < -0.8) & (0.0 < bends) & (bends < np.pi)
        return np.where(rolled, -1.0, 1.0)

    @cached_property
    def _left_is_left(self) -> float:
        """−1 where names or a mirror have swapped the legs, and 0 where they start at one point."""
        body, positions = self.character.body, self.character.rig.rest_world[:, 3]
        left, right = (positions[:, foot.leg.joints[0]] for foot in self.feet)
        return float(np.sign(vectors.dot(left - right, vectors.cross(body.up, body.forward)))[0])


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
            return frame_times(tracks, self.fps)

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
