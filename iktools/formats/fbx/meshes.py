"""An FBX's meshes as triangles, with their skins: one `Mesh` for each material."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.triangulation import triangulate
from iktools.maths import transforms
from iktools.maths.arrays import Floats, is_finite
from iktools.rig.skeleton import Skeleton
from iktools.rig.skin import Mesh, Skin


def read_meshes(
    meshes: Sequence[dict[str, Any]], skeleton: Skeleton, joint_of_id: Mapping[int, int]
) -> list[Mesh]:
    """`meshes` are as `ufbx_child.describe` gives them."""
    corners, faces = (sum(len(mesh[key]) for mesh in meshes) for key in ("corners", "faces"))
    capacity.TRIANGLES.require(corners // 4 - 2 * (faces // 8))
    found: list[Mesh] = []
    for mesh in meshes:
        name = skeleton.label(joint_of_id[mesh["node"]])
        with located(f"mesh {quoted(name)}"):
            found += _parts(name, mesh, joint_of_id)
    return found


def _parts(name: str, mesh: dict[str, Any], joint_of_id: Mapping[int, int]) -> Iterator[Mesh]:
    vertices = np.frombuffer(mesh["vertices"]).reshape(-1, 3).T
    clusters = [(joint_of_id[id_], *rest) for id_, *rest in mesh["clusters"] if id_ in joint_of_id]
    skin, to_node = _skin(clusters, vertices.shape[1]), _transforms([mesh["to_node"]])
    if not all(map(is_finite, (vertices, *((skin.inverse_binds, skin.weights) if skin else ())))):
        raise InputError("a vertex, weight or bind matrix is NaN or absurdly large")
    vertices = vertices if skin else transforms.apply_to_point(to_node, vertices)
    sizes = np.frombuffer(mesh["faces"], np.uint32)[1::2].astype(np.intp)
    corners = np.frombuffer(mesh["corners"], np.uint32)[: sizes.sum()]
    materials = np.resize(np.frombuffer(mesh["face_materials"], np.uint32), len(sizes))
    for material in np.unique(materials[sizes >= 3]).tolist():
        is_own = materials == material
        triangles = triangulate(vertices, sizes[is_own], corners[is_own.repeat(sizes)])
        used, own = np.unique(triangles, return_inverse=True)
        label, colour = dict(enumerate(mesh["materials"])).get(material, ("", None))
        colour = colour and tuple(np.clip(np.nan_to_num(colour), 0.0, 1.0).tolist())
        part = skin and skin.of(used)
        triangles = own.reshape(3, -1).astype(np.int32)
        yield Mesh(
            name, joint_of_id[mesh["node"]], vertices[:, used], triangles, part, colour, label
        )


def _skin(clusters: Sequence[tuple[Any, ...]], vertex_count: int) -> Skin | None:
    """A cluster lists the vertices that follow one bone. A skin lists each vertex's bones."""
    if not clusters:
        return None
    joints, matrices, members, shares = zip(*clusters, strict=True)
    vertices, weights = np.frombuffer(b"".join(members), np.uint32), np.frombuffer(b"".join(shares))
    owners = np.arange(len(clusters)).repeat([len(it) // 4 for it in members])
    order = np.lexsort((-weights, vertices))
    order = order[(vertices[order] < vertex_count) & (weights[order] != 0.0)]
    vertices = vertices[order]
    slots = np.arange(len(order)) - vertices.searchsorted(vertices)
    shape = (int(slots.max(initial=0)) + 1, vertex_count)
    capacity.VERTEX_NUMBERS.require(2 * shape[0] * shape[1])
    skin = Skin(np.array(joints), _transforms(matrices), np.zeros(shape, np.intp), np.zeros(shape))
    skin.influences[slots, vertices], skin.weights[slots, vertices] = owners[order], weights[order]
    totals = skin.weights.sum(axis=0)  # in an FBX, weights count relative to their sum
    np.divide(skin.weights, totals, out=skin.weights, where=totals > 0.0)
    return skin


def _transforms(matrices: Sequence[Sequence[float]]) -> Floats:
    """(3, 4, count), from four columns of three each."""
    return np.array(matrices).reshape(-1, 4, 3).T
