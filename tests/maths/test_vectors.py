import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from iktools.maths import quaternions, vectors
from tests.support.strategies import angles, directions, points


@given(points, points)
def test_products_agree_with_numpy(a, b):
    assert vectors.dot(a, b) == approx((a * b).sum())
    assert vectors.length(a) == approx(np.linalg.norm(a))
    assert_allclose(vectors.cross(a, b), np.cross(a, b, axis=0), atol=1e-12)


def test_one_vector_broadcasts_over_a_batch_with_the_same_bits():
    batch = np.random.default_rng(0).normal(size=(3, 5))
    alone = [vectors.cross(batch[:, [0]], batch[:, [frame]]) for frame in range(5)]
    assert_array_equal(vectors.cross(batch[:, [0]], batch), np.hstack(alone))


@given(directions, st.sampled_from([1e-9, 1.0, 1e12]))
def test_unit_works_at_any_scale(direction, scale):
    assert_allclose(vectors.unit(direction * scale), direction, atol=1e-15)


def test_a_zero_vector_has_no_direction():
    assert_array_equal(vectors.unit(vectors.ZERO), vectors.ZERO)
    assert_array_equal(vectors.unit_or(vectors.ZERO, vectors.Z), vectors.Z)
    assert vectors.angle_between(vectors.ZERO, -np.ones((3, 1))) == 0


@given(points, directions)
def test_reject_removes_only_the_part_along_the_axis(vector, axis):
    square = vectors.reject(vector, axis)
    assert vectors.dot(square, axis) == approx(0)
    assert_allclose(vectors.cross(vector - square, axis), 0, atol=1e-12)


@given(directions)
def test_perpendicular_is_unit_and_square(direction):
    found = vectors.perpendicular(direction)
    assert vectors.length(found) == approx(1)
    assert vectors.dot(found, direction) == approx(0)


@given(directions, angles)
def test_angles_recover_a_turn(axis, angle):
    start = vectors.perpendicular(axis)
    end = quaternions.rotate(quaternions.about(axis, angle), start)
    assert vectors.angle_between(start, 3 * end) == approx(abs(angle))
    assert vectors.angle_about(axis, start + axis, end - 2 * axis) == approx(angle)


@given(angles, st.integers(-5, 5), st.floats(-9, 9))
def test_wrap_angle_removes_whole_turns(angle, turns, centre):
    assert vectors.wrap_angle(centre + angle + 2 * np.pi * turns, centre) == approx(centre + angle)


def test_smoothstep_eases_and_holds():
    eased = vectors.smoothstep(np.array([-1, 0, 0.25, 0.5, 1, 2]))
    assert_array_equal(eased, [0, 0, 0.15625, 0.5, 1, 1])
