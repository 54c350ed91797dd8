"""`iktools schema`: JSON Schemas, derived from the types that read and write each format."""

import dataclasses
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import iktools
from iktools.api.reports import Report
from iktools.errors import unknown
from iktools.records import SCHEMA_VERSION, Record, json_fields

SCHEMAS = ("scene", "config", "report")

Schema = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SIMPLE = {str: "string", float: "number", int: "integer", bool: "boolean", NoneType: "null"}
_ERROR = {
    "description": "What --json prints for bad input.",
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["message"],
            "properties": {"message": {"type": "string"}},
        }
    },
}


def schema(name: str) -> dict[str, Any]:
    """The JSON Schema of a "scene", of a "config", or of any command's JSON "report"."""
    if name not in SCHEMAS:
        raise unknown("schema", name, SCHEMAS)
    body = _of_reports() if name == "report" else _of_input(name)
    return {"$schema": _DIALECT, **body, "title": f"iktools {name}"}


def _of_input(name: str) -> Schema:
    from iktools.checking.config_file import ConfigSpec
    from iktools.scene.spec import SceneSpec

    return SceneSpec.model_json_schema() if name == "scene" else ConfigSpec.model_json_schema()


def _of_reports() -> Schema:
    exported = (getattr(iktools, name) for name in iktools.__all__)
    reports = [each for each in exported if isinstance(each, type) and issubclass(each, Report)]
    definitions: dict[str, Schema] = {"Error": _ERROR}
    choices = [_reference(report, definitions) for report in reports]
    return {
        "description": "What a command prints with --json. Keys may be added within a version.",
        "anyOf": [*choices, {"$ref": "#/$defs/Error"}],
        "$defs": dict(sorted(definitions.items())),
    }


def _reference(record: type[Record], definitions: dict[str, Schema]) -> Schema:
    if (name := record.__name__) not in definitions:
        definitions[name] = {}  # in case it holds records of its own kind
        definitions[name] = _of_record(record, definitions)
    return {"$ref": f"#/$defs/{name}"}


def _of_record(record: type, definitions: dict[str, Schema]) -> Schema:
    hints, fields = get_type_hints(record), json_fields(record)
    properties = {key: _of_type(hints[name], definitions) for name, key, _ in fields}
    if issubclass(record, Report):
        command = next(it.default for it in dataclasses.fields(record) if it.name == "command")
        properties |= {"schemaVersion": {"const": SCHEMA_VERSION}, "command": {"const": command}}
    required = [key for _, key, is_optional in fields if not is_optional]
    return {"type": "object", "required": required, "properties": properties}


def _of_type(kind: Any, definitions: dict[str, Schema]) -> Schema:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return {}
    if kind in _SIMPLE:
        return {"type": _SIMPLE[kind]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is None:  # a field may hold any subclass of its record
        return _any_of([_reference(each, definitions) for each in _family(kind)])
    parts = [_of_type(each, definitions) for each in arguments if each is not Ellipsis]
    if origin in (Union, UnionType):
        return _any_of(parts)
    if issubclass(origin, Mapping):
        return {"type": "object", "additionalProperties": parts[1]}
    if origin is tuple and Ellipsis not in arguments:
        return {"type": "array", "prefixItems": parts, "minItems": len(parts), "items": False}
    assert issubclass(origin, Sequence), kind
    return {"type": "array", "items": parts[0]}


def _family(record: type[Record]) -> list[type[Record]]:
    return [record, *(each for child in record.__subclasses__() for each in _family(child))]


def _any_of(choices: list[Schema]) -> Schema:
    if len(choices) == 1:
        return choices[0]
    if all(list(choice) == ["type"] for choice in choices):
        return {"type": [choice["type"] for choice in choices]}
    return {"anyOf": choices}
