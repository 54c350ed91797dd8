"""The scene on view: its JSON, the time, and the edits that lead from one version to the next."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from iktools.api.arguments import PathLike, number
from iktools.api.pose_flags import PoseOptions
from iktools.errors import InputError
from iktools.maths.arrays import Floats
from iktools.scene.components.body.component import FullBody
from iktools.scene.keyed import constant
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Stage
from iktools.viewer.editing.handles import (
    Handle,
    find_handles,
    position_in_parent,
    with_handle_at,
)
from iktools.viewer.editing.json_edits import Json, Place, with_value
from iktools.viewer.editing.shot import Shot, Viewing, take_shot
from iktools.viewer.editing.source import Source, read_source
from iktools.viewer.editing.watching import Watcher

_MOST_UNDOS = 200
_OVERVIEW_FRAMES = 13


@dataclass(frozen=True, eq=False)
class _Drag:
    place: Place
    point: Floats
    before: Json


class Session:
    """An edit that cannot be loaded or solved raises InputError, and changes nothing."""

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
        self._watcher = _watcher_of(self.source)
        self._drag: _Drag | None = None
        self._undos: deque[Json] = deque(maxlen=_MOST_UNDOS)
        self._last_edited: Place | None = None
        self._load(self.source, self.source.data)

    @property
    def scene(self) -> Scene:
        return self._playback.scene

    @property
    def held(self) -> Place | None:
        """The handle that is being dragged."""
        return self._drag.place if self._drag else None

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    def overview(self) -> Stage:
        """This frame first, then a few from the whole timeline."""
        if self.scene.duration == 0.0:
            return self.shot.stage
        times = np.linspace(0.0, self.scene.duration, _OVERVIEW_FRAMES)
        return self._playback.at(np.append(self.time, times))

    def seek(self, time: float) -> None:
        self.shot: Shot = self._shoot(self._playback, time)
        self.time = time
        if self._drag and (prop := self.handles[self._drag.place].prop(self.scene)) and prop.parent:
            self.drag(self._drag.place, self._drag.point)  # or its parent would carry it off

    def play(self, playing: bool) -> None:
        self.playing = playing
        self.seek(self.time)

    def advance(self, seconds: float) -> None:
        duration = self.scene.duration
        self.seek((self.time + seconds) % duration if duration > 0.0 else 0.0)

    def rest(self, at_rest: bool) -> None:
        self.at_rest = at_rest
        self._load(self.source, self.data)

    def drag(self, place: Place, point: Floats) -> None:
        """Put the handle at `point` (3,) and solve. A miss's cause waits for `release`."""
        if place not in self.handles:  # a reload has taken it from under the mouse
            return
        self._drag = _Drag(place, point, self._drag.before if self._drag else self.data)
        handle, stage = self.handles[place], self.shot.stage
        data, prop = with_handle_at(self.data, handle, stage, point), handle.prop(self.scene)
        if prop:  # the one edit that is quicker to repeat on the scene than to load
            position = constant(position_in_parent(prop, stage, point))
            scene = self.scene.with_entity(replace(prop, position=position))
        else:
            scene = self.source.build(data)
        keeps_ground = prop is None or not _carries_feet(scene, prop)
        self._show(data, scene, self._memory_for(scene) if keeps_ground else {})

    def release(self) -> None:
        if self._drag is None:
            return
        before, self._drag = self._drag.before, None
        if self.keeps_drags:
            self._remember(before, None)
        self._load(self.source, self.data if self.keeps_drags else before)

    def edit(self, place: Place, value: Any) -> None:
        """Set one value of the JSON. A slider's run of edits in one place undoes as one."""
        before = self.data
        self._load(self.source, with_value(before, place, value))
        self._remember(before, place)

    def replace_all(self, data: Json) -> None:
        before = self.data
        self._load(self.source, data)
        self._remember(before, None)

    def undo(self) -> None:
        if self._undos:
            self._drag = self._last_edited = None
            self._load(self.source, self._undos.pop())

    def reload_if_saved(self) -> bool:
        """Whether there is news: a new scene, or `reload_error` beside the last good one."""
        return self._watcher.has_changed() and self.reload()

    def reload(self) -> bool:
        """Edits outlive a new export of a model, but not a change to the scene file."""
        error_before = self.reload_error
        try:
            source = read_source(self._subject, **self._options)
            data = self.data if source.data == self.source.data else source.data
            before, self._drag = self.data, None
            self._load(source, data)
        except InputError as error:
            self.reload_error = str(error)
            return self.reload_error != error_before
        if data is not before:
            self._remember(before, None)
        if source.files != self.source.files:
            self._watcher = _watcher_of(source)
        self.source, self.reload_error = source, None
        return True

    def _load(self, source: Source, data: Json) -> None:
        self._show(data, source.build(data), {})

    def _show(self, data: Json, scene: Scene, memory: dict[object, Any]) -> None:
        playback = Viewing(scene, self.at_rest, horizon=scene.duration, memory=memory)
        self.shot = self._shoot(playback, self.time)
        self._playback: Viewing = playback
        self.data: Json = data
        self.handles: dict[Place, Handle] = find_handles(scene, data, self.source.is_bare)

    def _shoot(self, playback: Viewing, time: float) -> Shot:
        is_still = not (self.playing or self._drag)
        return take_shot(replace(playback, trace=is_still), time, self.source.units, is_still)

    def _remember(self, before: Json, place: Place | None) -> None:
        if before != self.data and (place is None or place != self._last_edited):
            self._undos.append(before)
        self._last_edited = place

    def _memory_for(self, scene: Scene) -> dict[object, Any]:
        """What the feet have simulated, which no target or pole has a part in."""
        memory = self._playback.memory
        pairs = zip(_soles(self.scene), _soles(scene), strict=False)
        return {new: memory[old] for old, new in pairs if old in memory}


def _watcher_of(source: Source) -> Watcher:
    """What came through a pipe cannot be read again."""
    return Watcher(source.files if source.path.is_file() else ())


def _soles(scene: Scene) -> list[object]:
    """The keys under which a playback remembers feet."""
    components = (component for entity in scene.entities for component in entity.components)
    bodies = (each for each in components if isinstance(each, FullBody))
    return [body.foot_ik.soles for body in bodies if body.foot_ik]


def _carries_feet(scene: Scene, prop: Entity) -> bool:
    """Whether moving `prop` may move the ground, or someone who stands on it."""
    parents = {entity.parent.entity for entity in scene.entities if entity.parent}
    return prop.is_ground or prop.name in parents
