"""The syntax that Godot's .tscn, .tres and .import files share: sections of `key = value`."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from iktools import capacity
from iktools.errors import InputError, quoted

_BLANK = re.compile(r"(?:\s++|;[^\n]*+)*+")
_STRING = re.compile(r'[&^]?"((?:[^"\\]++|\\[\s\S])*+)"')
_WORD = re.compile(r"[A-Za-z_]\w*")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-?inf\b|nan\b", re.ASCII)
_KEY = re.compile(r"[^=\n]++")
# Meshes and tile maps are megabytes of numbers that nobody here needs.
_PACKED_ARRAY = re.compile(r'Packed(?!String)\w+Array\((?:[^()"]++|"[^"]*+")*+\)')
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|[\s\S])")
_CONSTANTS = {"true": True, "false": False, "null": None, "nil": None}


@dataclass(frozen=True)
class Call:
    """A value such as `Vector3(0, 1, 0)`. Only `Object(…)` has `properties`."""

    name: str
    arguments: tuple[Any, ...] = ()
    properties: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """`[tag attribute=value …]`, and the properties below it."""

    tag: str
    line: int
    attributes: dict[str, Any]
    properties: dict[str, Any] = field(default_factory=dict)


def parse(text: str) -> list[Section]:
    if (conflict := text.find("\n<<<<<<< ")) >= 0:
        line = text.count("\n", 0, conflict) + 2
        raise InputError(f"line {line}: a merge conflict has not been resolved")
    return list(_Parser(text).sections())


def section(
    tag: str, attributes: Mapping[str, Any], properties: Mapping[str, Any] | None = None
) -> str:
    """The text of one section. `Call("&", (name,))` is a StringName."""
    header = " ".join([tag, *(f"{key}={_literal(value)}" for key, value in attributes.items())])
    lines = (f"{key} = {_literal(value)}\n" for key, value in (properties or {}).items())
    return f"[{header}]\n{''.join(lines)}"


def _literal(value: Any) -> str:
    if not isinstance(value, Call):
        return json.dumps(value, ensure_ascii=False)  # Godot reads JSON's escapes
    arguments = ", ".join(map(_literal, value.arguments))
    return f"&{arguments}" if value.name == "&" else f"{value.name}({arguments})"


class _Parser:
    """Recursive descent. Every number becomes a float."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def sections(self) -> Iterator[Section]:
        line, counted = 1, 0
        while self._next():
            line, counted = line + self._text.count("\n", counted, self._at), self._at
            self._expect("[")
            found = Section(self._need(_WORD, "a section's name")[0], line, {})
            while not self._take("]"):
                name = self._need(_WORD, "an attribute")[0]
                self._expect("=")
                found.attributes[name] = self._value(0)
            while self._next() not in ("[", ""):
                key = self._match(_STRING)
                name = _unescaped(key[1]) if key else self._need(_KEY, "a property")[0].strip()
                self._expect("=")
                found.properties[name] = self._value(0)
            yield found

    def _value(self, depth: int) -> Any:
        capacity.JSON_NESTING.require(depth)
        if found := self._match(_NUMBER):
            return float(found[0])
        if found := self._match(_STRING):
            return _unescaped(found[1])
        if self._match(_PACKED_ARRAY):
            return Call("PackedArray")
        if self._take("["):
            return self._items("]", depth)[0]
        if self._take("{"):
            return self._items("}", depth)[1]
        word = self._need(_WORD, "a value")[0]
        if word in ("Array", "Dictionary") and self._take("["):  # the type of its items
            self._items("]", depth)
        if not self._take("("):
            return _CONSTANTS.get(word, Call(word))
        arguments, properties = self._items(")", depth)
        return Call(word, tuple(arguments), properties)

    def _items(self, closing: str, depth: int) -> tuple[list[Any], dict[str, Any]]:
        """The plain values, and the `key: value` pairs, up to the `closing` bracket."""
        values, pairs = [], {}
        while not self._take(closing):
            value = self._value(depth + 1)
            if self._take(":"):
                pairs[str(value)] = self._value(depth + 1)
            else:
                values.append(value)
            if self._next() != closing:
                self._expect(",")
        return values, pairs

    def _next(self) -> str:
        """The next character that is not blank, or "" at the end."""
        if blank := _BLANK.match(self._text, self._at):
            self._at = blank.end()
        return self._text[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        is_next = self._next() == character
        self._at += is_next
        return is_next

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._next()
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _expect(self, character: str) -> None:
        if not self._take(character):
            raise self._error(quoted(character))

    def _need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if found := self._match(pattern):
            return found
        raise self._error(what)

    def _error(self, expected: str) -> InputError:
        line = self._text.count("\n", 0, self._at) + 1
        rest = self._text[self._at : self._at + 20].partition("\n")[0]
        cause = f"expected {expected}, at {quoted(rest)}" if rest else "it stops early"
        return InputError(f"line {line}: {cause}")


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1:
            return chr(min(int(escape[1][1:], 16), 0x10FFFF))
        return {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])

    if "\\" not in text:
        return text
    # The trip through UTF-16 joins surrogate pairs, and replaces half of one.
    return (
        _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )
