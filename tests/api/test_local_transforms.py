import numpy as np
import pytest

import iktools
from tests.support.scenes import HUMANOID


@pytest.mark.parametrize("space", ["gltf", "unreal"])
@pytest.mark.parametrize("scale", [1, [-2, 2, 2], [1, 3, 2]])
def test_a_world_pose_gives_back_its_locals(scale, space):
    place = {"position": [1, 2, 3], "rotation": [10, 70, 0], "scale": scale, "space": space}
    bones = iktools.bones(HUMANOID, clip="walk", time=0.3, **place).bones
    world = {bone.name: (bone.position, bone.rotation) for bone in bones}
    found = iktools.local_transforms(HUMANOID, world, **place)
    for bone in bones:
        assert found[bone.name].translation == pytest.approx(bone.local.translation, abs=1e-6)
        assert abs(np.dot(found[bone.name].rotation, bone.local.rotation)) == pytest.approx(1.0)


def test_a_bone_that_is_left_out_follows_its_parent():
    rest = {bone.role: bone for bone in iktools.bones(HUMANOID).bones}
    raised = {
        it: (np.add(rest[it].position, [0, 1, 0]), rest[it].rotation) for it in ("hips", "head")
    }
    head = iktools.local_transforms(HUMANOID, raised)["head"]
    assert head.translation == pytest.approx(rest["head"].local.translation)


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"haed": ([0, 0, 0], [0, 0, 0, 1])}, "Did you mean"),
        ({"head": ([0, 0], [0, 0, 0, 1])}, "position"),
        ({"head": ([0, 0, 0], [0, 0, 0, 0])}, "zeros"),
    ],
)
def test_bad_poses(world, cause):
    with pytest.raises(iktools.InputError, match=cause):
        iktools.local_transforms(HUMANOID, world)
