"""Reading and writing users' files, with a clear message for each way that it can fail."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from iktools.capacity import MODEL_BYTES, Capacity
from iktools.errors import InputError, listed, nearest, quoted

_LFS_POINTER = b"version https://git-lfs"

Reads = dict[Path, str | None]
"""The digest of each file that was read, and None for one that was looked for in vain."""

_reads: ContextVar[Reads | None] = ContextVar("reads", default=None)


@contextmanager
def recorded_reads() -> Iterator[Reads]:
    """Record every file that `read_bytes` reads, which is all that a result can depend on."""
    reads: Reads = {}
    token = _reads.set(reads)
    try:
        yield reads
    finally:
        _reads.reset(token)


def digest_of(path: Path) -> str | None:
    """What `recorded_reads` would hold for the file now. A pipe is not opened."""
    try:
        is_readable = path.is_file() and path.stat().st_size <= MODEL_BYTES.most
        return _digest(path.read_bytes()) if is_readable else None
    except (OSError, ValueError):
        return None


def _digest(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()


def _record(path: Path, data: bytes | None) -> None:
    if (reads := _reads.get()) is not None:
        reads[path] = None if data is None else _digest(data)


def read_bytes(path: Path, capacity: Capacity) -> bytes:
    """The whole file. The caller puts the file's name in front of any error."""
    _record(path, None)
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
    _record(path, data)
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
    _record(exact, None)
    found = folder
    for part in Path(written.replace("\\", "/")).parts:
        if not os.path.lexists(found / part):
            twins = [name for name in _names_in(found) if name.casefold() == part.casefold()]
            part = twins[0] if len(twins) == 1 else part
        found /= part
    return found


def is_file(path: str | os.PathLike[str]) -> bool:
    """Unlike pathlib's, this and `is_folder` never raise: a name that is too long is no file."""
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: str | os.PathLike[str]) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def is_same_file(one: Path, other: Path) -> bool:
    """Also through a link, or in another letter case."""
    return (identity := identity_of(one)) is not None and identity == identity_of(other)


def identity_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in folder.iterdir())
    except (OSError, ValueError):
        return []


def _similar_files(path: Path) -> str:
    close = nearest(path.name, _names_in(path.parent)[:1000])
    return f". Did you mean {listed(close)}?" if close else ""


def write_atomically(path: Path, data: bytes) -> None:
    """The file is either all there, or as it was before.

    A file that is replaced keeps its permissions, and a symbolic link keeps pointing at it.
    """
    try:
        mode = _mode_of(path)
        if mode is None or stat.S_ISREG(mode):
            _replace(Path(os.path.realpath(path)), data, mode)
        elif stat.S_ISDIR(mode):
            raise InputError(f"{path}: this is a folder, not a file")
        else:
            path.write_bytes(data)  # a pipe or a device, such as /dev/null, must stay what it is
    except FileNotFoundError:
        cause = f"there is no folder {quoted(path.parent)}"
        raise InputError(f"{path}: cannot be written: {cause}") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: cannot be written: {cause}") from None


def _mode_of(path: Path) -> int | None:
    try:
        return path.stat().st_mode
    except FileNotFoundError:
        return None


def _replace(path: Path, data: bytes, mode: int | None) -> None:
    # Not `tempfile`, whose files only their owner may read.
    temporary = path.with_name(f".iktools-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if mode is not None:
                with suppress(OSError):  # some file systems have no permissions
                    temporary.chmod(stat.S_IMODE(mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def absolute(path: Path) -> Path:
    """A normalised absolute path. Links are not followed, so it stays as the user knows it."""
    return Path(os.path.normpath(path.absolute()))


def shown(path: Path, start: Path = Path()) -> str:
    """`path` from the folder `start`, with forward slashes on every system."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def typed_path(written: str | os.PathLike[str]) -> Path:
    """The file that a command line names."""
    return beside(Path(), os.fspath(written))
