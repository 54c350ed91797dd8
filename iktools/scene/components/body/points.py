"""Judging the head or the hips of an IKRig, which are no chain's tip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.clip_rules.floor import FOOT_PENETRATION
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import degrees_text
from iktools.errors import quoted
from iktools.ik.end_effector import Goal
from iktools.ik.reaching import DEFAULT_TOLERANCE
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.rig.pose import Marker, Pose
from iktools.scene.codes import CODES, first_that_applies, idle_codes, is_code
from iktools.scene.components.body.trunk import trunk_length
from iktools.scene.components.chain.measure import ALIGNED
from iktools.scene.components.weight_snaps import weight_snaps
from iktools.scene.reading import Context, angles, reported_degrees
from iktools.scene.stage import NOBODY, Actor, Run

# A spine bends but hardly shortens, so allow for that.
_TOLERANCES = {"head": 10.0 * DEFAULT_TOLERANCE, "hips": DEFAULT_TOLERANCE}
_BEYOND = {
    "head": ("out of the spine's reach", "Move the target, or give the hips one too."),
    "hips": ("as near as the legs allow", "Move the target, or give the feet targets too."),
}


@dataclass(frozen=True, eq=False)
class PointMeasure:
    """Arrays are (frames,)."""

    role: str
    joint: int
    code: Ints
    residual: Floats
    pull: Floats  # how far weight 1 moves it
    size: Floats
    angle: Floats  # to its target's rotation, or 0
    rotation_weight: Floats
    spoilt_by: Ints
    sunk: Floats  # how far it is under the ground
    swept: Floats  # how far a later turn of the hips carries off a foot that was to stay

    @property
    def angles_left(self) -> Floats | None:
        return self.angle if self.rotation_weight.any() else None

    def degrees_to_target(self, frame: int) -> float | None:
        return reported_degrees(self.angle[frame]) if self.rotation_weight[frame] else None

    def status(self, context: Context[Any], target: str, frame: int) -> str:
        left = context.units.length_text(self.residual[frame], self.size[frame])
        if self.rotation_weight[frame]:
            left += f" and {degrees_text(self.angle[frame])}"
        where = f"{self.role} {'are' if self.role == 'hips' else 'is'} {left} from {target}"
        if self.spoilt_by[frame] != NOBODY:
            culprit = quoted(context.name_of(self.spoilt_by[frame]))
            if self.swept[frame] > self.residual[frame]:
                way = context.units.length_text(self.swept[frame], self.size[frame])
                return f"hips are turned by {culprit}, which moves a standing foot by {way}"
            return f"{where}, moved by {culprit}"
        if CODES[self.code[frame]] == "limited":
            depth = context.units.length_text(self.sunk[frame], self.size[frame])
            return f"{self.role} are buried {depth} under the ground"
        is_short = CODES[self.code[frame]] == "outOfReach"
        return f"{where}, {_BEYOND[self.role][0]}" if is_short else where

    def findings(self, context: Context[Any], target: str, strength: Floats) -> Iterator[Finding]:
        for rule, mask, miss in (
            (rules.OUT_OF_REACH, is_code(self.code, "outOfReach"), self.residual),
            (rules.OVERRIDDEN, is_code(self.code, "overridden"), self.residual + self.swept),
            (rules.MISALIGNED, is_code(self.code, "misaligned"), self.angle),
        ):
            for frame, times in context.ranges(mask & context.at_full_weight, miss):
                message, fix = f"The {self.status(context, target, frame)}.", _BEYOND[self.role][1]
                if self.spoilt_by[frame] != NOBODY:
                    fix = context.reorder_advice(self.spoilt_by[frame])
                numbers = context.lengths(miss[frame], _TOLERANCES[self.role] * self.size[frame])
                if rule is rules.MISALIGNED:
                    numbers = angles(miss[frame], ALIGNED)
                yield context.finding(rule, message, fix, self.joint, **times, **numbers)
        for frame, times in context.ranges(is_code(self.code, "limited"), self.sunk):
            message, fix = f"The {self.status(context, target, frame)}.", "Raise their target."
            numbers = context.lengths(self.sunk[frame], 0.0)
            yield context.finding(FOOT_PENETRATION, message, fix, self.joint, **times, **numbers)
        yield from weight_snaps(context, self.joint, strength, self.pull, self.size)


def measure_point(
    actor: Actor, run: Run, role: str, goal: Goal, feet: Sequence[Marker] = ()
) -> PointMeasure:
    """`feet` hang from the bone, and have to stay where the run left them."""
    joint, size = actor.character.role_joints[role], trunk_length(actor)
    tolerance, weight = _TOLERANCES[role] * size, goal.rotation_weight * (goal.rotation is not None)

    def offs(pose: Pose) -> tuple[Floats, Floats]:
        bone = actor.transform(joint, pose)
        miss = vectors.length(bone[:, 3] - goal.position)
        if goal.rotation is None:
            return miss, np.zeros(len(miss))
        turn = quaternions.relative(transforms.rotation_of(bone), goal.rotation)
        return miss, quaternions.angle(turn) * (weight > 0.0)

    residual, angle = offs(actor.pose)
    full = (residual, angle) if actor.pose is run.solved.pose else offs(run.solved.pose)
    own = full if run.after is run.solved.pose else offs(run.after)

    def sweep(pose: Pose) -> Floats:
        if not feet or pose is run.after:
            return np.zeros(len(residual))
        left, now = actor.world(run.after), actor.world(pose)
        was, ends = (
            np.stack([it.position(w[:, :, it.joint]) for it in feet], 1) for w in (left, now)
        )
        turn = transforms.multiply(now[:, :, joint], transforms.inverse(left[:, :, joint]))
        carried = transforms.apply_to_point(turn[:, :, None], was)
        # A foot that a later chain moves, or puts back, is not the hips' doing.
        way: Floats = np.minimum(*(vectors.length(it - was) for it in (carried, ends))).max(axis=0)
        return way * (way > tolerance)

    def is_spoilt(pose: Pose) -> Bools:
        miss, turned = offs(pose)
        is_moved = miss > np.where(run.weight < 1.0, own[0], 0.0) + tolerance
        spoilt: Bools = is_moved | (turned > own[1] + ALIGNED) | (sweep(pose) > 0.0)
        return spoilt

    swept = sweep(actor.pose)
    is_off, spoilt = (residual > tolerance) | (swept > 0.0), is_spoilt(actor.pose)
    sunk = _depth_of_hips(actor, run, joint) if role == "hips" else np.zeros(len(residual))
    code = first_that_applies(
        {
            **idle_codes(run.weight, run.ready),
            "outOfReach": full[0] > tolerance,
            "limited": sunk > tolerance,
            "misaligned": spoilt & ~is_off,
            "blending": (is_off | (angle > ALIGNED)) & (run.weight < 1.0) & ~spoilt,
            "overridden": is_off,
        },
        "reached",
    )
    spoilt_by = actor.first_to_spoil(run, spoilt & ~is_code(code, "outOfReach"), is_spoilt)
    pull = np.maximum(offs(run.before)[0] - full[0], 0.0)
    return PointMeasure(
        role, joint, code, residual, pull, size, angle, weight, spoilt_by, sunk, swept
    )


def _depth_of_hips(actor: Actor, run: Run, joint: int) -> Floats:
    """Under any ground below the animated knees. Grounding measures the skin instead."""
    hips, legs = actor.transform(joint, actor.pose)[:, 3], actor.character.legs
    if actor.entity.soles or not (legs and actor.stage.scene.supports_for(actor.entity)):
        return np.zeros(hips.shape[-1])
    knee = np.max([actor.transform(it.chain.joints[1], run.before)[1, 3] for it in legs], axis=0)
    start = np.array(np.broadcast_arrays(hips[0], knee, hips[2]))
    hits = actor.stage.ground_for(actor.entity).cast_down(start, np.maximum(knee - hips[1], 0.0))
    depth: Floats = (hits.height - hips[1]) * hits.hit
    return depth
