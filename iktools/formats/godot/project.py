"""A Godot project's files, and typed access to the properties in them."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.files import beside
from iktools.formats.godot.text import Call, Section, parse
from iktools.formats.text import read_text
from iktools.maths import transforms
from iktools.maths.arrays import Floats, column


class Project:
    """The folder of `project.godot`, or else of the file. Nothing outside it is read."""

    def __init__(self, member: Path) -> None:
        folder = member.parent.resolve()
        above = (it for it in (folder, *folder.parents) if (it / "project.godot").is_file())
        found = next(above, None)
        self.root, self.is_found = found or folder, found is not None
        self.files: dict[Path, File] = {}

    def locate(self, written: str, folder: Path) -> Path:
        """The file that a `res://` path names, or a path that is relative to `folder`."""
        if written.startswith("uid://"):
            written = self._paths_by_uid.get(written, written)
        start = self.root if written.startswith("res://") else folder
        with suppress(ValueError):  # a NUL in the name
            path = beside(start, written.removeprefix("res://"))
            if Path(os.path.realpath(path)).is_relative_to(self.root):
                return path
        raise InputError(f"{quoted(written)} is outside the project's folder, {self.root}")

    def moved(self, written: str, folder: Path, uid: str) -> str:
        """The file's current path, found by its uid if the `written` path is out of date."""
        with suppress(InputError):
            if uid and not os.path.lexists(self.locate(written, folder)):
                return self._paths_by_uid.get(uid, written)
        return written

    @cached_property
    def version(self) -> tuple[int, ...] | None:
        """The version of the editor that last saved the project."""
        with suppress(InputError):
            text = read_text(self.root / "project.godot")
            if found := re.search(r'^config/features=.*?"(\d\d?)\.(\d\d?)"', text, re.M):
                return tuple(map(int, found.groups()))
        return None

    @cached_property
    def _paths_by_uid(self) -> dict[str, str]:
        """A text resource has its uid in its header, and a model in its .import."""
        found = {}
        files = self.root.rglob("*") if self.is_found else ()
        for path in sorted(it for it in files if it.suffix in (".tres", ".tscn", ".import")):
            if path.is_file() and not path.is_symlink():
                with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
                    if own := re.search(r'^(?:\[gd_.* )?uid="(.*?)"', file.read(300), re.M):
                        inside = path.relative_to(self.root).as_posix()
                        found[own[1]] = f"res://{inside.removesuffix('.import')}"
        return found

    def read(self, path: Path, text: str | None = None) -> "File":
        """The file, parsed once. `text` is its content, if the caller has read it already."""
        if path not in self.files:
            text = text or read_text(path)
            self.files[path] = File(self, path, parse(text))
        return self.files[path]


@dataclass(frozen=True, eq=False)
class File:
    project: Project
    path: Path
    sections: list[Section]

    def section(self, tag: str) -> "Properties":
        """The properties of the first section with this tag; none if there is no such section."""
        found = next((each.properties for each in self.sections if each.tag == tag), {})
        return self.properties(found)

    def properties(self, values: Mapping[str, Any]) -> "Properties":
        return Properties({key: (value, self) for key, value in values.items()})

    def resource_path(self, value: Any) -> str | None:
        """The path, as written, of an `ExtResource(…)` or a `Resource(…)`."""
        if isinstance(value, Call) and value.name == "Resource" and value.arguments:
            return str(value.arguments[-1])
        if (section := self._declaration(value, "ExtResource")) is None:
            return None
        written, uid = (str(section.attributes.get(key, "")) for key in ("path", "uid"))
        return self.project.moved(written or uid, self.path.parent, uid)

    def resource(self, value: Any) -> "Properties | None":
        """The resource that `value` holds or refers to, in this file or in another."""
        if isinstance(value, Call) and value.name == "Object":
            return self.properties(value.properties)
        if section := self._declaration(value, "SubResource"):
            return self.properties(section.properties | section.attributes)
        if (written := self.resource_path(value)) is None:
            return None
        path = self.project.locate(written, self.path.parent)
        with located(written):
            other = self.project.read(path)
        header = other.properties(other.sections[0].attributes if other.sections else {})
        return header | other.section("resource")

    def _declaration(self, value: Any, kind: str) -> Section | None:
        if not isinstance(value, Call) or value.name != kind or not value.arguments:
            return None
        if (key := (kind, str(value.arguments[0]))) not in self._declarations:
            raise InputError(f"{kind}({quoted(key[1])}) is not declared")
        return self._declarations[key]

    @cached_property
    def _declarations(self) -> dict[tuple[str, str], Section]:
        kinds = {"ext_resource": "ExtResource", "sub_resource": "SubResource"}
        return {
            (kinds[each.tag], str(each.attributes.get("id"))): each
            for each in self.sections
            if each.tag in kinds
        }


@dataclass(frozen=True, eq=False)
class Properties:
    """Each value with the file that set it. Godot leaves defaults out, so each getter takes one."""

    _values: Mapping[str, tuple[Any, File]]
    _prefix: str = ""

    def __or__(self, later: "Properties") -> "Properties":
        return Properties({**self._values, **later._values})

    def __contains__(self, key: str) -> bool:
        return self._get(key) is not None

    def __iter__(self) -> Iterator[str]:
        keys = (key for key in self._values if key.startswith(self._prefix))
        return (key.removeprefix(self._prefix) for key in keys)

    def under(self, group: str) -> "Properties":
        """Those whose keys start with `group/`, or the entries of the dictionary `group`."""
        if isinstance(value := self._get(group), dict):
            return self._file(group).properties(value)
        return Properties(self._values, f"{self._prefix}{group}/")

    def text(self, key: str) -> str:
        """A String, StringName or NodePath."""
        value = self._get(key, "")
        if isinstance(value, Call) and len(value.arguments) == 1:
            value = value.arguments[0]
        if not isinstance(value, str):
            raise self._error(key, "text")
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        if not isinstance(value := self._get(key, default), bool):
            raise self._error(key, "true or false")
        return value

    def number(self, key: str, default: float) -> float:
        if not _is_number(value := self._get(key, default)):
            raise self._error(key, "a finite number")
        return float(value)

    def integer(self, key: str, default: int) -> int:
        return int(self.number(key, default))

    def vector(self, key: str, default: Floats) -> Floats:
        """A Vector3 or Quaternion, as a column of the same size as `default`."""
        if (value := self._get(key)) is None:
            return default
        numbers = value.arguments if isinstance(value, Call) else ()
        if len(numbers) != len(default) or not all(map(_is_number, numbers)):
            raise self._error(key, f"{len(default)} finite numbers")
        return column(numbers)

    def transform(self, key: str, default: Floats = transforms.IDENTITY) -> Floats:
        """(3, 4, 1). Godot writes the basis row by row, and then the origin."""
        if key not in self:
            return default
        numbers = self.vector(key, np.zeros((12, 1)))
        return np.concatenate((numbers[:9].reshape(3, 3, 1), numbers[9:, None]), axis=1)

    def resource(self, key: str) -> "Properties | None":
        with located(self._prefix + key):
            return self._file(key).resource(self._get(key)) if key in self else None

    def _get(self, key: str, default: Any = None) -> Any:
        value = self._values.get(self._prefix + key, (None,))[0]
        return default if value is None else value

    def _file(self, key: str) -> File:
        return self._values[self._prefix + key][1]

    def _error(self, key: str, expected: str) -> InputError:
        return InputError(f"{self._prefix}{key}: expected {expected}")


NO_PROPERTIES = Properties({})


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= capacity.LARGEST_NUMBER
