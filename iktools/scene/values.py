"""A scene file's vectors, rotations, weights and targets: their keys, and reading them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from iktools.formats.validation import (
    Fraction,
    Name,
    Number,
    StrictModel,
    any_case,
    branch,
    branch_by,
)
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, column
from iktools.scene.keyed import Keyed, constant
from iktools.scene.model import Scene, Target

EulerOrder = Literal["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
_NAMED_AXES = {
    sign + letter: [direction * (letter == other) for other in "xyz"]
    for letter in "xyz"
    for sign, direction in (("", 1.0), ("+", 1.0), ("-", -1.0))
}


def _not_zero(values: list[float]) -> list[float]:
    if max(map(abs, values)) < 1e-12:
        raise ValueError("may not be all zeros")
    return values


def _named_axis(text: str) -> list[float]:
    if text.lower() not in _NAMED_AXES:
        raise ValueError('expected an axis such as "+z", "-y" or [0, 0, 1]')
    return _NAMED_AXES[text.lower()]


def _angles_or_quaternion(values: list[float]) -> list[float]:
    return _not_zero(values) if len(values) == 4 else values


def _ordered(pair: list[float]) -> list[float]:
    if pair[0] > pair[1]:
        raise ValueError(f"starts at {pair[0]:g}, which is after its end, {pair[1]:g}")
    return pair


def _three_scales(scale: Any) -> list[float]:
    scales = scale if isinstance(scale, list) else [scale] * 3
    if min(map(abs, scales)) < 1e-12:
        raise ValueError("may not be zero")
    return scales


def shape_of(value: Any) -> str:
    return "text" if isinstance(value, str) else "object" if isinstance(value, dict) else "plain"


def _keyed_or_not(value: Any) -> str:
    return "keyed" if isinstance(value, dict) and not {"euler", "order"} & set(value) else "plain"


Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
Interval = Annotated[list[Number], Field(min_length=2, max_length=2), AfterValidator(_ordered)]
Axis = Annotated[
    Annotated[str, AfterValidator(_named_axis), branch("text")]
    | Annotated[Vector, AfterValidator(_not_zero), branch("plain")],
    branch_by(lambda value: "text" if isinstance(value, str) else "plain"),
]
Scale = Annotated[
    Annotated[Number, branch("one")] | Annotated[Vector, branch("three")],
    branch_by(lambda value: "three" if isinstance(value, list) else "one"),
    AfterValidator(_three_scales),
]


class Euler(StrictModel):
    euler: Vector
    order: Annotated[EulerOrder, any_case("order", get_args(EulerOrder))] = "YXZ"


Rotation = Annotated[
    Annotated[Euler, branch("object")]
    | Annotated[
        list[Number],
        Field(min_length=3, max_length=4),
        AfterValidator(_angles_or_quaternion),
        branch("plain"),
    ],
    branch_by(lambda value: "object" if isinstance(value, dict) else "plain"),
]


def _pair(key: Any) -> Any:
    if not isinstance(key, list) or len(key) != 2:
        raise ValueError("expected [time, value]")
    return tuple(key)


class Keys(StrictModel):
    keys: list[tuple[float, Any]]
    interpolation: Annotated[
        Literal["linear", "step", "smooth"], any_case("interpolation", ("linear", "step", "smooth"))
    ] = "linear"
    loop: bool = False

    @model_validator(mode="after")
    def _times_go_forwards(self) -> Self:
        for index, (before, after) in enumerate(pairwise(self.keys), start=1):
            if after[0] < before[0]:
                raise ValueError(f"keys[{index}] is at {after[0]:g} s, before the key ahead of it")
        return self


class PositionKeys(Keys):
    keys: list[Annotated[tuple[Number, Vector], BeforeValidator(_pair)]] = Field(min_length=1)


class RotationKeys(Keys):
    keys: list[Annotated[tuple[Number, Rotation], BeforeValidator(_pair)]] = Field(min_length=1)


class WeightKeys(Keys):
    keys: list[Annotated[tuple[Number, Fraction], BeforeValidator(_pair)]] = Field(min_length=1)


KeyedPosition = Annotated[
    Annotated[Vector, branch("plain")] | Annotated[PositionKeys, branch("keyed")],
    branch_by(_keyed_or_not),
]
KeyedRotation = Annotated[
    Annotated[Rotation, branch("plain")] | Annotated[RotationKeys, branch("keyed")],
    branch_by(_keyed_or_not),
]
KeyedWeight = Annotated[
    Annotated[Fraction, branch("plain")] | Annotated[WeightKeys, branch("keyed")],
    branch_by(_keyed_or_not),
]
TargetSpec = Annotated[
    Annotated[Name, branch("text")]
    | Annotated[Vector, branch("plain")]
    | Annotated[PositionKeys, branch("object")],
    branch_by(shape_of),
]


Degrees = Annotated[float, Field(ge=-360, le=360)]
HalfTurn = Annotated[float, Field(ge=0, le=180)]


RotationSpec = Euler | list[float]


def keyed_numbers(spec: float | list[float] | PositionKeys | WeightKeys) -> Keyed:
    if not isinstance(spec, Keys):
        return constant(np.atleast_1d(spec))
    values = np.array([np.atleast_1d(value) for _, value in spec.keys], dtype=float).T
    return _keyed(spec, values, np.diff(values, append=values[:, -1:]))


def keyed_rotation(spec: RotationSpec | RotationKeys) -> Keyed:
    if not isinstance(spec, Keys):
        return constant(quaternion(spec)[:, 0])
    keys = [value for _, value in spec.keys]
    steps = [
        _step(before, after) for before, after in zip(keys, [*keys[1:], keys[-1]], strict=True)
    ]
    return _keyed(spec, np.hstack([quaternion(key) for key in keys]), np.hstack(steps))


def quaternion(spec: RotationSpec) -> Floats:
    """(4, 1)"""
    if isinstance(spec, list) and len(spec) == 4:
        return quaternions.normalise(column(spec))
    angles = _as_euler(spec)
    return quaternions.from_euler(np.radians(column(angles.euler)), angles.order)


def direction(spec: str | Sequence[float]) -> Floats:
    """(3, 1), unit. The schema has already turned a name such as "+z" into numbers."""
    return vectors.unit(column(map(float, spec)))


def target(scene: Scene, spec: str | list[float] | PositionKeys) -> Target:
    return scene.attachment(spec) if isinstance(spec, str) else keyed_numbers(spec)


def _as_euler(spec: RotationSpec) -> Euler:
    return spec if isinstance(spec, Euler) else Euler(euler=spec)


def _step(before: RotationSpec, after: RotationSpec) -> Floats:
    """The turn from one key to the next: the short way, unless just one angle says how far."""
    parts, nearby = 1.0, after
    if all(isinstance(key, Euler) or len(key) == 3 for key in (before, after)):
        start, end = _as_euler(before), _as_euler(after)
        change = np.subtract(end.euler, start.euler)
        if start.order == end.order and np.count_nonzero(change) == 1:
            parts = np.ceil(np.abs(change).max() / 90.0)
            nearby = Euler(euler=(start.euler + change / parts).tolist(), order=start.order)
    step = quaternions.relative(quaternion(before), quaternion(nearby))
    return quaternions.to_rotation_vector(step) * parts


def _keyed(spec: Keys, values: Floats, steps: Floats) -> Keyed:
    return Keyed(
        np.array([time for time, _ in spec.keys]), values, steps, spec.interpolation, spec.loop
    )
