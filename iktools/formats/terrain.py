"""Terrain: OBJ, STL and PLY files as rigs of one node, and any rig as bare triangles."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located
from iktools.formats.plain_meshes import Polygons, read_obj, read_ply, read_stl
from iktools.formats.triangulation import triangulate
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, Ints, is_finite
from iktools.maths.batches import chunks
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, build_skeleton
from iktools.rig.skin import Mesh, posed_vertices

_READERS = {".obj": read_obj, ".ply": read_ply, ".stl": read_stl}


def read(path: Path, data: bytes) -> Rig:
    """A rig of one node that holds the file's triangles. No material or texture is opened."""
    suffix = path.suffix.lower()
    try:
        with np.errstate(all="ignore"):
            polygons = _READERS[suffix](data)
    except (ValueError, LookupError, OverflowError):  # a word or a number is not what it should be
        advice = "Is it damaged? Export it again."
        raise InputError(f"cannot be read as {suffix[1:].upper()}. {advice}") from None
    mesh = Mesh(path.stem, 0, *_checked(polygons), skin=None, colour=None)
    rest = Pose(vectors.ZERO[:, None], quaternions.IDENTITY[:, None], np.ones((3, 1, 1)))
    return Rig(build_skeleton([path.stem], [NO_PARENT], rest), path=path, read_meshes=[mesh].copy)


def _checked(polygons: Polygons) -> tuple[Floats, Ints]:
    """(3, vertices) and (3, triangles)."""
    sizes, corners = polygons.sizes, polygons.corners
    if not (count := int((sizes[sizes > 2] - 2).sum())):
        raise InputError("it holds no triangles. Is it a point cloud, or cut short?")
    capacity.TRIANGLES.require(count)
    if not is_finite(polygons.vertices):
        raise InputError("a vertex is not three finite numbers of a sensible size")
    if corners.min() < 0 or corners.max() >= len(polygons.vertices):
        raise InputError(f"a face points outside the file's {len(polygons.vertices):,} vertices")
    vertices = np.ascontiguousarray(polygons.vertices.T, dtype=float)
    return vertices, triangulate(vertices, sizes, corners)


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


def _without_spare_vertices(mesh: Mesh) -> Mesh:
    """Primitives may share one long list of vertices, which should not be copied for each."""
    if mesh.vertices.shape[1] <= mesh.triangles.size:
        return mesh
    used, triangles = np.unique(mesh.triangles, return_inverse=True)
    skin = mesh.skin and mesh.skin.of(used)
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
