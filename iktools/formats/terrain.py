"""Terrain: OBJ, STL and PLY files as rigs of one node, and any rig as bare triangles."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located
from iktools.formats.text import decode_text
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, Ints, is_finite
from iktools.maths.batches import chunks
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, build_skeleton
from iktools.rig.skin import Mesh, posed_vertices

_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50
_COMMENT, _UV_AND_NORMAL = re.compile(rb"#[^\n]*"), re.compile(rb"/\S*")
_STL_NAME_OR_NORMAL = re.compile(rb"(?<=solid).+|normal.*")
_PLY_REMARK = re.compile(rb"\s*(comment|obj_info|$)")


def read(path: Path, data: bytes) -> Rig:
    """A rig of one node that holds the file's triangles. No material or texture is opened."""
    with located(path):
        parts = [
            _checked(part["vertices"], part["faces"]) for part in _parse(path.suffix.lower(), data)
        ]
        if not parts:
            raise InputError("it holds no triangles. Is it a point cloud, or cut short?")
        capacity.TRIANGLES.require(sum(triangles.shape[1] for _, triangles in parts))
    meshes = [Mesh(path.stem, 0, *part, skin=None, colour=None) for part in parts]
    rest = Pose(vectors.ZERO[:, None], quaternions.IDENTITY[:, None], np.ones((3, 1, 1)))
    return Rig(build_skeleton([path.stem], [NO_PARENT], rest), path=path, read_meshes=meshes.copy)


def terrain_triangles(rig: Rig) -> tuple[Floats, Ints]:
    """(3, vertices) and (3, triangles) of all of a rig's meshes, at rest in the file's space."""
    vertices, triangles, first = [], [], 0
    for mesh in map(_without_spare_vertices, rig.meshes):
        vertices.append(posed_vertices(mesh, rig.rest_world[..., 0]))
        triangles.append(mesh.triangles + first)
        first += mesh.vertices.shape[1]
    with located(rig.path or "the skeleton"):
        if not all(map(is_finite, vertices)):
            raise InputError("its meshes are scaled to an absurdly large size")
        if vertices:
            terrain = _joined(vertices), _joined(triangles)
            if _has_area(*terrain):
                return terrain
        raise InputError("it holds no triangles to stand on")


def _parse(suffix: str, data: bytes) -> list[dict[str, Any]]:
    """trimesh's readers give plain arrays; its Trimesh and Scene would only copy them."""
    from trimesh.exchange import obj, ply, stl

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            if suffix == ".obj":
                data = _plain_obj(data)
                loaded = obj.load_obj(io.BytesIO(data), skip_materials=True, maintain_order=True)
            elif suffix == ".ply":
                data = _plain_ply(data)
                loaded = ply.load_ply(io.BytesIO(data), skip_materials=True, fix_texture=False)
            elif _is_binary_stl(data):
                loaded = stl.load_stl_binary(io.BytesIO(data))
            else:
                loaded = stl.load_stl_ascii(io.BytesIO(_plain_stl(data)))
    except InputError:
        raise
    except Exception:  # trimesh answers a damaged file with whatever its parser trips over
        kind = suffix[1:].upper()
        advice = "Is it damaged? Export it again, with faces as triangles."
        raise InputError(f"cannot be read as {kind}. {advice}") from None
    parts = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return [part for part in parts if np.ndim(part.get("faces", ())) == 2 and len(part["faces"])]


def _is_binary_stl(data: bytes) -> bool:
    """Only its length tells: many binary files start with "solid", as text ones do."""
    count = int.from_bytes(data[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    if len(data) != _STL_HEADER_BYTES + count * _STL_TRIANGLE_BYTES:
        return False
    capacity.TRIANGLES.require(count)
    return True


def _checked(vertices: Floats, faces: Ints) -> tuple[Floats, Ints]:
    """`vertices` (vertices, 3) and `faces` (faces, corners), as a mesh holds them."""
    if vertices.shape[1:] != (3,) or vertices.dtype.kind not in "fiu" or not is_finite(vertices):
        raise InputError("a vertex is not three finite numbers of a sensible size")
    if faces.shape[1] < 3 or faces.dtype.kind not in "iu":
        raise InputError("a face is not a list of three or more vertices")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"a face points outside the file's {len(vertices):,} vertices")
    corners = faces.T.astype(np.int32)
    capacity.TRIANGLES.require(len(faces) * (len(corners) - 2))
    fan = np.broadcast_arrays(corners[:1], corners[1:-1], corners[2:])
    return np.ascontiguousarray(vertices.T, dtype=float), np.array(fan).reshape(3, -1)


def _without_spare_vertices(mesh: Mesh) -> Mesh:
    """Primitives may share one long list of vertices, which should not be copied for each."""
    if mesh.vertices.shape[1] <= mesh.triangles.size:
        return mesh
    used, triangles = np.unique(mesh.triangles, return_inverse=True)
    skin = mesh.skin and replace(
        mesh.skin, influences=mesh.skin.influences[:, used], weights=mesh.skin.weights[:, used]
    )
    triangles = triangles.reshape(3, -1).astype(np.int32)
    return replace(mesh, vertices=mesh.vertices[:, used], triangles=triangles, skin=skin)


def _joined(arrays: list[Floats]) -> Floats:
    return np.ascontiguousarray(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays, axis=1)


def _has_area(vertices: Floats, triangles: Ints) -> bool:
    for chunk in chunks(triangles.shape[1], 4096):
        a, b, c = (vertices[:, corner] for corner in triangles[:, chunk])
        if vectors.cross(b - a, c - a).any():
            return True
    return False


def _plain_obj(data: bytes) -> bytes:
    """Only the lines `v x y z` and `f a b c …`, with indices that count from the file's start.

    trimesh skips lines that are indented or use tabs, and counts negative indices from the end of
    the file rather than from their line.
    """
    text = _COMMENT.sub(b"", decode_text(data).encode(errors="replace"))
    text = _UV_AND_NORMAL.sub(b"", text.replace(b"\\\n", b" "))
    vertices, faces, vertex_count = io.BytesIO(), io.BytesIO(), 0
    for line in io.BytesIO(text):
        keyword, *words = line.split() or [b""]
        if keyword == b"v":
            vertex_count += 1
            if len(words) < 3:
                raise InputError(f"vertex {vertex_count:,} has fewer than three numbers")
            vertices.write(b"v %b\n" % b" ".join(words[:3]))
        elif keyword == b"f" and len(words) >= 3:
            face = b"f %b\n" % b" ".join(words)
            if b"-" in face or b" 0" in face:
                face = b"f %b\n" % b" ".join(_absolute(word, vertex_count) for word in words)
            faces.write(face)
    return vertices.getvalue() + faces.getvalue()


def _plain_ply(data: bytes) -> bytes:
    """Without comments, which may not be UTF-8. trimesh would also take half a text file."""
    header, end, body = data.partition(b"end_header")
    lines = [line for line in header.splitlines() if not _PLY_REMARK.match(line)]
    declared = sum(int(line.split()[2]) for line in lines if line.startswith(b"element"))
    if b"format ascii" in header and (found := body.rstrip().count(b"\n")) < declared:
        raise InputError(f"the file is cut short: it has {found:,} of {declared:,} lines of data")
    return b"\n".join([*lines, end]) + body


def _plain_stl(data: bytes) -> bytes:
    """A text STL without names and normals, which trimesh prints a traceback about if odd."""
    return _STL_NAME_OR_NORMAL.sub(b"", decode_text(data).encode(errors="replace").lower())


def _absolute(word: bytes, vertex_count: int) -> bytes:
    index = int(word)
    if index == 0 or index < -vertex_count:
        raise InputError(f"a face refers to vertex {index}, which does not exist")
    return word if index > 0 else b"%d" % (vertex_count + 1 + index)
