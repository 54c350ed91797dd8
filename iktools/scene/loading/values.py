"""A scene file's positions, rotations, weights and targets as keyed values."""

from collections.abc import Sequence

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, column
from iktools.scene.keyed import Keyed, constant
from iktools.scene.model import Scene, Target
from iktools.scene.schema.values import Euler, Keys, PositionKeys, RotationKeys, WeightKeys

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
