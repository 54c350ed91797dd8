"""From the paths on a command line to the files that they mean."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from iktools import capacity
from iktools.errors import InputError
from iktools.formats import RIG_SUFFIXES
from iktools.formats.files import absolute, beside, read_bytes
from iktools.formats.text import decode_text, parse_typed_json

_FOREIGN_FOLDERS = frozenset(("node_modules", "__pycache__", "__MACOSX", "site-packages", "venv"))


def find_files(paths: Sequence[str], is_excluded: Callable[[Path], bool]) -> list[Path]:
    """The rigs and scenes, each once. A file that is named is kept, even if it is missing."""
    found: dict[Path, Path] = {}
    for written in paths:
        matches = [file for path in _expanded(written) for file in _files_of(path, is_excluded)]
        if not matches:
            kinds = ", ".join(RIG_SUFFIXES)
            raise InputError(
                f"{written}: no rig ({kinds}) or scene to check is here, or all are excluded"
            )
        for path in matches:
            found.setdefault(absolute(path), path)
    return list(found.values())


def files_under(folder: Path, is_excluded: Callable[[Path], bool]) -> Iterator[Path]:
    """In a fixed order. Hidden files and other tools' folders are left out."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    def wanted(parent: str, names: list[str]) -> list[str]:
        visible = (name for name in names if name[0] != "." and name not in _FOREIGN_FOLDERS)
        return sorted(name for name in visible if not is_excluded(Path(parent, name)))

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = wanted(parent, folders)
        known = [name for name in files if name.lower().endswith((*RIG_SUFFIXES, ".json"))]
        yield from (Path(parent, name) for name in wanted(parent, known))


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (never raises)


def _expanded(written: str) -> list[Path]:
    """Windows' shells, and quotes in a CI file, leave wildcards to the program."""
    if not written:
        raise InputError("a path is empty. Is a variable not set?")
    path = beside(Path(), written)
    if os.path.lexists(path) or not re.search(r"[*?]", written):
        return [path]
    from glob import glob

    matches = map(Path, sorted(glob(written.replace("\\", "/"), recursive=True)))  # noqa: PTH207
    return [match for match in matches if not is_folder(match) and _is_checkable(match)]


def _files_of(path: Path, is_excluded: Callable[[Path], bool]) -> list[Path]:
    if not is_folder(path):
        return [path]
    return list(filter(_is_checkable, files_under(path, is_excluded)))


def _is_checkable(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in RIG_SUFFIXES or (suffix == ".json" and _looks_like_scene(path))


def _looks_like_scene(path: Path) -> bool:
    """Whether it has a list of `entities`, and is no report of ours. Broken JSON may have too."""
    try:
        text = decode_text(read_bytes(path, capacity.TEXT_BYTES)) if path.is_file() else ""
    except (InputError, OSError):
        return False
    if not re.search(r"""["'“]entities["'”]\s*:""", text):
        return False
    try:
        data = parse_typed_json(text)
    except InputError:
        return True
    return isinstance(data, dict) and "entities" in data and "schemaVersion" not in data
