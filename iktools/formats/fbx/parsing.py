"""Handing a whole FBX file to ufbx, which runs in a child process."""

import marshal
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from iktools.errors import InputError
from iktools.formats.fbx import records

_OLDEST_VERSION = 6100


def parse(data: bytes, request: Literal["scene", "keys"]) -> Any:
    """Run `ufbx_child.py` on the file, and return its answer."""
    package = find_spec("ufbx")
    if package is None or package.origin is None:
        raise InputError(
            "reading FBX needs the package ufbx, which is not installed. Not every Python has a"
            " build of it: install iktools with Python 3.13, or export the file as glTF."
        )
    script, packages = Path(__file__).with_name("ufbx_child.py"), Path(package.origin).parents[1]
    command = [sys.executable, "-I", "-S", str(script), request, str(packages)]
    child = subprocess.run(command, input=data, capture_output=True, check=False)
    if child.returncode:
        raise InputError(
            f"the FBX reader crashed on it (exit code {child.returncode})."
            " Is the file damaged? Export it again."
        )
    answer = marshal.loads(child.stdout)
    if isinstance(answer, str):
        cause = answer.strip().partition("\n")[0]
        raise InputError(f"cannot be read as FBX ({cause}). Is the file damaged? Export it again.")
    return answer


def version_of(data: bytes) -> int:
    """As FBX counts: 7400 is 7.4."""
    if data.startswith(records.MAGIC):
        return int.from_bytes(data[23:27], "little")
    found = re.search(rb"FBXVersion:\s*(\d{4})\b", data[:65536])
    return int(found[1]) if found else 0


def require_whole(data: bytes) -> None:
    """Refuse a truncated file, of which ufbx would silently read a part."""
    is_binary, version = data.startswith(records.MAGIC), version_of(data)
    if 1000 <= version < _OLDEST_VERSION:
        raise InputError(f"this is FBX {version}, and the oldest that can be read is 6100")
    if is_binary:
        records.require_whole(data)
    elif not _is_whole_text(data, version):
        line = data.count(b"\n") + 1
        raise InputError(f"line {line:,}: the file is cut short: it stops before its last section")


def _is_whole_text(data: bytes, version: int) -> bool:
    """Whether the section that its exporter writes last is there, and closed.

    The SDK may leave out `Takes` where nothing is animated.
    """
    has_takes = b"FBX SDK" in data[:65536] and (b"AnimationCurve:" in data or b";Takes" in data)
    last = b"Takes:" if has_takes else b"Connections:"
    start = data.rfind(b"Version5:" if version < 7000 else last)
    marks = re.findall(rb'"[^"\r\n]*"|;[^\r\n]*|([{}])', data[start:])
    return start >= 0 and marks.count(b"{") == marks.count(b"}") > 0
