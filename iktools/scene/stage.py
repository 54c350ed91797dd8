"""The one evaluation path: clips blend, then IKRig, the other components, and attachments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.maths import batches, transforms
from iktools.maths.arrays import Bools, Floats, spread
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transform, world_transforms
from iktools.rig.model import has_sane_scales
from iktools.rig.pose import Marker, Pose, blend, fade
from iktools.rig.skeleton import NO_PARENT
from iktools.scene.keyed import Keyed
from iktools.scene.model import Attachment, Component, Entity, Scene, Solved, Target

_JOINT_FRAMES_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Playback:
    """One scene, played or paused. It keeps what components with memory have simulated."""

    scene: Scene
    paused: bool = False  # edit mode: no animation, and no memory
    trace: bool = False
    horizon: float = 0.0  # the last time that will be asked for, so that one simulation serves
    memory: dict[object, Any] = field(default_factory=dict)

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


@dataclass(frozen=True, eq=False)
class Run:
    """What one component did."""

    component: Component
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
        if attachment.joint is None:
            return self.placement(attachment.entity)
        return self.actor(attachment.entity).transform(attachment.joint)

    def position(self, target: Target) -> Floats:
        """(3, frames)"""
        found = target.at(self.times) if isinstance(target, Keyed) else self.transform(target)[:, 3]
        return spread(found, self.frames)

    def has_spawned(self, name: str) -> Bools:
        return self.times >= self.scene.by_name[name].spawn_at - 1e-9

    def readiness(self, entity: Entity, component: Component) -> tuple[Floats, Bools]:
        """The component's weight, and whether all that it needs has arrived. Each is (frames,)."""
        ready = self.has_spawned(entity.name)
        for target in component.targets:
            if isinstance(target, Attachment):
                ready = ready & self.has_spawned(target.entity)
        return spread(component.weight.at(self.times)[0], self.frames), ready


class Actor:
    """An entity with a skeleton, on a stage."""

    def __init__(self, stage: Stage, entity: Entity) -> None:
        assert entity.character is not None
        self.stage = stage
        self.entity = entity
        self.character: Character = entity.character
        self.skeleton = entity.character.skeleton
        self.animated = self._animate()
        self.pose = self.animated
        self._last_world: tuple[Pose, Floats] | None = None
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

    def transform(self, joint: int, pose: Pose | None = None) -> Floats:
        """(3, 4, frames) of one joint in the world; by default in the current pose."""
        pose = pose or self.pose
        if self._last_world and self._last_world[0] is pose and joint != NO_PARENT:
            return self._last_world[1][:, :, joint]
        return world_transform(self.skeleton, pose, joint, self.placement)

    def parent_transform(self, joint: int, pose: Pose | None = None) -> Floats:
        return spread(self.transform(self.skeleton.parents[joint], pose), self.stage.frames)

    def position(self, marker: Marker, pose: Pose | None = None) -> Floats:
        return marker.position(self.transform(marker.joint, pose))

    def locate(self, target: Target, pose: Pose) -> Floats:
        """(3, frames): where `target` would be if this actor were in `pose`."""
        current, self.pose = self.pose, pose
        try:
            return self.stage.position(target)
        finally:
            self.pose = current

    def world(self, pose: Pose | None = None) -> Floats:
        """(3, 4, joints, frames). The last is kept, and `transform` then only looks it up."""
        pose = pose or self.pose
        if self._last_world and self._last_world[0] is pose:
            return self._last_world[1]
        world = world_transforms(self.skeleton, pose, self.placement)
        if self.entity.parent is None:  # a parent that is still being solved may move it again
            self._last_world = pose, world
        return world

    def run_components(self) -> None:
        for component in sorted(self.entity.components, key=lambda each: each.type != "IKRig"):
            weight, ready = self.stage.readiness(self.entity, component)
            strength = weight * ready
            solved = component.solve(self, strength > 0.0)
            before, self.pose = self.pose, fade(self.pose, solved.pose, strength)
            self.runs.append(Run(component, weight, ready, solved, before, self.pose))

    def _animate(self) -> Pose:
        entity, stage, rest = self.entity, self.stage, self.skeleton.rest
        if stage.playback.paused or not entity.layers:
            held = rest if stage.playback.paused else entity.captured or rest
            return held.held_for(stage.frames)
        poses = [layer.clip.sample(layer.clip_times(stage.times)) for layer in entity.layers]
        weights = [spread(layer.weight.at(stage.times)[0], stage.frames) for layer in entity.layers]
        pose = blend(poses, weights, rest)
        if not has_sane_scales(self.skeleton, pose):
            raise _too_large(entity, "its animation")
        return pose


def _too_large(entity: Entity, source: str) -> InputError:
    cause = f"the scales of {source} multiply to an absurdly large size"
    return InputError(f"{quoted(entity.name)}: {cause}")
