"""What clip rules and fixers work with: a motion under test, and the remedies for it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding, NotJudged, Thresholds, bone_keys
from iktools.diagnose.folds import expected_fold, signed_bend
from iktools.diagnose.ranges import TimeRange
from iktools.diagnose.skin.rules import SkinMeter, SkinReadings
from iktools.errors import quoted
from iktools.feet.clip_contacts import (
    PLANTED_HEIGHT,
    Contacts,
    FootTracks,
    find_contacts,
    track_feet,
)
from iktools.feet.soles import Soles
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character
from iktools.rig.limbs import limb_points
from iktools.rig.motion import SAME_TIME, Motion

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
        return self.read(self.character.rig.rest_world)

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
        rig, skeleton = self.character.rig, self.character.skeleton
        if not rig.declared.zero_pose or self.character.body.up[1, 0] < 0.5:
            return 0.0
        ankles = {leg.sole.ankle.joint for leg in self.legs}
        feet = [it for it in range(len(skeleton)) if ankles.intersection(skeleton.lineage(it))]
        length = float(limb_points(self.legs, rig.rest_world)[2].mean())
        height = float(rig.rest_world[1, 3, feet].min()) - _TOE_HEIGHT * length
        return height if _ON_THE_FLOOR * length < abs(height) < _OWN_ORIGIN * length else 0.0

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
        body, rest = self.character.body, self.character.rig.rest_world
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


@dataclass(frozen=True)
class ClipSettings:
    loops: bool = False
    locomotion: bool | None = None  # None: tell from how the feet move
    thresholds: Thresholds = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Measured:
    """A motion under test. Each measurement is made once, for the first rule that needs it."""

    motion: Motion
    settings: ClipSettings
    meter: LimbMeter

    @classmethod
    def of(cls, motion: Motion, settings: ClipSettings | None = None) -> "Measured":
        return cls(motion, settings or ClipSettings(), LimbMeter(motion.character))

    @property
    def character(self) -> Character:
        return self.motion.character

    @cached_property
    def of_limbs(self) -> Motion:
        """The motion without tracks that cannot move a limb.

        Fingers and faces are most of a clip.
        """
        return self.motion.only(self.meter.joints_in_use)

    @property
    def times(self) -> Floats:
        """The times of the readings."""
        return self.of_limbs.times

    @cached_property
    def readings(self) -> Readings | None:
        """None for a character with no limbs."""
        return self.of_limbs.measure(self.meter.read) if self.meter.limbs else None

    @property
    def limb_readings(self) -> Readings:
        """The readings, for a rule that cannot be judged without limbs."""
        if self.readings is None:
            raise NotJudged("no limbs were found")
        return self.readings

    @property
    def feet(self) -> FootTracks:
        if self.readings is None or self.readings.feet is None:
            raise NotJudged("no legs were found")
        return self.readings.feet

    @cached_property
    def contacts(self) -> Contacts:
        height = self.settings.thresholds.get("foot-slide", {}).get("planted", PLANTED_HEIGHT)
        declared = bool(self.settings.locomotion)
        return find_contacts(self.feet, self.times, self.character, height, declared)

    @property
    def size(self) -> float:
        """The longest limb, or with no limbs half the skeleton's extent."""
        if self.meter.limbs:
            return float(self.meter.rest.lengths.max()) or np.inf
        positions = self.character.rig.rest_world[:, 3, list(self.character.skeleton.bones), 0]
        return 0.5 * vectors.extent(positions) or np.inf

    def sweep(self, joint: int, degrees: float) -> float:
        """The furthest that turning `joint` by `degrees` can move any bone below it."""
        skeleton, points = self.character.skeleton, self.character.rig.rest_world[:, 3, :, 0]
        distances = {joint: 0.0}
        for below, parent in enumerate(skeleton.parents):
            if parent in distances and below != joint:
                distances[below] = distances[parent] + math.dist(
                    points[:, below], points[:, parent]
                )
        rest = self.character.rig.rest_world
        for tip in (
            limb.chain.tip for limb in self.meter.limbs if limb.chain.tip.joint in distances
        ):
            distances[tip.joint] += math.dist(
                tip.position(rest[:, :, tip.joint]).flat, points[:, tip.joint]
            )
        return 2.0 * math.sin(math.radians(min(degrees, 180.0)) / 2.0) * max(distances.values())

    def joint_of(self, finding: Finding) -> int:
        return self.character.skeleton.joint_of_node[finding.node or 0]

    def frames_of(self, findings: Sequence[Finding]) -> Bools:
        """A mask of the motion's frames that the findings cover."""
        times, frames = self.motion.times, np.zeros(len(self.motion.times), dtype=bool)
        for it in findings:
            frames |= (times >= (it.from_ or 0.0) - SAME_TIME) & (
                times <= (it.to or 0.0) + SAME_TIME
            )
        return frames

    def in_frames(self, reading: Floats) -> Floats:
        """Resample a reading to the whole motion's frames, of which there may be more."""
        return np.interp(self.motion.times, self.times, reading)

    def name(self, joint: int) -> str:
        return quoted(self.character.skeleton.label(joint))

    def at(self, joint: int, start: float, end: float, worst: float) -> dict[str, Any]:
        """The keys of a finding that say which bone it is about, and when."""
        return bone_keys(self.character.skeleton, joint) | {
            "clip": self.motion.label,
            "from_": float(start),
            "to": float(end),
            "time": float(worst),
        }

    def during(self, joint: int, span: TimeRange) -> dict[str, Any]:
        return self.at(joint, span.start, span.end, span.worst_time)


@dataclass(frozen=True, eq=False)
class Remedy:
    """A proposed fix for some findings. `mending` verifies it before it is kept."""

    method: str  # what it does, as the subject of a sentence: "pinning the feet"
    motion: Motion
    max_move: float  # the furthest that a joint may move, given the size of the fault
    advance: float = 0.0  # seconds that it moves the keys earlier


@dataclass(frozen=True)
class Fixer:
    """How one rule's findings are mended."""

    remedies: Callable[[Measured, Sequence[Finding]], Iterator[Remedy]]  # the gentlest first
    is_local: bool = False  # it can mend one finding, and leave the others
    doubt: Callable[[Measured, Finding], str] = lambda *_: ""  # why it may be intended, if so
