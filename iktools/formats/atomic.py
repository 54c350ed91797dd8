"""Writing a file so that it is either all there, or as it was before."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from iktools.errors import InputError, quoted


def write_atomically(path: Path, data: bytes) -> None:
    """A file that is replaced keeps its permissions, and a symbolic link keeps pointing at it."""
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
