"""One line of progress on stderr, for a person who is waiting."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 0.4  # seconds: a shorter run shows nothing
_BAR = 24


@contextmanager
def progress_line(verb: str) -> Iterator[Callable[[int, int], None] | None]:
    """Gives a function of (done, total), or None if stderr is no terminal. Leaves no trace."""
    if not sys.stderr.isatty():
        yield None
        return
    started, width = time.monotonic(), 0

    def show(done: int, total: int) -> None:
        nonlocal width
        if time.monotonic() - started > _PATIENCE:
            line = f"{verb} {'█' * (_BAR * done // total):░<{_BAR}} {done}/{total}"
            width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)
