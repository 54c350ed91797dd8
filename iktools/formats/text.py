"""Text and JSON as people and their editors save them."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from iktools import capacity
from iktools.errors import InputError, quoted
from iktools.formats.files import read_bytes

_ENCODINGS = ["utf_8", "cp1252", *(f"utf_{n}{end}" for n in (16, 32) for end in ("", "_le", "_be"))]
_MOST_MESS = 2.0  # by the library's measure: above any JSON's, and below that of misread UTF-16
# An unclosed string or comment matches to its end, so that no text is scanned twice.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_STRING_OR_FILLER = rf"({_STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|[\xa0\u200b\ufeff\x1a]"
_STRING_OR_LAST_COMMA = rf"({_STRING})|,(?=\s*+[\]}}])"
_STRING_OR_BRACKET = rf"{_STRING}|([\[\]{{}}])"
_ESCAPE = r"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2})|.)"


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path, capacity.TEXT_BYTES))


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a mark, or Windows-1252. Lines end in LF."""
    text = _plain_utf8(data) or _detected(data)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _plain_utf8(data: bytes) -> str:
    """The fast path: the text if it is plain UTF-8, else "". NULs suggest UTF-16."""
    try:
        return "" if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return ""


def _detected(data: bytes) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(data, threshold=_MOST_MESS, cp_isolation=_ENCODINGS)
    if not readings:
        raise InputError("not text in UTF-8, UTF-16, UTF-32 or Windows-1252. Is it cut short?")
    return str(min(readings, key=lambda it: (it.encoding != "utf_8", it.encoding != "cp1252")))


def parse_exported_json(text: str) -> Any:
    """JSON that a program wrote, at the parser's full speed."""
    return _parse(text)


def parse_typed_json(text: str) -> Any:
    """JSON that a person wrote: comments and trailing commas pass, a repeated key does not."""
    text = _blank_out(_STRING_OR_LAST_COMMA, _blank_out(_STRING_OR_FILLER, text))
    depth = 0
    for bracket in filter(None, re.findall(_STRING_OR_BRACKET, text)):
        depth += 1 if bracket in "[{" else -1
        capacity.JSON_NESTING.require(depth)
    _refuse_half_characters(text)
    try:
        return _parse(text, object_pairs_hook=_without_repeats)
    except _RepeatedKeyError as repeat:
        line = _line_of_repeat(text, repeat.args[0])
        raise InputError(f"line {line}: the key {quoted(repeat.args[0])} is repeated") from None


def _refuse_half_characters(text: str) -> None:
    """JSON can spell half a surrogate pair, which no file name or output encoding accepts."""
    for escape in re.finditer(_ESCAPE, text, re.IGNORECASE):
        if escape[1]:
            line = text.count("\n", 0, escape.start()) + 1
            raise InputError(f"line {line}: {escape[0]} is only half of a character")


class _RepeatedKeyError(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return result


def _line_of_repeat(text: str, key: str) -> int:
    seen_in_open_objects = [False]
    for token in re.finditer(rf"({_STRING})(\s*:)?|[{{}}]", text):
        if token[0] == "{":
            seen_in_open_objects.append(False)
        elif token[0] == "}":
            seen_in_open_objects.pop()
        elif token[2] and json.loads(token[1], strict=False) == key:
            if seen_in_open_objects[-1]:
                return text.count("\n", 0, token.start()) + 1
            seen_in_open_objects[-1] = True
    return 1


def _blank_out(pattern: str, text: str) -> str:
    """Replace what `pattern` finds outside strings by spaces, so that errors keep their place."""
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _parse(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, strict=False, **options)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: {_cause(error)}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError:
        raise InputError("the JSON holds a number with too many digits") from None


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "the JSON stops early. Is the file cut short?"
    if rest[0] in "'‘’“”„":
        return f'not valid JSON: use straight double quotes ("), not {rest[0]}'
    expected = error.msg[0].lower() + error.msg[1:]
    return f"not valid JSON: {expected}, at {quoted(rest.splitlines()[0][:20])}"
