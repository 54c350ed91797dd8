"""Immutable edits to JSON, so that undo only has to keep earlier versions."""

from typing import Any

from iktools.maths.arrays import Floats

Json = dict[str, Any]
Place = tuple[str | int, ...]


def value_at(data: Any, place: Place) -> Any:
    """None where an object lacks a key on the way."""
    for key in place:
        if data is None:
            break
        data = data[key] if isinstance(key, int) else data.get(key)
    return data


def with_value(data: Any, place: Place, value: Any) -> Any:
    """A copy that shares whatever is not on the way to `place`. None removes a key."""
    if not place:
        return value
    changed = data.copy() if data is not None else {}
    changed[place[0]] = with_value(value_at(data, place[:1]), place[1:], value)
    if changed[place[0]] is None:
        del changed[place[0]]
    return changed


def with_appended(data: Json, place: Place, value: Any) -> Json:
    changed: Json = with_value(data, place, [*(value_at(data, place) or ()), value])
    return changed


def numbers(values: Floats) -> list[float]:
    """`values` for a file, rounded to ten digits to drop float noise."""
    return [float(f"{value:.10g}") + 0.0 for value in values.ravel()]


def component_place(entity: int, component: int) -> Place:
    return "entities", entity, "components", component
