import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from iktools import capacity
from iktools.errors import InputError
from tests.support.gltf import GltfBuilder
from tests.support.strategies import affines


def bones(gltf):
    skeleton = gltf.rig().skeleton
    return [skeleton.label(joint) for joint in skeleton.bones]


@given(affines)
def test_a_matrix_is_column_major(transform):
    gltf = GltfBuilder()
    gltf.node(matrix=np.vstack((transform[..., 0], (0, 0, 0, 1))).T.ravel().tolist())
    assert_allclose(gltf.rig().rest_world[:, :, 0], transform, atol=1e-9)


def test_a_rotation_is_normalised():
    gltf = GltfBuilder()
    gltf.node(parent=gltf.node(rotation=[0, 0, 3, 3], scale=[2, 2, 2]), translation=[1, 0, 0])
    assert_allclose(gltf.rig().rest_world[:, 3, 1, 0], (0, 2, 0), atol=1e-12)


def test_bones_are_those_of_every_skin_or_else_every_node():
    gltf = GltfBuilder()
    top = gltf.node("armature")
    body, hair = gltf.node("body", top), gltf.node(parent=top)
    assert (bones(gltf), gltf.rig().has_skin) == (["armature", "body", "@2"], False)
    gltf.skin([body])
    gltf.skin([hair, body])
    assert (bones(gltf), gltf.rig().has_skin) == (["body", "@2"], True)


def test_only_the_default_scene_and_the_joints_it_wears_are_read():
    gltf = GltfBuilder()
    gltf.add("scenes", nodes=[gltf.node("other", skin=gltf.skin([0]))])
    gltf.json["scene"] = gltf.add("scenes", nodes=[gltf.node(skin=gltf.skin([gltf.node("hips")]))])
    assert bones(gltf) == ["hips"]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([{"children": [1]}, {"children": [0]}], "cycle"),
        ([{"children": [0]}], "cycle"),
        ([{"children": [2]}, {"children": [2]}, {}], "a second parent"),
        ([{"children": [5]}], "refers to node 5"),
        ([{"translation": [0, 0]}], r"nodes\[0\].translation: expected 3 numbers"),
        ([{"scale": [1, float("nan"), 1]}], "finite"),
        ([{"name": 3}], "expected text"),
        ([None], "expected an object"),
        ([{"scale": [1e12] * 3, "children": [n + 1]} for n in range(40)] + [{}], "absurdly"),
        ([{}] * (capacity.NODES.most + 1), "100,001 nodes; the limit is"),
    ],
)
def test_bad_nodes_are_refused(nodes, message):
    gltf = GltfBuilder()
    gltf.json["nodes"] = nodes
    with pytest.raises(InputError, match=f"model.glb: .*{message}"):
        gltf.rig()


@pytest.mark.parametrize(
    ("extension", "thumb", "version"),
    [
        ("VRM", "leftThumbProximal", 0),
        ("VRMC_vrm", "leftThumbMetacarpal", 1),
        ("VRMC_vrm_animation", "leftThumbMetacarpal", 1),
    ],
)
def test_every_vrm_map_reads_in_the_names_of_1_0(extension, thumb, version):
    gltf = GltfBuilder()
    gltf.json["nodes"] = [{}, {"children": [0]}, {"children": [1]}]
    nodes = {"hips": 2, "leftLowerArm": 1, thumb: 0, "jaw": -1}
    entries = {bone: {"node": node} for bone, node in nodes.items()}
    if version == 0:
        entries = [{"bone": bone, **entry} for bone, entry in entries.items()]
    gltf.json["extensions"] = {extension: {"humanoid": {"humanBones": entries}}}
    rig = gltf.rig()
    assert rig.declared.roles == {"hips": 0, "leftforearm": 1, "lefthandthumb1": 2}
    assert rig.declared.facing[2, 0] == (1 if version else -1)
    assert rig.declared.clips_by_role == ("animation" in extension)
