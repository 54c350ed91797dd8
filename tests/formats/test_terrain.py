import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

from iktools import capacity
from iktools.errors import InputError
from iktools.formats import load
from iktools.formats.terrain import terrain_triangles
from tests.support.gltf import TRIANGLE, GltfBuilder

SQUARE = [(0, 2, 0), (1, 2, 0), (1, 2, 1), (0, 2, 1)]
HALVES = [SQUARE[:3], [SQUARE[0], *SQUARE[2:]]]
POINTS = "".join(f"{x} {y} {z}\n" for x, y, z in SQUARE)
OBJ = "".join(f"v {line}\n" for line in POINTS.splitlines())
TEXTURED_OBJ = f"mtllib ../a.mtl\n{OBJ}vt 0 0\nvn 0 1 0\nusemtl a\nf 1/1/1 2/1/1 3/1/1 4/1/1\n"
FACETS = "".join(
    "facet normal 0 0 0\nouter loop\n"
    + "".join(f"vertex {x} {y} {z}\n" for x, y, z in half)
    + "endloop\nendfacet\n"
    for half in HALVES
)
TEXT_STL = f"solid Fußboden\n{FACETS}endsolid\n"
BINARY_STL = struct.pack("<80sI", b"solid \xff", 2) + b"".join(
    struct.pack("<12x9f2x", *np.ravel(half)) for half in HALVES
)


def ply(encoding, faces):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {encoding} 1.0\ncomment TextureFile a.png\nelement vertex 4\n{axes}"
        f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    )


BINARY_PLY = ply("binary_big_endian", 1).encode() + struct.pack(
    ">12fB4i", *np.ravel(SQUARE), 4, 0, 1, 2, 3
)
SQUARES = {
    "plain.obj": OBJ + "f 1 2 3\nf 1 3 4",
    "quad.OBJ": OBJ + "f 1 2 3 4\n",
    "textured.obj": TEXTURED_OBJ,
    "windows.obj": ("# Fußboden\n" + TEXTURED_OBJ).replace("\n", "\r\n").encode("cp1252"),
    "utf16.obj": TEXTURED_OBJ.encode("utf-16"),
    "marked.obj": (OBJ + "f 1 2 3 4").encode("utf-8-sig"),
    "spaced.obj": OBJ.replace("v ", "  v\t") + "f\t1 2 \\\n 3 4 # top\nl 1 2\n",
    "relative.obj": OBJ + "f -4 -3 -2 -1\no next\nv 9 9 9 1 0 0\n",
    "text.stl": TEXT_STL,
    "windows.stl": TEXT_STL.upper().replace("SS", "ß").replace("\n", "\r\n").encode("cp1252"),
    "odd.stl": TEXT_STL.replace("Fuß", "vertex normal ").replace("normal 0", "normal -1.#IND"),
    "binary.stl": BINARY_STL,
    "text.ply": ply("ascii", 2) + POINTS + "3 0 1 2\n3 0 2 3\n",
    "windows.ply": (ply("ascii", 1) + POINTS + "4 0 1 2 3\n").replace("\n", "\r\n"),
    "named.ply": (ply("ascii", 1) + POINTS + "4 0 1 2 3\n").replace("a.", "ä.").encode("cp1252"),
    "marked.ply": (ply("ascii", 1) + POINTS + "4 0 1 2 3\n").encode("utf-8-sig"),
    "binary.ply": BINARY_PLY,
    "newline.ply": BINARY_PLY + b"\n",
    "edges.ply": BINARY_PLY.replace(b"end_", b"element edge 1\nproperty int a\nend_") + bytes(4),
    "padded.stl": BINARY_STL + bytes(2),
}
BAD = {
    "empty.obj": ("", "empty"),
    "junk.obj": ("hello\n", "no triangles"),
    "points.obj": (OBJ, "no triangles"),
    "outside.obj": (OBJ + "f 1 2 5", "outside"),
    "words.obj": (OBJ + "f 1 2 x", "cannot be read as OBJ"),
    "zero.obj": (OBJ + "f 0 1 2", "vertex 0"),
    "short.obj": ("v 1 2\n", "fewer than three"),
    "nan.obj": (OBJ + "v nan 0 0\nf 1 2 5", "finite"),
    "flat.obj": (OBJ + "f 1 2 2", "no triangles"),
    "junk.stl": (bytes(range(1, 256)), "not text"),
    "cut.stl": (BINARY_STL[:-9], "cut short"),
    "junk.ply": ("hello\n", "cannot be read as PLY"),
    "cut.ply": (BINARY_PLY[:-3], "cut short"),
    "cut-text.ply": (ply("ascii", 2) + POINTS + "3 0 1 2\n", "cut short"),
    "outside.ply": (ply("ascii", 1) + POINTS + "3 0 1 7\n", "outside"),
}


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def corners_of(rig):
    vertices, triangles = terrain_triangles(rig)
    return vertices[:, triangles].T


@pytest.mark.parametrize("name", SQUARES)
def test_every_spelling_of_a_square_gives_its_two_triangles(tmp_path, name):
    corners = corners_of(load(write(tmp_path / name, SQUARES[name])))
    assert sorted(sorted(map(tuple, half)) for half in corners) == sorted(map(sorted, HALVES))


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_by_name(tmp_path, name):
    content, cause = BAD[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        terrain_triangles(load(write(tmp_path / name, content)))


@pytest.mark.parametrize("name", ["quad.OBJ", "binary.stl", "binary.ply"])
def test_too_many_triangles_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(capacity, "TRIANGLES", capacity.Capacity("triangles", 1))
    with pytest.raises(InputError, match="2 triangles; the limit is 1"):
        load(write(tmp_path / name, SQUARES[name]))


def area_of(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize("way", [1, -1])
def test_a_concave_face_keeps_its_gap_and_its_winding(tmp_path, suffix, start, way):
    outline = [(-3, -3), (3, -3), (3, 3), (1, 3), (1, -1), (-1, -1), (-1, 3), (-3, 3)]
    face, points = np.roll(np.arange(8), start)[::way], [f"{x} 2 {z}\n" for x, z in outline]
    text = "".join(f"v {it}" for it in points) + f"f {' '.join(map(str, face + 1))}"
    if suffix == ".ply":
        text = ply("ascii", 1).replace("vertex 4", "vertex 8") + "".join(points)
        text += f"8 {' '.join(map(str, face))}"
    areas = area_of(corners_of(load(write(tmp_path / f"u{suffix}", text))))[:, 1]
    assert (np.abs(areas).sum(), areas.sum()) == pytest.approx((28, -28 * way))


def test_a_binary_ply_may_mix_triangles_and_quads_with_other_properties(tmp_path):
    header = ply("binary_little_endian", 2).replace(
        "end_header", "property uchar red\nproperty list uchar float texcoord\nend_header"
    )
    faces = struct.pack("<B3iBB2f", 3, 0, 1, 2, 9, 2, 0, 0) + struct.pack(
        "<B4iBB", 4, 0, 1, 2, 3, 9, 0
    )
    data = header.encode() + struct.pack("<12f", *np.ravel(SQUARE)) + faces
    assert area_of(corners_of(load(write(tmp_path / "a.ply", data))))[:, 1].tolist() == [-0.5] * 3


@pytest.mark.parametrize(("on_mesh", "on_node", "height"), [([1], None, 0.5), ([1], [0.5], 0.25)])
def test_default_morph_weights_shape_the_ground(on_mesh, on_node, height):
    gltf = GltfBuilder()
    mesh = gltf.mesh(targets=[{"POSITION": gltf.accessor([(0, 0.5, 0)] * 3)}])
    gltf.json["meshes"][mesh]["weights"] = on_mesh
    gltf.node(mesh=mesh, weights=on_node)
    gltf.node(mesh=mesh, weights=[0])
    assert corners_of(gltf.rig())[:, 0, 1].tolist() == [height, 0]


def test_gltf_terrain_is_placed_by_its_nodes_and_skins():
    gltf = GltfBuilder()
    top = gltf.node(scale=[2, 2, 2])
    gltf.node(parent=top, translation=[0, 1, 0], mesh=gltf.mesh())
    skin = gltf.skin([gltf.node(translation=[5, 0, 0])])
    one_hot = [(1, 0, 0, 0)] * 4
    mesh = gltf.mesh([(9, 9, 9), *TRIANGLE], [1, 2, 3], np.zeros((4, 4)), one_hot)
    gltf.node(mesh=mesh, skin=skin, translation=[0, 0, 77])
    rig = gltf.rig()
    assert_allclose(corners_of(rig), [np.add(TRIANGLE, (5, 0, 0)), np.add(TRIANGLE, (0, 1, 0)) * 2])
    assert terrain_triangles(rig)[0].shape == (3, 6)


def test_a_gltf_without_triangles_is_refused_by_name():
    gltf = GltfBuilder()
    gltf.node(mesh=gltf.mesh(mode=0))
    with pytest.raises(InputError, match=r"model\.glb: it holds no triangles"):
        terrain_triangles(gltf.rig())
