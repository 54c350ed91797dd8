"""The reading of an IKRig: its worst part speaks for it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.chain_findings import chain_findings
from iktools.diagnose.solves.chain_wording import ChainWording
from iktools.diagnose.solves.chains import ChainMeasure, measure_chain
from iktools.diagnose.solves.codes import CODES, first_that_applies, is_code
from iktools.diagnose.solves.feet import FeetMeasure, measure_feet
from iktools.diagnose.solves.feet_findings import feet_findings
from iktools.diagnose.solves.feet_wording import FeetWording
from iktools.diagnose.solves.reading import (
    NOBODY,
    Reading,
    Subject,
    first_to_spoil,
    idle_codes,
    target_name,
)
from iktools.diagnose.units import degrees_text
from iktools.errors import quoted
from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.pose import Marker, Pose
from iktools.scene.components.full_body import BodySolved, Effector, FullBody
from iktools.scene.components.trunk import trunk_length
from iktools.scene.reaching import DEFAULT_TOLERANCE
from iktools.scene.stage import Actor, Run

_HEAD_TOLERANCE = 10.0 * DEFAULT_TOLERANCE  # a spine bends but hardly shortens, so allow for that


@dataclass(frozen=True, eq=False)
class HeadMeasure:
    code: Ints
    residual: Floats
    full_residual: Floats
    size: Floats
    spoilt_by: Ints


@dataclass(frozen=True, eq=False)
class BodyReading(Reading):
    effectors: tuple[ChainMeasure | HeadMeasure, ...]  # in the component's order
    feet: FeetMeasure | None
    lean: Floats

    def describe(self, subject: Subject[FullBody], frame: int) -> str:
        component, parts, arrived = subject.component, [], []
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if CODES[measure.code[frame]] == "reached":
                arrived.append(effector.role)
            elif isinstance(measure, ChainMeasure):
                parts.append(
                    f"{effector.role} {self._wording(subject, effector, measure).status(frame)}"
                )
            else:
                parts.append(_head_status(subject, effector, measure, frame))
        if arrived:
            parts.append(f"reached with {', '.join(arrived)}")
        if self.lean[frame] * self.weight[frame] > 1e-3:
            parts.append(f"leaning {degrees_text(self.lean[frame] * self.weight[frame])}")
        if component.footing and self.feet:
            feet = FeetWording(subject, component.footing, self.feet).status(frame)
            parts.insert(0 if self.feet.code[frame] == self.code[frame] else len(parts), feet)
        if self.code_at(frame) == "blending" and "blending" not in "".join(parts):
            parts.insert(0, f"blending at weight {self.weight[frame]:.2f}")
        return "; ".join(parts)

    def findings(self, subject: Subject[FullBody]) -> Iterator[Finding]:
        component = subject.component
        for effector, measure in zip(component.effectors, self.effectors, strict=True):
            if isinstance(measure, ChainMeasure):
                yield from chain_findings(self._wording(subject, effector, measure))
            else:
                yield from self._head_findings(subject, effector, measure)
        if component.footing and self.feet:
            feet = FeetWording(subject, component.footing, self.feet)
            yield from feet_findings(feet, self.strength)

    def _wording(
        self, subject: Subject[FullBody], effector: Effector, measure: ChainMeasure
    ) -> ChainWording:
        assert effector.reacher is not None
        leaning = self.lean > 1e-3 if effector.part in subject.component.lean.carried else None
        return ChainWording(
            subject, effector.reacher, effector.target, measure, self.strength, leaning
        )

    def _head_findings(
        self, subject: Subject[FullBody], effector: Effector, head: HeadMeasure
    ) -> Iterator[Finding]:
        joint = subject.component.lean.carried["head"]
        for rule, mask, miss in (
            (
                rules.OUT_OF_REACH,
                is_code(head.code, "outOfReach") & (self.weight >= 1.0),
                head.full_residual,
            ),
            (rules.OVERRIDDEN, head.spoilt_by != NOBODY, head.residual),
        ):
            for frame, times in subject.ranges(mask, miss):
                message = f"The {_head_status(subject, effector, head, frame)}."
                numbers = subject.lengths(miss[frame], _HEAD_TOLERANCE * head.size[frame])
                yield subject.finding(rule, message, None, joint, **times, **numbers)


def _head_status(
    subject: Subject[FullBody], effector: Effector, head: HeadMeasure, frame: int
) -> str:
    left = subject.units.length_text(head.residual[frame], head.size[frame])
    where = f"head is {left} from {target_name(effector.target)}"
    if head.spoilt_by[frame] != NOBODY:
        return f"{where}, moved by {quoted(subject.name_of(head.spoilt_by[frame]))}"
    return (
        f"{where}, out of the spine's reach" if CODES[head.code[frame]] == "outOfReach" else where
    )


def read_body(actor: Actor, run: Run, component: FullBody, search: bool) -> BodyReading:
    solved = run.solved
    assert isinstance(solved, BodySolved)
    if len(component.effectors) > 2:
        actor.world()  # one pass over the skeleton is cheaper than one for each effector
    effectors = tuple(
        measure_chain(actor, run, solved.limbs[effector.part], effector.target, search)
        if effector.reacher
        else _measure_head(
            actor, run, Marker(component.lean.carried["head"]), solved.targets["head"]
        )
        for effector in component.effectors
    )
    feet = None
    if component.footing and solved.footed:
        feet = measure_feet(actor, run, component.footing, solved.footed)
    parts = [part.code for part in (*effectors, feet) if part]
    # With no feet and no targets it has nothing to do.
    code = np.min(parts, axis=0) if parts else first_that_applies(idle_codes(run), "off")
    return BodyReading(
        run.weight, run.ready, code, feet.clamps if feet else (), effectors, feet, solved.lean
    )


def _measure_head(actor: Actor, run: Run, head: Marker, target: Floats) -> HeadMeasure:
    def miss(pose: Pose) -> Floats:
        return vectors.length(actor.position(head, pose) - target)

    size, residual = trunk_length(actor), miss(actor.pose)
    full_residual = residual if actor.pose is run.solved.pose else miss(run.solved.pose)
    tolerance = _HEAD_TOLERANCE * size
    code = first_that_applies(
        {
            **idle_codes(run),
            "outOfReach": full_residual > tolerance,
            "blending": (residual > tolerance) & (run.weight < 1.0),
            "overridden": residual > tolerance,
        },
        "reached",
    )
    spoilt_by = first_to_spoil(
        actor, run, is_code(code, "overridden"), lambda pose: miss(pose) > tolerance
    )
    return HeadMeasure(code, residual, full_residual, size, spoilt_by)
