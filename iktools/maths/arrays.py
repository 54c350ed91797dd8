"""Array types, and moving between an array and its components."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from iktools.capacity import LARGEST_NUMBER

# The three names tell the reader what an array holds; the type checker sees one type.
Floats: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[Any]]

TINY = 1e-150
"""Added to a divisor that may be zero. Its square is still a normal float."""


def column(values: Iterable[float]) -> Floats:
    """One vector or quaternion as a batch of one, which broadcasts over any number of frames."""
    return np.array(list(values), dtype=float)[:, None]


def spread(array: Floats, frames: int) -> Floats:
    """A read-only view of `array` with its last axis broadcast to `frames`."""
    if array.shape[-1] == frames:
        return array
    return np.broadcast_to(array, (*array.shape[:-1], frames))


def clamp(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """`np.clip`, without its overhead on small arrays."""
    clamped: Floats = np.minimum(np.maximum(values, low), high)
    return clamped


def quantile(values: Floats, share: float = 0.5) -> float:
    """`np.quantile`, whose first call imports `numpy.ma`: a thirtieth of a short command."""
    ranks = np.arange(values.size)
    return float(np.interp(share * ranks[-1], ranks, np.sort(values, axis=None)))


def split(array: Floats) -> Any:
    """The components of `array`: rows for a batch, and floats for a batch of one.

    Arithmetic on floats gives the same bits as on arrays of one element, ten times sooner.
    """
    return array.ravel().tolist() if array.size == len(array) else array


def join(components: Sequence[Any], ndim: int) -> Floats:
    """The reverse of `split`: an array of `ndim` axes whose first holds `components`."""
    array = np.array(components)
    if array.ndim < ndim:
        return array.reshape(len(array), *(1,) * (ndim - array.ndim), *array.shape[1:])
    return array


def is_finite(values: Floats) -> bool:
    """Whether every number is finite, and small enough to calculate with."""
    return not values.size or bool(np.abs(values).max() <= LARGEST_NUMBER)
