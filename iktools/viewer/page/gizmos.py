"""The arrows by which targets and poles are dragged."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import viser

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.viewer.framing import Display
from iktools.viewer.handles import Handle, HandleKey
from iktools.viewer.page.camera import WORLD
from iktools.viewer.page.controls import Inbox
from iktools.viewer.page.meshes import wxyz
from iktools.viewer.session import Session

_PIXELS = {"target": 60.0, "pole": 40.0}
_STAND_OFF = 0.16  # in the display, where a rig is 2 tall


class Gizmos:
    """`drag` gets points in the display."""

    def __init__(
        self,
        scene: viser.SceneApi,
        inbox: Inbox,
        drag: Callable[[HandleKey, Floats], None],
        release: Callable[[], None],
    ) -> None:
        self.visible = True
        self.offers_poles = False
        self._scene, self._inbox, self._drag, self._release = scene, inbox, drag, release
        self._names = (f"{WORLD}/handle-{number}" for number in itertools.count())
        self._nodes: dict[tuple[HandleKey, int | None], viser.TransformControlsHandle] = {}
        self._offsets: dict[HandleKey, Floats] = {}  # from each target to its arrows
        self._under_mouse: set[HandleKey] = set()

    def show(
        self,
        session: Session,
        display: Display,
        misses: Sequence[tuple[Floats, Floats]],
        offers: bool,
    ) -> None:
        """Without `offers`, only the targets and poles that the scene has."""
        kinds = {"target": offers, "pole": offers and self.offers_poles}
        wanted = {
            (key, handle.plane_normal): handle
            for key, handle in session.handles.items()
            if self.visible and (handle.target or kinds[handle.kind])
        }
        for gone in self._nodes.keys() - wanted.keys():
            self._nodes.pop(gone).remove()
            self._under_mouse.discard(gone[0])
        for (key, normal), handle in wanted.items():
            node = self._nodes.get((key, normal)) or self._add(key, handle)
            self._nodes[key, normal] = node
            if key in self._under_mouse:  # the browser is ahead of us
                continue
            point = handle.position(session.shot)
            self._offsets[key] = _stand_off(point, misses, display)
            position = display.shown(point) + self._offsets[key]
            if math.dist(position, node.position) > 0.0:  # viser's own check is slow
                node.position = position
            if normal is not None:
                placement = session.shot.stage.placement(handle.owner)
                node.wxyz = wxyz(transforms.rotation_of(placement))[0]

    def _add(self, key: HandleKey, handle: Handle) -> viser.TransformControlsHandle:
        normal = handle.plane_normal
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
            point = node.position - self._offsets.get(key, 0.0)
            if event.phase == "start":
                self._under_mouse.add(key)
            elif event.phase == "update":
                self._inbox.post(lambda: self._drag(key, point), stream=key)
            else:
                self._under_mouse.discard(key)
                self._inbox.post(self._release)

        return node


def _stand_off(point: Floats, misses: Sequence[tuple[Floats, Floats]], display: Display) -> Floats:
    """(3,), in the display. Arrows would hide a short miss, so they stand behind its target."""
    for tip, target in misses:
        gap = (target - tip) * display.scale
        if math.dist(point, target) < 1e-6 * display.size and math.hypot(*gap) < _STAND_OFF:
            return vectors.unit(gap) * _STAND_OFF
    return np.zeros(3)
