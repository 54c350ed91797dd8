"""Slicing and joining records whose arrays all end in a frames axis."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from iktools.maths.arrays import Bools, Floats, Ints, spread

Batch = TypeVar("Batch")

_CACHED_NUMBERS = 8192  # of one component: a dozen such arrays fit a core's own cache
_FRAMES_A_PIECE = 4096


def _map_arrays(function: Callable[..., Any], *batches: Any) -> Any:
    """Rebuild the first of `batches`, with each array replaced by `function` of its peers."""
    first = batches[0]
    if isinstance(first, np.ndarray):
        return function(*batches)
    if isinstance(first, tuple):
        return tuple(_map_arrays(function, *peers) for peers in zip(*batches, strict=True))
    kind: type = type(first)
    if names := _field_names(kind):
        return kind(
            **{n: _map_arrays(function, *[getattr(batch, n) for batch in batches]) for n in names}
        )
    return first


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return tuple(field.name for field in fields)


def take(batch: Batch, frames: Ints | slice) -> Batch:
    """Those frames of an array, dataclass or tuple. An array of one frame stands for all.

    A slice copies nothing.
    """

    def pick(array: Floats) -> Floats:
        if array.shape[-1] == 1:
            return array
        if isinstance(frames, slice):
            return array[..., frames]
        if 16 * frames.size < array.shape[-1] and not array.flags.c_contiguous:
            return np.ascontiguousarray(array[..., frames])  # `take` would copy all of it first
        return array.take(frames, axis=-1)

    taken: Batch = _map_arrays(pick, batch)
    return taken


def previous(values: Floats) -> Floats:
    """Each frame's previous value. The first frame repeats its own."""
    return np.concatenate((values[..., :1], values[..., :-1]), axis=-1)


def concatenate(batches: Sequence[Batch], sizes: Sequence[int]) -> Batch:
    """One batch with all the frames of `batches`, which hold `sizes` frames each."""
    if len(batches) == 1:
        return batches[0]
    joined: Batch = _map_arrays(
        lambda *arrays: np.concatenate(list(map(spread, arrays, sizes)), axis=-1), *batches
    )
    return joined


def gather(sized: Iterable[tuple[Batch, int]], frames: int, compact: bool = False) -> Batch:
    """`concatenate` for batches that come one by one, `frames` in all. None of them is kept.

    With `compact`, an array that never changes is held as one frame, and cannot be written to.
    """
    rest = iter(sized)
    first, start = next(rest)
    if start == frames:
        return first

    def blank(array: Floats) -> Floats:
        if compact:
            return spread(array[..., :1].copy(), frames)
        return np.empty((*array.shape[:-1], frames), array.dtype)

    whole: Batch = _map_arrays(partial(_filled, slice(0, start)), _map_arrays(blank, first), first)
    del first
    for batch, size in rest:
        whole = _map_arrays(partial(_filled, slice(start, start + size)), whole, batch)
        start += size
    return whole


def _filled(frames: slice, whole: Floats, part: Floats) -> Floats:
    if not whole.flags.writeable:
        if (part == whole[..., :1]).all():
            return whole
        whole = whole.copy()
    np.copyto(whole[..., frames], part)
    return whole


def piecewise(function: Callable[..., Batch], frames: int, *batches: Any) -> Batch:
    """`function(*batches)`, a few thousand frames at a time, so that its temporaries stay small.

    A frame of the result may depend on the frame before it and the one after, and on no others.
    """

    def piece(part: slice) -> tuple[Batch, int]:
        first = max(part.start - 1, 0)
        result = function(*take(batches, slice(first, part.stop + 1)))
        return take(result, slice(part.start - first, part.stop - first)), part.stop - part.start

    return gather(map(piece, chunks(frames, _FRAMES_A_PIECE)), frames)


def chunks(count: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` that cover `count` frames."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def cached_rows(count: int, frames: int) -> Iterator[slice]:
    """Slices that cover `count` joints or tracks, few enough at a time to stay in the cache."""
    return chunks(count, _CACHED_NUMBERS // max(frames, 1))


def runs(values: Ints) -> list[slice]:
    """The stretches of equal neighbours in a (frames,) array."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return list(map(slice, edges[:-1], edges[1:])) if len(values) else []


def true_runs(mask: Bools) -> list[slice]:
    """The stretches of frames where `mask` holds."""
    return [run for run in runs(mask) if mask[run.start]] if mask.any() else []


def runs_through(mask: Bools, seeds: Bools) -> Bools:
    """The stretches of `mask` that hold one of `seeds`."""
    run = np.cumsum(~mask)
    found: Bools = mask & np.isin(run, run[mask & seeds])
    return found
