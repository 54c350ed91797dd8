"""What a look-at and an aim share: the line of sight, its reading, and its record in a report."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding
from iktools.diagnose.units import Units, degrees_text
from iktools.errors import quoted
from iktools.ik.gaze import rate_limited
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints, spread
from iktools.records import OMIT_NONE, Point, Record
from iktools.rig.character import Character
from iktools.rig.pose import Marker, Pose
from iktools.scene.codes import first_that_applies, idle_codes, is_code
from iktools.scene.components.weight_snaps import weight_snaps
from iktools.scene.model import Attachment, Target
from iktools.scene.reading import (
    ComponentState,
    Context,
    Reading,
    angles,
    clamping,
    in_both,
    reported_degrees,
    target_name,
    with_frame_before,
)
from iktools.scene.stage import NOBODY, Actor, IKComponent, Run, TwistTrial

TOLERANCE = np.radians(0.1)
_EASY_SPEED = 360  # degrees a second: a quick glance


@dataclass(frozen=True)
class Share(Record):
    bone: str
    share: float
    angle: float


@dataclass(frozen=True, kw_only=True)
class TurnState(ComponentState):
    bones: Sequence[str]
    target: Point
    target_name: str | None  # None for a plain position
    angle_wanted: float
    angle_applied: float
    angle_to_target: float
    shares: Sequence[Share] | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, eq=False)
class Turned:
    pose: Pose
    wanted: Floats  # (frames,): the whole turn that would face the target, in radians
    too_close: Bools  # (frames,): no turn can face a target that is on or inside the pivot
    lagging: Bools | bool = False  # `max_speed` holds the turn back


@dataclass(frozen=True, eq=False, kw_only=True)
class TurnComponent(IKComponent):
    target: Target
    eye: Marker  # where the line of sight starts
    axis: Floats  # (3, 1), in the eye's bone
    max_angle: float  # radians
    max_speed: float | None = None  # radians a second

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

    @abstractmethod
    def turn(self, actor: Actor) -> Turned:
        """Face the target, from the actor's current pose, however quickly that must be."""

    def solve(self, actor: Actor, active: Bools) -> Turned:
        turned, stage, speed = self.turn(actor), actor.stage, self.max_speed
        if speed is None or stage.playback.paused:
            return turned

        def observe(past: Actor) -> Floats:
            turns = self._turns(past.pose, self.turn(past).pose)
            is_ready = past.stage.readiness(past.entity, self)[1]
            return np.where(is_ready, turns, quaternions.IDENTITY[:, None])

        def simulate(_: Floats, turns: Floats) -> tuple[Floats, Bools]:
            return rate_limited(turns, speed / stage.scene.fps)

        held, lags = actor.remembered(self, observe, simulate)
        frames = np.clip(stage.times * stage.scene.fps, 0.0, len(lags) - 1.0)
        before, after = (f(frames.round(6)).astype(int) for f in (np.floor, np.ceil))
        turns = quaternions.slerp(held[..., before], held[..., after], frames - before)
        joints, lagging = list(self.turned_joints), lags[before] | lags[after]
        slow = quaternions.multiply(turns, actor.pose.rotation[:, joints])
        rotations = np.where(lagging, slow, turned.pose.rotation[:, joints])
        return replace(turned, pose=turned.pose.with_rotations(joints, rotations), lagging=lagging)

    def twist_advice(self, character: Character, twisted_with: TwistTrial) -> str:
        return 'Lower "maxAngle", or share the turn among more "bones".'

    def _turns(self, before: Pose, after: Pose) -> Floats:
        """(4, joints, frames): what it adds to each of its joints, in that joint's parent."""
        start, end = (pose.rotation[:, list(self.turned_joints)] for pose in (before, after))
        return quaternions.multiply(end, quaternions.inverse(start))

    def read(self, actor: Actor, run: Run, search: bool) -> "TurnReading":
        turned, target = run.solved, actor.stage.position(self.target)
        assert isinstance(turned, Turned)

        def left_in(pose: Pose) -> Floats:
            eye, facing = self.sight(actor, pose)
            return vectors.angle_between(facing, target - eye)

        left, limit = left_in(actor.pose), self.max_angle
        allowed = np.minimum(turned.wanted, limit)
        facing = self.sight(actor, run.after)[1]
        applied = vectors.angle_between(self.sight(actor, run.before)[1], facing)
        if self.eye.is_virtual:  # a muzzle off the pivot turns by more or less than its barrel
            applied = np.where(turned.lagging, applied, allowed * run.weight * run.ready)
        is_on, is_off = run.ready & (run.weight > 0.0), left > TOLERANCE
        clamped = is_on & (turned.wanted > limit + TOLERANCE)
        lagging = is_on & is_off & turned.lagging & ~clamped
        fading, own = run.weight < 1.0, left if actor.pose is run.after else left_in(run.after)
        if (fading & is_off).any():
            is_full = actor.stage.scene.at_full_weight(actor.entity, self, actor.stage.times)
            fading &= ~(is_full & (left > own + TOLERANCE))
        code = first_that_applies(
            {
                **idle_codes(run.weight, run.ready),
                "tooClose": turned.too_close,
                "clamped": clamped | lagging,
                "blending": is_off & fading,
                "overridden": is_off,
            },
            "tracking",
        )
        spoilt_by = actor.first_to_spoil(
            run,
            is_code(code, "overridden"),
            lambda pose: left_in(pose) > np.where(run.weight < 1.0, own, 0.0) + TOLERANCE,
        )
        clamp = clamping(self.eye.joint, "turn", clamped, turned.wanted, allowed, 0.0, limit)
        rotations = run.after.rotation[:, list(self.turned_joints)]
        path = TurnPath(self._turns(run.before, turned.pose), rotations, facing)
        measures = (
            spread(target, actor.stage.frames),
            turned.wanted,
            applied,
            left,
            lagging,
            spoilt_by,
            path,
        )
        return TurnReading(run.weight, run.ready, code, (clamp,), *measures)


@dataclass(frozen=True, eq=False)
class TurnPath:
    turns: Floats  # (4, joints, frames): what the solve adds to each joint, at weight 1
    rotations: Floats  # the joints' own, afterwards
    facing: Floats  # (3, frames)

    def steps(self) -> Floats:
        """(frames,): how far the solve has turned a joint or the gaze since the frame before.

        A turn that only makes up for a quick move of the clip shows nowhere, and does not count.
        """
        added, shown = (
            quaternions.angle(quaternions.relative(batches.previous(it), it))
            for it in (self.turns, self.rotations)
        )
        gaze = vectors.angle_between(batches.previous(self.facing), self.facing)
        steps: Floats = np.maximum(
            np.minimum(added, shown).max(axis=0), np.minimum(added.sum(axis=0), gaze)
        )
        return steps


@dataclass(frozen=True, eq=False)
class TurnReading(Reading):
    """Angles are (frames,), in radians."""

    target: Floats  # (3, frames)
    wanted: Floats
    applied: Floats
    left: Floats  # in the final pose
    lagging: Bools
    spoilt_by: Ints
    path: TurnPath

    def describe(self, context: Context[TurnComponent], frame: int) -> str:
        name = target_name(context.component.target)
        wanted, applied, left = (
            degrees_text(a[frame]) for a in (self.wanted, self.applied, self.left)
        )
        match self.code_at(frame):
            case "tooClose":
                return f"too close: {name} is nearer to the bone than the line of sight starts"
            case "clamped" if self.lagging[frame]:
                return f"clamped: maxSpeed holds the turn back, and it faces {left} from {name}"
            case "clamped":
                return f"clamped: turned {applied} of the {wanted} to {name}, and faces {left} away"
            case "blending":
                weight = f"{self.weight[frame]:.2f}"
                return f"blending at weight {weight}: turned {applied} of the {wanted} to {name}"
            case "overridden":
                culprit = self.spoilt_by[frame]
                cause = "its own turn" if culprit == NOBODY else quoted(context.name_of(culprit))
                return f"overridden: it faced {name}, then {cause} left it {left} off"
        is_unseen = context.moves_no_skin(*context.component.turned_joints)
        remark = "; no skin moves with it" if is_unseen else ""
        return f"tracking {name}, turned {applied}{remark}"

    def findings(self, context: Context[TurnComponent]) -> Iterator[Finding]:
        component = context.component
        bone, name = component.eye.joint, target_name(component.target)
        for frame, times in context.ranges(
            is_code(self.code, "clamped") & ~self.lagging, self.wanted
        ):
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

        yield from self._snaps(context)

        def moves(joint: int) -> bool:
            top = component.turned_joints[0]
            return joint == bone or context.skeleton.is_below(joint, top)

        if context.carries(component.target, moves):
            message = f"{name} hangs from a bone that this component turns."
            yield context.finding(rules.TARGET_IN_CHAIN, message, None, bone)

    def _snaps(self, context: Context[TurnComponent]) -> Iterator[Finding]:
        rule, bone = rules.TURN_FLIP, context.component.eye.joint
        steps = self.path.steps() * in_both(self.strength > 0.0)
        degrees = rule.threshold(context.thresholds)
        # Frames that are far apart may differ by more, so that a slow sweep finds no false snap.
        limit = math.radians(degrees) * np.maximum(
            30.0 * np.diff(context.times, prepend=np.inf), 1.0
        )
        fix = f'Set "maxSpeed" to {min(_EASY_SPEED, 20.0 * degrees):g}, in degrees a second.'
        for frame, times in context.ranges(
            with_frame_before(steps > limit), steps / (limit + TINY)
        ):
            message = f"The turn snaps by {degrees_text(steps[frame])} in one frame."
            numbers = angles(steps[frame], limit[frame])
            yield context.finding(rule, message, fix, bone, **times, **numbers)
        pull = np.minimum(self.wanted, context.component.max_angle)
        pull = np.where(self.lagging, self.applied, pull)
        yield from weight_snaps(context, bone, self.strength, pull, None)

    def state(
        self, context: Context[TurnComponent], frame: int, common: dict[str, Any]
    ) -> TurnState:
        applied, parts = reported_degrees(self.applied[frame]), context.component.shares.items()
        shares = [Share(context.bone(joint), share, share * applied) for joint, share in parts]
        target = context.component.target
        return TurnState(
            **common,
            bones=[context.bone(joint) for joint in context.component.turned_joints],
            target=context.units.point(self.target[:, frame]),
            target_name=target.label if isinstance(target, Attachment) else None,
            angle_wanted=reported_degrees(self.wanted[frame]),
            angle_applied=applied,
            angle_to_target=reported_degrees(self.left[frame]),
            shares=shares or None,
        )

    def residuals(self, units: Units) -> tuple[Floats, str]:
        return np.degrees(self.left), "deg"
