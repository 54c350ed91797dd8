"""The panel's inputs, and the queue where their events wait for the scene's one thread."""

import json
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import viser
from viser._messages import GuiUpdateMessage, RunJavascriptMessage

from iktools.render.text import printable

Action = Callable[[], object]
_Input = TypeVar("_Input", bound=viser.GuiInputHandle[Any])

_PAUSE_SECONDS = 0.5  # between keys; any longer, and the next value is an edit of its own


class Inbox:
    def __init__(self) -> None:
        self._waiting: list[tuple[Hashable | None, Action]] = []
        self._changed = threading.Condition()

    def post(self, action: Action, stream: Hashable | None = None) -> None:
        """Of a run of events from one `stream`, only the last is kept, so a drag never lags."""
        with self._changed:
            if stream is not None and self._waiting and self._waiting[-1][0] == stream:
                self._waiting.pop()
            self._waiting.append((stream, action))
            self._changed.notify()

    def take(self, timeout: float) -> list[Action]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout)
            taken, self._waiting = self._waiting, []
        return [action for _, action in taken]


class Controls:
    """Makes inputs whose callbacks run from the inbox. viser shows their labels as plain text.

    Callbacks are coroutines, which viser keeps in order. It spreads plain functions over threads.
    """

    def __init__(self, server: viser.ViserServer, title: str) -> None:
        self.gui, self.inbox = server.gui, Inbox()
        self.on_fault: Callable[[int], object] = lambda index: None
        self._pressed: str | None = None  # the slider that is under the mouse button
        self._gestures, self._slid_at = 0, 0.0
        self._echoed: Hashable = None  # the last gesture whose first value was sent back
        self._send = server._websock_server.queue_message
        channel = self.gui.add_text("", "", visible=False)
        channel.on_update(self._heard)
        script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
        settings = json.dumps({"channel": channel._impl.uuid, "title": title})
        self._send(RunJavascriptMessage(f"{script}\nstart({settings});"))

        @server.on_client_disconnect
        async def gone(_: viser.ClientHandle) -> None:
            self._pressed = None

    def is_pressed(self, slider: viser.GuiSliderHandle[float]) -> bool:
        return self._pressed == slider._impl.uuid

    def button(
        self, label: str, act: Callable[[viser.ClientHandle], object], hint: str | None = None
    ) -> viser.GuiButtonHandle:
        """`act` gets the client that pressed it."""
        button = self.gui.add_button(label, hint=hint)

        @button.on_click
        async def clicked(event: Any) -> None:
            self.inbox.post(lambda: act(event.client))

        return button

    def checkbox(
        self, label: str, value: bool, act: Callable[[bool], object], hint: str | None = None
    ) -> viser.GuiCheckboxHandle:
        return self._wired(self.gui.add_checkbox(label, value, hint=hint), act)

    def choice(
        self, label: str, names: Iterable[str], chosen: int, act: Callable[[int], object]
    ) -> viser.GuiDropdownHandle[str]:
        """`act` gets the index of the chosen name."""
        options = _distinct(names)
        dropdown = self.gui.add_dropdown(label, options, initial_value=options[chosen])
        return self._wired(dropdown, lambda option: act(options.index(option)))

    def slider(
        self,
        label: str,
        ends: tuple[float, float],
        step: float,
        act: Callable[[float, Hashable], object],
    ) -> viser.GuiSliderHandle[float]:
        """`act` gets the value, and the gesture: one pull, or one run of keys."""
        low, high = map(float, ends)
        slider = self.gui.add_slider(printable(label), low, high, step, low, marks=())

        @slider.on_update
        async def slid(event: Any) -> None:
            if event.client is None:
                return
            # viser lets a typed number pass the ends.
            value, now = min(max(event.target.value, slider.min), slider.max), time.monotonic()
            self._gestures += not self._pressed and now > self._slid_at + _PAUSE_SECONDS
            gesture, self._slid_at = (slid, self._gestures), now
            if self._pressed and gesture != self._echoed:
                # A value from playing may be on its way, and would take the thumb back.
                self._echoed = gesture
                self._send(GuiUpdateMessage(slider._impl.uuid, {"value": value}))
            self.inbox.post(lambda: act(value, gesture), stream=gesture)

        return slider

    def _wired(self, control: _Input, act: Callable[[Any], object]) -> _Input:
        async def changed(event: Any) -> None:
            if event.client is not None:
                value = event.target.value
                self.inbox.post(lambda: act(value))

        control.on_update(changed)
        return control

    async def _heard(self, event: Any) -> None:
        """What `page.js` says, which viser has no event for."""
        _, what, which = event.target.value.split(" ")
        if what == "fault":
            self.inbox.post(lambda: self.on_fault(int(which)))
        elif what == "press":
            self._pressed, self._gestures = which, self._gestures + 1
        else:  # the slider's last value may still be on its way
            self._pressed, self._slid_at = None, time.monotonic()


class Folder:
    """A folder whose inputs are made anew when what they stand for changes."""

    def __init__(self, gui: viser.GuiApi, label: str, expanded: bool = True) -> None:
        self._gui, self._outer = gui, gui.add_folder(label, expand_by_default=expanded)
        self._inner: viser.GuiFolderHandle | None = None
        self._made_for: object = None
        self._outer.visible = False

    def keep(self, made_for: object, build: Action) -> None:
        """Rebuild its inputs with `build` if `made_for` has changed. An empty one hides it."""
        if made_for == self._made_for:
            return
        if self._inner:
            self._inner.remove()
        self._made_for, self._inner, self._outer.visible = made_for, None, bool(made_for)
        if made_for:
            with self._outer:
                self._inner = self._gui.add_folder(None)
            with self._inner:
                build()


def set_value(control: Any, value: object) -> None:
    """Set a control's value, which viser's type hints wrongly mark as read-only."""
    control.value = value


def _distinct(names: Iterable[str]) -> list[str]:
    """A dropdown with two equal options breaks the page."""
    options: dict[str, None] = {}
    for index, name in enumerate(map(printable, names)):
        while name in options:
            name += f" ({index})"
        options[name] = None
    return list(options)
