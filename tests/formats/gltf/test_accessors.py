import meshopt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from iktools.errors import InputError
from iktools.formats.gltf.accessors import read_accessor
from tests.support.gltf import GltfBuilder

ROWS = np.arange(12, dtype="<f4").reshape(4, 3)


def sparse(gltf, rows, values):
    indices = {"bufferView": gltf.view(bytes(rows)), "componentType": 5121}
    values = {"bufferView": gltf.view(np.array(values, "<f4").tobytes())}
    return {"count": len(rows), "indices": indices, "values": values}


def read(gltf, expected_type="VEC3"):
    return read_accessor(gltf.document(), 0, expected_type)


def test_the_last_strided_element_needs_no_full_stride():
    gltf = GltfBuilder()
    view = gltf.view(np.arange(9, dtype="<f4").tobytes(), byteStride=20)
    gltf.accessor(ROWS[:2], bufferView=view, byteOffset=4)
    assert_array_equal(read(gltf), [(1, 2, 3), (6, 7, 8)])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_normalized_integers_span_the_unit_range(dtype):
    gltf, limits = GltfBuilder(), np.iinfo(dtype)
    gltf.accessor([limits.min, 1, limits.max], dtype, normalized=True)
    assert_allclose(read(gltf, "SCALAR")[:, 0], [np.sign(limits.min), 1 / limits.max, 1])


@pytest.mark.parametrize("has_base", [True, False])
def test_sparse_values_overwrite_the_base_or_zeros(has_base):
    gltf = GltfBuilder()
    base = {} if has_base else {"bufferView": None}
    gltf.accessor(ROWS, sparse=sparse(gltf, [2], [(7, 7, 7)]), **base)
    expected = ROWS * has_base
    expected[2] = 7
    assert_array_equal(read(gltf), expected)


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt_views_are_decoded_and_damage_is_refused(extension):
    gltf = GltfBuilder()
    view = gltf.view(bytes(meshopt.encode_vertex_buffer(ROWS)))
    packed = gltf.json["bufferViews"][view] | {"count": 4, "byteStride": 12, "mode": "ATTRIBUTES"}
    gltf.json["bufferViews"][view] = {"buffer": 1, "extensions": {extension: packed}}
    gltf.accessor(ROWS * 0, bufferView=view)
    assert_array_equal(read(gltf), ROWS)
    packed["byteLength"] -= 9
    with pytest.raises(InputError, match="meshopt data is damaged"):
        read(gltf)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"count": 5}, "needs 60 bytes, but its view has 48"),
        ({"count": 10**9, "bufferView": None}, "the limit is"),
        ({"count": -1}, "count: expected a whole number"),
        ({"componentType": 5124}, "not a glTF component type"),
        ({"type": "VEC2"}, "not VEC3"),
        ({"bufferView": 9}, "refers to bufferView 9"),
    ],
)
def test_a_bad_accessor_is_refused_by_place(fields, message):
    gltf = GltfBuilder()
    gltf.accessor(ROWS, **fields)
    with pytest.raises(InputError, match=rf"accessors\[0\].*{message}"):
        read(gltf)


def test_a_sparse_index_past_the_end_is_refused():
    gltf = GltfBuilder()
    gltf.accessor(ROWS, sparse=sparse(gltf, [4], [(7, 7, 7)]))
    with pytest.raises(InputError, match=r"sparse\.indices"):
        read(gltf)
