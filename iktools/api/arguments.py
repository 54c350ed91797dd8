"""Checking the numbers that a command is given."""

import math
import os
import re
from collections.abc import Mapping, Sequence

from iktools.capacity import LARGEST_NUMBER
from iktools.errors import InputError, located, quoted
from iktools.rig.model import Stated, metres_in

PathLike = str | os.PathLike[str]
Roles = PathLike | Mapping[str, str] | None
"""A roles file, or {role: bone}."""
Numbers = str | float | Sequence[float]
"""Numbers, or text such as "0.4,1,-0.3"."""


def number(name: str, value: float) -> float:
    if not abs(value) <= LARGEST_NUMBER:
        raise InputError(f"{name}: expected a finite number, not {value}")
    return float(value)


def numbers(name: str, value: Numbers, counts: Sequence[int]) -> list[float]:
    """`value` as a list of one of those lengths."""
    if isinstance(value, str):
        found = numbers_in(value)
    else:
        found = [value] if isinstance(value, int | float) else list(value)
    if found is None or len(found) not in counts:
        how_many = " or ".join(map(str, counts))
        shown = quoted(str(value).strip())
        raise InputError(f"{name}: expected {how_many} numbers with commas between, not {shown}")
    return [number(name, each) for each in found]


def numbers_in(text: str) -> list[float] | None:
    """The numbers in `text`, or None.

    It also reads them as engines copy them: `Vector3(1, 2, 3)`, `(X=1,Y=2,Z=3)`, `<Vector (1, 2,
    3)>`.
    """
    bare = re.sub(
        r"(?i)vector3?|[xyzw]\s*[=:]|[<>()\[\]{}]|(?<=\d)f\b", " ", text.replace("−", "-")
    )
    try:
        return [float(part) for part in re.split(r"\s*[,;]\s*|\s+", bare.strip())]
    except ValueError:
        return None


def positive(name: str, value: float) -> float:
    if not math.isfinite(value) or value <= 0.0:
        raise InputError(f"{name}: must be over 0, not {value:g}")
    return number(name, value)


def stated_by(unit: str | float | None, up: str | None) -> Stated:
    """What `--unit` and `--up` say about a BVH."""
    axis = None if up is None else up.strip().lower().removeprefix("+")
    if axis not in (None, "y", "z"):
        raise InputError(f"--up: expected y or z, not {quoted(up)}")
    with located("--unit"):
        return Stated(None if unit is None else metres_in(unit), axis)
