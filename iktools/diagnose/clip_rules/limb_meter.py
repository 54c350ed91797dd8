"""Measuring a character's limbs in each frame: their lengths, bends and heights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.diagnose.folds import expected_fold, signed_bend
from iktools.diagnose.skin.rules import SkinMeter, SkinReadings
from iktools.feet.clip_contacts import FootTracks, track_feet
from iktools.feet.soles import Soles
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character
from iktools.rig.limbs import limb_points

_WIDEST_ROLL = np.radians(125.0)  # of an upper arm, from where its elbow folds forwards
_ROLLED_ROUND = -0.8  # the cosine between a knee's axis and the line through the hips
# In leg lengths: a captured foot's lowest joint over its sole, how far that varies between
# skeletons, and the height beyond which a take has its origin elsewhere, such as at the hips.
_TOE_HEIGHT, _ON_THE_FLOOR, _OWN_ORIGIN = 0.04, 0.1, 0.7


@dataclass(frozen=True, eq=False)
class Readings:
    lengths: Floats  # (limbs, frames)
    bends: Floats  # (limbs, frames): radians, negative the wrong way
    trunk: Floats  # (3, frames): from the thighs to the top of the body
    soles: Floats  # (feet, frames): the height of each above the floor of the rest pose
    feet: FootTracks | None
    skin: SkinReadings


class LimbMeter:
    """Measures the limbs of one character in any pose. Rest-pose values are computed once."""

    def __init__(self, character: Character) -> None:
        self.character = character
        self.limbs, self.legs = list(character.limbs.values()), character.legs
        skeleton, roles = character.skeleton, character.role_joints
        self._top = [roles[it] for it in ("neck", "head", "leftarm", "rightarm") if it in roles]
        ends = [bone for limb in self.limbs for bone in (*limb.chain.bones, limb.sole.toe.joint)]
        self.skin = SkinMeter(character)
        ends += [*self._top, *self.skin.joints]
        self.joints_in_use = {it for end in ends for it in skeleton.lineage(end)}
        self.soles = Soles(character, self.legs) if self.legs else None
        # Only of a humanoid's limbs does anatomy say which way they fold.
        self._hinged = [row for row, limb in enumerate(self.limbs) if limb.is_humanoid]
        self._knees = [n for n, row in enumerate(self._hinged) if self.limbs[row].kind == "leg"]
        self._elbows = [n for n in range(len(self._hinged)) if n not in self._knees]
        self._chains = [self.limbs[row].chain for row in self._hinged]
        self._above_middles = [skeleton.parents[chain.joints[1]] for chain in self._chains]

    @cached_property
    def rest(self) -> Readings:
        return self.read(self.character.neutral_rig.rest_world)

    @cached_property
    def leg_length(self) -> float:
        """At rest; 0 with no legs."""
        return float(self.rest.feet.leg_lengths.mean()) if self.legs and self.rest.feet else 0.0

    @property
    def floor(self) -> float:
        """The Y that the soles' heights are over."""
        return self.soles.floor if self.soles else 0.0

    def read(self, world: Floats) -> Readings:
        """`world` is (3, 4, joints, frames). The character must have a limb."""
        lengths = limb_points(self.limbs, world)[2]
        bends, trunk = np.zeros_like(lengths), np.zeros((3, world.shape[-1]))
        if self._hinged:
            bends[self._hinged] = self._bends(world)
        if self.soles is None:
            return Readings(lengths, bends, trunk, lengths[:0], None, self.skin.read(world))
        feet = track_feet(self.legs, world)
        if self._top:
            trunk = world[:, 3, self._top].mean(axis=1) - feet.hips
        return Readings(lengths, bends, trunk, self.heights(world), feet, self.skin.read(world))

    def heights(self, world: Floats, with_skin: bool = True) -> Floats:
        """(legs, frames): of each sole over the floor. The character must have legs."""
        assert self.soles is not None
        return self.soles.heights(world, with_skin) + self._off_the_floor

    @cached_property
    def _off_the_floor(self) -> float:
        """How far a BVH's take is off Y = 0.

        Its rest pose is put on the take's floor, which would otherwise hide that it hovers.
        """
        if (lowest := self._lowest_in_take) is None:
            return 0.0
        length = float(limb_points(self.legs, self.character.rig.rest_world)[2].mean())
        height = lowest - _TOE_HEIGHT * length
        return height if _ON_THE_FLOOR * length < abs(height) < _OWN_ORIGIN * length else 0.0

    @cached_property
    def _lowest_in_take(self) -> float | None:
        """The Y of the lowest joint of a BVH's planted feet. None for any other rig."""
        rig, skeleton = self.character.rig, self.character.skeleton
        if not rig.declared.zero_pose or self.character.body.up[1, 0] < 0.5:
            return None
        ankles = {leg.sole.ankle.joint for leg in self.legs}
        feet = [it for it in range(len(skeleton)) if ankles.intersection(skeleton.lineage(it))]
        return float(rig.rest_world[1, 3, feet].min())

    @cached_property
    def ankle_heights(self) -> list[float]:
        """How high an ankle may be over its sole. A BVH shows no sole, wherever Y = 0 is."""
        assert self.rest.feet is not None
        ankle = float(self.rest.feet.markers[1, 0].min())
        if (lowest := self._lowest_in_take) is None:
            return [ankle - self.floor]
        return [ankle - lowest + it * _TOE_HEIGHT * self.leg_length for it in (0.0, 0.5, 1.0, 2.0)]

    def _bends(self, world: Floats) -> Floats:
        points = np.stack([chain.points(world) for chain in self._chains], axis=2)
        folds = transforms.apply_to_vector(world[:, :, self._above_middles], self._folds)
        bends = signed_bend(points[:, 1] - points[:, 0], points[:, 2] - points[:, 1], folds)
        if len(self._knees) == 2:
            bends[self._knees] *= self._knee_sides(points[:, :, self._knees], bends[self._knees])
        if self._elbows and (bends[self._elbows] < 0.0).any():
            possible = self._is_possible_fold(world, points[:, :, self._elbows])
            bends[self._elbows] = np.where(
                possible, np.abs(bends[self._elbows]), bends[self._elbows]
            )
        return bends

    def _is_possible_fold(self, world: Floats, arms: Floats) -> Bools:
        """Where (arms, frames) some roll of the shoulder would allow the elbow's fold.

        A clip may leave the upper arm unrolled, so the bone's own axes cannot decide this.
        """
        body, rest = self.character.body, self.character.neutral_rig.rest_world
        roots = [self._chains[elbow].joints[0] for elbow in self._elbows]
        chest = self.character.skeleton.common_ancestor(roots)
        if chest is None:
            return np.zeros(arms.shape[2:], dtype=bool)
        turn = transforms.multiply(world[:, :, chest], transforms.inverse(rest[:, :, chest]))
        sides = np.sign(vectors.dot(rest[:, 3, roots] - rest[:, 3, [chest]], body.left[:, None]))
        left, forward = (
            transforms.apply_to_vector(turn, it)[:, None] for it in (body.left, body.forward)
        )
        upper = vectors.unit(arms[:, 1] - arms[:, 0])
        natural = quaternions.rotate(quaternions.between(left * sides, upper), forward)
        fold = vectors.reject(arms[:, 2] - arms[:, 1], upper)
        possible: Bools = vectors.angle_between(natural, fold) < _WIDEST_ROLL
        return possible

    @cached_property
    def _folds(self) -> Floats:
        """(3, limbs, 1): the way that each limb folds, fixed to the bone above its middle joint."""
        folds = np.stack([expected_fold(self.character, it) for it in self._chains], axis=1)
        above = self.character.rig.rest_world[:, :, self._above_middles]
        return transforms.apply_to_vector(transforms.inverse(above), folds)

    def _knee_sides(self, legs: Floats, bends: Floats) -> Floats:
        """(2, frames): −1 where a knee points backwards because its thigh has rolled round."""
        leftwards = vectors.unit(legs[:, 0, 0] - legs[:, 0, 1]) * self._side_sign
        axes = vectors.unit(vectors.cross(legs[:, 1] - legs[:, 0], legs[:, 2] - legs[:, 1]))
        rolled = (
            (vectors.dot(axes, leftwards[:, None]) < _ROLLED_ROUND)
            & (bends > 0.0)
            & (bends < np.pi)
        )
        return np.where(rolled, -1.0, 1.0)

    @cached_property
    def _side_sign(self) -> float:
        """1 normally, −1 if names or a mirror swap the legs, and 0 if they start at one point."""
        body, positions = self.character.body, self.character.rig.rest_world[:, 3]
        left, right = (positions[:, self._chains[knee].joints[0]] for knee in self._knees)
        return float(np.sign(vectors.dot(left - right, body.left))[0])
