"""What a program can rely on, read from `--help`, the schemas and the public API.

A release records it with `python -m tests.released.surface > tests/released/surface.txt`. Each
line is a place, a colon, and the names that exist there.
"""

import dataclasses
import inspect
import re
from collections import defaultdict
from typing import Unpack, get_args, get_origin, get_type_hints

import iktools
from tests.support.cli import iktools as run


def command_line():
    """Each command's flags. `=` ends one that takes a value."""
    listed = re.findall(r"^  ([a-z]+)  ", run("--help").out, re.M)
    yield from (("commands", name) for name in listed)
    for command in ["", *listed]:
        text = run(*command.split(), "--help").out
        for flags, value in re.findall(r"^  (-[-\w]+(?:, -[-\w]+)*)( \S)?", text, re.M):
            for flag in flags.split(", "):
                yield f"iktools {command}".strip(), flag + "=" * bool(value)


def schema_keys(node, place, definitions, always=False):
    """Each key and each value of an enum. With `always`, `!` marks a key that is always there."""
    while "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for key, child in node.get("properties", {}).items():
        yield place, key
        if always and key in node.get("required", ()):
            yield place, f"{key}!"
        yield from schema_keys(child, f"{place}.{key}", definitions, always)
    yield from ((place, f"={value}") for value in node.get("enum", ()))
    inner = [node.get("items"), node.get("additionalProperties")]
    for child in (*inner, *node.get("anyOf", ()), *node.get("oneOf", ())):
        if isinstance(child, dict):
            yield from schema_keys(child, place, definitions, always)


def json_formats():
    for name in ("scene", "config"):
        schema = iktools.schema(name)
        yield from schema_keys(schema, name, schema["$defs"])
    definitions = (reports := iktools.schema("report"))["$defs"]
    for report in reports["anyOf"]:
        name = report["$ref"].rpartition("/")[2]
        for place, key in schema_keys(report, name, definitions, always=True):
            # Every report holds the same findings, so one stands for all.
            if ".findings" not in place or name == "CheckReport":
                yield place, key


def rules():
    for rule in iktools.rules().rules:
        yield f"{rule.group} rules", rule.name
        yield from ((f"thresholds of {rule.name}", name) for name in rule.thresholds)


def arguments(function):
    """Keywords by name, positional arguments by place, and all that must be given as one word."""
    parameters = inspect.signature(function).parameters.values()
    for place, each in enumerate(parameters):
        if each.kind == each.VAR_KEYWORD and get_origin(each.annotation) is Unpack:
            yield from get_type_hints(get_args(each.annotation)[0])
        elif each.kind == each.VAR_POSITIONAL:
            yield "*"
        else:
            yield each.name
            if each.kind == each.POSITIONAL_OR_KEYWORD:
                yield f"{place}={each.name}"
    named = [it for it in parameters if it.kind not in (it.VAR_KEYWORD, it.VAR_POSITIONAL)]
    yield "needs=" + ",".join(it.name for it in named if it.default is it.empty)


def python_api():
    for name in iktools.__all__:
        yield "__all__", name
        member = getattr(iktools, name)
        if inspect.isfunction(member):
            yield from ((f"{name}()", each) for each in arguments(member))
        elif dataclasses.is_dataclass(member):
            names = {*dir(member), *(field.name for field in dataclasses.fields(member))}
            yield from ((f"class {name}", each) for each in names if not each.startswith("_"))


def surface():
    places = defaultdict(set)
    for place, name in (*command_line(), *json_formats(), *rules(), *python_api()):
        places[place].add(name)
    return places


if __name__ == "__main__":
    for place, names in surface().items():
        print(f"{place}:", *sorted(name for name in names if f"{name}!" not in names))
