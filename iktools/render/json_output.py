"""A report as one JSON document."""

import json
import sys
from collections.abc import Iterator, Sequence

from iktools.records import Record, json_items, plain


def json_chunks(report: Record) -> Iterator[str]:
    """One key, or one item of a list, a line. A long sweep is never held whole."""
    encode = json.JSONEncoder(allow_nan=False).encode
    separator = "{\n"
    for key, value in json_items(report):
        yield f'{separator}  "{key}": '
        separator = ",\n"
        if isinstance(value, Sequence) and len(value) and isinstance(value[0], Record):
            for index, item in enumerate(value):
                yield f"{',' if index else '['}\n    {encode(plain(item))}"
            yield "\n  ]"
        else:
            yield encode(plain(value))
    yield "\n}\n"


def print_json(report: Record) -> None:
    sys.stdout.writelines(json_chunks(report))
