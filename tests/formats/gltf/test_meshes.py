import DracoPy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from iktools.errors import InputError
from iktools.rig.skin import posed_vertices
from tests.support.gltf import TRIANGLE, GltfBuilder
from tests.support.real_rigs import each_real_rig, real_rig

FIVE = np.arange(15).reshape(5, 3)
FIRST_SLOT = [(1, 0, 0, 0)] * 3


def holding(*arguments, **options):
    gltf = GltfBuilder()
    gltf.node("thing", mesh=gltf.mesh(*arguments, **options))
    return gltf


def skinned(joints=FIRST_SLOT, weights=FIRST_SLOT, inverse_binds=None):
    gltf = holding(joints=joints, weights=weights)
    bones = gltf.chain({"hip": (0, 1, 0), "knee": (0, 2, 0)})
    gltf.json["nodes"][0]["skin"] = gltf.skin(bones, inverse_binds)
    return gltf


def primitive_of(gltf):
    return gltf.json["meshes"][0]["primitives"][0]


def at_rest(gltf):
    rig = gltf.rig()
    (mesh,) = rig.meshes
    return posed_vertices(mesh, rig.rest_world[..., 0])[:, mesh.triangles].T


@pytest.mark.parametrize("indices", [None, [4, 2, 0, 1, 3]])
@pytest.mark.parametrize(
    ("mode", "corners"),
    [
        (4, [(0, 1, 2)]),
        (5, [(0, 1, 2), (1, 3, 2), (2, 3, 4)]),
        (6, [(0, 1, 2), (0, 2, 3), (0, 3, 4)]),
    ],
)
def test_lists_strips_and_fans(mode, corners, indices):
    expected = FIVE[indices or range(5)][np.array(corners)]
    assert_array_equal(at_rest(holding(FIVE, indices, mode=mode)), expected)


@pytest.mark.parametrize("mode", range(4))
def test_points_and_lines_are_skipped(mode):
    assert holding(mode=mode).rig().meshes == []


def test_quantized_positions():
    gltf = holding()
    quantized = gltf.accessor(np.multiply(TRIANGLE, -32767), "i2", normalized=True)
    primitive_of(gltf)["attributes"]["POSITION"] = quantized
    assert_array_equal(at_rest(gltf), [np.negative(TRIANGLE)])


def test_name_and_colour():
    gltf = holding(material=0)
    gltf.add("materials", pbrMetallicRoughness={"baseColorFactor": [0.5, 0, 2, 1]})
    (mesh,) = gltf.rig().meshes
    assert (mesh.name, mesh.colour) == ("thing", (0.5, 0, 1))
    assert holding().rig().meshes[0].colour is None


def test_every_set_of_weights_counts_and_unweighted_slots_are_ignored():
    binds = np.array([np.eye(4)] * 2)
    binds[1, 0, 3] = 8
    gltf = skinned([(0, 99, 0, 0, 1, 0, 0, 0)] * 3, [(0.75, 0, 0, 0, 0.25, 0, 0, 0)] * 3, binds)
    assert_allclose(at_rest(gltf), [np.add(TRIANGLE, (2, 1.5, 0))])


def test_draco_holds_positions_triangles_and_weights():
    gltf = skinned()
    slots = np.array(FIRST_SLOT, "u1")
    data = DracoPy.encode(
        np.array(TRIANGLE, "f4"), [(0, 1, 2)], generic_attributes={5: slots, 6: slots * 255}
    )
    identifiers = {"JOINTS_0": 5, "WEIGHTS_0": 6}
    identifiers["POSITION"] = DracoPy.decode(data).get_attribute_by_type(0)["unique_id"]
    draco = {"bufferView": gltf.view(data), "attributes": identifiers}
    primitive_of(gltf)["extensions"] = {"KHR_draco_mesh_compression": draco}
    for accessor in gltf.json["accessors"]:
        del accessor["bufferView"]
    gltf.json["accessors"][2]["normalized"] = True
    assert_allclose(sorted(at_rest(gltf)[0].tolist()), np.add(sorted(TRIANGLE), (0, 3, 0)))
    assert gltf.rig().meshes[0].skin.weights.max() == 1
    draco["bufferView"] = gltf.view(data[:20])
    with pytest.raises(InputError, match="Draco data is damaged"):
        at_rest(gltf)


def test_draco_joints_that_were_quantised_as_floats_are_rounded():
    gltf = skinned()
    slots = np.array(FIRST_SLOT, "f4")
    data = DracoPy.encode(
        np.array(TRIANGLE, "f4"), [(0, 1, 2)], generic_attributes={5: slots * 0.998, 6: slots}
    )
    identifiers = {"JOINTS_0": 5, "WEIGHTS_0": 6}
    identifiers["POSITION"] = DracoPy.decode(data).get_attribute_by_type(0)["unique_id"]
    draco = {"bufferView": gltf.view(data), "attributes": identifiers}
    primitive_of(gltf)["extensions"] = {"KHR_draco_mesh_compression": draco}
    assert_allclose(sorted(at_rest(gltf)[0].tolist()), np.add(sorted(TRIANGLE), (0, 3, 0)))


def test_gpu_instances_are_repeated():
    gltf = holding()
    attributes = {
        "TRANSLATION": gltf.accessor([(0, 1, 0), (0, 5, 0)]),
        "SCALE": gltf.accessor([(1, 1, 1), (2, 2, 2)]),
    }
    gltf.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    triangle = np.array(TRIANGLE)
    assert_allclose(at_rest(gltf), [np.add(triangle, (0, 1, 0)), np.add(2 * triangle, (0, 5, 0))])


def test_nodes_share_a_mesh_and_each_counts_towards_the_limit():
    gltf = holding()
    gltf.node(mesh=0)
    first, second = gltf.rig().meshes
    assert first.vertices is second.vertices
    gltf.json["accessors"][0]["count"] = 33_000_000
    with pytest.raises(InputError, match="22,000,000 triangles; the limit is"):
        at_rest(gltf)


@pytest.mark.parametrize(
    ("gltf", "message"),
    [
        (holding(indices=[0, 1, 3]), "indices: point outside its 3 vertices"),
        (holding([(0, 0, np.nan)] * 3), "NaN"),
        (holding(mode=7), "not a glTF primitive mode"),
        (holding(material=2), "refers to material 2"),
        (skinned(joints=[(2, 0, 0, 0)] * 3), "follows joint 2 of skins"),
        (skinned(weights=FIRST_SLOT[:2]), "WEIGHTS_0: has 2 entries for 3 vertices"),
        (skinned(weights=[(np.inf, 0, 0, 0)] * 3), "infinity"),
        (skinned(inverse_binds=[np.eye(4)]), "has 1 matrices for 2 joints"),
    ],
)
def test_bad_meshes_are_refused_only_when_read(gltf, message):
    rig = gltf.rig()
    with pytest.raises(InputError, match=f"model.glb: .*{message}"):
        rig.read_meshes()


@each_real_rig(lambda entry: entry["humanoid"] and "no-mesh" not in entry["features"])
def test_a_real_body_is_about_as_large_as_its_skeleton(name):
    rig = real_rig(name)
    world = rig.rest_world[..., 0]
    body = np.hstack([posed_vertices(mesh, world) for mesh in rig.meshes])
    bones = world[:, 3, list(rig.skeleton.bones)]
    assert 0.7 < np.ptp(body, axis=1).max() / np.ptp(bones, axis=1).max() < 2
