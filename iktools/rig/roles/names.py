"""Splitting a bone's name into words."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")


def name_tokens(name: str) -> tuple[str, ...]:
    """The lower-case words and numbers of a name, without its namespace."""
    return tuple(word.lower() for word in _WORD.findall(name.rpartition(":")[2]))


def is_twist_name(name: str) -> bool:
    return not {"twist", "roll"}.isdisjoint(name_tokens(name))
