"""Moving an IKRig's pelvis while its feet stay planted: to a target, or into a squat."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from iktools.ik import posing
from iktools.ik.chain import nearest_within
from iktools.ik.end_effector import Goal
from iktools.ik.reaching import ChainSetup, solve_chain
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, clamp
from iktools.rig.chains import comfortable_span, segment_lengths
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.pose import Pose
from iktools.scene.components.body.trunk import Lean
from iktools.scene.model import Target
from iktools.scene.stage import Actor

_SQUAT_ROUNDS = 8
_DEEPEST = np.radians(135.0)  # the most that a knee bends
_SQUAT_SHARE = 0.75  # of the way down to a low target. The trunk's lean does the rest
_HIP_HINGE = np.radians(80.0)  # how far the pelvis tips towards the target, for a drop of one leg
_SIDEWAYS = 0.3  # the share of that for a target to the side
_EASE = 0.1  # of the leg: the squat sets in gently over this, or straight knees would pop
_SUPPORT = 0.06  # of the leg: how far the centre of mass may be from the line between the feet
# Shares of the body's mass, after Dempster.
_TRUNK, _HEAD, _ARM, _THIGH, _SHANK = 0.50, 0.08, 0.05, 0.10, 0.06


@dataclass(frozen=True, eq=False)
class StandingLeg:
    limb: Limb
    setup: ChainSetup
    pole: Target | None


@dataclass(frozen=True, eq=False)
class Hips:
    joint: int
    pelvis: tuple[int, ...]  # the joints to move, which between them carry the whole body
    legs: tuple[StandingLeg, ...]  # those with no target of their own

    def placed(self, actor: Actor, pose: Pose, goal: Goal, active: Bools) -> Pose:
        """The hips at `goal`, or as near to it as the legs allow."""
        hips = actor.transform(self.joint, pose)
        turn = np.zeros((3, pose.frames))
        if goal.rotation is not None:
            own = quaternions.inverse(transforms.rotation_of(hips))
            whole = quaternions.to_rotation_vector(quaternions.multiply(goal.rotation, own))
            turn = whole * goal.rotation_weight
        return self._moved(actor, pose, goal.position - hips[:, 3], turn, active)

    def crouched(
        self, actor: Actor, pose: Pose, lean: Lean, targets: Mapping[str, Floats], active: Bools
    ) -> Pose:
        """A squat from which the trunk's `lean` brings the hands in reach, and stays in balance.

        It takes a fixed number of rounds, so that the pose changes smoothly with the targets.
        """
        limbs = actor.character.limbs
        arms = [limbs[part] for part in targets if part in limbs and limbs[part].kind == "arm"]
        if not (arms and self.legs):
            return pose
        wanted, world = np.stack([targets[arm.name] for arm in arms], axis=1), actor.world(pose)
        up = actor.up
        sockets, ankles, lengths = limb_points([leg.limb for leg in self.legs], world)
        leg, heights = lengths.mean(axis=0), vectors.dot(sockets - ankles, up[:, None])
        lowest = np.array([_folded_span(it.limb, world) for it in self.legs])
        balance = _Balance.of(actor, self, world, up, _SUPPORT * leg)

        # A first guess from how far down the target is, and the way to tip towards it.
        shoulders, _, arm_lengths = limb_points(arms, world)
        below = vectors.dot(shoulders - wanted, up[:, None]) - 0.8 * arm_lengths
        needs = clamp(below, 0.0, 2.0 * vectors.length(_shortfalls(arms, world, wanted)))
        need = _SQUAT_SHARE * needs.max(axis=0)
        hips, across = world[:, 3, self.joint], vectors.unit(sockets[:, 0] - sockets[:, -1])
        ahead = vectors.cap(vectors.reject(wanted.mean(axis=1) - hips, up) / (0.4 * leg), 1.0)
        ahead = ahead - across * vectors.dot(ahead, across) * (1.0 - _SIDEWAYS)
        tip = vectors.cross(up, ahead) * _HIP_HINGE / leg  # for each unit of the drop
        sinking = 1.0 - vectors.dot(
            vectors.cross(tip[:, None], sockets - hips[:, None]), up[:, None]
        )
        most = np.maximum(((heights - lowest) / np.maximum(sinking, 1.0)).min(axis=0), 0.0)
        drop = np.minimum(need * need / (need + _EASE * leg), most)

        shift = np.zeros_like(ahead)
        for _ in range(_SQUAT_ROUNDS):
            squat = self._moved(actor, pose, shift - up * drop, tip * drop, active)
            leaned = actor.world(lean.solve(actor, squat, targets))
            short = _shortfalls(arms, leaned, wanted).mean(axis=1)
            drop = clamp(drop - vectors.dot(short, up), 0.0, most)
            shift = shift + balance.step(leaned, vectors.reject(short, up))
        return self._moved(actor, pose, shift - up * drop, tip * drop, active)

    def _moved(self, actor: Actor, start: Pose, shift: Floats, turn: Floats, active: Bools) -> Pose:
        """Turn the hips by the rotation vector `turn`, and `shift` them as far as legs allow."""
        world, pose, spin = actor.world(start), start, quaternions.from_rotation_vector(turn)
        centre = world[:, 3, self.joint]

        def carried(point: Floats) -> Floats:
            moved: Floats = centre + quaternions.rotate(spin, point - centre)
            return moved

        if self.legs:
            sockets, ankles, lengths = limb_points([leg.limb for leg in self.legs], world)
            spans = [ankles[:, row] - carried(sockets[:, row]) for row in range(len(self.legs))]
            longest = comfortable_span(ankles - sockets, lengths, 0.999)
            shift = nearest_within(shift, (spans[0], longest[0]), (spans[-1], longest[-1]))
        for joint in self.pelvis:
            parent, place = actor.parent_transform(joint, start), world[:, 3, joint]
            pose = posing.turned_by(pose, [joint], parent[:, :, None], turn[:, None])
            pose = posing.moved_by(actor, pose, joint, carried(place) + shift - place)
        return self.over_feet(actor, pose, world, active)

    def over_feet(self, actor: Actor, pose: Pose, world: Floats, active: Bools) -> Pose:
        """`pose`, with the standing feet put back where `world` has them."""
        for leg in self.legs:
            chain, pole = leg.setup.bones, actor.stage.position(leg.pole) if leg.pole else None
            ankle = chain.tip.position(world[:, :, chain.tip.joint])
            pose = solve_chain(actor, pose, leg.setup, ankle, pole, active).pose
            if (foot := chain.end) is not None:
                if chain.tip_kind == "detached":
                    gap = world[:, 3, foot] - actor.transform(foot, pose)[:, 3]
                    pose = posing.moved_by(actor, pose, foot, gap)
                pose = posing.oriented(actor, pose, foot, transforms.rotation_of(world[:, :, foot]))
        return pose


def _folded_span(leg: Limb, world: Floats) -> Floats:
    """(frames,): from the hip to the ankle in the deepest squat, by the law of cosines."""
    lengths = segment_lengths(leg.chain.points(world))
    thigh, rest = lengths[0], lengths[1:].sum(axis=0)
    span: Floats = np.sqrt(thigh**2 + rest**2 + 2.0 * thigh * rest * np.cos(_DEEPEST))
    return span


def _shortfalls(arms: list[Limb], world: Floats, targets: Floats) -> Floats:
    """(3, arms, frames): how each shoulder has to move for its hand to arrive."""
    shoulders, hands, lengths = limb_points(arms, world)
    span = targets - shoulders
    short: Floats = span - vectors.cap(span, comfortable_span(hands - shoulders, lengths))
    return short


@dataclass(frozen=True, eq=False)
class _Balance:
    """The support region: the centre of mass has to stay near the line between the feet."""

    actor: Actor
    hips: int
    up: Floats
    first: Floats
    last: Floats
    radius: Floats

    @staticmethod
    def of(actor: Actor, hips: Hips, world: Floats, up: Floats, radius: Floats) -> "_Balance":
        soles = [leg.limb.sole for leg in (hips.legs[0], hips.legs[-1])]
        first, last = (
            np.mean([it.position(world[:, :, it.joint]) for it in (sole.ankle, sole.toe)], axis=0)
            for sole in soles
        )
        inset = 0.2 * (last - first)
        balance = _Balance(actor, hips.joint, up, first + inset, last - inset, radius)
        # A clip may hold the body further out, as a walk does, and is left to.
        animated = vectors.length(balance._outwards(balance._centre_of_mass(world)))
        return replace(balance, radius=np.maximum(radius, animated))

    def step(self, world: Floats, wanted: Floats) -> Floats:
        """The level move of the hips that is nearest to `wanted`, and keeps the balance."""
        outwards = self._outwards(self._centre_of_mass(world) + wanted)
        step: Floats = wanted + vectors.cap(outwards, self.radius) - outwards
        return step

    def _outwards(self, point: Floats) -> Floats:
        line, offset = (vectors.reject(it - self.first, self.up) for it in (self.last, point))
        along = clamp(vectors.dot(offset, line) / (vectors.dot(line, line) + TINY), 0.0, 1.0)
        outwards: Floats = offset - line * along
        return outwards

    def _centre_of_mass(self, world: Floats) -> Floats:
        character, hips = self.actor.character, world[:, 3, self.hips]
        parts, shoulders = [], []
        for limb in character.limbs.values():
            points = limb.chain.points(world)
            if limb.kind == "arm":
                shoulders.append(points[:, 0])
                parts.append((_ARM, points.mean(axis=1)))
            else:
                parts += [
                    (_THIGH, points[:, :2].mean(axis=1)),
                    (_SHANK, points[:, 1:].mean(axis=1)),
                ]
        parts.append((_TRUNK, 0.5 * (hips + np.mean(shoulders, axis=0))))
        if (head := character.role_joints.get("head")) is not None:
            parts.append((_HEAD, world[:, 3, head]))
        masses, places = zip(*parts, strict=True)
        centre: Floats = np.average(places, axis=0, weights=masses)
        return centre
