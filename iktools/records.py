"""The base of every report record, and how a record becomes JSON data."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Final

SCHEMA_VERSION: Final = 1

NOT_IN_JSON: Final = {"json": "never"}
"""Field metadata: only the tables need this field."""

OMIT_NONE: Final = {"json": "unless none"}
"""Field metadata: the key is left out, not null, when there is no value."""

Point = tuple[float, float, float]
Rotation = tuple[float, float, float, float]


class Record:
    """A frozen dataclass whose `snake_case` fields are the `camelCase` keys of a JSON report."""

    def to_dict(self) -> dict[str, Any]:
        """This record as the plain data that `--json` prints."""
        return {key: plain(value) for key, value in json_items(self)}


def json_key(field_name: str) -> str:
    first, *rest = field_name.rstrip("_").split("_")
    return first + "".join(word.capitalize() for word in rest)


@cache
def json_fields(record_type: type) -> tuple[tuple[str, str, bool], ...]:
    """(field name, JSON key, whether None leaves it out) for each field that JSON shows."""
    return tuple(
        (field.name, json_key(field.name), field.metadata == OMIT_NONE)
        for field in dataclasses.fields(record_type)
        if field.metadata != NOT_IN_JSON
    )


def json_items(record: Record) -> list[tuple[str, Any]]:
    """The record's JSON keys, with values that are not yet converted."""
    record_type: type = type(record)
    return [
        (key, value)
        for name, key, omit_none in json_fields(record_type)
        if (value := getattr(record, name)) is not None or not omit_none
    ]


def plain(value: object) -> Any:
    """`value` as dicts, lists, strings and numbers."""
    if value is None or isinstance(value, str | float | int):
        return value
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    raise TypeError(f"a report cannot hold a {type(value).__name__}")
