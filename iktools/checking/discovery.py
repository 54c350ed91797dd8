"""From the paths on a command line to the files that they mean."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from iktools import capacity
from iktools.errors import InputError, nearest
from iktools.formats import RIG_SUFFIXES, SCENE_SUFFIXES, is_engine_scene, may_have_ik
from iktools.formats.files import absolute, beside, is_file, is_folder
from iktools.formats.text import parse_typed_json, read_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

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
    """In a fixed order. Hidden files, and folders of other tools or that git ignores, stay out."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    def wanted(parent: str, names: Iterable[str]) -> list[str]:
        visible = (name for name in names if name[0] != "." and name not in _FOREIGN_FOLDERS)
        return sorted(name for name in visible if not is_excluded(Path(parent, name)))

    ignores = _GitIgnores(absolute(folder))
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [it for it in wanted(parent, folders) if not ignores.hide(Path(parent, it))]
        known = (name for name in files if name.lower().endswith(RIG_SUFFIXES + SCENE_SUFFIXES))
        yield from (Path(parent, name) for name in wanted(parent, known))


class _GitIgnores:
    """The .gitignore files of a folder that was named, those above it and those below.

    They hide only folders: a project may keep its models out of git, and still want them checked.
    """

    def __init__(self, named: Path) -> None:
        self._spec_in = cache(_gitignore_in)
        repositories = (it for it in (named, *named.parents) if os.path.lexists(it / ".git"))
        self._top = next(repositories, named)
        # Whoever names an ignored folder wants what is in it.
        if any(map(self.hide, (named, *named.parents))):
            self._top = named

    def hide(self, folder: Path) -> bool:
        folder = absolute(folder)
        for above in folder.parents:  # the nearest file that has a say decides
            if above.is_relative_to(self._top) and (spec := self._spec_in(above)):
                verdict = spec.check_file(f"{folder.relative_to(above).as_posix()}/").include
                if verdict is not None:
                    return verdict
        return False


def _gitignore_in(folder: Path) -> "GitIgnoreSpec | None":
    if not is_file(path := folder / ".gitignore"):
        return None
    from pathspec import GitIgnoreSpec

    try:
        text = read_text(path)
        return GitIgnoreSpec.from_lines(text.split("\n"))
    except (InputError, ValueError):  # then nothing is hidden, which can only check more
        return None


def _expanded(written: str) -> list[Path]:
    """Expand wildcards, which Windows' shells and quoted CI arguments leave to the program."""
    if not written:
        raise InputError("a path is empty. Is a variable not set?")
    path = beside(Path(), written)
    if os.path.lexists(path) or not re.search(r"[*?]", written):
        return [path]
    matches = map(Path, sorted(_globbed(written.replace("\\", "/"))))
    return [match for match in matches if not is_folder(match) and _is_checkable(match)]


def _globbed(pattern: str) -> Iterator[str]:
    """`glob`, whose own `**` would go round a loop of links for ever."""
    parts = pattern.split("/")
    if "**" not in parts:
        yield from glob.glob(pattern)  # noqa: PTH207
        return
    at = parts.index("**")
    for top in glob.glob("/".join(parts[:at]) + "/") if at else ["."]:  # noqa: PTH207
        for folder in _folders_once(top):
            yield from _globbed("/".join((glob.escape(folder), *(parts[at + 1 :] or ["*"]))))


def _folders_once(top: str) -> Iterator[str]:
    """`top` and the folders below it. A link is followed only if it leads somewhere new."""
    trees = [Path(top).resolve()]

    def is_new(folder: Path) -> bool:
        if folder.is_symlink():
            real = folder.resolve()
            if any(real.is_relative_to(tree) or tree.is_relative_to(real) for tree in trees):
                return False
            trees.append(real)
        return True

    for parent, folders, _ in os.walk(top, followlinks=True):
        folders[:] = [it for it in sorted(folders) if it[0] != "." and is_new(Path(parent, it))]
        yield parent


def _files_of(path: Path, is_excluded: Callable[[Path], bool]) -> list[Path]:
    if not is_folder(path):
        return [path]
    return list(filter(_is_checkable, files_under(path, is_excluded)))


def _is_checkable(path: Path) -> bool:
    suffix = path.suffix.lower()
    if is_engine_scene(path):
        return may_have_ik(path)
    return suffix in RIG_SUFFIXES or (suffix == ".json" and _may_be_scene(path))


def _may_be_scene(path: Path) -> bool:
    """Whether it has `entities` and is no report of ours, or is too broken to tell.

    A doubtful file is kept, so that checking it says what is wrong with it.
    """
    try:
        if not path.is_file():
            return not path.exists()  # a link to nowhere. A pipe would never answer.
        if path.stat().st_size > capacity.TEXT_BYTES.most:
            return False
        text = read_text(path)
    except (InputError, OSError):
        return True
    has_ik = bool(re.search(r'"type"\s*:\s*"IK(Limb|Chain|Rig|Aim|LookAt)"', text))
    if not has_ik and not re.search(r"""(?i)["'“]entities["'”]\s*:|[{,]\s*entities\s*:""", text):
        return not text.strip("\0 \t\n")
    try:
        data = parse_typed_json(text)
    except InputError:
        return True
    if not isinstance(data, dict) or "schemaVersion" in data:
        return False
    lists = [key.casefold() for key, value in data.items() if isinstance(value, list)]
    is_misspelt = has_ik and bool(nearest("entities", lists))
    return "entities" in data or "entities" in lists or is_misspelt
