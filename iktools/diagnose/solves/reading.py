"""What is kept of a component's solve once its poses are dropped, and the words around it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from iktools.diagnose.findings import Finding, Rule, Thresholds
from iktools.diagnose.solves.codes import CODES, Code
from iktools.diagnose.units import Units
from iktools.errors import quoted
from iktools.maths import vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.scene.model import Attachment, Component, Entity, Scene, Target
from iktools.scene.stage import Actor, Run

ClampKind = Literal["hinge", "swing", "twist", "turn", "slope", "pelvis", "extension"]
LENGTH_CLAMPS = ("pelvis", "extension")
NOBODY = -1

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
    """`numbers` are wanted, applied, low and high."""
    return Clamping(joint, kind, active, *(np.zeros(len(active)) + number for number in numbers))


@dataclass(frozen=True, eq=False)
class Subject(Generic[AnyComponent]):
    """A component in its scene, with all that wording its reading needs."""

    scene: Scene
    entity: Entity
    component: AnyComponent
    times: Floats
    paused: bool
    units: Units
    thresholds: Thresholds
    is_sweep: bool  # even if the scene is only one frame long

    @property
    def skeleton(self) -> Skeleton:
        assert self.entity.character is not None
        return self.entity.character.skeleton

    @property
    def last_to_spawn(self) -> Entity:
        """Of the entities that the component needs."""
        needed = [t.entity for t in self.component.targets if isinstance(t, Attachment)]
        entities = [self.entity, *(self.scene.by_name[name] for name in needed)]
        return max(entities, key=lambda entity: entity.spawn_at)

    def bone(self, joint: int) -> str:
        return self.skeleton.label(joint)

    def carries(self, target: Target | None, moves: Callable[[int], bool]) -> bool:
        """Whether `target` hangs from one of the entity's joints that the component `moves`."""
        joint = self.scene.carrier(target, self.entity.name)
        return joint is not None and moves(joint)

    def name_of(self, index: int) -> str:
        return self.entity.components[index].name

    def reorder_advice(self, culprit: int) -> str:
        later, own = quoted(self.name_of(culprit)), quoted(self.component.name)
        if self.component.type == "IKRig":
            return f"An IKRig always runs first. Keep {later} off the bones that carry its targets."
        return f"List {later} before {own}, or keep it off these bones."

    def finding(
        self,
        rule: Rule,
        message: str,
        fix: str | None = None,
        joint: int | None = None,
        **more: Any,
    ) -> Finding:
        entity = self.entity
        if joint is not None and entity.character:
            more |= {"bone": self.bone(joint), "node": entity.character.skeleton.nodes[joint]}
        played = (
            entity.layers[0].clip.label if len(entity.layers) == 1 and not self.paused else None
        )
        path = self.scene.path or (entity.character and entity.character.rig.path)
        where = {"file": str(path) if path else None, "entity": entity.name, "clip": played}
        return rule.finding(message, fix, component=self.component.name, **where, **more)

    def ranges(
        self, mask: Bools, badness: Floats, longest_gap: float = 0.0
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """For each stretch of `mask`: its worst frame, and its times as a finding's keys.

        Stretches that are no more than `longest_gap` seconds apart count as one.
        """
        if not len(frames := np.flatnonzero(mask)):
            return
        apart = (np.diff(frames) > 1) & (np.diff(self.times[frames]) > longest_gap)
        for run in np.split(frames, np.flatnonzero(apart) + 1):
            times = {"from_": float(self.times[run[0]]), "to": float(self.times[run[-1]])}
            yield int(run[badness[run].argmax()]), times

    def scene_point(self, world: Floats, size: Floats | float) -> str:
        """A point to act on. A scene file keeps glTF's axes, so those are given as well."""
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
class Reading(ABC):
    """Arrays end in a frames axis, so that the readings of a sweep's chunks can be joined."""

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

    @abstractmethod
    def describe(self, subject: Subject[Any], frame: int) -> str:
        """What a component that is neither waiting nor off is doing."""

    @abstractmethod
    def findings(self, subject: Subject[Any]) -> Iterator[Finding]: ...


def idle_codes(run: Run) -> dict[Code, Bools]:
    return {"waiting": ~run.ready, "off": run.weight == 0.0}


def first_to_spoil(actor: Actor, run: Run, spoilt: Bools, misses: Callable[[Pose], Bools]) -> Ints:
    """For each `spoilt` frame, the index of the later component after which `misses` holds."""
    culprit = np.full(len(spoilt), NOBODY)
    if spoilt.any():
        for later in actor.runs[actor.runs.index(run) + 1 :]:
            blamed = spoilt & (culprit == NOBODY) & misses(later.after)
            culprit[blamed] = actor.entity.components.index(later.component)
    return culprit


def frame_steps(points: Floats) -> Floats:
    """How far `points` (3, ..., frames) have moved since the frame before; 0 in the first."""
    return vectors.length(np.diff(points, prepend=points[..., :1]))


def in_both(mask: Bools) -> Bools:
    """Where `mask` holds in a frame and in the one before it."""
    return mask & np.concatenate(([False], mask[:-1]))


def with_frame_before(mask: Bools) -> Bools:
    """A change between two frames belongs to both."""
    return mask | np.concatenate((mask[1:], [False]))
