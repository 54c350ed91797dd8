"""Keeping hands together that meet, or that hold one thing between them."""

from dataclasses import dataclass

import numpy as np

from iktools.edits.blending import Clock, envelope
from iktools.edits.retarget.arms import ArmCollider
from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import free_setup, solve_chain
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.maths.filters import moving_min
from iktools.rig.chains import comfortable_span, marker_at
from iktools.rig.humanoid import Humanoid
from iktools.rig.limbs import limb_points
from iktools.rig.motion import Motion
from iktools.rig.pose import Marker, Pose
from iktools.rig.roles import SIDES

# Lengths are shares of the arm's.
_TOGETHER, _APART = 0.3, 0.55
_WIDEST_GRIP = 1.3
_STEADY = 0.07  # the most that a grip gives in `_GRIP_SECONDS`
_CLEAR_OF_TRUNK = 0.3  # hands that hang at the sides keep still too, with the body between them
_PALM = 0.12  # from the wrist
_TOUCH = 0.05
_GRIP_SECONDS = 0.5
_EASE_SECONDS = 0.25
_WIDEST_SHRUG = np.radians(25.0)
_ROUNDS = 4
_OUTWARDS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class Hands:
    body: Humanoid
    palms: tuple[Marker, Marker]  # left and right

    @classmethod
    def of(cls, body: Humanoid) -> "Hands | None":
        """None unless it has two arms. With no hand bone, a palm is the arm's tip."""
        rig, palms = body.character.rig, []
        for side, arm in zip(SIDES, body.pair_of("arm"), strict=False):
            _, elbow, wrist = arm.chain.points(rig.rest_world).swapaxes(0, 1)
            palm = wrist + vectors.unit(wrist - elbow) * _PALM * body.length_of("arm")
            if (knuckle := body.roles.get(f"{side}handmiddle1")) is not None:
                palm = wrist + 0.7 * (body.rest[:, knuckle] - wrist)
            palms.append(
                arm.chain.tip if arm.chain.end is None else marker_at(rig, arm.chain.end, palm)
            )
        return cls(body, (palms[0], palms[1])) if palms else None

    def places(self, posed: PosedCharacter, pose: Pose | None = None) -> Floats:
        """(3, [left, right], frames)"""
        return np.stack([posed.position(palm, pose) for palm in self.palms], axis=1)

    def holding(self, motion: Motion, clock: Clock) -> Floats:
        """A weight (frames,) from 0 to 1: how firmly the hands meet, or hold one thing."""
        gaps, clearance = motion.measure(self._read)
        distance = vectors.length(gaps[:, 0])
        meet = 1.0 - vectors.smoothstep((distance - _TOGETHER) / (_APART - _TOGETHER))
        side = max(
            round(0.5 * _GRIP_SECONDS * (len(distance) - 1) / (np.ptp(motion.times) + TINY)), 1
        )
        give = vectors.length(moving_min(-gaps, side) + moving_min(gaps, side)).min(axis=0)
        is_steady = ~moving_min(give > _STEADY, side)
        grips = is_steady & (distance < _WIDEST_GRIP) & (clearance > _CLEAR_OF_TRUNK)
        return envelope(np.maximum(meet, grips), _EASE_SECONDS, clock)

    def _read(self, world: Floats) -> tuple[Floats, Floats]:
        """The palms' gap in each hand's axes (3, 2, frames), and their distance from the trunk."""
        body, length = self.body, self.body.length_of("arm") + TINY
        hands = world[:, :, [palm.joint for palm in self.palms]]
        left, right = (palm.position(hands[:, :, side]) for side, palm in enumerate(self.palms))
        gaps = np.einsum("ijhf,if->jhf", vectors.unit(hands[:, :3]), left - right)
        low, top = body.centre(world[:, 3]), world[:, 3, body.both("arm")].mean(axis=1)
        aside = vectors.reject(0.5 * (left + right) - low, vectors.unit(top - low))
        return gaps / length, vectors.length(aside) / length

    def joined(
        self, carried: Pose, swung: Pose, gap: Floats, weight: Floats, collider: ArmCollider
    ) -> Pose:
        """`swung`, with the left palm `gap` (3, frames) from the right, turned as `carried`."""
        character, arms = self.body.character, self.body.pair_of("arm")
        posed, ends = PosedCharacter(character, swung), [arm.chain.end for arm in arms]
        turns, pose = {}, swung
        for hand in (it for it in ends if it is not None):
            own, given = (
                transforms.rotation_of(posed.transform(hand, it)) for it in (swung, carried)
            )
            turns[hand] = quaternions.slerp(own, given, weight)
            pose = posing.oriented(posed, pose, hand, turns[hand])
        palms = self.places(posed, pose)
        moves = 0.5 * (gap - (palms[:, 0] - palms[:, 1]))[:, None] * _OUTWARDS
        world = posed.world(pose)
        shoulders, wrists, lengths = limb_points(arms, world)
        longest = comfortable_span(wrists - shoulders, lengths, 0.99)
        if collars := self.body.both("shoulder"):
            # An arm that is too short brings its shoulder forward first.
            spans = wrists + moves - shoulders
            lack = spans - vectors.cap(spans, longest)
            levers = shoulders - world[:, 3, collars]
            shrugs = vectors.cross(levers, lack) / (vectors.dot(levers, levers) + TINY)
            shrugs = vectors.cap(shrugs, _WIDEST_SHRUG) * weight
            for collar, shrug in zip(collars, shrugs.swapaxes(0, 1), strict=True):
                pose = posing.turned(posed, pose, collar, shrug)
            shoulders = limb_points(arms, posed.world(pose))[0]
        # Both hands give way together: to the body, and to an arm that is too short.
        for _ in range(_ROUNDS):
            if collider:
                moves += _out_of_body(collider, world, palms, palms + moves)[:, None]
            for side in range(len(arms)):
                span = (wrists + moves - shoulders)[:, side]
                moves += (vectors.cap(span, longest[side]) - span)[:, None]
        goals = shoulders + vectors.cap(wrists + moves * weight - shoulders, longest)
        for arm, goal in zip(arms, goals.swapaxes(0, 1), strict=True):
            setup, before = free_setup(character, arm.chain), pose
            pose = solve_chain(posed, pose, setup, goal, None, weight > 0.0).pose
            pose = posing.with_end_carried(posed, arm.chain, before, pose)
        for hand, turn in turns.items():
            pose = posing.oriented(posed, pose, hand, turn)
        return pose


def _out_of_body(collider: ArmCollider, world: Floats, start: Floats, palms: Floats) -> Floats:
    """(3, frames): the shift that leaves `palms` no deeper in the body than at `start`."""
    depths = collider.depths(world, 0, np.hstack((start, palms)))
    excess = np.maximum(depths[:, 2:] - np.maximum(depths[:, :2].max(axis=(0, 1)), _TOUCH), 0.0)
    way = vectors.unit(collider.outwards(world, palms, excess).sum(axis=1))
    shift: Floats = way * excess.max(axis=(0, 1)) * collider.length
    return shift
