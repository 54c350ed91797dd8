"""One square of ground, in each form of mesh that has a reader of its own."""

import struct

import DracoPy
import meshopt
import numpy as np

from tests.fuzz.mutations import mutated_bytes, mutated_words
from tests.support.gltf import GltfBuilder

COMMANDS = [("state", "on_case_{suffix}.json")]

_CORNERS = np.array([(-9, 0, -9), (-9, 0, 9), (9, 0, 9), (9, 0, -9)], "<f4")
_TRIANGLES = [[0, 1, 2], [0, 2, 3]]
_LINES = [" ".join(map(str, corner)) + "\n" for corner in _CORNERS]
_FACETS = "".join(
    f"facet normal 0 1 0\nouter loop\n{''.join(f'vertex {_LINES[at]}' for at in it)}endloop\n"
    for it in _TRIANGLES
)
_PLY = (
    "ply\nformat {} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
)
_BINARY_FACETS = b"".join(bytes(12) + _CORNERS[it].tobytes() + bytes(2) for it in _TRIANGLES)
_BINARY_QUAD = _CORNERS.tobytes() + struct.pack("<B4i", 4, *range(4))
FILES = [
    ("obj", "".join(f"v {line}" for line in _LINES) + "f 1/1 2/1 3/1 -1/1\n"),
    ("stl", f"solid ground\n{_FACETS}endsolid\n"),
    ("stl", bytes(80) + struct.pack("<I", 2) + _BINARY_FACETS),
    ("ply", _PLY.format("ascii") + "".join(_LINES) + "4 0 1 2 3\n"),
    ("ply", _PLY.format("binary_little_endian").encode() + _BINARY_QUAD),
]


def damaged_mesh(random):
    suffix, data = random.choice(FILES)
    if isinstance(data, str):
        data = mutated_words(data, random).encode(errors="replace")
    else:
        data = mutated_bytes(data, random)
    return suffix, f"case.{suffix}", data, COMMANDS


def packed_ground():
    """Once with Draco, and once with meshopt."""
    gltf = GltfBuilder()
    meshes = [gltf.mesh(_CORNERS, _TRIANGLES) for _ in range(2)]
    draco, other = (gltf.json["meshes"][mesh]["primitives"][0] for mesh in meshes)
    view = gltf.view(DracoPy.encode(_CORNERS, _TRIANGLES))
    packing = {"bufferView": view, "attributes": {"POSITION": 0}}
    draco["extensions"] = {"KHR_draco_mesh_compression": packing}
    views, view = gltf.json["bufferViews"], gltf.view(bytes(meshopt.encode_vertex_buffer(_CORNERS)))
    packing = views[view] | {"count": 4, "byteStride": 12, "mode": "ATTRIBUTES"}
    views[view] = {"buffer": 1, "extensions": {"EXT_meshopt_compression": packing}}
    gltf.json["accessors"][other["attributes"]["POSITION"]]["bufferView"] = view
    gltf.add("scenes", nodes=[gltf.node("ground", mesh=mesh) for mesh in meshes])
    return gltf
