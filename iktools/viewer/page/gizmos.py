"""The arrows by which targets and poles are dragged."""

import itertools
import math
from collections.abc import Callable

import viser

from iktools.maths import transforms
from iktools.maths.arrays import Floats
from iktools.viewer.drawing.framing import Display
from iktools.viewer.editing.handles import Handle
from iktools.viewer.editing.json_edits import Place
from iktools.viewer.editing.session import Session
from iktools.viewer.page.camera import WORLD
from iktools.viewer.page.inbox import Inbox
from iktools.viewer.page.meshes import wxyz

_PIXELS = {"target": 60.0, "pole": 40.0}


class Gizmos:
    """`drag` gets points in the display."""

    def __init__(
        self,
        scene: viser.SceneApi,
        inbox: Inbox,
        drag: Callable[[Place, Floats], None],
        release: Callable[[], None],
    ) -> None:
        self.visible = True
        self.offers_poles = False
        self._scene, self._inbox, self._drag, self._release = scene, inbox, drag, release
        self._names = (f"{WORLD}/handle-{number}" for number in itertools.count())
        self._nodes: dict[tuple[Place, int | None], viser.TransformControlsHandle] = {}
        self._under_mouse: set[Place] = set()

    def show(self, session: Session, display: Display) -> None:
        wanted = {
            (place, handle.plane_normal): handle
            for place, handle in session.handles.items()
            if self.visible and (handle.target or handle.kind == "target" or self.offers_poles)
        }
        for key in self._nodes.keys() - wanted.keys():
            self._nodes.pop(key).remove()
            self._under_mouse.discard(key[0])
        stage = session.shot.stage
        for key, handle in wanted.items():
            node = self._nodes[key] = self._nodes.get(key) or self._add(handle)
            if handle.place in self._under_mouse:  # the browser is ahead of us
                continue
            position = display.shown(handle.position(session.shot))
            if math.dist(position, node.position) > 0.0:  # viser's own check is slow
                node.position = position
            if handle.plane_normal is not None:
                node.wxyz = wxyz(transforms.rotation_of(stage.placement(handle.owner)))[0]

    def _add(self, handle: Handle) -> viser.TransformControlsHandle:
        place, normal = handle.place, handle.plane_normal
        node = self._scene.add_transform_controls(
            next(self._names),
            scale=_PIXELS[handle.kind],
            fixed=True,
            active_axes=(normal != 0, normal != 1, normal != 2),
            disable_rotations=True,
            depth_test=False,
        )

        @node.on_update
        async def moved(event: viser.TransformControlsEvent) -> None:
            point = node.position.copy()
            if event.phase == "start":
                self._under_mouse.add(place)
            elif event.phase == "update":
                self._inbox.post(lambda: self._drag(place, point), stream=place)
            else:
                self._under_mouse.discard(place)
                self._inbox.post(self._release)

        return node
