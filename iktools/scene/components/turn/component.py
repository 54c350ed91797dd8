"""What a look-at and an aim share: the line of sight, its reading, and its record in a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import Units, degrees_text
from iktools.errors import quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.records import OMIT_NONE, Record
from iktools.rig.pose import Marker, Pose
from iktools.scene.codes import first_that_applies, idle_codes, is_code
from iktools.scene.model import Target
from iktools.scene.reading import (
    ComponentState,
    Context,
    Reading,
    angles,
    clamping,
    reported_degrees,
    target_name,
)
from iktools.scene.stage import NOBODY, Actor, IKComponent, Run

TOLERANCE = np.radians(0.1)


@dataclass(frozen=True)
class Share(Record):
    bone: str
    share: float
    angle: float


@dataclass(frozen=True, kw_only=True)
class TurnState(ComponentState):
    angle_wanted: float
    angle_applied: float
    angle_to_target: float
    shares: Sequence[Share] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, eq=False)
class Turned:
    pose: Pose
    wanted: Floats  # (frames,): the whole turn that would face the target, in radians
    too_close: Bools  # (frames,): no turn can face a target that is on or inside the pivot


@dataclass(frozen=True, eq=False, kw_only=True)
class TurnComponent(IKComponent):
    target: Target
    eye: Marker  # where the line of sight starts
    axis: Floats  # (3, 1), in the eye's bone
    max_angle: float  # radians

    @property
    def targets(self) -> Sequence[Target]:
        return (self.target,)

    @property
    def turned_joints(self) -> tuple[int, ...]:
        """From the top of the hierarchy down."""
        return (self.eye.joint,)

    @property
    def shares(self) -> dict[int, float]:
        """Each joint's part of the whole turn, where that is shared."""
        return {}

    def sight(self, actor: Actor, pose: Pose) -> tuple[Floats, Floats]:
        """The eye's position and its unit direction, each (3, frames) in the world."""
        bone = actor.transform(self.eye.joint, pose)
        return self.eye.position(bone), vectors.unit(transforms.apply_to_vector(bone, self.axis))

    def read(self, actor: Actor, run: Run, search: bool) -> "TurnReading":
        turned, target = run.solved, actor.stage.position(self.target)
        assert isinstance(turned, Turned)

        def left_in(pose: Pose) -> Floats:
            eye, facing = self.sight(actor, pose)
            return vectors.angle_between(facing, target - eye)

        left, limit = left_in(actor.pose), self.max_angle
        allowed = np.minimum(turned.wanted, limit)
        if self.eye.is_virtual:  # a muzzle off the pivot turns by more or less than its barrel
            applied = allowed * run.weight * run.ready
        else:
            applied = vectors.angle_between(
                *(self.sight(actor, p)[1] for p in (run.before, run.after))
            )
        clamped = run.ready & (run.weight > 0.0) & (turned.wanted > limit + TOLERANCE)
        code = first_that_applies(
            {
                **idle_codes(run.weight, run.ready),
                "tooClose": turned.too_close,
                "clamped": clamped,
                "blending": (left > TOLERANCE) & (run.weight < 1.0),
                "overridden": left > TOLERANCE,
            },
            "tracking",
        )
        spoilt_by = actor.first_to_spoil(
            run, is_code(code, "overridden"), lambda pose: left_in(pose) > TOLERANCE
        )
        clamp = clamping(self.eye.joint, "turn", clamped, turned.wanted, allowed, 0.0, limit)
        return TurnReading(
            run.weight, run.ready, code, (clamp,), turned.wanted, applied, left, spoilt_by
        )


@dataclass(frozen=True, eq=False)
class TurnReading(Reading):
    """Angles are (frames,), in radians."""

    wanted: Floats
    applied: Floats
    left: Floats  # in the final pose
    spoilt_by: Ints

    def describe(self, context: Context[TurnComponent], frame: int) -> str:
        name = target_name(context.component.target)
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
                cause = "its own turn" if culprit == NOBODY else quoted(context.name_of(culprit))
                return f"overridden: it faced {name}, then {cause} left it {left} off"
        return f"tracking {name}, turned {applied}"

    def findings(self, context: Context[TurnComponent]) -> Iterator[Finding]:
        component = context.component
        bone, name = component.eye.joint, target_name(component.target)
        for frame, times in context.ranges(is_code(self.code, "clamped"), self.wanted):
            wanted, limit = self.wanted[frame], component.max_angle
            needed, allowed = degrees_text(wanted), degrees_text(limit)
            message = f"Facing {name} takes a turn of {needed}, and {allowed} is allowed."
            yield context.finding(
                rules.TURN_CLAMPED, message, None, bone, **times, **angles(wanted, limit)
            )
        for _, times in context.ranges(
            is_code(self.code, "tooClose") & context.at_full_weight, self.left
        ):
            message = f"No turn can face {name}: it is nearer than the line of sight starts."
            fix = 'Move the target further away, or shorten the "offset".'
            yield context.finding(rules.TOO_CLOSE, message, fix, bone, **times)
        for frame, times in context.ranges(self.spoilt_by != NOBODY, self.left):
            culprit = quoted(context.name_of(self.spoilt_by[frame]))
            message = (
                f"It faced {name}, then {culprit} left it {degrees_text(self.left[frame])} off."
            )
            fix = context.reorder_advice(self.spoilt_by[frame])
            numbers = angles(self.left[frame], TOLERANCE)
            yield context.finding(rules.OVERRIDDEN, message, fix, bone, **times, **numbers)

        def moves(joint: int) -> bool:
            top = component.turned_joints[0]
            return joint == bone or context.skeleton.is_below(joint, top)

        if context.carries(component.target, moves):
            message = f"{name} hangs from a bone that this component turns."
            yield context.finding(rules.TARGET_IN_CHAIN, message, None, bone)

    def state(
        self, context: Context[TurnComponent], frame: int, common: dict[str, Any]
    ) -> TurnState:
        applied, parts = reported_degrees(self.applied[frame]), context.component.shares.items()
        shares = [Share(context.bone(joint), share, share * applied) for joint, share in parts]
        return TurnState(
            **common,
            angle_wanted=reported_degrees(self.wanted[frame]),
            angle_applied=applied,
            angle_to_target=reported_degrees(self.left[frame]),
            shares=shares or None,
        )

    def residuals(self, units: Units) -> tuple[Floats, str]:
        return np.degrees(self.left), "deg"
