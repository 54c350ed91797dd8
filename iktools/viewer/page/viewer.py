"""The live page: a session, its picture and its panel, all driven from one thread."""

import re
import time
from functools import partial
from typing import NoReturn

import viser

from iktools.errors import InputError
from iktools.maths.arrays import Floats
from iktools.viewer.drawing import inks, words
from iktools.viewer.drawing.framing import find_display
from iktools.viewer.drawing.overlay import draw_overlay, draw_passes
from iktools.viewer.editing.json_edits import Place
from iktools.viewer.editing.session import Session
from iktools.viewer.page.camera import Camera
from iktools.viewer.page.canvas import Canvas
from iktools.viewer.page.component_panel import ComponentPanel
from iktools.viewer.page.controls import Controls, set_value
from iktools.viewer.page.gizmos import Gizmos
from iktools.viewer.page.inbox import Action, Inbox
from iktools.viewer.page.rig_panel import RigPanel

_FRAME_SECONDS = 1.0 / 30.0
_WATCH_SECONDS = 0.2
_RETRY_SECONDS = 2.0
_NOTHING_YET = "Drag the arrows on a hand, a foot or the head."
_NO_COMPONENTS = "There are no IK components here. Add a chain under Rig."


class Viewer:
    def __init__(self, server: viser.ViserServer, session: Session) -> None:
        self.session = session
        self._server, self._inbox = server, Inbox()
        self.canvas = Canvas(server.scene, find_display(session.shot.stage))
        self._camera = Camera(server, session, self.canvas.display)
        self._gizmos = Gizmos(server.scene, self._inbox, self._drag_in_display, session.release)
        self._refusal: str | None = None
        self._full_paths = True
        self._played_at = self._watched_at = self._retried_at = time.monotonic()
        self._build_panel(Controls(server.gui, self._inbox))
        self._show()

    def drag(self, place: Place, point: Floats) -> None:
        """All of the server's work for one drag event: edit, solve, draw, and queue what changed.

        `place` is a key of `session.handles`, and `point` (3,) is in the world.
        """
        self.session.drag(place, point)
        self._show()

    def run(self) -> NoReturn:
        while True:
            self.step()

    def step(self) -> None:
        """Wait a moment for events, act on them, play on, and look for saved files."""
        due = self._played_at + _FRAME_SECONDS - time.monotonic()
        actions = self._inbox.take(max(due, 0.0) if self.session.playing else _WATCH_SECONDS)
        if actions:
            self._refusal = None
        now = time.monotonic()
        if not self.session.playing:
            self._played_at = now
        elif now >= self._played_at + _FRAME_SECONDS:
            actions.insert(0, partial(self.session.advance, now - self._played_at))
            self._played_at = now
        for action in actions:
            self._attempt(action)
        if self._reloaded(now) or actions:
            self._attempt(self._show)

    def _attempt(self, action: Action) -> None:
        try:
            action()
        except InputError as error:
            self._refusal = str(error)
            self._error.content = words.error_block(self._refusal)

    def _reloaded(self, now: float) -> bool:
        session = self.session
        if now < self._watched_at + _WATCH_SECONDS:
            return False
        self._watched_at = now
        # The fix may be a file that was never read, and so is not watched.
        is_retry = session.reload_error is not None and now > self._retried_at + _RETRY_SECONDS
        if is_retry:
            self._retried_at = now
        if not (session.reload() if is_retry else session.reload_if_saved()):
            return False
        display = find_display(session.shot.stage)
        if not (session.reload_error or self.canvas.display.suits(display)):
            self.canvas.rescale(display)
            self._camera.frame(display)
        return True

    def _drag_in_display(self, place: Place, point: Floats) -> None:
        self.session.drag(place, self.canvas.display.in_world(point))

    def _show(self) -> None:
        session, display = self.session, self.canvas.display
        held = session.handles.get(session.held or ())
        with self._server.atomic():
            self._show_panel()
            sketch = draw_overlay(session.shot, display.mark, held.part if held else None)
            if passes := self._component.passes:
                draw_passes(sketch, passes)
            self.canvas.show(session.shot, session.data, sketch)
            self._gizmos.show(session, display)
            self._camera.keep_up()

    def _build_panel(self, controls: Controls) -> None:
        session, gui = self.session, controls.gui
        self._error = gui.add_html("")
        with gui.add_folder("Time") as self._timeline:
            self._play = controls.button("Play", lambda _: session.play(not session.playing))
            self._time = controls.slider("Seconds", (0.0, 1.0), 0.01, session.seek)
            controls.checkbox("At rest", session.at_rest, session.rest, "Edit mode, as with --rest")
        self._status = gui.add_html("")
        self._component = ComponentPanel(controls, session)
        self._rig = RigPanel(controls, session)
        with gui.add_folder("Edits"):
            hint = "A dragged handle stays in every frame. Otherwise it springs back."
            controls.checkbox("Keep drags", True, partial(setattr, session, "keeps_drags"), hint)
            self._undo = controls.button("Undo", lambda _: session.undo())
            controls.button("Revert all", lambda _: session.replace_all(session.source.data))
            hint = "The scene finds its models from any folder. Otherwise, from the original's."
            controls.checkbox("Full paths", True, partial(setattr, self, "_full_paths"), hint)
            controls.button("Download scene", self._send_scene)
            controls.button("Download baked clip", self._send_clip)
        with gui.add_folder("Show", expand_by_default=False):
            for layer in inks.LAYERS:
                controls.checkbox(layer, True, partial(self.canvas.show_layer, layer))
            controls.checkbox("Handles", True, partial(setattr, self._gizmos, "visible"))
            hint = "Handles for the poles that chains do not have yet"
            controls.checkbox(
                "New poles", False, partial(setattr, self._gizmos, "offers_poles"), hint
            )
            camera = self._camera
            controls.checkbox("Follow the rig", camera.follows, camera.follow)
            controls.button("Frame this pose", lambda _: camera.frame(self.canvas.display, True))

    def _show_panel(self) -> None:
        session, duration = self.session, self.session.scene.duration
        stale = session.reload_error and f"{session.reload_error} The last good scene is shown."
        self._error.content = words.error_block(self._refusal or stale)
        self._timeline.visible = duration > 0.0 or session.at_rest or session.playing
        self._play.label = "Pause" if session.playing else "Play"
        self._time.min, self._time.max = min(session.time, 0.0), max(duration, session.time, 0.01)
        set_value(self._time, round(session.time, 3))
        self._undo.disabled = not session.can_undo
        self._status.content = self._status_html() + words.note_blocks(session.scene)
        self._component.show()
        self._rig.show()

    def _status_html(self) -> str:
        session = self.session
        if not session.shot.surveyed:
            return words.block("hint", _NO_COMPONENTS)
        if session.source.is_bare and not any(each.target for each in session.handles.values()):
            return words.block("hint", _NOTHING_YET)
        blocks = words.status_blocks(session.shot, self.canvas.display.size)
        # Of a fixed height, so that the controls below stay put while the words change.
        return f'<div style="height:12em;overflow-y:auto;resize:vertical">{blocks}</div>'

    def _send_scene(self, client: viser.ClientHandle) -> None:
        text = self.session.source.text(self.session.data, self._full_paths)
        self._send(client, "edited.json", text.encode())

    def _send_clip(self, client: viser.ClientHandle) -> None:
        from iktools.api.bake import baked_glb

        scene = self.session.scene
        entity = scene.entities[self._rig.entity].name
        self._send(client, "baked.glb", baked_glb(scene, entity, "baked"))

    def _send(self, client: viser.ClientHandle, ending: str, content: bytes) -> None:
        stem = re.sub(r"[^\w-]", "", self.session.source.path.stem)
        client.send_file_download(f"{stem}-{ending}", content, save_immediately=True)
