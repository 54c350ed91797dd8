import struct
import subprocess
import sys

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
}
BAD = {
    "empty.obj": ("", "empty"),
    "junk.obj": ("hello\n", "no triangles"),
    "points.obj": (OBJ, "no triangles"),
    "outside.obj": (OBJ + "f 1 2 5", "cannot be read as OBJ"),
    "zero.obj": (OBJ + "f 0 1 2", "vertex 0"),
    "short.obj": ("v 1 2\n", "fewer than three"),
    "nan.obj": (OBJ + "v nan 0 0\nf 1 2 5", "finite"),
    "flat.obj": (OBJ + "f 1 2 2", "no triangles"),
    "junk.stl": (bytes(range(1, 256)), "not text"),
    "cut.stl": (BINARY_STL[:-9], "cut short"),
    "junk.ply": ("hello\n", "cannot be read as PLY"),
    "cut.ply": (BINARY_PLY[:-3], "cannot be read as PLY"),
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


def test_no_optional_package_of_trimesh_is_needed(tmp_path):
    script = (
        "import sys, pathlib\n"
        "sys.modules.update(PIL=None, scipy=None)\n"
        "from iktools.formats import load\n"
        "assert 'trimesh' not in sys.modules\n"
        "for name in sys.argv[1:]: print(len(load(pathlib.Path(name)).meshes))"
    )
    paths = [write(tmp_path / name, content) for name, content in SQUARES.items()]
    run = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("1\n" * len(paths), "")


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
