"""The reading of an IKLookAt or an IKAim."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.solves import rules
from iktools.diagnose.solves.codes import first_that_applies, is_code
from iktools.diagnose.solves.reading import (
    NOBODY,
    Reading,
    Subject,
    angles,
    clamping,
    first_to_spoil,
    idle_codes,
    target_name,
)
from iktools.diagnose.units import degrees_text
from iktools.errors import quoted
from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.pose import Pose
from iktools.scene.components.turning import TurnComponent, Turned
from iktools.scene.stage import Actor, Run

TOLERANCE = np.radians(0.1)


@dataclass(frozen=True, eq=False)
class TurnReading(Reading):
    """Angles are (frames,), in radians."""

    wanted: Floats
    applied: Floats
    left: Floats  # in the final pose
    spoilt_by: Ints

    def describe(self, subject: Subject[TurnComponent], frame: int) -> str:
        name = target_name(subject.component.target)
        wanted, applied, left = (
            degrees_text(a[frame]) for a in (self.wanted, self.applied, self.left)
        )
        match self.code_at(frame):
            case "tooClose":
                return f"too close: {name} is nearer to the bone than the line of sight starts"
            case "clamped":
                return f"clamped: turned {applied} of the {wanted} to {name}, and faces {left} away"
            case "blending":
                weight = f"{self.weight[frame]:.2f}"
                return f"blending at weight {weight}: turned {applied} of the {wanted} to {name}"
            case "overridden":
                culprit = self.spoilt_by[frame]
                cause = "its own turn" if culprit == NOBODY else quoted(subject.name_of(culprit))
                return f"overridden: it faced {name}, then {cause} left it {left} off"
        return f"tracking {name}, turned {applied}"

    def findings(self, subject: Subject[TurnComponent]) -> Iterator[Finding]:
        component = subject.component
        bone, name = component.eye.joint, target_name(component.target)
        for frame, times in subject.ranges(is_code(self.code, "clamped"), self.wanted):
            wanted, limit = self.wanted[frame], component.max_angle
            needed, allowed = degrees_text(wanted), degrees_text(limit)
            message = f"Facing {name} takes a turn of {needed}, and {allowed} is allowed."
            yield subject.finding(
                rules.TURN_CLAMPED, message, None, bone, **times, **angles(wanted, limit)
            )
        for _, times in subject.ranges(
            is_code(self.code, "tooClose") & (self.weight >= 1.0), self.left
        ):
            message = f"No turn can face {name}: it is nearer than the line of sight starts."
            fix = 'Move the target further away, or shorten the "offset".'
            yield subject.finding(rules.TOO_CLOSE, message, fix, bone, **times)
        for frame, times in subject.ranges(self.spoilt_by != NOBODY, self.left):
            culprit = quoted(subject.name_of(self.spoilt_by[frame]))
            message = (
                f"It faced {name}, then {culprit} left it {degrees_text(self.left[frame])} off."
            )
            fix = subject.reorder_advice(self.spoilt_by[frame])
            numbers = angles(self.left[frame], TOLERANCE)
            yield subject.finding(rules.OVERRIDDEN, message, fix, bone, **times, **numbers)

        def moves(joint: int) -> bool:
            top = component.turned_joints[0]
            return joint == bone or subject.skeleton.is_below(joint, top)

        if subject.carries(component.target, moves):
            message = f"{name} hangs from a bone that this component turns."
            yield subject.finding(rules.TARGET_IN_CHAIN, message, None, bone)


def read_turn(actor: Actor, run: Run, component: TurnComponent) -> TurnReading:
    turned, target = run.solved, actor.stage.position(component.target)
    assert isinstance(turned, Turned)

    def left_in(pose: Pose) -> Floats:
        eye, facing = component.sight(actor, pose)
        return vectors.angle_between(facing, target - eye)

    left, limit = left_in(actor.pose), component.max_angle
    allowed = np.minimum(turned.wanted, limit)
    if component.eye.is_virtual:  # a muzzle off the pivot turns by more or less than its barrel
        applied = allowed * run.weight * run.ready
    else:
        applied = vectors.angle_between(
            *(component.sight(actor, p)[1] for p in (run.before, run.after))
        )
    clamped = run.ready & (run.weight > 0.0) & (turned.wanted > limit + TOLERANCE)
    code = first_that_applies(
        {
            **idle_codes(run),
            "tooClose": turned.too_close,
            "clamped": clamped,
            "blending": (left > TOLERANCE) & (run.weight < 1.0),
            "overridden": left > TOLERANCE,
        },
        "tracking",
    )
    spoilt_by = first_to_spoil(
        actor, run, is_code(code, "overridden"), lambda pose: left_in(pose) > TOLERANCE
    )
    clamp = clamping(component.eye.joint, "turn", clamped, turned.wanted, allowed, 0.0, limit)
    return TurnReading(
        run.weight, run.ready, code, (clamp,), turned.wanted, applied, left, spoilt_by
    )
