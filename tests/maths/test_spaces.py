import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools.maths import quaternions, transforms
from iktools.maths.arrays import column
from iktools.maths.spaces import GLTF, SPACES

each_space = pytest.mark.parametrize("space", SPACES.values(), ids=list(SPACES))


@pytest.mark.parametrize(
    ("name", "point", "rotation", "scale"),
    [
        ("gltf", (1, 2, 3), (1, 2, 3, 4), (1, 2, 3)),
        ("blender", (1, -3, 2), (1, -3, 2, 4), (1, 3, 2)),
        ("unity", (-1, 2, 3), (1, -2, -3, 4), (1, 2, 3)),
        ("unreal", (100, 300, 200), (-1, -3, -2, 4), (1, 3, 2)),
    ],
)
def test_numbers_change_as_each_importer_changes_them(name, point, rotation, scale):
    space = SPACES[name]
    assert_allclose(space.point_out(column((1, 2, 3))), column(point))
    assert_allclose(space.rotation_out(column((1, 2, 3, 4))), column(rotation))
    assert_allclose(space.scale_out(column((1, 2, 3))), column(scale))


@each_space
@pytest.mark.parametrize("batch", [(), (1,), (3,), (4, 3)])
def test_in_undoes_out_for_any_batch(space, batch):
    random = np.random.default_rng(1)
    vector, rotation = random.normal(size=(3, *batch)), random.normal(size=(4, *batch))
    assert_allclose(space.point_in(space.point_out(vector)), vector)
    assert_allclose(space.scale_in(space.scale_out(vector)), vector)
    assert_allclose(space.rotation_in(space.rotation_out(rotation)), rotation)
    assert space.angles_in(vector).shape == (4, *batch)


@each_space
def test_a_transform_moves_a_point_to_the_same_place_in_every_space(space):
    random = np.random.default_rng(2)
    origin, scale, point = random.normal(size=(3, 3, 5))
    rotation = quaternions.normalise(random.normal(size=(4, 5)))
    here = transforms.compose(origin, rotation, scale)
    there = transforms.compose(
        space.point_out(origin), space.rotation_out(rotation), space.scale_out(scale)
    )
    assert_allclose(
        transforms.apply_to_point(there, space.point_out(point)),
        space.point_out(transforms.apply_to_point(here, point)),
    )


@pytest.mark.parametrize(
    ("name", "angles", "start", "end"),
    [
        ("gltf", (90, 90, 0), (0, 1, 0), (1, 0, 0)),
        ("gltf", (90, 0, 90), (1, 0, 0), (0, 0, 1)),
        ("blender", (90, 90, 0), (0, 1, 0), (1, 0, 0)),
        ("blender", (0, 90, 90), (0, 0, 1), (0, 1, 0)),
        ("unity", (0, 90, 0), (0, 0, 1), (1, 0, 0)),  # forward turns right
        ("unity", (90, 0, 0), (0, 0, 1), (0, -1, 0)),  # forward looks down
        ("unity", (90, 0, 90), (1, 0, 0), (0, 0, 1)),
        ("unreal", (0, 0, 90), (1, 0, 0), (0, 1, 0)),  # yaw turns forward to the right
        ("unreal", (0, 90, 0), (1, 0, 0), (0, 0, 1)),  # pitch lifts the nose
        ("unreal", (90, 0, 0), (0, 1, 0), (0, 0, -1)),  # roll drops the right wing
        ("unreal", (90, 90, 90), (0, 1, 0), (0, 1, 0)),
    ],
)
def test_angles_turn_as_in_the_inspector(name, angles, start, end):
    space = SPACES[name]
    turned = quaternions.rotate(space.angles_in(column(angles)), space.point_in(column(start)))
    assert_allclose(space.point_out(turned), column(end), atol=1e-12)


def test_gltf_changes_no_bit_and_no_space_prints_a_negative_zero():
    point = np.random.default_rng(3).normal(size=(3, 4))
    assert (GLTF.point_out(GLTF.point_in(point)) == point).all()
    assert not np.signbit(SPACES["unity"].point_out(column((0, 0, 0)))).any()
