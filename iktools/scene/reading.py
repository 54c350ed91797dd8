"""A *reading* is what is measured of a component's solve.

It is kept after the poses are dropped.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from iktools.diagnose import solve_rules as rules
from iktools.diagnose.findings import Finding, Rule, Thresholds, bone_keys
from iktools.diagnose.ranges import ranges_where
from iktools.diagnose.units import Units
from iktools.errors import quoted
from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.records import Record
from iktools.rig.skeleton import Skeleton
from iktools.scene.codes import CODES, Code
from iktools.scene.model import Attachment, Component, Entity, Scene, Target

ClampKind = Literal["hinge", "swing", "twist", "turn", "slope", "pelvis", "extension"]
LENGTH_CLAMPS = ("pelvis", "extension")


AnyComponent = TypeVar("AnyComponent", bound=Component, covariant=True)


@dataclass(frozen=True, eq=False)
class Clamping:
    """One limit over all frames, in radians or world units."""

    joint: int
    kind: ClampKind
    active: Bools
    wanted: Floats
    applied: Floats
    low: Floats
    high: Floats

    def stop(self, frame: int) -> float:
        """The end of the range that is nearest to what was wanted."""
        return float(min(max(self.wanted[frame], self.low[frame]), self.high[frame]))


def clamping(joint: int, kind: ClampKind, active: Bools, *numbers: Floats | float) -> Clamping:
    """`numbers` are wanted, applied, low and high. Those that vary are kept where it is active."""
    kept = (
        np.where(active, it, 0.0) if np.ndim(it) else np.full(len(active), it) for it in numbers
    )
    return Clamping(joint, kind, active, *kept)


@dataclass(frozen=True)
class Clamp(Record):
    """A limit that is active. Values are degrees, or lengths for `pelvis` and `extension`."""

    bone: str
    kind: ClampKind
    wanted: float
    applied: float
    min: float
    max: float


@dataclass(frozen=True)
class Captured(Record):
    """What a captured pose shows, before anything is solved."""

    distance_to_target: float


@dataclass(frozen=True, kw_only=True)
class ComponentState(Record):
    """What every component reports. One that is in error reports no more."""

    type: str
    name: str
    weight: float
    status: str
    code: Code
    ready: bool
    error: str | None
    clamped: bool
    clamps: Sequence[Clamp]


@dataclass(frozen=True)
class FootTimeline(Record):
    bone: str
    contacts: Sequence[tuple[float, float]]
    worst_lock_error: float


@dataclass(frozen=True, eq=False)
class Context(Generic[AnyComponent]):
    """A component in its scene: what is needed to put its reading into words."""

    scene: Scene
    entity: Entity
    component: AnyComponent
    times: Floats
    paused: bool
    units: Units
    thresholds: Thresholds
    is_sweep: bool  # even if the scene is only one frame long
    memory: dict[object, Any] = field(default_factory=dict)  # of its playback

    @property
    def skeleton(self) -> Skeleton:
        assert self.entity.character is not None
        return self.entity.character.skeleton

    @property
    def last_to_spawn(self) -> Entity:
        """Of the entities that the component needs, the one that spawns last."""
        return self.scene.last_to_spawn(self.entity, self.component)

    @cached_property
    def at_full_weight(self) -> Bools:
        """(frames,): where a miss is a fault, and no part of a fade."""
        return self.scene.at_full_weight(self.entity, self.component, self.times)

    def bone(self, joint: int) -> str:
        return self.skeleton.label(joint)

    def carries(self, target: Target | None, moves: Callable[[int], bool]) -> bool:
        """Whether `target` hangs from one of the entity's joints that the component `moves`."""
        joint = self.scene.carrier(target, self.entity.name)
        return joint is not None and moves(joint)

    def moves_no_skin(self, *joints: int) -> bool:
        """Whether the rig has a skin, and these bones and all below them move no mesh."""
        assert self.entity.character is not None
        rig, is_below = self.entity.character.rig, self.skeleton.is_below
        if not (rig.has_skin and rig.skin) or rig.skin.deforms[list(joints)].any():
            return False
        carriers = {it.joint for it in rig.meshes if it.skin is None}
        for skin in filter(None, (it.skin for it in rig.meshes)):
            carriers.update(skin.joints[np.unique(skin.influences[skin.weights > 0.0])].tolist())
        return not any(it == joint or is_below(it, joint) for it in carriers for joint in joints)

    def name_of(self, index: int) -> str:
        return self.entity.components[index].name

    def reorder_advice(self, culprit: int) -> str:
        later, own = quoted(self.name_of(culprit)), quoted(self.component.name)
        if self.component.runs_first:
            return f"An IKRig always runs first. Keep {later} off the bones that carry its targets."
        if (
            self.component.chains
            and self.component.chains == self.entity.components[culprit].chains
        ):
            return f"Both solve the same bones. Remove {later}, or let their weights take turns."
        return f"List {later} before {own}, or keep it off these bones."

    def finding(
        self,
        rule: Rule,
        message: str,
        fix: str | None = None,
        joint: int | None = None,
        **more: Any,
    ) -> Finding:
        if joint is not None and self.entity.character:
            more |= bone_keys(self.skeleton, joint)
        return self.placed(rule.finding(message, fix, **more))

    def placed(self, finding: Finding) -> Finding:
        """The finding, with its file, entity, component, clip and frame filled in."""
        entity = self.entity
        plays_one = len(entity.layers) == 1 and not self.paused
        path = self.scene.path or (entity.character and entity.character.rig.path)
        return replace(
            finding,
            file=str(path) if path else None,
            entity=entity.name,
            component=self.component.name,
            clip=entity.layers[0].clip.label if plays_one else None,
        ).at_rate(self.scene.fps)

    def ranges(
        self, mask: Bools, badness: Floats, longest_pause: float = 0.0
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """For each stretch of `mask`: its worst frame, and its times as a finding's keys."""
        for span in ranges_where(mask, badness, self.times, longest_pause):
            yield span.worst_frame, span.keys

    def scene_point(self, world: Floats, size: Floats | float) -> str:
        """A point as text, for advice. It is also given in glTF's axes, which scene files use."""
        shown, own = (u.point_text(world, size) for u in (self.units, Units()))
        return shown if shown == own or not self.scene.path else f"{shown} ({own[1:-1]} in a scene)"

    def lengths(self, measured: Floats | float, limit: Floats | float) -> dict[str, Any]:
        length = self.units.length
        return {"measured": length(measured), "limit": length(limit), "unit": self.units.name}


def angles(measured: Floats | float, limit: Floats | float) -> dict[str, Any]:
    return {"measured": math.degrees(measured), "limit": math.degrees(limit), "unit": "deg"}


def target_name(target: Target | None) -> str:
    return target.label if isinstance(target, Attachment) else "the target"


@dataclass(frozen=True, eq=False)
class Reading:
    """A few numbers for each frame. Each kind of component has a subclass.

    Arrays end in a frames axis, so that the readings of a sweep's chunks can be joined.
    """

    weight: Floats
    ready: Bools
    code: Ints
    clamps: tuple[Clamping, ...]

    def code_at(self, frame: int) -> Code:
        return CODES[int(self.code[frame])]

    @cached_property
    def strength(self) -> Floats:
        """The weight, or 0 while the component waits."""
        strength: Floats = self.weight * self.ready
        return strength

    def describe(self, context: Context[Any], frame: int) -> str:
        """The status line of a component that is neither waiting nor off."""
        return self.code_at(frame)

    def findings(self, context: Context[Any]) -> Iterator[Finding]:
        yield from ()

    def state(self, context: Context[Any], frame: int, common: dict[str, Any]) -> ComponentState:
        """Its record in one frame. `common` holds the fields that every component has."""
        return ComponentState(**common)

    def captured(self, units: Units, frames: int | slice) -> Captured | None:
        """The captured pose's worst miss in those frames, if there is a capture and a tip."""
        return None

    def residuals(self, units: Units) -> tuple[Floats, str]:
        """How far off the component is in each frame, and the unit of that."""
        return np.zeros(len(self.code)), units.name

    @property
    def angles_left(self) -> Floats | None:
        """How far off its target's rotation it is in each frame, if it is asked for one."""
        return None

    @property
    def effort(self) -> Floats:
        """How hard it has to work in each frame. This ranks the frames in which it arrives."""
        return np.zeros(len(self.code))

    @property
    def most_drawn_in(self) -> float:
        """The furthest that it moved one hand, so that the other could reach what that holds."""
        return 0.0

    def foot_timelines(self, context: Context[Any]) -> list[FootTimeline]:
        return []

    @property
    def pelvis_drop(self) -> Floats | None:
        return None


@dataclass(frozen=True, eq=False)
class ErrorReading(Reading):
    """The reading of a component that could not be bound."""

    def describe(self, context: Context[Any], frame: int) -> str:
        return f"error: {context.component.error}"

    def findings(self, context: Context[Any]) -> Iterator[Finding]:
        error = context.component.error
        stop = "" if error.endswith((".", "?")) else "."
        yield context.finding(rules.UNRESOLVED, f"It cannot resolve: {error}{stop}")


def frame_steps(points: Floats) -> Floats:
    """How far `points` (3, ..., frames) have moved since the frame before; 0 in the first."""
    return vectors.length(np.diff(points, prepend=points[..., :1]))


def in_both(mask: Bools) -> Bools:
    """Where `mask` holds in a frame and in the one before it."""
    return mask & np.concatenate(([False], mask[:-1]))


def with_frame_before(mask: Bools) -> Bools:
    """Extend `mask` to the frame before, since a change between two frames belongs to both."""
    return mask | np.concatenate((mask[1:], [False]))


def clamp_records(context: Context[Any], clamps: Iterable[Clamping], frame: int) -> list[Clamp]:
    records = []
    for clamp in clamps:
        if clamp.active[frame]:
            convert = context.units.length if clamp.kind in LENGTH_CLAMPS else reported_degrees
            values = (clamp.wanted, clamp.applied, clamp.low, clamp.high)
            numbers = [convert(each[frame]) for each in values]
            records.append(Clamp(context.bone(clamp.joint), clamp.kind, *numbers))
    return records


def reported_degrees(radians: Any) -> float:
    """Rounded just enough that a limit of 60 is not reported as 59.99999999999999."""
    return round(math.degrees(radians), 10)


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
