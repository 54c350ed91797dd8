"""What the clip rules look at: a motion, boiled down to a few numbers a limb and frame."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from iktools.diagnose.findings import Thresholds
from iktools.diagnose.folds import expected_fold, signed_bend
from iktools.errors import quoted
from iktools.feet.clip_contacts import FootTracks, track_feet
from iktools.feet.soles import Soles
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.limbs import limb_points
from iktools.rig.motion import Motion

_ROLLED_ROUND = -0.8  # the cosine between a knee's axis and the line through the hips


@dataclass(frozen=True, eq=False)
class Readings:
    lengths: Floats  # (limbs, frames)
    bends: Floats  # (limbs, frames): radians, negative the wrong way
    trunk: Floats  # (3, frames): from the thighs to the top of the body
    soles: Floats  # (feet, frames): the height of each above the floor of the rest pose
    feet: FootTracks | None


class LimbMeter:
    """Takes readings of one character. What it needs of the rest pose is worked out once."""

    def __init__(self, character: Character) -> None:
        self.character = character
        self.limbs, self.legs = list(character.limbs.values()), character.legs
        skeleton, roles = character.skeleton, character.role_joints
        self._top = [roles[it] for it in ("neck", "head", "leftarm", "rightarm") if it in roles]
        ends = [bone for limb in self.limbs for bone in (*limb.chain.bones, limb.sole.toe.joint)]
        self.joints_in_use = {it for end in (*ends, *self._top) for it in skeleton.lineage(end)}
        self._soles = Soles(character, self.legs) if self.legs else None
        # Only of a humanoid's limbs does anatomy say which way they fold.
        self._hinged = [row for row, limb in enumerate(self.limbs) if limb.is_humanoid]
        self._knees = [n for n, row in enumerate(self._hinged) if self.limbs[row].kind == "leg"]
        self._chains = [self.limbs[row].chain for row in self._hinged]
        self._above_middles = [skeleton.parents[chain.joints[1]] for chain in self._chains]

    @cached_property
    def rest(self) -> Readings:
        return self.read(self.character.rig.rest_world)

    def read(self, world: Floats) -> Readings:
        """`world` is (3, 4, joints, frames). The character must have a limb."""
        lengths = limb_points(self.limbs, world)[2]
        bends, trunk = np.zeros_like(lengths), np.zeros((3, world.shape[-1]))
        if self._hinged:
            bends[self._hinged] = self._bends(world)
        if self._soles is None:
            return Readings(lengths, bends, trunk, lengths[:0], None)
        feet = track_feet(self.legs, world)
        if self._top:
            trunk = world[:, 3, self._top].mean(axis=1) - feet.hips
        return Readings(lengths, bends, trunk, self._soles.heights(world), feet)

    def _bends(self, world: Floats) -> Floats:
        points = np.stack([chain.points(world) for chain in self._chains], axis=2)
        folds = transforms.apply_to_vector(world[:, :, self._above_middles], self._folds)
        bends = signed_bend(points[:, 1] - points[:, 0], points[:, 2] - points[:, 1], folds)
        if len(self._knees) == 2:
            bends[self._knees] *= self._knee_sides(points[:, :, self._knees], bends[self._knees])
        return bends

    @cached_property
    def _folds(self) -> Floats:
        """(3, limbs, 1): the way that each limb folds, fixed to the bone above its middle joint."""
        folds = np.stack([expected_fold(self.character, it) for it in self._chains], axis=1)
        above = self.character.rig.rest_world[:, :, self._above_middles]
        return transforms.apply_to_vector(transforms.inverse(above), folds)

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
        left, right = (positions[:, self._chains[knee].joints[0]] for knee in self._knees)
        return float(np.sign(vectors.dot(left - right, body.left))[0])


@dataclass(frozen=True)
class ClipSettings:
    loops: bool = False
    locomotion: bool | None = None  # None: tell from how the feet move
    thresholds: Thresholds = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Measured:
    """A motion under test. Each reading is taken once, whichever rule asks first."""

    motion: Motion
    settings: ClipSettings
    meter: LimbMeter

    @property
    def character(self) -> Character:
        return self.motion.character

    @cached_property
    def of_limbs(self) -> Motion:
        """Fingers and faces are most of a clip, and cannot move a limb."""
        return self.motion.only(self.meter.joints_in_use)

    @property
    def times(self) -> Floats:
        """Of the readings."""
        return self.of_limbs.times

    @cached_property
    def readings(self) -> Readings | None:
        """None for a character with no limbs."""
        return self.of_limbs.measure(self.meter.read) if self.meter.limbs else None

    def name(self, joint: int) -> str:
        return quoted(self.character.skeleton.label(joint))

    def at(self, joint: int, start: float, end: float) -> dict[str, Any]:
        """The keys of a finding that say which bone it is about, and when."""
        skeleton = self.character.skeleton
        return {
            "bone": skeleton.label(joint),
            "node": skeleton.nodes[joint],
            "clip": self.motion.label,
            "from_": float(start),
            "to": float(end),
        }
