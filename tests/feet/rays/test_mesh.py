import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from iktools.feet.rays import TriangleMesh, grid
from iktools.maths import quaternions
from tests.support.terrains import cast, height_field, soup

seeds = st.integers(0, 2**32 - 1)
FLOOR = [(-1, 0, -1), (3, 0, -1), (-1, 0, 3)]


def brute_force(corners, origins, directions, limit):
    """Solve every ray against every triangle, one a row, as a linear system."""
    a, b, c = np.moveaxis(corners, 1, 0)
    system = np.stack(np.broadcast_arrays(b - a, c - a, -directions[:, None]), axis=-1)
    u, v, t = np.linalg.solve(system, (origins[:, None] - a)[..., None])[..., 0].T
    t = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0) & (t <= limit), t, np.inf)
    normals = np.cross(b - a, c - a)[t.argmin(axis=0)]
    normals *= -np.sign((normals * directions).sum(axis=1, keepdims=True))
    return t.min(axis=0), (normals / np.linalg.norm(normals, axis=1, keepdims=True)).T


def mixed_scene(seed, spread):
    """Triangles of all sizes and shapes, and rays of which most are aimed at one."""
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-2.5, 0.3, (150, 1, 1)) * random.uniform(0.05, 1, (150, 1, 3))
    corners = random.uniform(-2, 2, (150, 1, 3)) + random.normal(size=(150, 3, 3)) * sizes
    aims = np.einsum("rc,rci->ri", random.dirichlet([1, 1, 1], 60), corners[:60])
    aims[:10] = random.uniform(-5, 5, (10, 3))
    directions = np.eye(3)[random.integers(3)] * random.choice([-1, 1])
    directions = (directions + spread * random.normal(size=(60, 3))) * random.uniform(0.1, 9)
    limit = np.where(random.random(60) < 0.5, np.inf, random.uniform(0, 3, 60))
    return corners, aims - directions * random.uniform(0, 2, (60, 1)), directions, limit


@pytest.mark.parametrize("spread", [0, 1e-15, 1e-3, 0.2, 100])
@given(seed=seeds, place=st.sampled_from([(1, 0), (1, 1e4), (1e-6, 0), (1e6, 0)]))
def test_agrees_with_brute_force(spread, seed, place):
    corners, origins, directions, limit = mixed_scene(seed, spread)
    distance, normal = brute_force(corners, origins, directions, limit)
    scale, shift = place
    mesh = TriangleMesh(*soup(corners * scale + shift))
    hits = cast(mesh, origins * scale + shift, directions * scale, limit)
    hit = np.isfinite(distance)
    assert hit.sum() > 10
    assert_allclose(hits.distance, distance, atol=1e-6)
    assert_allclose(hits.normal[:, hit], normal[:, hit], atol=1e-5)
    assert np.isfinite(hits.normal).all()


def test_small_batches_give_the_same_hits(monkeypatch):
    corners, *rays = mixed_scene(1, 1.0)
    whole = cast(TriangleMesh(*soup(corners)), *rays)
    monkeypatch.setattr(grid, "_BATCH", 7)
    pieces = cast(TriangleMesh(*soup(corners)), *rays)
    assert_allclose(pieces.distance, whole.distance)
    assert_allclose(pieces.normal, whole.normal)


@given(seed=seeds, shift=st.sampled_from([0, 1e4]), turned=st.booleans())
def test_every_vertex_and_edge_hits_also_on_the_border(seed, shift, turned):
    random = np.random.default_rng(seed)
    vertices, triangles = height_field(random.uniform(0, 0.1, (7, 9)), step=0.1)
    middles = (vertices[:, triangles] + vertices[:, np.roll(triangles, 1, axis=0)]) / 2
    aims = np.hstack((vertices, middles.reshape(3, -1)))
    turn = quaternions.to_matrix(quaternions.normalise(random.normal(size=(4, 1))))[..., 0]
    turn = turn if turned else np.eye(3)
    mesh = TriangleMesh(turn @ vertices + shift, triangles)
    hits = cast(mesh, (turn @ aims + shift).T + turn[:, 1], -turn[:, 1])
    assert_allclose(hits.distance, 1.0, atol=1e-8)


def test_a_ray_just_past_the_border_misses():
    mesh = TriangleMesh(*height_field(np.zeros((3, 3))))
    assert np.isinf(cast(mesh, [(-1e-5, 1, 1), (1, 1, 2.00001), (50, 1, 50)]).distance).all()


def test_both_sides_hit_with_a_normal_towards_the_origin():
    hits = cast(TriangleMesh(*soup([FLOOR])), [(0, 2, 0), (0, -3, 0)], [(0, -4, 0), (0, 1, 0)])
    assert_allclose(hits.distance, [0.5, 3])
    assert_allclose(hits.normal.T, [(0, 1, 0), (0, -1, 0)])


def test_the_range_includes_both_ends_and_nothing_behind():
    origins = [(0, 0, 0), (0, 1, 0), (0, 1.001, 0), (0, -0.001, 0)]
    hits = cast(TriangleMesh(*soup([FLOOR])), origins, limit=1.0)
    assert_array_equal(hits.distance, [0, 1, np.inf, np.inf])


@pytest.mark.parametrize("lean", [0, 1e-7])
def test_a_riser_is_never_hit(lean):
    riser = [(0, 0, -1), (0, 0, 1), (lean, 1, 0)]
    hits = cast(TriangleMesh(*soup([FLOOR, riser])), [(lean / 2, 2, 0)])
    assert_allclose(hits.distance, 2)
    assert_allclose(hits.normal.T, [(0, 1, 0)])


def test_degenerate_triangles_are_skipped():
    point, line = [(0, 1, 0)] * 3, [(-0.1, 1, -0.3), (0.2, 1, 0.6), (0.7, 1, 2.1)]
    assert_allclose(cast(TriangleMesh(*soup([point, line, FLOOR])), [(0, 2, 0)]).distance, 2)
    assert np.isinf(cast(TriangleMesh(*soup([[(0, 0, 0)] * 3])), [(0, 2, 0)]).distance)


def test_no_rays_no_triangles_and_no_direction():
    floor = TriangleMesh(*soup([FLOOR]))
    assert cast(floor, []).normal.shape == (3, 0)
    assert np.isinf(cast(TriangleMesh(*soup([])), [(0, 1, 0)]).distance)
    assert np.isinf(cast(floor, [(0, 0, 0), (0, 1, 0)], (0, 0, 0)).distance).all()


def test_huge_triangles_among_tiny_ones_cost_little_memory_and_few_tests():
    vertices, triangles = height_field(np.ones((201, 201)), step=0.001)
    huge, corners = soup([np.array(FLOOR) * 5000 - (0, depth, 0) for depth in range(4)])
    mesh = np.hstack((vertices, huge)), np.hstack((triangles, corners + vertices.shape[1]))
    origins = np.random.default_rng(0).uniform((0, 3, 0), (0.4, 3, 0.2), (1000, 3))
    tracemalloc.start()
    hits = cast(TriangleMesh(*mesh), origins)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_allclose(hits.distance, np.where(origins[:, 0] <= 0.2, 2, 3))
    assert peak < 200 * triangles.shape[1]
    down = np.tile([[0.0], [-1.0], [0.0]], 1000)
    batches = grid.Grid(*mesh, axis=1).candidates(origins.T, down, np.full(1000, np.inf))
    assert sum(len(rays) for rays, _ in batches) < 100 * len(origins)
