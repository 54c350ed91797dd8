from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from iktools.maths import arrays, batches


@dataclass(frozen=True)
class Record:
    name: str
    moving: np.ndarray
    held: tuple[np.ndarray, ...]


def test_records_are_taken_apart_and_joined_by_frame():
    record = Record("a", np.arange(15).reshape(3, 5), (np.ones((3, 1)),))
    parts = [batches.take(record, np.array(frames)) for frames in ([0, 1], [2, 3, 4])]
    assert parts[1].held[0].shape == (3, 1)
    sized = zip(parts, [2, 3], strict=True)
    for joined in (batches.concatenate(parts, [2, 3]), batches.gather(sized, 5)):
        assert joined.name == "a"
        assert_array_equal(joined.moving, record.moving, strict=True)
        assert_array_equal(joined.held[0], np.ones((3, 5)), strict=True)


def test_a_compact_gathering_holds_one_frame_of_what_never_changes():
    parts = [((np.ones(2), np.array([1.0, late])), 2) for late in (1.0, 1.0, 5.0)]
    held, changed = batches.gather(parts, 6, compact=True)
    assert_array_equal(held, np.ones(6), strict=True)
    assert held.strides == (0,)
    assert_array_equal(changed, [1, 1, 1, 1, 1, 5])


@given(st.integers(2, 20), st.integers(1, 9))
def test_pieces_give_what_the_whole_gives(frames, size):
    values = np.arange(float(frames)) ** 3
    with patch.object(batches, "_FRAMES_A_PIECE", size):
        assert_array_equal(batches.piecewise(np.gradient, frames, values), np.gradient(values))


@given(st.integers(0, 30), st.integers(0, 9))
def test_chunks_cover_every_frame_once(count, size):
    pieces = [range(count)[chunk] for chunk in batches.chunks(count, size)]
    assert [frame for piece in pieces for frame in piece] == list(range(count))
    assert all(0 < len(piece) <= max(size, 1) for piece in pieces)


def test_runs():
    assert batches.runs(np.array([4, 4, 7, 4])) == [slice(0, 2), slice(2, 3), slice(3, 4)]
    assert batches.true_runs(np.array([1, 0, 1, 1], bool)) == [slice(0, 1), slice(2, 4)]
    assert batches.runs(np.array([])) == batches.true_runs(np.zeros(3, bool)) == []


@given(st.sampled_from([(3,), (3, 1), (3, 1, 1), (3, 4), (4, 2, 5)]))
def test_join_undoes_split(shape):
    array = np.random.default_rng(0).normal(size=shape)
    assert_array_equal(arrays.join(arrays.split(array), array.ndim), array, strict=True)
