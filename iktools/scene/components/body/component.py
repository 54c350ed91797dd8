"""The feet find the ground, the trunk leans, and each limb goes to its target; and the reading."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solve_rules import OUT_OF_REACH
from iktools.diagnose.units import Units, degrees_text
from iktools.errors import InputError, unknown
from iktools.feet.soles import Soles
from iktools.ik import posing
from iktools.ik.end_effector import Goal
from iktools.ik.reaching import ChainSetup, ChainSolve, free_setup
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.records import OMIT_NONE, Record
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.limbs import LIMB_ROLES
from iktools.rig.pose import Pose, fade
from iktools.rig.references import fold
from iktools.scene import keyed
from iktools.scene.codes import CODES, MISSES, Code, first_that_applies, idle_codes
from iktools.scene.components.body.feet import FeetSolve, FootIK
from iktools.scene.components.body.feet_findings import FeetWording, FootState, feet_findings
from iktools.scene.components.body.feet_measure import FeetMeasure, measure_feet
from iktools.scene.components.body.hips import Hips
from iktools.scene.components.body.points import PointMeasure, measure_point
from iktools.scene.components.body.trunk import Lean, find_lean, lean_angle
from iktools.scene.components.body.two_hands import (
    drawn_in,
    holding_arm,
    is_solved_later,
    wrist_offset,
)
from iktools.scene.components.chain.component import ChainComponent, goal_of
from iktools.scene.components.chain.findings import chain_findings
from iktools.scene.components.chain.measure import ChainMeasure, measure_chain
from iktools.scene.components.chain.wording import ChainWording
from iktools.scene.keyed import Keyed
from iktools.scene.model import Component, Target
from iktools.scene.reading import (
    ComponentState,
    Context,
    FootTimeline,
    Reading,
    reported_degrees,
    target_name,
)
from iktools.scene.stage import Actor, IKComponent, Run, Solved
from iktools.scene.trials import try_out

_MOST_TRIED = 600  # frames

PART_OF_ROLE = {roles[-1]: limb for limb, roles in LIMB_ROLES.items()} | {
    "head": "head",
    "hips": "hips",
}


@dataclass(frozen=True)
class EffectorState(Record):
    role: str
    code: Code
    distance_to_target: float
    angle_to_target: float | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class BodyState(ComponentState):
    pelvis_drop: float
    lean: float  # degrees
    drawn_in: float  # how far one hand was moved, so that the other reaches what it holds
    effectors: Sequence[EffectorState]
    feet: Sequence[FootState]


@dataclass(frozen=True, eq=False)
class Effector:
    role: str  # a hand, a foot, the head or the hips
    part: str  # its limb, or its role
    target: Target
    pole: Target | None
    setup: ChainSetup | None  # None for the head and the hips
    rotation_weight: Keyed = keyed.ZERO

    @cached_property
    def limb(self) -> ChainComponent:
        assert self.setup is not None
        keys: dict[str, Any] = {"pole": self.pole, "rotation_weight": self.rotation_weight}
        return ChainComponent(
            type="IKLimb", name=self.role, setup=self.setup, target=self.target, **keys
        )

    def goal(self, actor: Actor) -> Goal:
        return goal_of(actor.stage, self.target, self.pole, self.rotation_weight)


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
class FullBody(IKComponent):
    effectors: tuple[Effector, ...]
    lean: Lean
    foot_ik: FootIK | None
    hips: Hips | None = None  # with no target, they crouch
    crouching: Callable[[], Hips] | None = None  # what `hips` would be with the key "crouch"
    grips: tuple[ChainComponent, ...] = ()  # later components that hold something
    # By arm: the later components that it crouches for.
    helped: Mapping[str, ChainComponent] = field(default_factory=dict)
    arm_poles: Mapping[str, Target] = field(default_factory=dict)

    runs_first = True

    @property
    def targets(self) -> Sequence[Target]:
        poles = [*(e.pole for e in self.effectors), *(self.foot_ik.poles if self.foot_ik else ())]
        return [*(effector.target for effector in self.effectors), *filter(None, poles)]

    @property
    def chains(self) -> Sequence[BoneChain]:
        return [setup.bones for setup in self.foot_ik.setups] if self.foot_ik else ()

    @property
    def soles(self) -> Soles | None:
        return self.foot_ik.soles if self.foot_ik else None

    def makes_room_for(self, run: Run, other: Component) -> Bools | bool:
        """The pelvis drops for a leg's target only by that leg's weight."""
        assert isinstance(run.solved, BodySolved)
        for leg, claim in enumerate(self.foot_ik.claims if self.foot_ik else ()):
            if claim and claim.component is other and run.solved.feet_solve:
                reaches: Bools = run.solved.feet_solve.reached_by_drop[leg]
                return reaches & (run.weight * run.ready >= 1.0)
        return run.solved.fading.get(other, False)

    def weighted(self, actor: Actor, solved: Solved, strength: Floats) -> Pose:
        """A blend of the legs' rotations would push the feet into the floor as the hips sink."""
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
        """Notes in `drawn` how far the arm that holds the target of `hand` had to come in."""
        if (holder := holding_arm(actor, hand)) and not is_solved_later(actor.entity, holder):
            pole = self.arm_poles.get(holder)
            pose, drawn[holder] = drawn_in(actor, pose, hand, holder, pole, strength)
        return pose

    def read(self, actor: Actor, run: Run, search: bool) -> "BodyReading":
        solved = run.solved
        assert isinstance(solved, BodySolved)
        if len(self.effectors) > 2:
            actor.world()  # one pass over the skeleton is cheaper than one for each effector

        def measured(effector: Effector) -> ChainMeasure | PointMeasure:
            if not effector.setup:
                return measure_point(actor, run, effector.role, effector.goal(actor))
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


def _offer_crouch(context: Context[FullBody], effector: Effector, finding: Finding) -> Finding:
    """For a hand that falls short, if with that key it arrives throughout the finding."""
    component, times = context.component, context.times
    if finding.rule != OUT_OF_REACH.name or not effector.part.endswith("arm"):
        return finding
    if component.hips or component.crouching is None or len(times) > _MOST_TRIED:
        return finding
    frames = np.flatnonzero((times >= (finding.from_ or 0.0)) & (times <= (finding.to or 0.0)))
    tried = try_out(context, frames, replace(component, hips=component.crouching()))
    if np.isin(tried.code, [CODES.index(it) for it in MISSES]).any():
        return finding
    return replace(finding, fix=f'Set "crouch": true. Or {finding.fix[0].lower()}{finding.fix[1:]}')


def effector_for(
    character: Character,
    role: str,
    target: Target,
    poles: Mapping[BoneChain, Target] | None = None,
    rotation_weight: Keyed = keyed.ZERO,
) -> Effector:
    if fold(role) not in PART_OF_ROLE:
        raise unknown("effector", role, PART_OF_ROLE, list_all=True)
    role = fold(role)
    if (part := PART_OF_ROLE[role]) in LIMB_ROLES:
        limb = character.limb(part).chain
        pole = (poles or {}).get(limb)
        return Effector(role, part, target, pole, free_setup(character, limb), rotation_weight)
    if role not in character.role_joints:
        raise InputError(f'no bone has the role "{role}". Override the role.')
    return Effector(role, role, target, None, None, rotation_weight)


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


@dataclass(frozen=True, eq=False)
class BodyReading(Reading):
    """Its code is the worst of its parts' codes."""

    effectors: tuple[ChainMeasure | PointMeasure, ...]  # in the component's order
    feet: FeetMeasure | None
    lean: Floats  # radians, as it is seen
    squat: Floats
    drawn_in: Floats
    holder: str | None  # the arm that is drawn in

    def describe(self, context: Context[FullBody], frame: int) -> str:
        component, parts, arrived = context.component, [], []
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if CODES[measure.code[frame]] == "reached":
                arrived.append(effector.role)
            elif isinstance(measure, ChainMeasure):
                parts.append(
                    f"{effector.role} {self._wording(context, effector, measure).status(frame)}"
                )
            else:
                parts.append(measure.status(context, target_name(effector.target), frame))
        if arrived:
            parts.append(f"reached with {', '.join(arrived)}")
        parts += self._help(context, frame)
        if component.foot_ik and self.feet:
            feet = FeetWording(context, component.foot_ik, self.feet).status(frame)
            parts.insert(0 if self.feet.code[frame] == self.code[frame] else len(parts), feet)
        if self.code_at(frame) == "blending" and "blending" not in "".join(parts):
            parts.insert(0, f"blending at weight {self.weight[frame]:.2f}")
        return "; ".join(parts) or "reached: the hands need no help"

    def _help(self, context: Context[FullBody], frame: int) -> Iterator[str]:
        """What the body does for its hands."""
        units = context.units
        if self.squat[frame] > 1e-4:
            yield f"crouching {units.length_text(self.squat[frame], max(self.squat[frame], 0.5))}"
        if self.lean[frame] > 1e-3:
            yield f"leaning {degrees_text(self.lean[frame])}"
        if (drawn := self.drawn_in[frame]) > 0.0:
            yield f"both hands are drawn in by {units.length_text(drawn, max(drawn, 0.5))}"

    def findings(self, context: Context[FullBody]) -> Iterator[Finding]:
        component = context.component
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if isinstance(measure, ChainMeasure):
                found = chain_findings(self._wording(context, effector, measure))
                yield from (_offer_crouch(context, effector, it) for it in found)
            else:
                yield from measure.findings(context, target_name(effector.target), self.strength)
        if component.foot_ik and self.feet:
            feet = FeetWording(context, component.foot_ik, self.feet)
            yield from feet_findings(feet, self.strength)

    def state(self, context: Context[FullBody], frame: int, common: dict[str, Any]) -> BodyState:
        component, length = context.component, context.units.length
        effectors = [
            EffectorState(
                effector.role,
                CODES[it.code[frame]],
                length(it.residual[frame]),
                it.degrees_to_target(frame),
            )
            for effector, it in zip(component.effectors, self.effectors, strict=True)
        ]
        lean, drop = reported_degrees(self.lean[frame]), length(self.squat[frame])
        common = common | {"lean": lean, "drawn_in": length(self.drawn_in[frame])}
        if component.foot_ik is None or self.feet is None:
            return BodyState(**common, pelvis_drop=drop, effectors=effectors, feet=[])
        wording = FeetWording(context, component.foot_ik, self.feet)
        feet = [wording.state(leg, frame) for leg in range(len(component.chains))]
        drop += length(self.feet.drop[frame])
        return BodyState(**common, pelvis_drop=drop, effectors=effectors, feet=feet)

    def residuals(self, units: Units) -> tuple[Floats, str]:
        parts = [np.zeros(len(self.code)), *(effector.residual for effector in self.effectors)]
        parts += list(self.feet.residual) if self.feet else []
        return np.max(parts, axis=0) * units.length(1.0), units.name

    @property
    def angles_left(self) -> Floats | None:
        angles = [it.angles_left for it in self.effectors if it.angles_left is not None]
        return np.max(angles, axis=0) if angles else None

    @property
    def effort(self) -> Floats:
        moved: Floats = self.drawn_in + self.squat + (self.feet.drop if self.feet else 0.0)
        return moved

    def foot_timelines(self, context: Context[FullBody]) -> list[FootTimeline]:
        if (soles := context.component.soles) is None or self.feet is None:
            return []
        times = context.times.tolist()
        return [
            FootTimeline(
                context.bone(leg.sole.ankle.joint),
                [(times[run.start], times[run.stop - 1]) for run in batches.true_runs(planted)],
                context.units.length(errors.max()),
            )
            for leg, planted, errors in zip(
                soles.legs, self.feet.planted, self.feet.lock_error, strict=True
            )
        ]

    @property
    def pelvis_drop(self) -> Floats | None:
        return self.feet.drop if self.feet else None

    def _wording(
        self, context: Context[FullBody], effector: Effector, measure: ChainMeasure
    ) -> ChainWording:
        assert effector.setup is not None

        def tried(frames: Ints, point: Floats | None, **changes: Any) -> ChainMeasure:
            reading = try_out(
                context, frames, None, None if point is None else (effector.target, point)
            )
            assert isinstance(reading, BodyReading)
            found = reading.effectors[context.component.effectors.index(effector)]
            assert isinstance(found, ChainMeasure)
            return found

        return replace(
            effector.limb.wording(context, measure, self.strength, tried),
            is_helped=effector.part in context.component.lean.carried
            or context.component.hips is not None,
            drawn_in=self.drawn_in if effector.part == self.holder else None,
        )
