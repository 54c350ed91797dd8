"""Reading users' files, with a clear message for each way that it can fail."""

import os
import stat
from pathlib import Path

from iktools.capacity import Capacity
from iktools.errors import InputError, listed, nearest

_LFS_POINTER = b"version https://git-lfs"


def read_bytes(path: Path, capacity: Capacity) -> bytes:
    """The whole file. The caller puts the file's name in front of any error."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError("this is a folder, not a file")
        capacity.require(status.st_size)
        with path.open("rb") as file:
            # A pipe or a device has no size to check in advance.
            data = file.read() if stat.S_ISREG(status.st_mode) else file.read(capacity.most + 1)
    except FileNotFoundError:
        raise InputError(f"no such file{_similar_files(path)}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    capacity.require(len(data))
    if not data:
        raise InputError("the file is empty")
    if data.startswith(_LFS_POINTER):
        raise InputError('this is a Git LFS pointer, not the file itself. Run "git lfs pull".')
    return data


def beside(folder: Path, written: str) -> Path:
    """The file that `written` names from `folder`, also when it was typed on Windows."""
    exact = folder / written
    if os.path.lexists(exact):
        return exact
    found = folder
    for part in Path(written.replace("\\", "/")).parts:
        if not os.path.lexists(found / part):
            twins = [name for name in _names_in(found) if name.casefold() == part.casefold()]
            part = twins[0] if len(twins) == 1 else part
        found /= part
    return found


def is_same_file(one: Path, other: Path) -> bool:
    """Also through a link, or in another letter case."""
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return False


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in folder.iterdir())
    except (OSError, ValueError):
        return []


def _similar_files(path: Path) -> str:
    close = nearest(path.name, _names_in(path.parent)[:1000])
    return f". Did you mean {listed(close)}?" if close else ""
