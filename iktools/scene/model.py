"""A scene, loaded and with its names resolved. Nothing here depends on the time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from iktools import capacity
from iktools.errors import InputError, quoted, unknown
from iktools.maths.arrays import Bools, Floats, spread
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.pose import Marker, Pose
from iktools.scene import keyed
from iktools.scene.keyed import Keyed

if TYPE_CHECKING:
    from iktools.feet.rays import Surface
    from iktools.feet.soles import Soles


_NEARLY_GREATEST = 0.9  # of a weight: a second peak that is this high counts as well


@dataclass(frozen=True)
class Grip:
    """The frame of a clip in which an entity's `effector` holds its target as it should."""

    entity: str
    effector: Marker
    clip: Clip
    time: float


@dataclass(frozen=True)
class Attachment:
    """An entity, or one joint of it."""

    entity: str
    joint: int | None
    label: str  # as the user wrote it
    grip: Grip | None = None  # then it is the place on that where the effector is in that frame


Target = Attachment | Keyed


@dataclass(frozen=True, eq=False, kw_only=True)
class Component:
    """The fields of every component. One that is in error is an instance of this class alone."""

    type: str
    name: str
    weight: Keyed = keyed.ONE
    error: str | None = None  # why it does nothing: it names something that is not there
    inactive: str | None = None  # why its engine does not run it

    runs_first: ClassVar[bool] = False

    @property
    def targets(self) -> Sequence[Target]:
        """Its targets, and then its poles. It waits until all of them have spawned."""
        return ()

    @property
    def chains(self) -> Sequence[BoneChain]:
        """The chains that it solves, which the rig rules judge like limbs."""
        return ()

    @property
    def reaching_chains(self) -> Sequence["Component"]:
        """Each chain that it takes to a target, as a component that solves only that chain."""
        return ()

    @property
    def soles(self) -> "Soles | None":
        """The feet that it puts on the ground."""
        return None


@dataclass(frozen=True, eq=False)
class Layer:
    """One clip of an entity's animation."""

    clip: Clip
    speed: float = 1.0
    offset: float = 0.0
    loop: bool = True
    weight: Keyed = keyed.ONE

    def clip_times(self, times: Floats) -> Floats:
        played = times * self.speed + self.offset
        return keyed.looped(played, self.clip.duration) if self.loop else played


@dataclass(frozen=True, eq=False)
class Capture:
    """What a pose file holds besides poses."""

    times: Floats | None  # of a recording's frames; None for a single pose
    targets: Mapping[str, Mapping[str, Any]]  # by entity: its Keyed position, rotation and scale
    is_placed: bool  # whether it says where the model stood


@dataclass(frozen=True, eq=False)
class Entity:
    name: str
    position: Keyed = keyed.ORIGIN
    rotation: Keyed = keyed.UNTURNED
    scale: Keyed = keyed.UNSCALED
    parent: Attachment | None = None
    character: Character | None = None
    surface: "Surface | None" = None  # its shape, or the triangles of a model that is ground
    is_ground: bool = False
    layers: tuple[Layer, ...] = ()
    checked_clips: tuple[Clip, ...] = ()  # `check` also runs the scene over each of these
    captured: Pose | None = None  # a single captured pose; a recording plays as a layer
    capture: Capture | None = None  # for either
    spawn_at: float = -math.inf
    components: tuple[Component, ...] = ()  # as listed; an IKRig runs first wherever it stands
    notes: tuple[str, ...] = ()  # what the user should know about how it was loaded

    @property
    def is_rigged(self) -> bool:
        """Whether it is a character or a machine, rather than a prop."""
        if self.character is None:
            return False
        rig = self.character.rig
        return bool(rig.has_skin or rig.path is None or self.components or self.layers)

    @property
    def is_captured(self) -> bool:
        """Whether its pose is what an engine showed, after that engine's own IK."""
        return self.capture is not None

    @property
    def run_order(self) -> list[Component]:
        return sorted(self.components, key=lambda component: not component.runs_first)

    @property
    def soles(self) -> "Soles | None":
        return next(filter(None, (component.soles for component in self.components)), None)

    def ends(self) -> Iterator[float]:
        """When each of its clips and keyed values is over."""
        values = [self.position, self.rotation, *(layer.weight for layer in self.layers)]
        for component in self.components:
            values += [component.weight, *(t for t in component.targets if isinstance(t, Keyed))]
        yield from (value.end for value in values)
        yield from (layer.clip.duration / abs(layer.speed) for layer in self.layers if layer.speed)


@dataclass(frozen=True, eq=False)
class Scene:
    entities: tuple[Entity, ...]
    path: Path | None = None
    fps: float = 30.0
    set_duration: float | None = None
    unit: str = "m"

    @property
    def duration(self) -> float:
        if self.set_duration is not None:
            return self.set_duration
        return max([0.0, *(end for entity in self.entities for end in entity.ends())])

    def times(self, start: float = 0.0, end: float | None = None) -> Floats:
        """The frames of a sweep. A recording keeps its own, since what lies between is a guess."""
        end = max(self.duration, start) if end is None else end
        captures = (entity.capture for entity in self.entities if entity.capture)
        recorded = [capture.times for capture in captures if capture.times is not None]
        times = np.unique(np.concatenate(recorded)) if recorded else np.zeros(0)
        within = times[(times >= start - 1e-9) & (times <= end + 1e-9)]
        if len(within) == 0:
            return frame_times(start, end, self.fps)
        after = frame_times(times[-1], end, self.fps)[1:] if end > times[-1] else ()
        return np.append(within, after)

    @cached_property
    def by_name(self) -> dict[str, Entity]:
        return {entity.name: entity for entity in self.entities}

    @cached_property
    def grip_offsets(self) -> dict[Attachment, Floats]:
        """A cache of the offsets that `keepOffset` targets keep."""
        return {}

    def entity(self, name: str) -> Entity:
        if name not in self.by_name:
            raise unknown("entity", name, self.by_name)
        return self.by_name[name]

    def attachment(self, reference: str) -> Attachment:
        """What `entity` or `entity/bone` means. Either name may hold slashes of its own."""
        if reference in self.by_name or "/" not in reference:
            return Attachment(self.entity(reference).name, None, reference)
        owners = [name for name in self.by_name if reference.startswith(name + "/")]
        entity = self.entity(max(owners, key=len, default=reference.partition("/")[0]))
        if entity.character is None:
            raise InputError(f"the entity {quoted(entity.name)} has no bones")
        joint = entity.character.find(reference[len(entity.name) + 1 :])
        return Attachment(entity.name, joint, reference)

    def supports_for(self, walker: Entity) -> list[Entity]:
        """The entities that `walker` may stand on, in the order of `Stage.ground_for`."""
        return [e for e in self.entities if e.is_ground and e.name != walker.name]

    def carrier(self, target: Target | None, entity: str) -> int | None:
        """The joint of `entity` from which `target` hangs, at any depth."""
        return next(
            (bone.joint for bone in self._bones_above(target) if bone.entity == entity), None
        )

    def hangs_from(self, target: Target | None, entity: str) -> bool:
        """Whether `target` goes wherever `entity` goes."""
        return any(link.entity == entity for link in self.links_above(target))

    def follows_a_bone(self, target: Target | None) -> bool:
        return any(self._bones_above(target))

    def links_above(self, target: Target | None) -> Iterator[Attachment]:
        """`target` itself, then its parent, and so on."""
        link = target if isinstance(target, Attachment) else None
        while link:
            yield link
            link = self.by_name[link.entity].parent

    def _bones_above(self, target: Target | None) -> Iterator[Attachment]:
        return (link for link in self.links_above(target) if link.joint is not None)

    def last_to_spawn(self, entity: Entity, component: Component) -> Entity:
        """Of the entities that the component needs, the one that spawns last."""
        needed = [it.entity for it in component.targets if isinstance(it, Attachment)]
        return max([entity, *map(self.entity, needed)], key=lambda it: it.spawn_at)

    def greatest_weight(self, component: Component, start: float, end: float) -> float:
        """The component's highest weight from `start` to `end` or the scene's end, if later."""
        weight, start = component.weight, max(start, 0.0)
        end = max(self.duration, end, start)
        # Between its keys a weight lies between their values. A loop comes round to every key.
        moments = np.clip([start, end, *weight.times], 0.0 if weight.loop else start, end)
        return float(weight.at(moments).max())

    def at_full_weight(self, entity: Entity, component: Component, times: Floats) -> Bools:
        """(frames,): where its weight is greatest, or nearest to a peak between frames."""
        weight = spread(component.weight.at(times)[0], len(times))
        if component.weight.steps is None:
            return weight > 0.0
        spawn = self.last_to_spawn(entity, component).spawn_at
        greatest = self.greatest_weight(component, spawn, times.max())
        step = np.diff(times).max() if len(times) > 1 else 1.0 / self.fps
        around = times + np.linspace(-step, step, 17)[:, None]
        nearby = component.weight.at(around.ravel()).reshape(around.shape)
        is_crest = weight >= nearby[[0, -1]].max(axis=0) - 1e-9
        is_peak = is_crest & (nearby.max(axis=0) >= _NEARLY_GREATEST * greatest)
        full: Bools = (weight > 0.0) & (is_peak | (weight >= greatest - 1e-9))
        return full

    def with_entity(self, changed: Entity) -> "Scene":
        """A copy in which `changed` replaces the entity of its name."""
        entities = tuple(changed if e.name == changed.name else e for e in self.entities)
        return replace(self, entities=entities)

    def playing(self, entity: Entity, clip: Clip) -> "Scene":
        """A copy that lasts as long as `clip`, in which `entity` plays that once."""
        player = replace(entity, layers=(Layer(clip, loop=False),), captured=None, capture=None)
        return replace(self.with_entity(player), set_duration=clip.duration)

    def with_captured_targets(self) -> "Scene":
        """A copy in which the targets of its pose files override entities, or are added."""
        entities = dict(self.by_name)
        for capture in filter(None, (entity.capture for entity in self.entities)):
            for name, keys in capture.targets.items():
                entities[name] = replace(entities.get(name, Entity(name)), parent=None, **keys)
        return replace(self, entities=tuple(entities.values()))


def frame_times(start: float, end: float, fps: float) -> Floats:
    """`start`, `start + 1/fps`, …, `end`."""
    count = (end - start) * fps
    capacity.FRAMES.require(count)
    times = start + np.arange(math.floor(count + 1e-3) + 1) / fps
    return times if count - (len(times) - 1) < 1e-3 else np.append(times, end)
