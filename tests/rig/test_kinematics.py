import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from iktools.maths import quaternions, transforms
from iktools.maths.batches import take
from iktools.rig import kinematics
from iktools.rig.pose import Marker, Pose
from iktools.rig.skeleton import NO_PARENT, build_skeleton
from tests.support.strategies import affines

seeds = st.integers(0, 2**32 - 1)


def random_forest(seed, joints=9, frames=3):
    """A skeleton and a pose, with uneven and mirrored scales."""
    random = np.random.default_rng(seed)
    shape = (3, joints, frames)
    pose = Pose(
        random.normal(size=shape),
        quaternions.normalise(random.normal(size=(4, joints, frames))),
        random.uniform(0.5, 2, shape) * random.choice([-1, 1], shape),
    )
    parents = [int(random.integers(NO_PARENT, node)) for node in range(joints)]
    return build_skeleton([""] * joints, parents, pose), pose


@given(seeds, affines)
def test_world_is_the_product_of_matrices_down_the_hierarchy(seed, placement):
    skeleton, pose = random_forest(seed)
    world = kinematics.world_transforms(skeleton, pose, placement)
    expected = {NO_PARENT: placement[..., 0]}
    for joint, parent in enumerate(skeleton.parents):
        local = np.vstack((pose.transforms()[:, :, joint, -1], (0, 0, 0, 1)))
        expected[joint] = expected[parent] @ local
        assert_allclose(world[:, :, joint, -1], expected[joint], atol=1e-9)


@given(seeds, affines, st.integers(0, 8))
def test_one_joint_agrees_with_all_joints(seed, placement, joint):
    skeleton, pose = random_forest(seed)
    expected = kinematics.world_transforms(skeleton, pose, placement)[:, :, joint]
    assert_allclose(
        kinematics.world_transform(skeleton, pose, joint, placement), expected, atol=1e-9
    )
    tip = kinematics.world_position(skeleton, pose, Marker(joint, (0, 1, 0)), placement)
    assert_allclose(tip, expected[:, 3] + expected[:, 1], atol=1e-9)


def test_a_long_rope_adds_up():
    link = transforms.IDENTITY[:, 1], quaternions.IDENTITY, np.ones((3, 1))
    rest = Pose(*(np.repeat(part[:, None], 5000, axis=1) for part in link))
    rope = build_skeleton([""] * 5000, range(-1, 4999), rest)
    assert_allclose(kinematics.world_transforms(rope, rest)[:, 3, -1, 0], (0, 5000, 0))


def test_a_frame_alone_is_that_frame_of_a_long_sweep():
    skeleton, pose = random_forest(0, joints=40, frames=500)
    placement = np.random.default_rng(0).normal(size=(3, 4, 500))
    swept = kinematics.world_transforms(skeleton, pose, placement)
    for frame in (np.array([0]), np.array([499])):
        alone = kinematics.world_transforms(skeleton, *take((pose, placement), frame))
        assert_allclose(alone, swept[..., frame], rtol=1e-12, atol=1e-12)
