"""The feet find the ground, the trunk leans, and each limb goes to its target; and the reading."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import Units, degrees_text
from iktools.errors import InputError, quoted, unknown
from iktools.feet.soles import Soles
from iktools.ik import posing
from iktools.ik.end_effector import EndSetup
from iktools.ik.reaching import DEFAULT_TOLERANCE, ChainSetup, ChainSolve, free_setup, solve_chain
from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.records import Record
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.limbs import LIMB_ROLES
from iktools.rig.pose import Marker, Pose
from iktools.rig.references import fold
from iktools.scene.codes import CODES, Code, first_that_applies, idle_codes, is_code
from iktools.scene.components.body.feet import FeetSolve, FootIK
from iktools.scene.components.body.feet_findings import FeetWording, FootState, feet_findings
from iktools.scene.components.body.feet_measure import FeetMeasure, measure_feet
from iktools.scene.components.body.trunk import Lean, find_lean, trunk_length
from iktools.scene.components.chain.findings import chain_findings
from iktools.scene.components.chain.measure import ChainMeasure, measure_chain
from iktools.scene.components.chain.wording import ChainWording
from iktools.scene.model import Component, Target
from iktools.scene.reading import ComponentState, Context, FootTimeline, Reading, target_name
from iktools.scene.stage import NOBODY, Actor, IKComponent, Run
from iktools.scene.trials import try_out

PART_OF_ROLE = {roles[-1]: limb for limb, roles in LIMB_ROLES.items()} | {"head": "head"}
_HEAD_TOLERANCE = 10.0 * DEFAULT_TOLERANCE  # a spine bends but hardly shortens, so allow for that


@dataclass(frozen=True)
class EffectorState(Record):
    role: str
    code: Code
    distance_to_target: float


@dataclass(frozen=True, kw_only=True)
class BodyState(ComponentState):
    pelvis_drop: float
    effectors: Sequence[EffectorState]
    feet: Sequence[FootState]


@dataclass(frozen=True, eq=False)
class Effector:
    role: str  # a hand, a foot or the head
    part: str  # its limb, or "head"
    target: Target
    pole: Target | None
    setup: ChainSetup | None  # None for the head, which only the lean moves


@dataclass(frozen=True, eq=False)
class BodySolved:
    pose: Pose
    feet_solve: FeetSolve | None
    targets: Mapping[str, Floats]  # by part
    limbs: Mapping[str, ChainSolve]  # by part
    lean: Floats  # (frames,): the sum of the trunk's turns, in radians


@dataclass(frozen=True, eq=False, kw_only=True)
class FullBody(IKComponent):
    effectors: tuple[Effector, ...]
    lean: Lean
    foot_ik: FootIK | None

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
        return False

    def solve(self, actor: Actor, active: Bools) -> BodySolved:
        stage = actor.stage
        # A target that rides on this body, such as a grip in the other hand, has to wait for it.
        riding = [
            e
            for e in self.effectors
            if stage.scene.carrier(e.target, actor.entity.name) is not None
        ]
        fixed = [effector for effector in self.effectors if effector not in riding]
        targets = {effector.part: stage.position(effector.target) for effector in fixed}
        feet_solve = self.foot_ik.solve(actor, self, active) if self.foot_ik else None
        pose, lean = self.lean.solve(actor, feet_solve.pose if feet_solve else actor.pose, targets)
        limbs, leaned = {}, pose
        if len(self.effectors) > 2:
            actor.world(leaned)  # one pass over the skeleton is cheaper than one for each limb
        for effector in (*fixed, *riding):
            if effector in riding:
                targets[effector.part] = actor.locate(effector.target, pose)
            if setup := effector.setup:
                # No limb hangs from another, so each starts from the same pose.
                pole = stage.position(effector.pole) if effector.pole else None
                reached = solve_chain(
                    actor, leaned, setup, targets[effector.part], pole, active, stage.playback.trace
                )
                joints = list(setup.bones.joints)
                turned = pose.with_rotations(joints, reached.pose.rotation[:, joints])
                pose = posing.with_end_carried(actor, setup.bones, pose, turned)
                limbs[effector.part] = reached
        return BodySolved(pose, feet_solve, targets, limbs, lean)

    def read(self, actor: Actor, run: Run, search: bool) -> "BodyReading":
        solved = run.solved
        assert isinstance(solved, BodySolved)
        if len(self.effectors) > 2:
            actor.world()  # one pass over the skeleton is cheaper than one for each effector
        effectors = tuple(
            measure_chain(actor, run, solved.limbs[effector.part], effector.target, search)
            if effector.setup
            else _measure_head(
                actor, run, Marker(self.lean.carried["head"]), solved.targets["head"]
            )
            for effector in self.effectors
        )
        feet = None
        if self.foot_ik and solved.feet_solve:
            feet = measure_feet(actor, run, self.foot_ik, solved.feet_solve)
        parts = [part.code for part in (*effectors, feet) if part]
        # With no feet and no targets it has nothing to do.
        code = (
            np.min(parts, axis=0)
            if parts
            else first_that_applies(idle_codes(run.weight, run.ready), "off")
        )
        return BodyReading(
            run.weight, run.ready, code, feet.clamps if feet else (), effectors, feet, solved.lean
        )


def effector_for(
    character: Character, role: str, target: Target, poles: Mapping[BoneChain, Target] | None = None
) -> Effector:
    if fold(role) not in PART_OF_ROLE:
        raise unknown("effector", role, PART_OF_ROLE, list_all=True)
    role = fold(role)
    if role != "head":
        limb = character.limb(PART_OF_ROLE[role]).chain
        pole = (poles or {}).get(limb)
        return Effector(role, PART_OF_ROLE[role], target, pole, free_setup(character, limb))
    if "head" not in character.role_joints:
        raise InputError('no bone has the role "head". Override the role.')
    return Effector(role, role, target, None, None)


def full_body(
    character: Character, effectors: Sequence[Effector], foot_ik: FootIK | None = None
) -> FullBody:
    """An IKRig at full weight."""
    carried = {
        e.part: e.setup.bones.joints[0] if e.setup else character.role_joints["head"]
        for e in effectors
        if not e.part.endswith("leg")
    }
    lean = find_lean(character, carried)
    return FullBody(
        type="IKRig", name="IKRig", effectors=tuple(effectors), lean=lean, foot_ik=foot_ik
    )


@dataclass(frozen=True, eq=False)
class HeadMeasure:
    code: Ints
    residual: Floats
    full_residual: Floats
    size: Floats
    spoilt_by: Ints


@dataclass(frozen=True, eq=False)
class BodyReading(Reading):
    """Its code is the worst of its parts' codes."""

    effectors: tuple[ChainMeasure | HeadMeasure, ...]  # in the component's order
    feet: FeetMeasure | None
    lean: Floats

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
                parts.append(_head_status(context, effector, measure, frame))
        if arrived:
            parts.append(f"reached with {', '.join(arrived)}")
        if self.lean[frame] * self.weight[frame] > 1e-3:
            parts.append(f"leaning {degrees_text(self.lean[frame] * self.weight[frame])}")
        if component.foot_ik and self.feet:
            feet = FeetWording(context, component.foot_ik, self.feet).status(frame)
            parts.insert(0 if self.feet.code[frame] == self.code[frame] else len(parts), feet)
        if self.code_at(frame) == "blending" and "blending" not in "".join(parts):
            parts.insert(0, f"blending at weight {self.weight[frame]:.2f}")
        return "; ".join(parts)

    def findings(self, context: Context[FullBody]) -> Iterator[Finding]:
        component = context.component
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if isinstance(measure, ChainMeasure):
                yield from chain_findings(self._wording(context, effector, measure))
            else:
                yield from self._head_findings(context, effector, measure)
        if component.foot_ik and self.feet:
            feet = FeetWording(context, component.foot_ik, self.feet)
            yield from feet_findings(feet, self.strength)

    def state(self, context: Context[FullBody], frame: int, common: dict[str, Any]) -> BodyState:
        component, length = context.component, context.units.length
        effectors = [
            EffectorState(effector.role, CODES[it.code[frame]], length(it.residual[frame]))
            for effector, it in zip(component.effectors, self.effectors, strict=True)
        ]
        if component.foot_ik is None or self.feet is None:
            return BodyState(**common, pelvis_drop=0.0, effectors=effectors, feet=[])
        wording = FeetWording(context, component.foot_ik, self.feet)
        feet = [wording.state(leg, frame) for leg in range(len(component.chains))]
        drop = length(self.feet.drop[frame])
        return BodyState(**common, pelvis_drop=drop, effectors=effectors, feet=feet)

    def residuals(self, units: Units) -> tuple[Floats, str]:
        parts = [np.zeros(len(self.code)), *(effector.residual for effector in self.effectors)]
        parts += list(self.feet.residual) if self.feet else []
        return np.max(parts, axis=0) * units.length(1.0), units.name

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

        parts = effector.setup, EndSetup(), effector.target, False
        is_helped = effector.part in context.component.lean.carried
        return ChainWording(context, *parts, measure, self.strength, tried, is_helped)

    def _head_findings(
        self, context: Context[FullBody], effector: Effector, head: HeadMeasure
    ) -> Iterator[Finding]:
        joint = context.component.lean.carried["head"]
        for rule, mask, miss in (
            (
                rules.OUT_OF_REACH,
                is_code(head.code, "outOfReach") & context.at_full_weight,
                head.full_residual,
            ),
            (rules.OVERRIDDEN, head.spoilt_by != NOBODY, head.residual),
        ):
            for frame, times in context.ranges(mask, miss):
                message = f"The {_head_status(context, effector, head, frame)}."
                numbers = context.lengths(miss[frame], _HEAD_TOLERANCE * head.size[frame])
                yield context.finding(rule, message, None, joint, **times, **numbers)


def _head_status(
    context: Context[FullBody], effector: Effector, head: HeadMeasure, frame: int
) -> str:
    left = context.units.length_text(head.residual[frame], head.size[frame])
    where = f"head is {left} from {target_name(effector.target)}"
    if head.spoilt_by[frame] != NOBODY:
        return f"{where}, moved by {quoted(context.name_of(head.spoilt_by[frame]))}"
    return (
        f"{where}, out of the spine's reach" if CODES[head.code[frame]] == "outOfReach" else where
    )


def _measure_head(actor: Actor, run: Run, head: Marker, target: Floats) -> HeadMeasure:
    def miss(pose: Pose) -> Floats:
        return vectors.length(actor.position(head, pose) - target)

    size, residual = trunk_length(actor), miss(actor.pose)
    full_residual = residual if actor.pose is run.solved.pose else miss(run.solved.pose)
    tolerance = _HEAD_TOLERANCE * size
    code = first_that_applies(
        {
            **idle_codes(run.weight, run.ready),
            "outOfReach": full_residual > tolerance,
            "blending": (residual > tolerance) & (run.weight < 1.0),
            "overridden": residual > tolerance,
        },
        "reached",
    )
    spoilt_by = actor.first_to_spoil(
        run, is_code(code, "overridden"), lambda pose: miss(pose) > tolerance
    )
    return HeadMeasure(code, residual, full_residual, size, spoilt_by)
