"""Events from the browser, waiting for the one thread that owns the scene."""

import threading
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

Action = Callable[[], object]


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

    def on_change(self, act: Callable[[Any], object]) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """A callback for an input, which hands `act` each value that a user gives it."""

        # viser keeps coroutines in order, and would spread plain functions over its threads.
        async def changed(event: Any) -> None:
            if event.client is not None:
                value = event.target.value
                self.post(lambda: act(value), stream=changed)

        return changed

    def on_click(self, act: Callable[[Any], object]) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """A callback for a button, which hands `act` the client that pressed it."""

        async def clicked(event: Any) -> None:
            self.post(lambda: act(event.client))

        return clicked
