from itertools import permutations

import numpy as np
import pytest

from iktools.maths import quaternions

each_order = pytest.mark.parametrize("order", ["".join(it) for it in permutations("XYZ")])


@each_order
def test_the_angles_give_the_rotation_back_also_in_gimbal_lock(order):
    angles = np.random.default_rng(1).uniform(-4.0, 4.0, (3, 300))
    angles["XYZ".index(order[1]), :100] = np.pi / 2 * np.tile([1, -1], 50)
    rotation = quaternions.from_euler(angles, order)
    again = quaternions.from_euler(quaternions.to_euler(rotation, order), order)
    assert quaternions.angle(quaternions.relative(rotation, again)).max() < 1e-7


@each_order
def test_a_track_runs_on_through_whole_turns(order):
    angles = np.array([[2.0], [2.5], [-3.0]]) + np.outer([9.0, 7.0, -8.0], np.linspace(0, 1, 200))
    found = quaternions.to_euler(
        quaternions.from_euler(angles, order), order, near=angles[:, :1] + 0.1
    )
    assert np.allclose(found, angles)
