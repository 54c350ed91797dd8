"""Boiling a batch of poses down to a few numbers for each limb in each frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.diagnose.folds import expected_fold, is_leg, signed_bend
from iktools.feet.planted import FootTracks, track_feet
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import marker_at, segment_lengths
from iktools.rig.character import Character
from iktools.rig.legs import humanoid_legs
from iktools.rig.pose import Marker
from iktools.rig.soles import sole_level

_HIGHEST_STANCE = 0.15  # of the leg's length: feet further off the floor may be resting in mid-air
_ROLLED_ROUND = -0.8  # the cosine between a knee's axis and the line through the hips


@dataclass(frozen=True, eq=False)
class Readings:
    lengths: Floats  # (limbs, frames)
    bends: Floats  # (limbs, frames): radians, negative the wrong way
    trunk: Floats  # (3, frames): from the thighs to the top of the body
    soles: Floats  # (feet, frames): the height of each above the floor of the rest pose
    feet: FootTracks | None


class Gauge:
    """Takes readings of one character. What it needs of the rest pose is worked out once."""

    def __init__(self, character: Character) -> None:
        self.character = character
        self.limbs = character.limbs
        self.feet = humanoid_legs(character)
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
    def _soles(self) -> tuple[list[Marker], float]:
        """The points under each ankle and toe that touch the floor at rest, and that floor."""
        rig = self.character.rig
        tracks = track_feet(self.feet, rig.rest_world)
        level = sole_level(rig, [foot.bones for foot in self.feet])
        level = max(level, tracks.markers[1].min() - _HIGHEST_STANCE * tracks.leg_lengths.max())
        # A rest pose may be in mid-stride, so the lower foot speaks for both.
        clearances = tracks.markers[1].min(axis=(1, 2)) - level
        soles = [
            marker_at(
                rig, marker.joint, tracks.markers[:, row, index] - vectors.UP * clearances[row]
            )
            for index, foot in enumerate(self.feet)
            for row, marker in enumerate((foot.ankle, foot.toe))
        ]
        return soles, float(level)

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
        if len(self._legs) == 2:
            bends[self._legs] *= self._knee_sides(points[:, :, self._legs], bends[self._legs])
        lengths, trunk = segment_lengths(points).sum(axis=0), np.zeros_like(points[:, 0, 0])
        if not self.feet:
            return Readings(lengths, bends, trunk, lengths[:0], None)
        feet = track_feet(self.feet, world)
        if self._top:
            trunk = world[:, 3, self._top].mean(axis=1) - feet.hips
        return Readings(lengths, bends, trunk, self._sole_heights(world), feet)

    def _sole_heights(self, world: Floats) -> Floats:
        soles, level = self._soles
        heights = np.array([sole.position(world[:, :, sole.joint])[1] for sole in soles])
        lowest: Floats = np.minimum(heights[::2], heights[1::2]) - level
        return lowest

    def _knee_sides(self, legs: Floats, bends: Floats) -> Floats:
        """(2, frames): −1 where a knee points backwards because its thigh has rolled round."""
        leftwards = vectors.unit(legs[:, 0, 0] - legs[:, 0, 1]) * self._left_is_left
        axes = vectors.unit(vectors.cross(legs[:, 1] - legs[:, 0], legs[:, 2] - legs[:, 1]))
        rolled = (
            (vectors.dot(axes, leftwards[:, None]) < _ROLLED_ROUND)
            & (bends > 0.0)
            & (bends < np.pi)
        )
        return np.where(rolled, -1.0, 1.0)

    @cached_property
    def _left_is_left(self) -> float:
        """−1 where names or a mirror have swapped the legs, and 0 where they start at one point."""
        body, positions = self.character.body, self.character.rig.rest_world[:, 3]
        left, right = (positions[:, foot.bones.joints[0]] for foot in self.feet)
        return float(np.sign(vectors.dot(left - right, body.left))[0])
