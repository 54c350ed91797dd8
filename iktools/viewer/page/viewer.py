"""The live page: a session, its picture and its panel, all driven from one thread."""

import re
import time
from functools import partial
from typing import NoReturn

import viser

from iktools.errors import InputError
from iktools.maths.arrays import Floats
from iktools.viewer import inks, words
from iktools.viewer.components.plain import ComponentView
from iktools.viewer.findings import Fault
from iktools.viewer.framing import find_display
from iktools.viewer.handles import HandleKey
from iktools.viewer.overlay import draw_overlay, draw_passes
from iktools.viewer.page.camera import ViewCamera
from iktools.viewer.page.canvas import Canvas
from iktools.viewer.page.component_panel import ComponentPanel
from iktools.viewer.page.controls import Action, Controls, set_value
from iktools.viewer.page.findings_panel import FindingsPanel
from iktools.viewer.page.gizmos import Gizmos
from iktools.viewer.page.rig_panel import RigPanel
from iktools.viewer.session import Session

_FRAME_SECONDS = 1.0 / 30.0
_WATCH_SECONDS = 0.2
_RETRY_SECONDS = 2.0


class Viewer:
    def __init__(self, server: viser.ViserServer, session: Session) -> None:
        self.session, self._server = session, server
        self._controls = Controls(server, session.source.title)
        self.canvas = Canvas(server.scene, find_display(session.shot.stage))
        self._camera = ViewCamera(server, session, self.canvas.display)
        inbox = self._controls.inbox
        self._gizmos = Gizmos(server.scene, inbox, self._drag_in_display, session.release)
        self._refusal: str | None = None
        self._last_dragged: HandleKey | None = None
        self._full_paths = True
        self._played_at = self._watched_at = self._retried_at = time.monotonic()
        self._build_panel(self._controls)
        self._show()

    def drag(self, key: HandleKey, point: Floats) -> None:
        """All of the server's work for one drag event: edit, solve, draw, and queue what changed.

        `key` is one of `session.handles`, and `point` (3,) is in the world.
        """
        self.session.drag(key, point)
        self._show()

    def run(self) -> NoReturn:
        while True:
            self.step()

    def step(self) -> None:
        """Wait a moment for events, act on them, play on, and look for saved files."""
        due = self._played_at + _FRAME_SECONDS - time.monotonic()
        actions = self._controls.inbox.take(max(due, 0.0) if self._runs else _WATCH_SECONDS)
        if actions:
            self._refusal = None
        now = time.monotonic()
        if not self._runs:
            self._played_at = now
        elif now >= self._played_at + _FRAME_SECONDS:
            actions.insert(0, partial(self.session.advance, now - self._played_at))
            self._played_at = now
        for action in actions:
            self._attempt(action)
        if self._reloaded(now) or actions:
            self._attempt(self._show)

    @property
    def _runs(self) -> bool:
        """Whether time passes."""
        return self.session.playing and not self._controls.is_pressed(self._time)

    def _attempt(self, action: Action) -> None:
        try:
            action()
        except InputError as error:
            self._refusal = str(error)
            self._error.content = words.error_card(self._refusal)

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
        self._refusal, display = None, find_display(session.shot.stage)
        if not (session.reload_error or self.canvas.display.suits(display)):
            self.canvas.rescale(display)
            self._camera.frame(display)
        return True

    def _drag_in_display(self, key: HandleKey, point: Floats) -> None:
        self.session.drag(key, self.canvas.display.in_world(point))

    def _show(self) -> None:
        session, display = self.session, self.canvas.display
        self._last_dragged = session.held or self._last_dragged
        with self._server.atomic():
            self._camera.keep_up()
            self._show_panel()
            sketch = draw_overlay(session, display.size)
            if passes := self._component.passes:
                draw_passes(sketch, passes)
            if bone := self._findings.bone():
                sketch.encircle(inks.FAULT, *bone)
            self.canvas.show(session, sketch)
            # The arrows on a hand or foot would cover what a finding is about.
            self._gizmos.show(session, display, sketch.misses, offers=not self._findings.visited)

    def _build_panel(self, controls: Controls) -> None:
        session, gui = self.session, controls.gui
        self._error, self._status = gui.add_html(""), gui.add_html("")
        self._undo = controls.button("Undo", lambda _: session.undo())
        with gui.add_folder("Time") as self._timeline:
            self._play = controls.button("Play", lambda _: session.play(not session.playing))
            self._time = controls.slider(
                "Seconds", (0.0, 1.0), 0.01, lambda at, _: session.seek(at)
            )
            hint = "Edit mode, as with --rest"
            self._at_rest = controls.checkbox("At rest", session.at_rest, session.rest, hint)
        self._component = ComponentPanel(controls, session)
        self._rig = RigPanel(controls, session)
        self._findings = FindingsPanel(controls, session, self._turn_to)
        with gui.add_folder("Edits"):
            hint = "A dragged handle stays in every frame. Otherwise it springs back."
            controls.checkbox("Keep drags", True, partial(setattr, session, "keeps_drags"), hint)
            controls.button("Revert all", lambda _: session.revert())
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
            self._follow = controls.checkbox("Follow the rig", camera.follows, camera.follow)
            controls.button("Frame this pose", lambda _: camera.frame(self.canvas.display, True))

    def _show_panel(self) -> None:
        session, duration = self.session, self.session.scene.duration
        stale = session.reload_error and f"{session.reload_error} The last good scene is shown."
        self._error.content = words.error_card(self._refusal or stale)
        self._timeline.visible = duration > 0.0 or session.at_rest or session.playing
        self._play.label = "Pause" if session.playing else "Play"
        self._time.min, self._time.max = min(session.time, 0.0), max(duration, session.time, 0.01)
        set_value(self._time, round(session.time, 3))
        set_value(self._at_rest, session.at_rest)
        set_value(self._follow, self._camera.follows)
        self._undo.disabled = not session.can_undo
        self._component.show()
        self._rig.show()
        self._findings.show()
        self._status.content = words.top_card(self._status_html())

    def _status_html(self) -> str:
        session, fault = self.session, self._findings.visited
        views = sorted(session.views, key=lambda view: not self._was_dragged(view))
        status = words.status_blocks(views, self.canvas.display.size)
        found = words.fault_blocks(fault, self._findings.mend) if fault else ""
        parts = (status, found) if session.held else (found, status)
        return ("".join(parts) or self._hint()) + words.note_blocks(session)

    def _was_dragged(self, view: ComponentView) -> bool:
        handle = self.session.handles.get(self._last_dragged) if self._last_dragged else None
        return handle is not None and (
            handle.place[: len(view.place)] == view.place or handle.target in view.component.targets
        )

    def _hint(self) -> str:
        if self.session.handles and self._gizmos.visible:
            return words.block("hint", "Drag the arrows to bring a limb there.")
        how = " Add a chain under Rig." if self._rig.entity else ""
        return words.block("hint", f"There are no IK components here.{how}")

    def _turn_to(self, fault: Fault) -> None:
        self._rig.chosen = fault.entity
        self._camera.frame(self.canvas.display, this_pose=True)

    def _send_scene(self, client: viser.ClientHandle) -> None:
        text = self.session.source.text(self.session.data, self._full_paths)
        self._send(client, "edited.json", text.encode())

    def _send_clip(self, client: viser.ClientHandle) -> None:
        from iktools.api.bake import baked_glb

        if (entity := self._rig.entity) is None:
            raise InputError("there is nothing to bake: no entity has a model or bones")
        scene, at_rest = self.session.shot.stage.scene, self.session.at_rest
        rest_at = self.session.time if at_rest else None
        self._send(client, "baked.glb", baked_glb(scene, entity.name, rest_at=rest_at))

    def _send(self, client: viser.ClientHandle, ending: str, content: bytes) -> None:
        stem = re.sub(r"[^\w-]", "", self.session.source.path.stem)
        client.send_file_download(f"{stem}-{ending}", content, save_immediately=True)
