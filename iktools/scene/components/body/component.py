"""The IKRig's solve: the feet find the ground, the trunk leans, and each limb reaches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from iktools.ik import posing
from iktools.ik.end_effector import Goal
from iktools.ik.reaching import ChainSolve
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character
from iktools.rig.pose import Pose, fade
from iktools.scene.codes import Code, first_that_applies, idle_codes
from iktools.scene.components.body.feet import FeetSolve, FootIK
from iktools.scene.components.body.feet_measure import measure_feet
from iktools.scene.components.body.points import PointMeasure, measure_point
from iktools.scene.components.body.reading import BodyReading
from iktools.scene.components.body.setup import BodySetup, Effector
from iktools.scene.components.body.trunk import find_lean, lean_angle
from iktools.scene.components.body.two_hands import (
    drawn_in,
    holding_arm,
    is_solved_later,
    wrist_offset,
)
from iktools.scene.components.chain.component import ROLL_LESS, ChainComponent
from iktools.scene.components.chain.measure import ChainMeasure, measure_chain
from iktools.scene.model import Component
from iktools.scene.stage import Actor, Run, Solved, TwistTrial


@dataclass(frozen=True, eq=False)
class BodySolved:
    pose: Pose
    feet_solve: FeetSolve | None
    goals: Mapping[str, Goal]  # by part
    limbs: Mapping[str, ChainSolve]  # by part
    squat: Floats  # (frames,): how far `crouch` lowers the hips
    drawn_in: Mapping[str, Floats]  # by arm: how far it was moved for the other hand
    fading: Mapping[Component, Bools]  # those that it crouches for, and where only partly

    @property
    def targets(self) -> dict[str, Floats]:
        return {part: goal.position for part, goal in self.goals.items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class FullBody(BodySetup):
    def makes_room_for(self, run: Run, other: Component) -> Bools | bool:
        """Where `other` misses only as it is fading, since the pelvis drops by its weight."""
        assert isinstance(run.solved, BodySolved)
        for leg, claim in enumerate(self.foot_ik.claims if self.foot_ik else ()):
            if claim and claim.component is other and run.solved.feet_solve:
                reaches: Bools = run.solved.feet_solve.reached_by_drop[leg]
                return reaches & (run.weight * run.ready >= 1.0)
        return run.solved.fading.get(other, False)

    def twist_advice(self, character: Character, twisted_with: TwistTrial) -> str:
        return f'{ROLL_LESS} Or solve it with an IKLimb, which has the key "twist".'

    def weighted(self, actor: Actor, solved: Solved, strength: Floats) -> Pose:
        """Blend by weight, then replant the feet, which the blend would push underground."""
        assert isinstance(solved, BodySolved)
        pose, partly = (
            super().weighted(actor, solved, strength),
            (strength > 0.0) & (strength < 1.0),
        )
        if self.hips is None or not partly.any():
            return pose
        standing = fade(actor.pose, solved.feet_solve.pose, strength) if solved.feet_solve else None
        planted = self.hips.over_feet(actor, pose, actor.world(standing or actor.pose), partly)
        return fade(pose, planted, partly * 1.0)

    def solve(self, actor: Actor, active: Bools) -> BodySolved:
        scene, name = actor.stage.scene, actor.entity.name
        # A target that rides on this body, such as a grip in the other hand, has to wait for it.
        riding = [
            it
            for it in self.effectors
            if it.role != "hips" and scene.carrier(it.target, name) is not None
        ]
        fixed = [effector for effector in self.effectors if effector not in riding]
        goals = {effector.part: effector.goal(actor) for effector in fixed}
        feet_solve = self.foot_ik.solve(actor, self, active) if self.foot_ik else None
        wrists, fading = self._later_wrists(actor)
        start = feet_solve.pose if feet_solve else actor.pose
        leaned, squat = self._trunk(actor, start, goals, wrists, active)
        limbs, pose = {}, leaned
        drawn: dict[str, Floats] = {}
        if len(self.effectors) > 2:
            actor.world(leaned)  # one pass over the skeleton is cheaper than one for each limb
        for effector in (*fixed, *riding):
            if effector in riding:
                if effector.setup:
                    pose = self._with_room(actor, pose, effector.limb, active * 1.0, drawn)
                with actor.posed_as(pose):
                    goals[effector.part] = effector.goal(actor)
            goal = goals[effector.part]
            if effector.setup:
                # No limb hangs from another, so each starts from the same pose.
                with actor.posed_as(leaned):
                    reached = limbs[effector.part] = effector.limb.solve_for(actor, goal, active)
                joints = list(effector.setup.bones.bones)
                turned = pose.with_rotations(joints, reached.pose.rotation[:, joints])
                pose = posing.with_end_carried(actor, effector.setup.bones, pose, turned)
            elif effector.role == "head" and goal.rotation is not None:
                head = self.lean.carried["head"]
                own = transforms.rotation_of(actor.transform(head, pose))
                wanted = quaternions.slerp(own, goal.rotation, goal.rotation_weight)
                pose = posing.oriented(actor, pose, head, wanted)
        for grip in self.grips:
            strength = actor.stage.strength(actor.entity, grip) * active
            pose = self._with_room(actor, pose, grip, strength, drawn)
        return BodySolved(pose, feet_solve, goals, limbs, squat, drawn, fading)

    def _later_wrists(self, actor: Actor) -> tuple[dict[str, Floats], dict[Component, Bools]]:
        """Where the `helped` components will want their wrists, and where those are fading."""
        stage, entity, wrists = actor.stage, actor.entity, {}
        fading: dict[Component, Bools] = {}
        for arm, hand in self.helped.items():
            if stage.scene.carrier(hand.target, entity.name) is None:
                strength = np.multiply(*stage.readiness(entity, hand))
                alone = hand.solve_for(actor, hand.goal(actor), strength > 0.0)
                wanted = alone.view.root + wrist_offset(alone)
                now = actor.position(hand.setup.bones.tip)
                wrists[arm] = now + (wanted - now) * strength
                fading[hand] = ~stage.scene.at_full_weight(entity, hand, stage.times)
        return wrists, fading

    def _trunk(
        self,
        actor: Actor,
        start: Pose,
        goals: Mapping[str, Goal],
        wrists: Mapping[str, Floats],
        active: Bools,
    ) -> tuple[Pose, Floats]:
        """The pose once the hips have moved and the trunk has leaned, and the depth of a squat."""
        pose, squat = start, np.zeros(start.frames)
        targets = {part: goal.position for part, goal in goals.items()} | dict(wrists)
        if self.hips and "hips" in goals:
            pose = self.hips.placed(actor, start, goals["hips"], active)
        elif self.hips:
            pose = self.hips.crouched(actor, start, self.lean, targets, active)
            high, low = (actor.transform(self.hips.joint, it)[:, 3] for it in (start, pose))
            squat = vectors.dot(high - low, actor.up)
        return self.lean.solve(actor, pose, targets), squat

    def _with_room(
        self,
        actor: Actor,
        pose: Pose,
        hand: ChainComponent,
        strength: Floats,
        drawn: dict[str, Floats],
    ) -> Pose:
        """Pull in the arm that holds the target of `hand`, and record the distance in `drawn`."""
        if (holder := holding_arm(actor, hand)) and not is_solved_later(actor.entity, holder):
            pole = self.arm_poles.get(holder)
            pose, drawn[holder] = drawn_in(actor, pose, hand, holder, pole, strength)
        return pose

    def read(self, actor: Actor, run: Run, search: bool) -> BodyReading:
        solved = run.solved
        assert isinstance(solved, BodySolved)
        if len(self.effectors) > 2:
            actor.world()  # one pass over the skeleton is cheaper than one for each effector

        def measured(effector: Effector) -> ChainMeasure | PointMeasure:
            if not effector.setup:
                # Foot IK judges its own feet.
                hips = self.hips if effector.role == "hips" and not self.foot_ik else None
                standing = [leg.limb.chain.tip for leg in hips.legs] if hips else []
                return measure_point(actor, run, effector.role, effector.goal(actor), standing)
            reached, drawn = solved.limbs[effector.part], solved.drawn_in.get(effector.part)
            had_arrived = reached.solution.residual <= reached.problem.tolerance
            excused = False if drawn is None else had_arrived & (drawn > 0.0)
            return measure_chain(actor, run, reached, effector.target, search, excused)

        effectors, feet = tuple(map(measured, self.effectors)), None
        if self.foot_ik and solved.feet_solve:
            feet = measure_feet(actor, run, self.foot_ik, solved.feet_solve, search)
        parts = [part.code for part in (*effectors, feet) if part]
        # With no feet and no targets it has nothing to do, unless it helps a later hand.
        idle: Code = "reached" if solved.drawn_in or solved.fading else "off"
        code = (
            np.min(parts, axis=0)
            if parts
            else first_that_applies(idle_codes(run.weight, run.ready), idle)
        )
        strength, still = run.weight * run.ready, np.zeros(len(code))
        lean = lean_angle(actor, run.before, run.after) if self.lean.carried else still
        drawn = sum(solved.drawn_in.values(), still) * strength
        moves = lean, solved.squat * strength, drawn, next(iter(solved.drawn_in), None)
        clamps = feet.clamps if feet else ()
        return BodyReading(run.weight, run.ready, code, clamps, effectors, feet, *moves)


def full_body(
    character: Character, effectors: Sequence[Effector], foot_ik: FootIK | None = None
) -> FullBody:
    """An IKRig at full weight."""
    carried = {
        e.part: e.setup.bones.joints[0] if e.setup else character.role_joints["head"]
        for e in effectors
        if not e.part.endswith(("leg", "hips"))
    }
    lean = find_lean(character, carried)
    return FullBody(
        type="IKRig", name="IKRig", effectors=tuple(effectors), lean=lean, foot_ik=foot_ik
    )
