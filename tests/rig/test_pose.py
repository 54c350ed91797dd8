import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import column
from iktools.rig.pose import Marker, Pose, blend, fade


def pose_at(amount, frames=1):
    """Two joints, each moved along, turned about and grown by `amount`."""
    ones = np.ones((2, frames))
    axis = vectors.Y[:, None]
    rotation = quaternions.about(axis, ones * amount)
    return Pose(axis * ones * amount, rotation, np.full((3, 2, frames), 1.0 + amount))


def assert_pose_at(pose, amounts):
    amounts = np.broadcast_to(amounts, (2, pose.frames))
    assert_allclose(pose.translation[1], amounts, atol=1e-12)
    assert_allclose(quaternions.angle(pose.rotation), amounts, atol=1e-12)
    assert_allclose(pose.scale[0], 1 + amounts)


def test_changes_make_a_copy():
    pose = pose_at(0).held_for(3)
    changed = pose.with_rotations([1], column((1, 0, 0, 0))[:, None]).with_translation(0, vectors.X)
    assert_array_equal(changed.rotation[0], [[0, 0, 0], [1, 1, 1]])
    assert_array_equal(changed.translation[0], [[1, 1, 1], [0, 0, 0]])
    assert_pose_at(pose, 0)


def test_blend_fills_in_with_rest_and_normalises_an_excess():
    weights = [np.array([0, 1, 0.5, 0.25, 3]), np.array([0, 0, 0.5, 0.25, 1])]
    blended = blend([pose_at(1, 5), pose_at(2, 5)], weights, rest=pose_at(0.2))
    assert_pose_at(blended, [0.2, 1, 1.5, 0.85, 1.25])


def test_fade_is_exact_at_both_ends():
    incoming, solved = pose_at(0.3, 3), pose_at(1.1, 3)
    faded = fade(incoming, solved, np.array([0, 0.25, 1]))
    for part in ("translation", "rotation"):
        assert_array_equal(getattr(faded, part)[..., 0], getattr(incoming, part)[..., 0])
        assert_array_equal(getattr(faded, part)[..., 2], getattr(solved, part)[..., 2])
    assert_allclose(quaternions.angle(faded.rotation[..., 1]), 0.5)
    assert_allclose(faded.translation[1, :, 1], 0.5)


def test_fade_leaves_unsolved_joints_bit_for_bit():
    incoming = pose_at(0.3)
    solved = incoming.with_rotations([1], pose_at(1).rotation[:, [1]])
    faded = fade(incoming, solved, np.array([0.37]))
    assert_array_equal(faded.rotation[:, 0], incoming.rotation[:, 0])


def test_a_marker_offset_is_in_the_space_of_its_joint():
    world = transforms.compose(vectors.X, column((1, 0, 0, 0)), column((2, 2, 2)))
    assert_allclose(Marker(0).position(world), vectors.X)
    assert_allclose(Marker(0, (0, 1, 0)).position(world), column((1, -2, 0)))
