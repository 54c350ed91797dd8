"""How paths are shown, and matched against a config's patterns."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path


def absolute(path: Path) -> Path:
    """Links are not followed: a file is known by where the user keeps it."""
    return Path(os.path.normpath(path.absolute()))


def shown(path: Path, start: Path = Path()) -> str:
    """`path` from the folder `start`, with forward slashes on every system."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def path_matches(patterns: Iterable[str], path: Path, folder: Path) -> bool:
    """As in .gitignore: a pattern with a slash starts at `folder`, and one without anywhere.

    A pattern that matches a folder matches all that is in it.
    """
    parts = shown(path, folder).split("/")
    for pattern in patterns:
        steps = pattern.replace("\\", "/").rstrip("/").split("/")
        steps = steps if steps[1:] else ["**", *steps]
        if _starts_with(parts, [step for step in steps if step not in ("", ".")]):
            return True
    return False


def _starts_with(parts: list[str], steps: list[str]) -> bool:
    matched = {0}  # how many parts the steps so far can account for
    for step in steps:
        if step == "**":
            matched = set(range(min(matched, default=len(parts) + 1), len(parts) + 1))
        else:
            matched = {n + 1 for n in matched if n < len(parts) and _is_like(parts[n], step)}
    return bool(matched)


def clip_matches(patterns: Iterable[str], clip: str) -> bool:
    """An `Armature|` prefix may be left out."""
    names = {clip, clip.rpartition("|")[2]}
    return any(_is_like(name, pattern) for pattern in patterns for name in names)


def _is_like(name: str, pattern: str) -> bool:
    """Case is ignored, so that one config gives one answer on every system."""
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or fnmatchcase(name, pattern)
