import numpy as np
from numpy.testing import assert_allclose

from iktools.rig.skin import Mesh, Skin, posed_vertices

RANDOM = np.random.default_rng(0)
WORLD, BINDS = RANDOM.normal(size=(3, 4, 3)), RANDOM.normal(size=(3, 4, 2))
VERTICES = RANDOM.normal(size=(3, 3))


def moved(transform, points):
    return transform[:, :3] @ points + transform[:, 3:]


def posed(skin):
    return posed_vertices(Mesh("mesh", 1, VERTICES, np.arange(3)[:, None], skin, None), WORLD)


def test_a_rigid_mesh_follows_its_node():
    assert_allclose(posed(None), moved(WORLD[..., 1], VERTICES))


def test_a_skin_blends_its_joints_by_relative_weight_and_ignores_the_node():
    weights = np.array([[0.25, 2.0, 0.0], [0.75, 2.0, 0.0]])
    skin = Skin(np.array([2, 0]), BINDS, np.array([[0, 0, 0], [1, 1, 1]]), weights)
    first = moved(WORLD[..., 2], moved(BINDS[..., 0], VERTICES))
    second = moved(WORLD[..., 0], moved(BINDS[..., 1], VERTICES))
    assert_allclose(posed(skin), first * [0.25, 0.5, 1] + second * [0.75, 0.5, 0])
