import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from iktools.maths import quaternions, vectors
from tests.support.strategies import angles, directions, points, rotations


def matrix(rotation):
    return quaternions.to_matrix(rotation)[..., 0]


def rodrigues(axis, angle):
    skew = np.cross(np.eye(3), np.ravel(axis))
    return np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew


def assert_same_rotation(a, b):
    assert_allclose(matrix(a), matrix(b), atol=1e-9)


def test_turns_are_right_handed_and_w_comes_last():
    quarter = quaternions.about(vectors.Z, np.array([np.pi / 2]))
    assert_allclose(quarter[:, 0], [0, 0, 0.5**0.5, 0.5**0.5])
    assert_allclose(quaternions.rotate(quarter, vectors.X), vectors.Y, atol=1e-15)


@given(directions, angles)
def test_about_agrees_with_rodrigues(axis, angle):
    rotation = quaternions.about(axis, angle)
    assert_allclose(matrix(rotation), rodrigues(axis, angle), atol=1e-12)
    assert quaternions.angle(-rotation) == approx(abs(angle))


@given(rotations, rotations, points)
def test_algebra_agrees_with_matrices(a, b, vector):
    assert_allclose(matrix(quaternions.multiply(a, b)), matrix(a) @ matrix(b), atol=1e-12)
    assert_allclose(matrix(quaternions.relative(a, b)), matrix(a).T @ matrix(b), atol=1e-12)
    assert_allclose(quaternions.rotate(a, vector), matrix(a) @ vector, atol=1e-12)
    assert_allclose(quaternions.unrotate(a, vector), matrix(a).T @ vector, atol=1e-12)


@given(rotations)
def test_round_trips(rotation):
    assert_same_rotation(quaternions.from_matrix(quaternions.to_matrix(rotation)), rotation)
    vector = quaternions.to_rotation_vector(rotation)
    assert vectors.length(vector) <= np.pi + 1e-12
    assert_same_rotation(quaternions.from_rotation_vector(vector), rotation)


def test_a_zero_quaternion_normalises_to_the_identity():
    assert_array_equal(quaternions.normalise(np.zeros((4, 1))), quaternions.IDENTITY)


@given(directions, directions, st.sampled_from([1e-6, 1.0, 1e6]))
def test_between_takes_the_shortest_turn(start, end, scale):
    turn = quaternions.between(start * scale, end * scale)
    assert_allclose(quaternions.rotate(turn, start), end, atol=1e-9)
    assert quaternions.angle(turn) == approx(vectors.angle_between(start, end), abs=1e-9)


@given(directions, st.sampled_from([0, 1e-12, 1e-8, 2e-7, 1e-5]))
def test_between_handles_nearly_opposite_directions(start, offset):
    end = vectors.unit(offset * vectors.perpendicular(start) - start)
    assert_allclose(quaternions.rotate(quaternions.between(start, end), start), end, atol=1e-6)


def test_between_uses_the_given_axis_for_a_half_turn_and_ignores_zero():
    turn = quaternions.between(vectors.X, -vectors.X, half_turn_axis=vectors.X + vectors.Z)
    assert_allclose(turn[:, 0], [0, 0, 1, 0])
    assert_array_equal(quaternions.between(vectors.ZERO, vectors.X), quaternions.IDENTITY)


@given(rotations, directions, angles, st.floats(0, 1), st.sampled_from([1, -1]))
def test_slerp_turns_evenly_the_short_way(start, axis, angle, fraction, sign):
    end = sign * quaternions.multiply(start, quaternions.about(axis, angle))
    expected = matrix(start) @ rodrigues(axis, angle * fraction)
    assert_allclose(matrix(quaternions.slerp(start, end, fraction)), expected, atol=1e-9)


@given(directions, angles, angles, st.sampled_from([1, -1]))
def test_swing_twist_recovers_both(axis, swing_angle, twist_angle, sign):
    swing = quaternions.about(vectors.perpendicular(axis), swing_angle)
    rotation = sign * quaternions.multiply(swing, quaternions.about(axis, twist_angle))
    found_swing, found_twist = quaternions.swing_twist(rotation, axis)
    assert found_twist == approx(twist_angle, abs=1e-9)
    assert_same_rotation(found_swing, swing)


@pytest.mark.parametrize("order", list(map("".join, itertools.permutations("XYZ"))))
def test_euler_order_reads_left_to_right(order):
    turns = np.array([[0.3], [-1.1], [2.0]])
    about = dict(zip("XYZ", map(rodrigues, np.eye(3), turns), strict=True))
    expected = np.linalg.multi_dot([about[letter] for letter in order])
    assert_allclose(matrix(quaternions.from_euler(turns, order)), expected, atol=1e-12)


def test_unroll_undoes_sign_flips():
    smooth = quaternions.about(vectors.Y, np.linspace(0, 12, 30))
    signs = np.r_[1, np.random.default_rng(0).choice([-1, 1], 29)]
    assert_array_equal(quaternions.unroll(smooth * signs), smooth)
