"""The one evaluation path: clips blend, then IKRig, the other components, and attachments."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.ik.posing import PosedCharacter
from iktools.maths import batches, transforms
from iktools.maths.arrays import Bools, Floats, Ints, spread
from iktools.rig.character import Character
from iktools.rig.model import has_sane_scales
from iktools.rig.pose import Pose, blend, fade
from iktools.rig.skeleton import Skeleton
from iktools.scene.keyed import Keyed
from iktools.scene.model import Attachment, Component, Entity, Layer, Scene, Target, frame_times

if TYPE_CHECKING:
    from iktools.feet.ground import Ground
    from iktools.scene.reading import Reading


NOBODY = -1
"""In place of a component's index."""

_JOINT_FRAMES_AT_ONCE = 200_000

Past = TypeVar("Past")
Memory = TypeVar("Memory")

TwistTrial = Callable[[Component], list[int]]
"""Solves again with a changed component, and returns the joints that still twist too far."""


@dataclass(frozen=True, eq=False)
class Playback:
    """One scene, played or paused. It caches what stateful components have simulated."""

    scene: Scene
    paused: bool = False  # edit mode: no animation, and no memory
    trace: bool = False
    horizon: float = 0.0  # the last time that will be asked for, so that one simulation serves
    memory: dict[object, Any] = field(default_factory=dict)
    moved: tuple[Target, Floats] | None = None  # a target, and a place (3, 1) to try it at

    def at(self, times: Floats, unsolved: frozenset[str] = frozenset()) -> "Stage":
        """The scene at `times` (frames,). The `unsolved` entities keep their animated poses."""
        return Stage(self, times, unsolved)

    def in_chunks(self, times: Floats, unsolved: frozenset[str] = frozenset()) -> Iterator["Stage"]:
        """The same, a few thousand frames at a time, so that memory stays flat."""
        joints = sum(len(e.character.skeleton) if e.character else 1 for e in self.scene.entities)
        size = min(max(_JOINT_FRAMES_AT_ONCE // max(joints, 1), 8), 4096)
        for part in batches.chunks(len(times), size):
            stage = self.at(times[part], unsolved)
            yield stage
            if part.stop < len(times):  # the last is left whole, for whoever keeps it
                stage.release()


class Solved(Protocol):
    """What a component returns: its pose at full strength, and whatever explains it."""

    @property
    def pose(self) -> Pose: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class IKComponent(Component, ABC):
    """A component that is bound, and so can be solved and judged."""

    @abstractmethod
    def solve(self, actor: "Actor", active: Bools) -> Solved:
        """Solve from the actor's current pose. Frames that are not `active` need no solve."""

    @abstractmethod
    def read(self, actor: "Actor", run: "Run", search: bool) -> "Reading":
        """Judge its `run` by forward kinematics. With `search`, find the cause of each miss."""

    def weighted(self, actor: "Actor", solved: Solved, strength: Floats) -> Pose:
        """The actor's current pose, with that much of the solve."""
        return fade(actor.pose, solved.pose, strength)

    def makes_room_for(self, run: "Run", other: Component) -> Bools | bool:
        """Where it would bring the target of `other` in reach, if that were at full weight."""
        return False

    def twist_advice(self, character: Character, twisted_with: TwistTrial) -> str | None:
        """The fix for a `joint-twist` that it causes. With None, the rule's own fix is given."""
        return None


@dataclass(frozen=True, eq=False)
class Run:
    """What one component did."""

    component: IKComponent
    weight: Floats  # (frames,)
    ready: Bools  # (frames,)
    solved: Solved
    before: Pose
    after: Pose  # with the weight applied


class Stage:
    """A scene over one batch of frames. Each entity is solved once, when first needed."""

    def __init__(self, playback: Playback, times: Floats, unsolved: frozenset[str]) -> None:
        self.playback = playback
        self.scene = playback.scene
        self.times = times
        self.frames = len(times)
        self.unsolved = unsolved
        self.solving: list[str] = []
        self._actors: dict[str, Actor] = {}
        self._placements: dict[str, Floats] = {}
        # Always in the scene's order, so that entities which follow each other give one answer.
        with located(self.scene.path):
            for entity in self.scene.entities:
                if entity.components and entity.character and not unsolved:
                    self.actor(entity.name)

    def actor(self, name: str) -> "Actor":
        """The entity, solved. One that is still being solved shows its pose so far."""
        if name not in self._actors:
            actor = self._actors[name] = Actor(self, self.scene.by_name[name])
            if name not in self.unsolved:
                self.solving.append(name)
                capacity.ENTITY_NESTING.require(len(self.solving))
                actor.run_components()
                self.solving.pop()
        return self._actors[name]

    @cached_property
    def paused(self) -> "Stage":
        """The same frames in edit mode."""
        return Playback(self.scene, paused=True).at(self.times)

    def release(self) -> None:
        """Forget the actors. They refer back to the stage, so their poses would outlive it."""
        self._actors.clear()
        if "paused" in vars(self):
            self.paused.release()

    def placement(self, name: str) -> Floats:
        """The entity's world transform: (3, 4, frames), or one frame if it never moves."""
        if name in self._placements:
            return self._placements[name]
        entity = self.scene.by_name[name]
        parts = (value.at(self.times) for value in (entity.position, entity.rotation, entity.scale))
        local = transforms.compose(*parts)
        if entity.parent:
            placed = transforms.multiply(self.transform(entity.parent), local)
            if np.abs(placed).max() > capacity.LARGEST_PRODUCT:
                raise _too_large(entity, "its parents")
            return placed
        self._placements[name] = local
        return local

    def transform(self, attachment: Attachment) -> Floats:
        if attachment.grip:
            held = self.transform(replace(attachment, grip=None))
            return transforms.multiply(held, _grip_offset(self.scene, attachment))
        if attachment.joint is None:
            return self.placement(attachment.entity)
        return self.actor(attachment.entity).transform(attachment.joint)

    def position(self, target: Target) -> Floats:
        """(3, frames)"""
        if self.playback.moved and self.playback.moved[0] == target:
            return spread(self.playback.moved[1], self.frames)
        found = target.at(self.times) if isinstance(target, Keyed) else self.transform(target)[:, 3]
        return spread(found, self.frames)

    def ground_for(self, walker: Entity) -> "Ground":
        from iktools.feet.ground import Ground, Support

        return Ground(
            tuple(
                Support(it.surface, self.placement(it.name), self.has_spawned(it.name))
                for it in self.scene.supports_for(walker)
                if it.surface
            )
        )

    def has_spawned(self, name: str) -> Bools:
        return self.times >= self.scene.by_name[name].spawn_at - 1e-9

    def readiness(self, entity: Entity, component: Component) -> tuple[Floats, Bools]:
        """The component's weight, and whether all that it needs has arrived. Each is (frames,)."""
        ready = self.has_spawned(entity.name)
        for target in component.targets:
            if isinstance(target, Attachment):
                ready = ready & self.has_spawned(target.entity)
        return spread(component.weight.at(self.times)[0], self.frames), ready

    def strength(self, entity: Entity, component: Component) -> Floats:
        """(frames,): its weight, or 0 while it waits."""
        strength: Floats = np.multiply(*self.readiness(entity, component))
        return strength


class Actor(PosedCharacter):
    """An entity with a skeleton, on a stage."""

    def __init__(self, stage: Stage, entity: Entity) -> None:
        assert entity.character is not None
        self.stage = stage
        self.entity = entity
        self.animated = self._animate(entity.character.skeleton)
        super().__init__(entity.character, self.animated)
        self._keeps_world = entity.parent is None  # a parent being solved may move it again
        self.runs: list[Run] = []  # in the order in which they ran

    @property
    def placement(self) -> Floats:
        return self.stage.placement(self.entity.name)

    @cached_property
    def model_to_world(self) -> Floats:
        """(frames,)"""
        joint = self.character.scale_joint
        scaled = self.placement if joint is None else self.transform(joint, self.animated)
        return spread(transforms.mean_scale(scaled), self.stage.frames)

    @contextmanager
    def posed_as(self, pose: Pose) -> Iterator[None]:
        """Temporarily put this actor, and all that is attached to it, in `pose`."""
        current, self.pose = self.pose, pose
        try:
            yield
        finally:
            self.pose = current

    def locate(self, target: Target, pose: Pose) -> Floats:
        """(3, frames): where `target` would be if this actor were in `pose`."""
        with self.posed_as(pose):
            return self.stage.position(target)

    def remembered(
        self,
        component: IKComponent,
        observe: Callable[["Actor"], Past],
        simulate: Callable[[Floats, Past], Memory],
    ) -> Memory:
        """Simulate a stateful component from time 0, and cache the result in the playback.

        `simulate` gets the frames' times, and what `observe` returned just before `component` ran
        in them.
        """
        stage, playback, name = self.stage, self.stage.playback, self.entity.name
        horizon = playback.horizon if stage.frames > 1 else 0.0
        needed = max(float(stage.times.max()), horizon, 0.0)
        end, memory = playback.memory.get(component, (-1.0, None))
        if end < needed:
            fps = stage.scene.fps
            times = frame_times(0.0, np.ceil(max(needed, 2.0 * end) * fps + 1.0) / fps, fps)

            def seen() -> Iterator[tuple[Past, int]]:
                for past in playback.in_chunks(times, stage.unsolved | set(stage.solving)):
                    past.actor(name).run_components(until=component)
                    yield observe(past.actor(name)), past.frames

            memory = simulate(times, batches.gather(seen(), len(times)))
            playback.memory[component] = times[-1], memory
        return cast(Memory, memory)

    def run_components(self, until: Component | None = None) -> None:
        for component in (it for it in self.entity.run_order if isinstance(it, IKComponent)):
            if component is until:
                break
            weight, ready = self.stage.readiness(self.entity, component)
            strength = weight * ready
            solved = component.solve(self, strength > 0.0)
            before, self.pose = self.pose, component.weighted(self, solved, strength)
            self.runs.append(Run(component, weight, ready, solved, before, self.pose))

    def first_to_spoil(self, run: Run, spoilt: Bools, misses: Callable[[Pose], Bools]) -> Ints:
        """For each `spoilt` frame, the index of the later component after which `misses` holds."""
        culprit = np.full(len(spoilt), NOBODY)
        if spoilt.any():
            for later in self.runs[self.runs.index(run) + 1 :]:
                blamed = spoilt & (culprit == NOBODY) & misses(later.after)
                culprit[blamed] = self.entity.components.index(later.component)
        return culprit

    def _animate(self, skeleton: Skeleton) -> Pose:
        entity, stage, rest = self.entity, self.stage, skeleton.rest
        if stage.playback.paused or not entity.layers:
            held = rest if stage.playback.paused else entity.captured or rest
            return held.held_for(stage.frames)
        poses = [layer.clip.sample(layer.clip_times(stage.times)) for layer in entity.layers]
        weights = [spread(layer.weight.at(stage.times)[0], stage.frames) for layer in entity.layers]
        pose = blend(poses, weights, rest)
        if not has_sane_scales(skeleton, pose):
            raise _too_large(entity, "its animation")
        return pose


def _grip_offset(scene: Scene, target: Attachment) -> Floats:
    """(3, 4, 1): the effector in the space of its target, in the frame of the grip, with no IK."""
    if target not in scene.grip_offsets:
        grip = target.grip
        assert grip is not None
        holder = replace(scene.by_name[grip.entity], layers=(Layer(grip.clip, loop=False),))
        playback = Playback(scene.with_entity(holder))
        stage = playback.at(np.array([grip.time]), frozenset(scene.by_name))
        effector = stage.actor(grip.entity).transform(grip.effector.joint).copy()
        effector[:, 3] = grip.effector.position(effector)
        to_target = transforms.inverse(stage.transform(replace(target, grip=None)))
        scene.grip_offsets[target] = transforms.multiply(to_target, effector)
    return scene.grip_offsets[target]


def _too_large(entity: Entity, source: str) -> InputError:
    cause = f"the scales of {source} multiply to an absurdly large size"
    return InputError(f"{quoted(entity.name)}: {cause}")
