import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from iktools.feet.rays import Box, Sphere, TriangleMesh
from tests.support.terrains import cast, soup

seeds, scales = st.integers(0, 2**32 - 1), st.sampled_from([1e-6, 1.0, 1e6])
each_solid = pytest.mark.parametrize("solid", [Box((2, 2, 2)), Sphere(1)])


def box_mesh(size):
    halves = [[(-1, -1), (1, -1), (1, 1)], [(-1, -1), (1, 1), (-1, 1)]]
    faces = itertools.product(range(3), (-1, 1), halves)
    corners = [np.insert(half, axis, side, axis=1) for axis, side, half in faces]
    return TriangleMesh(*soup(np.array(corners) * size / 2))


def rays_from_outside(random):
    origins = random.normal(size=(100, 3))
    origins *= random.uniform(2, 5, (100, 1)) / np.linalg.norm(origins, axis=1, keepdims=True)
    return origins, (random.normal(0, 0.6, (100, 3)) - origins) * random.uniform(0.5, 3)


@given(seed=seeds, scale=scales, flat=st.booleans())
def test_a_box_agrees_with_its_triangles(seed, scale, flat):
    random = np.random.default_rng(seed)
    size = random.uniform(1, 2, 3) * np.roll([not flat, 1, 1], seed % 3)
    origins, directions = rays_from_outside(random)
    expected = cast(box_mesh(size), origins, directions, 2.0)
    hits = cast(Box(size * scale), origins * scale, directions * scale, 2.0)
    hit = np.isfinite(expected.distance)
    assert hit.any()
    assert_allclose(hits.distance, expected.distance)
    assert_allclose(hits.normal[:, hit], expected.normal[:, hit])


@pytest.mark.parametrize("height", [0, 0.2])
@pytest.mark.parametrize("noise", [0, 1e-16, -1e-16])
def test_edges_and_corners_of_a_box_hit_its_top(height, noise):
    rim = [(x + noise, 1, z) for x in (-0.15, 0, 0.15) for z in (-0.35, 0, 0.35)]
    hits = cast(Box((0.3, height, 0.7)), rim, (noise, -1, -noise))
    assert_allclose(hits.distance, 1 - height / 2)
    assert_array_equal(hits.normal.T, [(0, 1, 0)] * 9)


@given(seed=seeds, scale=scales)
def test_a_sphere_agrees_with_the_quadratic_formula(seed, scale):
    origins, directions = rays_from_outside(np.random.default_rng(seed))
    a, b = (directions**2).sum(axis=1), (origins * directions).sum(axis=1)
    discriminant = b * b - a * ((origins**2).sum(axis=1) - 1)
    distance = (-b - np.sqrt(np.abs(discriminant))) / a
    hit = (discriminant >= 0) & (distance >= 0)
    hits = cast(Sphere(scale), origins * scale, directions * scale)
    assert_allclose(hits.distance, np.where(hit, distance, np.inf))
    assert_allclose(hits.normal.T[hit], (origins + directions * distance[:, None])[hit], atol=1e-9)


def test_a_small_sphere_is_hit_exactly_from_far_away():
    hits = cast(Sphere(0.005), [(0.003, 1e4, 0)])
    assert_allclose(1e4 - hits.distance, 0.004, rtol=1e-8)
    assert_allclose(hits.normal.T, [(0.6, 0.8, 0)])


@each_solid
def test_rays_from_inside_beside_or_below_miss(solid):
    hits = cast(solid, [(0, 0, 0), (0, 0.999, 0), (1.00001, 3, 0), (0, -1, 0), (0, -2, 0)])
    assert np.isinf(hits.distance).all()
    assert np.isfinite(hits.normal).all()


@each_solid
def test_the_range_includes_both_ends(solid):
    hits = cast(solid, [(0, 1, 0), (0, 3, 0), (0, 3.001, 0)], (0, -2, 0), limit=1.0)
    assert_array_equal(hits.distance, [0, 1, np.inf])


@pytest.mark.parametrize("surface", [Box((2, 2, 2)), Box((2, 0, 2)), Sphere(1)])
def test_no_direction_misses_and_no_rays_give_no_hits(surface):
    assert np.isinf(cast(surface, [(0, 0, 0), (0, 1, 0), (5, 5, 5)], (0, 0, 0)).distance).all()
    assert cast(surface, []).distance.shape == (0,)
