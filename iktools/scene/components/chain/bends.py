"""The shape of a solved chain: whether its bend has a side, and keeps it from frame to frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import degrees_text
from iktools.ik.chain import bulge
from iktools.ik.limits import Hinge
from iktools.ik.reaching import ChainSetup, ChainSolve
from iktools.maths import batches, quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.scene.reading import Context, angles, frame_steps, in_both, with_frame_before

_JOINTS_WATCHED = 8
_IN_THE_ENGINE = "In the engine, give the limb a pole, and keep that off the line to the target."
_VISIBLE_BULGE = 0.02  # of the chain's length
_TELEPORT = 0.25  # a target that moves further in one frame is no smooth motion


@dataclass(frozen=True, eq=False)
class Bends:
    """A chain's points in solver space and chain lengths, so that a turning body is no flip."""

    incoming: Floats  # (3, a few joints, frames), the root first and the tip last
    solved: Floats
    target: Floats
    incoming_bend: Floats  # (frames,): the sharpest angle between two segments
    pole_to_line: Floats  # (frames,)
    pole_twist: Floats  # (frames,): how far the pole twists the limb from its hinge's own side
    has_pole: bool
    is_captured: bool  # then `solved` is what the engine solved, and the same as `incoming`

    def findings(
        self, context: Context[Any], setup: ChainSetup, solving: Bools
    ) -> Iterator[Finding]:
        if len(setup.limits) < 2:
            return
        joint = setup.bones.joints[len(setup.limits) // 2]
        bent = solving & (vectors.length(bulge(self.solved)) > _VISIBLE_BULGE)
        if self.has_pole:
            yield from self._pole_findings(context, joint, solving, bent)
        elif not _knows_its_side(setup):
            limit = math.radians(rules.NO_BEND_PLANE.threshold(context.thresholds))
            for frame, times in context.ranges(bent & (self.incoming_bend < limit), bent):
                message = "The chain comes in straight and has to bend, but nothing says which way."
                numbers = angles(self.incoming_bend[frame], limit)
                yield context.finding(rules.NO_BEND_PLANE, message, None, joint, **times, **numbers)
        if len(solving) > 1:
            yield from self._flips(context, joint, solving, bent)

    def _pole_findings(
        self, context: Context[Any], joint: int, solving: Bools, bent: Bools
    ) -> Iterator[Finding]:
        least = math.radians(rules.POLE_ON_LINE.threshold(context.thresholds))
        on_line = solving & (self.pole_to_line < least)
        for frame, times in context.ranges(on_line, -self.pole_to_line):
            angle = self.pole_to_line[frame]
            message = f"The pole is only {degrees_text(angle)} off the line from root to target."
            numbers = angles(angle, least)
            yield context.finding(rules.POLE_ON_LINE, message, None, joint, **times, **numbers)
        most = math.radians(rules.POLE_OPPOSES_BEND.threshold(context.thresholds))
        for frame, times in context.ranges(
            bent & ~on_line & (self.pole_twist > most), self.pole_twist
        ):
            twist = self.pole_twist[frame]
            message = (
                f"The pole is {degrees_text(twist)} round from the way that "
                f"{context.bone(joint)} bends, so the limb is twisted to face it."
            )
            numbers = angles(twist, most)
            yield context.finding(rules.POLE_OPPOSES_BEND, message, None, joint, **times, **numbers)

    def _flips(
        self, context: Context[Any], joint: int, solving: Bools, bent: Bools
    ) -> Iterator[Finding]:
        rule = rules.BEND_FLIP
        most_swing = math.radians(rule.threshold(context.thresholds))
        target_step = frame_steps(self.target)
        smooth = in_both(solving) & (target_step < _TELEPORT)
        swing = _plane_swing(self.solved) * (smooth & in_both(bent))
        # With no pole the plane follows the clip's, whose swings are not the IK's.
        if not (self.has_pole or self.is_captured):
            clip_bent = in_both(vectors.length(bulge(self.incoming)) > 2.0 * _VISIBLE_BULGE)
            swing *= ~(clip_bent & (_plane_swing(self.incoming) > 0.5 * swing))
        driven = target_step + frame_steps(self.incoming).max(axis=0) * (not self.is_captured)
        steps = frame_steps(self.solved)
        most_jump = rule.threshold(context.thresholds, "jump")
        if len(steps) == 3:  # a nearly straight knee moves quickly without any flip
            steps[1] *= in_both(bent)
        jump = (steps.max(axis=0) - 3.0 * driven) * smooth
        flips = with_frame_before((swing > most_swing) | (jump > most_jump))
        for frame, times in context.ranges(flips, np.maximum(swing / most_swing, jump / most_jump)):
            if swing[frame] > most_swing:
                message = f"The bend plane swings by {degrees_text(swing[frame])} in one frame."
                numbers = angles(swing[frame], most_swing)
            else:
                message = f"The pose jumps by {jump[frame]:.0%} of the chain's length in one frame."
                numbers = {"measured": float(jump[frame]), "limit": most_jump, "unit": "L"}
            fix = _IN_THE_ENGINE if self.is_captured else None
            yield context.finding(rule, message, fix, joint, **times, **numbers)


def read_bends(reached: ChainSolve, is_captured: bool) -> Bends:
    problem, incoming = reached.problem, reached.view.points
    solved = incoming if is_captured else problem.chain.turned(reached.solution.turns).points()
    size = problem.chain.lengths.sum(axis=0) + TINY
    count = incoming.shape[1]
    watched = (
        slice(None)
        if count <= _JOINTS_WATCHED
        else np.linspace(0, count - 1, _JOINTS_WATCHED, dtype=int)
    )
    segments = incoming[:, 1:] - incoming[:, :-1]
    bend = vectors.angle_between(segments[:, :-1], segments[:, 1:]).max(axis=0, initial=0.0)
    to_line = twist = np.zeros(problem.frames)
    if problem.pole is not None:
        to_line = vectors.angle_between(problem.target, problem.pole)
        to_line, twist = np.minimum(to_line, np.pi - to_line), _pole_twist(reached, problem.pole)
    points = incoming[:, watched] / size, solved[:, watched] / size, problem.target / size
    return Bends(*points, bend, to_line, twist, problem.pole is not None, is_captured)


def _knows_its_side(setup: ChainSetup) -> bool:
    """Whether a known, one-sided hinge decides which way the chain bends."""
    if setup.bend_axis is not None:
        return True
    return any(
        isinstance(limit, Hinge)
        and source != "guess"
        and (source != "plane" or limit.ranges[0].is_bounded or limit.preferred is not None)
        for limit, source in zip(setup.limits[1:], setup.hinge_sources[1:], strict=True)
    )


def _pole_twist(reached: ChainSolve, pole: Floats) -> Floats:
    """The angle, about the line to the target, from where the hinge would put the joint."""
    problem, chain = reached.problem, reached.problem.chain
    hinge = chain.limits[1] if len(chain) == 2 else None
    axis = problem.bend_axis
    if isinstance(hinge, Hinge):
        centre = hinge.ranges[0].centre - hinge.rest_angle
        one_way = abs(centre) > 0.1 and reached.setup.hinge_sources[1] != "guess"
        axis = hinge.axis * np.sign(centre) if one_way else None
    if axis is None:
        return np.zeros(problem.frames)
    normal = quaternions.rotate(quaternions.multiply(chain.frames()[:, 0], chain.bases[:, 1]), axis)
    swing = quaternions.between(reached.view.points[:, -1], problem.target, normal)
    line = vectors.unit(problem.target)
    own_side = vectors.cross(line, quaternions.rotate(swing, normal))
    return np.abs(vectors.angle_about(line, own_side, pole))


def _plane_swing(points: Floats) -> Floats:
    """(frames,): how far the bulge has gone round the line to the tip since the frame before."""
    side, line = bulge(points), points[:, -1]
    before, line_before = batches.previous(side), batches.previous(line)
    carried = quaternions.rotate(quaternions.between(line_before, line), before)
    return vectors.angle_between(carried, side)
