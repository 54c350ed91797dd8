"""What the panel's parts share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import viser

from iktools.render.text import printable
from iktools.viewer.page.inbox import Inbox

_Input = TypeVar("_Input", bound=viser.GuiInputHandle[Any])


class Controls:
    """Makes inputs whose callbacks run on the thread that owns the scene.

    viser shows labels and options as plain text.
    """

    def __init__(self, gui: viser.GuiApi, inbox: Inbox) -> None:
        self.gui, self._inbox = gui, inbox

    def button(
        self, label: str, act: Callable[[viser.ClientHandle], object]
    ) -> viser.GuiButtonHandle:
        button = self.gui.add_button(label)
        button.on_click(self._inbox.on_click(act))
        return button

    def checkbox(
        self, label: str, value: bool, act: Callable[[bool], object], hint: str | None = None
    ) -> viser.GuiCheckboxHandle:
        return self._wired(self.gui.add_checkbox(label, value, hint=hint), act)

    def slider(
        self, label: str, ends: tuple[float, float], step: float, act: Callable[[Any], object]
    ) -> viser.GuiSliderHandle[float]:
        low, high = ends
        return self._wired(
            self.gui.add_slider(printable(label), low, high, step, low, marks=()), act
        )

    def choice(
        self, label: str, names: Iterable[str], chosen: int, act: Callable[[int], object]
    ) -> viser.GuiDropdownHandle[str]:
        """`act` gets the index of the chosen name."""
        options = _distinct(names)
        dropdown = self.gui.add_dropdown(label, options, initial_value=options[chosen])
        return self._wired(dropdown, lambda option: act(options.index(option)))

    def _wired(self, control: _Input, act: Callable[[Any], object]) -> _Input:
        control.on_update(self._inbox.on_change(act))
        return control


def set_value(control: Any, value: object) -> None:
    """To a type checker, viser's `value` is read-only."""
    control.value = value


def _distinct(names: Iterable[str]) -> list[str]:
    """A dropdown with two equal options breaks the page."""
    options: dict[str, None] = {}
    for index, name in enumerate(map(printable, names)):
        while name in options:
            name += f" ({index})"
        options[name] = None
    return list(options)
