"""A new glTF of a rig that came from elsewhere: its nodes, skins, meshes and base colours."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pygltflib

from iktools.formats.gltf.draft import Draft
from iktools.formats.gltf.keying import rest_transform
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.model import Rig
from iktools.rig.skeleton import NO_PARENT, Skeleton
from iktools.rig.skin import Mesh, Skin


def draft_of(rig: Rig, generator: str) -> Draft:
    """Nodes keep their indices. It has no animations yet."""
    builder = _Builder(rig, generator)
    for joint, parts in groupby(rig.meshes, key=lambda mesh: mesh.joint):
        builder.add_mesh(joint, list(parts))
    if rig.has_skin and not builder.model.skins:
        builder.add_skin(None)  # which no mesh wears, but which says what the bones are
    builder.draft.json = json.loads(builder.model.gltf_to_json()) | builder.draft.json
    return builder.draft


class _Builder:
    def __init__(self, rig: Rig, generator: str) -> None:
        self.draft, self._rig = Draft({}), rig
        nodes, roots = _nodes(rig.skeleton), _roots(rig.skeleton, range(len(rig.skeleton)))
        if rig.has_skin and len(_roots(rig.skeleton, rig.skeleton.bones)) > 1:
            nodes.append(pygltflib.Node(name="Scene", children=roots))  # a skin needs one root
            roots = [len(nodes) - 1]
        self.model = pygltflib.GLTF2(
            asset=pygltflib.Asset(generator=generator),
            scene=0,
            scenes=[pygltflib.Scene(nodes=roots)],
            nodes=nodes,
        )
        self._looks = list(dict.fromkeys((mesh.material, mesh.colour) for mesh in rig.meshes))
        self.model.materials = [_material(*look) for look in self._looks]

    def add_mesh(self, joint: int, parts: Sequence[Mesh]) -> None:
        """The parts of one node share their skin's joints."""
        node = self.model.nodes[self._rig.skeleton.nodes[joint]]
        node.mesh, primitives = len(self.model.meshes), [self._primitive(part) for part in parts]
        self.model.meshes.append(pygltflib.Mesh(name=parts[0].name, primitives=primitives))
        if parts[0].skin:
            node.skin = self.add_skin(parts[0].skin)

    def add_skin(self, skin: Skin | None) -> int:
        """The bones that `skin` lacks are added to it, so that they stay bones."""
        skeleton, rest = self._rig.skeleton, self._rig.rest_world[..., 0]
        own = skin.joints.tolist() if skin else []
        others = sorted(set(skeleton.bones) - set(own))
        binds = transforms.inverse(rest[:, :, others])
        if skin:
            mesh_to_world = transforms.multiply(rest[:, :, own[:1]], skin.inverse_binds[..., :1])
            binds = np.dstack((skin.inverse_binds, transforms.multiply(binds, mesh_to_world)))
        matrices = np.tile(np.eye(4), (binds.shape[2], 1, 1))
        matrices[:, :, :3] = binds.T
        accessor = self.draft.add_accessor(matrices.reshape(-1, 16))
        joints = [skeleton.nodes[joint] for joint in own + others]
        self.model.skins.append(pygltflib.Skin(joints=joints, inverseBindMatrices=accessor))
        return len(self.model.skins) - 1

    def _primitive(self, mesh: Mesh) -> Any:
        arrays = {"POSITION": mesh.vertices.T, "NORMAL": _normals(mesh.vertices, mesh.triangles).T}
        arrays |= _influences(mesh.skin) if mesh.skin else {}
        attributes = {
            key: self.draft.add_accessor(
                rows, bounds=key == "POSITION", target=pygltflib.ARRAY_BUFFER
            )
            for key, rows in arrays.items()
        }
        corners = mesh.triangles.T.reshape(-1, 1)
        corners = corners.astype(np.uint16 if mesh.vertices.shape[1] < 2**16 else np.uint32)
        return pygltflib.Primitive(
            attributes=attributes,
            indices=self.draft.add_accessor(corners, target=pygltflib.ELEMENT_ARRAY_BUFFER),
            material=self._looks.index((mesh.material, mesh.colour)),
        )


def _nodes(skeleton: Skeleton) -> list[Any]:
    nodes = [pygltflib.Node() for _ in range(max(skeleton.nodes) + 1)]
    for joint, node in enumerate(skeleton.nodes):
        nodes[node] = pygltflib.Node(
            name=skeleton.names[joint] or None,
            children=[skeleton.nodes[child] for child in skeleton.children[joint]],
            **rest_transform(skeleton, joint),
        )
    return nodes


def _roots(skeleton: Skeleton, joints: Sequence[int]) -> list[int]:
    """The nodes at the top of the trees that hold `joints`."""
    tops = list(range(len(skeleton)))
    for joint, parent in enumerate(skeleton.parents):
        tops[joint] = joint if parent == NO_PARENT else tops[parent]
    return sorted({skeleton.nodes[tops[joint]] for joint in joints})


def _material(name: str, colour: tuple[float, float, float] | None) -> Any:
    surface = pygltflib.PbrMetallicRoughness(
        baseColorFactor=[*(colour or (0.8, 0.8, 0.8)), 1.0], metallicFactor=0.0, roughnessFactor=0.8
    )
    return pygltflib.Material(name=name or None, pbrMetallicRoughness=surface)


def _normals(vertices: Floats, triangles: Ints) -> Floats:
    """Smooth: each vertex's faces, weighted by their area."""
    a, b, c = (vertices[:, corner] for corner in triangles)
    normals = np.zeros_like(vertices)
    for corner in triangles:
        np.add.at(normals.T, corner, vectors.cross(b - a, c - a).T)
    return vectors.unit_or(normals, vectors.UP, 1e-30)


def _influences(skin: Skin) -> dict[str, Floats]:
    """In sets of four, with weights that sum to 1."""
    weights = np.maximum(skin.weights, 0.0)
    weights[0] += weights.sum(axis=0) == 0.0
    padding = ((0, -len(weights) % 4), (0, 0))
    weights = np.pad(weights / weights.sum(axis=0), padding)
    joints = np.where(weights > 0.0, np.pad(skin.influences, padding), 0)
    joints = joints.astype(np.uint8 if len(skin.joints) <= 256 else np.uint16)
    return {
        f"{kind}_{first // 4}": values[first : first + 4].T
        for first in range(0, len(weights), 4)
        for kind, values in (("JOINTS", joints), ("WEIGHTS", weights))
    }
