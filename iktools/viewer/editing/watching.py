"""Noticing that another program has saved a file."""

from collections.abc import Iterable
from pathlib import Path

_Stamp = tuple[int, int, int] | None


class Watcher:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._loaded = self._last_seen = {path: _stamp(path) for path in paths}

    def has_changed(self) -> bool:
        """True once for each save, when two looks in a row agree that the writing is over."""
        before, self._last_seen = self._last_seen, {path: _stamp(path) for path in self._loaded}
        if self._last_seen != before or self._last_seen == self._loaded:
            return False
        self._loaded = self._last_seen
        return True


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
