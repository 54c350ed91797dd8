import itertools

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import column
from tests.support.strategies import affines, points, rotations


def square(transform):
    return np.vstack((transform[..., 0], (0, 0, 0, 1)))


@given(points, rotations, points, points)
def test_compose_scales_then_rotates_then_translates(translation, rotation, scale, point):
    transform = transforms.compose(translation, rotation, scale)
    turned = quaternions.rotate(rotation, point * scale)
    assert_allclose(transforms.apply_to_vector(transform, point), turned, atol=1e-9)
    assert_allclose(transforms.apply_to_point(transform, point), turned + translation, atol=1e-9)


@given(affines, affines)
def test_algebra_agrees_with_numpy_also_under_shear(parent, child):
    product = transforms.multiply(parent, child)
    assert_allclose(square(product), square(parent) @ square(child), atol=1e-9)
    assert_allclose(square(transforms.inverse(product)) @ square(product), np.eye(4), atol=1e-7)
    determinant = np.linalg.det(square(product))
    assert transforms.determinant(product) == approx(determinant)
    assert transforms.handedness(product) * transforms.mean_scale(product) ** 3 == approx(
        determinant
    )


@given(affines)
def test_decompose_round_trips_with_any_mirror_in_x(transform):
    translation, rotation, scale = transforms.decompose(transform)
    assert (scale[1:] > 0).all()
    assert_allclose(transforms.compose(translation, rotation, scale), transform, atol=1e-9)


@pytest.mark.parametrize("scale", list(itertools.product((0, 2), repeat=3))[:-1], ids=str)
@given(rotation=rotations)
def test_a_scale_of_zero_round_trips_and_has_a_zero_inverse(scale, rotation):
    transform = transforms.compose(vectors.X, rotation, column(scale))
    assert_allclose(transforms.compose(*transforms.decompose(transform)), transform, atol=1e-9)
    assert_array_equal(transforms.inverse(transform), 0)


@given(affines, affines)
def test_under_shear_the_y_axis_keeps_its_direction(parent, child):
    sheared = transforms.multiply(parent, child)
    found = quaternions.rotate(transforms.rotation_of(sheared), vectors.Y)
    assert_allclose(found, vectors.unit(sheared[:, 1]), atol=1e-9)
