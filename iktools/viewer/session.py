"""The scene on view: its JSON, the time, and the edits that lead from one version to the next."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from iktools.api.arguments import PathLike, number
from iktools.api.pose_flags import PoseOptions
from iktools.errors import InputError
from iktools.maths.arrays import Floats
from iktools.scene.keyed import constant
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Stage
from iktools.viewer.components import find_handles, views_of
from iktools.viewer.ghosts import Ghost, ghost_of
from iktools.viewer.handles import HandleKey, position_in_parent, with_handle_at
from iktools.viewer.json_edits import Json, Place, value_at, with_value
from iktools.viewer.knobs import Knobs
from iktools.viewer.shot import Viewing, take_shot
from iktools.viewer.source import ANIMATION_KEYS, Source, Watcher, read_source

_MOST_UNDOS = 200
_OVERVIEW_FRAMES = 13


@dataclass(frozen=True)
class _Version:
    """All that an undo brings back."""

    data: Json
    knobs: Knobs | None = None


@dataclass(frozen=True, eq=False)
class _Drag:
    key: HandleKey
    point: Floats
    before: _Version


class Session:
    """An edit that cannot be loaded or solved raises InputError, and changes nothing.

    Edits in a row that name the same `gesture`, such as one pull on a slider, undo as one.
    """

    scene: Scene  # as the JSON has it; `shot.stage.scene` has the knobs over it
    _version: _Version
    _playback: Viewing
    _ghosts: list[Ghost]

    def __init__(
        self, subject: PathLike, time: float = 0.0, **options: Unpack[PoseOptions]
    ) -> None:
        self._subject, self._options = subject, options
        self.source = read_source(subject, **options)
        self.time = number("--time", time)
        self.at_rest = options.get("rest", False)
        self.playing = False
        self.keeps_drags = True
        self.reload_error: str | None = None
        self.mended: Ghost | None = None  # the clip on view; a load may change that, and drops it
        self._watcher = Watcher(self.source)
        self._drag: _Drag | None = None
        self._undos: deque[_Version] = deque(maxlen=_MOST_UNDOS)
        self._gesture: Hashable | None = None
        self._load(self.source, _Version(self.source.data))

    @property
    def data(self) -> Json:
        return self._version.data

    @property
    def knobs(self) -> Knobs | None:
        return self._version.knobs

    @property
    def held(self) -> HandleKey | None:
        """The handle that is being dragged."""
        return self._drag.key if self._drag else None

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    @property
    def has_edits(self) -> bool:
        """Whether the scene was edited, other than by choosing clips."""
        now, opened = (map(_unanimated, it["entities"]) for it in (self.data, self.source.data))
        return list(now) != list(opened)

    @property
    def playing_now(self) -> object:
        """A key that stays equal for as long as the same clips and poses are on view."""
        entities = [it for it in self.data["entities"] if any(map(it.get, ANIMATION_KEYS))]
        return self.at_rest, [(it["name"], *map(it.get, ANIMATION_KEYS)) for it in entities]

    @property
    def ghosts(self) -> list[Ghost]:
        return [] if self.at_rest else [*self._ghosts, *filter(None, [self.mended])]

    @property
    def ghosts_now(self) -> list[tuple[Ghost, Floats]]:
        """Each with its world transforms (3, 4, joints)."""
        return [(ghost, ghost.world(self.shot.stage)[..., 0]) for ghost in self.ghosts]

    def overview(self) -> Stage:
        """This frame first, then a few from the whole timeline."""
        if self.scene.duration == 0.0:
            return self.shot.stage
        times = np.linspace(0.0, self.scene.duration, _OVERVIEW_FRAMES)
        return self._playback.at(np.append(self.time, times))

    def seek(self, time: float) -> None:
        self._shoot(self._playback, time)
        if self._drag and (prop := self.handles[self._drag.key].prop(self.scene)) and prop.parent:
            self.drag(self._drag.key, self._drag.point)  # or its parent would carry it off

    def play(self, playing: bool) -> None:
        self.playing = playing
        self.seek(self.time)

    def advance(self, seconds: float) -> None:
        duration = self.scene.duration
        self.seek((self.time + seconds) % duration if duration > 0.0 else 0.0)

    def rest(self, at_rest: bool) -> None:
        self.at_rest = at_rest
        self._show(self._version, self.scene, {})

    def drag(self, key: HandleKey, point: Floats) -> None:
        """Put the handle at `point` (3,) and solve. A miss's cause waits for `release`."""
        if key not in self.handles:  # a reload has taken it from under the mouse
            return
        self._drag = _Drag(key, point, self._drag.before if self._drag else self._version)
        handle, stage = self.handles[key], self.shot.stage
        data, prop = with_handle_at(self.data, handle, stage, point), handle.prop(self.scene)
        if prop:  # the one edit that is quicker to repeat on the scene than to load
            position = constant(position_in_parent(prop, stage, point))
            scene = self.scene.with_entity(replace(prop, position=position))
        else:
            scene = self.source.build(data)
        keeps_ground = prop is None or not _carries_feet(scene, prop)
        memory = self._memory_for(scene) if keeps_ground else {}
        self._show(_Version(data, self.knobs), scene, memory)

    def release(self) -> None:
        if self._drag is None:
            return
        before, self._drag = self._drag.before, None
        if self.keeps_drags:
            self._remember(before)
        self._load(self.source, self._version if self.keeps_drags else before)

    def edit(self, place: Place, value: Any, gesture: Hashable | None = None) -> None:
        """Set one value of the JSON, or with no `place` all of it."""
        self._change(_Version(with_value(self.data, place, value), self.knobs), gesture)

    def animate(self, name: str, animation: Json | None) -> None:
        """Give an entity that `animation`, or with None what it was opened with."""
        place = "entities", self.scene.entities.index(self.scene.entity(name))
        played = {"animation": animation} if animation else self.source.animation_of(name)
        self.edit(place, _unanimated(value_at(self.data, place)) | played)

    def hold(self, knobs: Knobs | None, gesture: Hashable | None = None) -> None:
        """Lay `knobs` over the scene, or with None give their chain back to its solver."""
        before = self._version
        self._show(_Version(self.data, knobs), self.scene, self._memory_for(self.scene))
        self._remember(before, gesture)

    def revert(self) -> None:
        self._change(_Version(self.source.data), None)

    def undo(self) -> None:
        if self._undos:
            self._drag = self._gesture = None
            self._load(self.source, self._undos.pop())

    def reload_if_saved(self) -> bool:
        """Whether there is news: a new scene, or `reload_error` beside the last good one."""
        return self._watcher.has_changed() and self.reload()

    def reload(self) -> bool:
        """Load the files again. Edits survive a new export of a model, but not a changed scene."""
        error_before = self.reload_error
        try:
            source = read_source(self._subject, **self._options)
            data = self.data if source.data == self.source.data else source.data
            before, self._drag = self._version, None
            self._load(source, _Version(data, self.knobs))
        except InputError as error:
            self.reload_error = str(error)
            return self.reload_error != error_before
        if data is not before.data:
            self._remember(before)
        if source.files != self.source.files:
            self._watcher = Watcher(source)
        self.source, self.reload_error = source, None
        return True

    def _change(self, version: _Version, gesture: Hashable | None) -> None:
        before = self._version
        self._load(self.source, version)
        self._remember(before, gesture)

    def _load(self, source: Source, version: _Version) -> None:
        scene = source.build(version.data)
        pairs = zip(scene.entities, version.data["entities"], strict=False)
        ghosts = [ghost for pair in pairs if (ghost := ghost_of(source, *pair))]
        self._show(version, scene, {})
        self._ghosts, self.mended = ghosts, None

    def _show(self, version: _Version, scene: Scene, memory: dict[object, Any]) -> None:
        held = version.knobs.over(scene) if version.knobs else None
        playback = Viewing(held or scene, self.at_rest, horizon=scene.duration, memory=memory)
        self._shoot(playback, self.time)
        self.scene, self._playback = scene, playback
        self._version = version if held else _Version(version.data)
        bare = scene.entities[0] if self.source.is_bare else None
        self.handles = find_handles(self.views, self.data, bare)

    def _shoot(self, playback: Viewing, time: float) -> None:
        is_still = not (self.playing or self._drag)
        self.shot = take_shot(replace(playback, trace=is_still), time, self.source.units, is_still)
        self.views, self.time = views_of(self.shot), time

    def _remember(self, before: _Version, gesture: Hashable | None = None) -> None:
        if before == self._version:
            return
        if gesture is None or gesture != self._gesture:
            self._undos.append(before)
        self._gesture = gesture

    def _memory_for(self, scene: Scene) -> dict[object, Any]:
        """The feet's simulated history, which no edit to a target or pole invalidates."""
        memory, pairs = (
            self._playback.memory,
            zip(self.scene.entities, scene.entities, strict=False),
        )
        return {new.soles: memory[old.soles] for old, new in pairs if old.soles in memory}


def _unanimated(entity: Json) -> Json:
    return {key: value for key, value in entity.items() if key not in ANIMATION_KEYS}


def _carries_feet(scene: Scene, prop: Entity) -> bool:
    """Whether moving `prop` may move the ground, or someone who stands on it."""
    parents = {entity.parent.entity for entity in scene.entities if entity.parent}
    return prop.is_ground or prop.name in parents
