import numpy as np
import pytest

from iktools.errors import InputError
from iktools.rig.pose import Pose
from iktools.rig.skeleton import build_skeleton

# Children come before their parents, as they may in a file.
NAMES = ["hand", "arm", "hips", "armature", "", "camera"]
PARENTS = [1, 2, 3, -1, 2, -1]


def skeleton_of(names=NAMES, parents=PARENTS, **options):
    by_node = np.arange(len(names), dtype=float)[:, None] * np.ones((4, 1, 1))
    return build_skeleton(names, parents, Pose(by_node[:3], by_node, by_node[:3]), **options)


def labels(skeleton, joints):
    return [skeleton.label(joint) for joint in joints]


def test_parents_come_first_and_each_node_keeps_its_data():
    skeleton = skeleton_of()
    assert all(parent < joint for joint, parent in enumerate(skeleton.parents))
    assert skeleton.names == tuple(NAMES[node] for node in skeleton.nodes)
    assert skeleton.rest.translation[0, :, 0].tolist() == list(skeleton.nodes)
    assert [labels(skeleton, range(6)[level]) for level, _ in skeleton.levels] == [
        ["armature", "camera"],
        ["hips"],
        ["arm", "@4"],
        ["hand"],
    ]


def test_with_no_skin_every_node_is_a_bone_listed_depth_first():
    skeleton = skeleton_of()
    assert labels(skeleton, skeleton.bones) == ["armature", "hips", "arm", "hand", "@4", "camera"]


def test_bones_are_skin_joints_and_the_nodes_between():
    skeleton = skeleton_of(skin_joints={0, 2})
    hips, arm, _ = skeleton.bones
    assert labels(skeleton, skeleton.bones) == ["hips", "arm", "hand"]
    assert (skeleton.parent_bone(hips), skeleton.parent_bone(arm)) == (None, hips)


def test_roots_drop_other_trees():
    assert set(skeleton_of(roots={3}).nodes) == {0, 1, 2, 3, 4}


def test_ancestry():
    skeleton = skeleton_of()
    hand, arm, hips, _, tail, _ = (skeleton.joint_of_node[node] for node in range(6))
    assert labels(skeleton, skeleton.lineage(arm)) == ["armature", "hips", "arm"]
    assert skeleton.path(hips, hand) == [hips, arm, hand]
    assert skeleton.children[hips] == (arm, tail)
    below = [skeleton.is_below(hand, other) for other in (hips, arm, hand, tail)]
    assert below == [True, True, False, False]


def test_a_cycle_is_named_by_a_node_in_it():
    with pytest.raises(InputError, match=r'node [12] \("loop"\) is its own ancestor'):
        skeleton_of(["hangs below", "loop", "loop"], [1, 2, 1])


def test_a_long_rope_needs_no_recursion():
    rope = skeleton_of([""] * 5000, range(-1, 4999), skin_joints={0, 4999})
    assert list(rope.bones) == rope.lineage(4999) == list(range(5000))
