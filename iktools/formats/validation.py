"""Strict pydantic models for files that people write, and their errors in plain words."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from iktools.capacity import LARGEST_NUMBER
from iktools.errors import InputError, quoted, unknown

Model = TypeVar("Model", bound=BaseModel)

_TAG_MARK = "\0"  # keeps the names of a union's branches apart from users' keys
_WORDING = {
    "missing": "is missing",
    "model_type": "expected an object",
    "dict_type": "expected an object",
    "list_type": "expected a list",
    "string_type": "expected text",
    "string_too_short": "may not be empty",
    "bool_type": "expected true or false",
    "float_type": "expected a number",
    "int_type": "expected a whole number",
    "finite_number": "expected a finite number",
    "too_short": "needs at least {min_length} items, and has {actual_length}",
    "too_long": "takes at most {max_length} items, and has {actual_length}",
    "greater_than": "must be over {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
    "value_error": "{error}",
}


def _integral(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Number = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
NotNegative = Annotated[float, Field(ge=0, le=LARGEST_NUMBER)]
Positive = Annotated[float, Field(gt=0, le=LARGEST_NUMBER)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
WHOLE = BeforeValidator(_integral)
"""Lets `3.0` pass as an int."""


class StrictModel(BaseModel):
    """Keys are camelCase, and an unknown one is refused with the nearest known."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        alias_generator=to_camel,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise ValueError(str(unknown("key", key, known)))
        return data


def spelt_as(kind: str, text: Any, names: Sequence[str]) -> Any:
    """The one of `names` that `text` is, whatever its case and punctuation."""
    if not isinstance(text, str):
        raise ValueError("expected text")
    for name in names:
        if name.casefold() == "".join(c for c in text.casefold() if c not in " _-"):
            return name
    raise ValueError(str(unknown(kind, text, names)))


def any_case(kind: str, names: Sequence[str]) -> BeforeValidator:
    return BeforeValidator(lambda text: spelt_as(kind, text, names))


def branch(name: str) -> Tag:
    return Tag(_TAG_MARK + name)


def branch_by(choose: Callable[[Any], str]) -> Discriminator:
    """Validate against one branch of a union only, so that an error is about that branch."""
    return Discriminator(lambda value: _TAG_MARK + choose(value))


def validate(model: type[Model], data: Any) -> Model:
    """`data` as a `model`, or an InputError about its first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = _place(fault["loc"])
        raise InputError(f"{place}: {_cause(fault)}" if place else _cause(fault)) from None


def _place(steps: Sequence[int | str]) -> str:
    shown = [step for step in steps if not str(step).startswith((_TAG_MARK, "[key]"))]
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in shown).removeprefix(".")


def _cause(fault: Mapping[str, Any]) -> str:
    wording = _WORDING.get(fault["type"])
    cause = wording.format(**fault.get("ctx", {})) if wording else str(fault["msg"]).lower()
    given = fault["input"]
    if fault["type"] in ("value_error", "string_too_short") or isinstance(given, dict | list):
        return cause
    if given is None or isinstance(given, bool):
        return f"{cause}, not {'null' if given is None else str(given).lower()}"
    return f"{cause}, not {quoted(given) if isinstance(given, str) else str(given)[:30]}"
