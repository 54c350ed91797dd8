"""Hypothesis strategies for batches of one, with the awkward cases well represented."""

import numpy as np
from hypothesis import strategies as st

from iktools.maths import transforms

_numbers = st.one_of(
    st.sampled_from([0.0, 1.0, -1.0]), st.integers(-999, 999).map(lambda n: n / 99)
)
_factors = st.one_of(st.just(1.0), st.floats(0.1, 10), st.floats(-10, -0.1))


def _columns(elements, size):
    return st.tuples(*[elements] * size).map(lambda values: np.array(values)[:, None])


def _unit_columns(size):
    return (
        _columns(_numbers, size).filter(np.any).map(lambda values: values / np.linalg.norm(values))
    )


points = _columns(_numbers, 3)
directions = _unit_columns(3)
rotations = _unit_columns(4)
angles = st.floats(-3.1, 3.1).map(lambda angle: np.array([angle]))
affines = st.builds(transforms.compose, points, rotations, _columns(_factors, 3))
