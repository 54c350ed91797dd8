"""The exceptions that iktools raises, and the wording that messages share."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_MOST_LISTED = 8
_LONGEST_QUOTED = 120


class IktoolsError(Exception):
    """The base of every exception that iktools raises on purpose."""


class InputError(IktoolsError):
    """Bad input. The message reads "file: place: cause"."""


class UnsupportedError(InputError):
    """Input that may be sound, but is past a limit or beyond a decoder."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, or a path inside one) in front of any InputError raised within."""
    try:
        yield
    except InputError as error:
        if place is None or str(error).startswith(f"{place}: "):
            raise
        raise type(error)(f"{place}: {error}") from None


def optional_module(name: str, needed_by: str) -> Any:
    """A compiled package that is left out of an install on platforms where it has no wheel."""
    try:
        return import_module(name)
    except ImportError:
        install = f"{sys.executable} -m pip install {name}"
        raise UnsupportedError(
            f"{needed_by} needs the package {name}, which is not installed. Install it: {install}"
        ) from None


def quoted(name: object) -> str:
    text = str(name)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTED else f'"{text[:_LONGEST_QUOTED]}…"'


def listed(names: Iterable[object], last: str = "or", most: int = _MOST_LISTED) -> str:
    """`"a", "b" or "c"`, cut short when there are many."""
    words = [quoted(name) for name in names]
    return joined(
        [*words[:most], f"{len(words) - most} more"] if len(words) > most else words, last
    )


def joined(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def nearest(name: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The known names that `name` is most likely a slip for, best first."""
    from difflib import SequenceMatcher

    wanted = name.casefold()[:_LONGEST_QUOTED]
    scores = {}
    for candidate in known:
        folded = candidate.casefold()[:_LONGEST_QUOTED]
        # A namespace should not make `mixamorig:Head` look far from `Haed`.
        spellings = {folded, folded.rpartition(":")[2]}
        likeness = max(SequenceMatcher(None, wanted, text).ratio() for text in spellings)
        contained = len(wanted) > 2 and wanted in folded
        scores[candidate] = max(likeness, 0.6 + 0.3 * likeness if contained else 0.0)
    floor = max(0.55, max(scores.values(), default=0.0) - 0.08)
    close = [candidate for candidate, score in scores.items() if score >= floor]
    return sorted(close, key=lambda candidate: -scores[candidate])[:count]


def unknown(kind: str, name: str, known: Iterable[str], *, list_all: bool = False) -> InputError:
    """An error for a name that is not among `known`, with the nearest ones, or else all.

    With `list_all` it gives both, for when a near name may well be the wrong one.
    """
    choices = list(dict.fromkeys(known))
    hint = f"Choose from {listed(choices)}." if choices else "There are none."
    if close := nearest(name, choices):
        hint = f"Did you mean {listed(close)}?" + (f" {hint}" if list_all else "")
    return InputError(f"unknown {kind} {quoted(name)}. {hint}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
