"""A glTF's meshes, with their skins. What several nodes or primitives share is read once."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count, takewhile

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located
from iktools.formats.fields import Fields
from iktools.formats.gltf.accessors import read_accessor, require_finite
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.draft import Draft, Json
from iktools.formats.gltf.primitives import DRACO, Primitive
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats, Ints, column
from iktools.rig.model import Rig
from iktools.rig.skeleton import Skeleton
from iktools.rig.skin import Mesh, Skin

_VERTEX_DATA = 34962
_INSTANCE_DEFAULTS = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}


def read_meshes(document: Document, skeleton: Skeleton) -> list[Mesh]:
    """One mesh for each triangle primitive of each node in the skeleton."""
    nodes = [document.item("nodes", node) for node in skeleton.nodes]
    mesh_of_joint = {
        joint: document.index(node, "mesh", "meshes")
        for joint, node in enumerate(nodes)
        if "mesh" in node
    }
    primitives = {mesh: _primitives(document, mesh) for mesh in set(mesh_of_joint.values())}
    triangles = {mesh: sum(p.triangle_count for p in found) for mesh, found in primitives.items()}
    with located("meshes"):
        capacity.PRIMITIVES.require(sum(len(primitives[mesh]) for mesh in mesh_of_joint.values()))
        capacity.TRIANGLES.require(
            sum(
                triangles[mesh] * _instance_count(document, nodes[joint])
                for joint, mesh in mesh_of_joint.items()
            )
        )
    reader = _MeshReader(document, skeleton)
    return [
        reader.mesh(joint, nodes[joint], primitive)
        for joint, mesh in mesh_of_joint.items()
        for primitive in primitives[mesh]
    ]


def write_weights(draft: Draft, document: Document, rig: Rig) -> None:
    """Give `draft` the weights of the meshes that were `reweighted`."""
    accessors: dict[int, dict[str, int]] = {}  # primitives may share their weights
    for joint in sorted(rig.reweighted):
        index = document.item("nodes", rig.skeleton.nodes[joint]).integer("mesh")
        skins, changed = (mesh.skin for mesh in rig.meshes if mesh.joint == joint), {}
        for skin, primitive in zip(skins, _primitives(document, index), strict=True):
            if skin is None:
                continue
            if (key := id(skin.weights)) not in accessors:
                sets = np.split(skin.weights.T, len(skin.weights) // 4, axis=1)
                added = (draft.add_accessor(rows, target=_VERTEX_DATA) for rows in sets)
                accessors[key] = {f"WEIGHTS_{n}": it for n, it in enumerate(added)}
            old = primitive.fields.data
            changed[id(old)] = _with_attributes(old, accessors[key])
        entry = draft.json["meshes"][index]
        primitives = [changed.get(id(it), it) for it in entry["primitives"]]
        draft.json["meshes"][index] = entry | {"primitives": primitives}


def _with_attributes(primitive: Json, attributes: dict[str, int]) -> Json:
    """A copy of `primitive` with new `attributes`, which are taken out of Draco's list."""
    changed = deepcopy(primitive)
    changed["attributes"] |= attributes
    for name in attributes:
        changed.get("extensions", {}).get(DRACO, {}).get("attributes", {}).pop(name, None)
    return changed


def _primitives(document: Document, mesh: int) -> list[Primitive]:
    entries = document.item("meshes", mesh).children("primitives")
    primitives = [Primitive(document, entry) for entry in entries]
    return [primitive for primitive in primitives if primitive.triangle_count]


@dataclass(frozen=True, eq=False)
class _Weights:
    influences: Ints  # (slots, vertices)
    weights: Floats  # (slots, vertices)
    joints_needed: int


class _MeshReader:
    def __init__(self, document: Document, skeleton: Skeleton) -> None:
        self._document = document
        self._skeleton = skeleton
        self._numbers_read = 0
        self._vertices: dict[object, Floats] = {}
        self._triangles: dict[Primitive, Ints] = {}
        self._weights: dict[object, _Weights] = {}
        self._bindings: dict[int, tuple[Ints, Floats]] = {}

    def mesh(self, joint: int, node: Fields, primitive: Primitive) -> Mesh:
        entry = self._document.item("meshes", node.integer("mesh"))
        weights = _morph_weights(node if "weights" in node else entry)
        source = (primitive, weights) if any(weights) else primitive.source("POSITION")
        if source not in self._vertices:
            self._reserve(primitive, 3)
            positions = primitive.morphed(weights)
            self._vertices[source] = np.ascontiguousarray(positions.T, dtype=float)
        vertices = self._vertices[source]
        if primitive not in self._triangles:
            self._triangles[primitive] = primitive.triangles(vertices.shape[1])
        skin = self._skin(node, primitive, vertices.shape[1])
        name = self._skeleton.names[joint] or entry.text("name") or self._skeleton.label(joint)
        colour = _base_colour(self._document, primitive.fields)
        mesh = Mesh(name, joint, vertices, self._triangles[primitive], skin, colour)
        if skin or not _instancing(node).data:
            return mesh
        self._reserve(primitive, 3 * _instance_count(self._document, node))
        return _repeated(mesh, _instances(self._document, node))

    def _reserve(self, primitive: Primitive, numbers_per_vertex: int) -> None:
        self._numbers_read += primitive.vertex_count * numbers_per_vertex
        with located(primitive.fields.place):
            capacity.VERTEX_NUMBERS.require(self._numbers_read)

    def _skin(self, node: Fields, primitive: Primitive, vertex_count: int) -> Skin | None:
        sets = list(takewhile(lambda n: f"JOINTS_{n}" in primitive.attributes, count()))
        if "skin" not in node or not sets:
            return None
        index = self._document.index(node, "skin", "skins")
        if index not in self._bindings:
            self._bindings[index] = _binding(self._document, self._skeleton, index)
        joints, inverse_binds = self._bindings[index]
        names = [f"{kind}_{n}" for n in sets for kind in ("JOINTS", "WEIGHTS")]
        source = (vertex_count, *map(primitive.source, names))
        if source not in self._weights:
            self._reserve(primitive, 4 * len(names))
            self._weights[source] = _weights(primitive, names, vertex_count)
        found = self._weights[source]
        if found.joints_needed > len(joints):
            cause = f"a vertex follows joint {found.joints_needed - 1} of skins[{index}]"
            raise InputError(f"{primitive.attributes.place}: {cause}, which has only {len(joints)}")
        return Skin(joints, inverse_binds, found.influences, found.weights)


def _morph_weights(owner: Fields) -> tuple[float, ...]:
    """Those of a node or a mesh, which shape it when no clip plays."""
    return owner.numbers("weights", (0.0,) * len(owner.array("weights")))


def _weights(primitive: Primitive, names: list[str], vertex_count: int) -> _Weights:
    """`names` are those of the attributes: joints and weights in turn."""
    sets = [primitive.attribute(name, "VEC4").T for name in names]
    for name, values in zip(names, sets, strict=True):
        if values.shape[1] != vertex_count:
            cause = f"has {values.shape[1]:,} entries for {vertex_count:,} vertices"
            raise primitive.attributes.error(name, cause)
    weights = np.concatenate(sets[1::2], dtype=float)
    # Exporters leave any number in a slot that has no weight.
    influences = np.where(weights != 0.0, np.concatenate(sets[::2]), 0)
    if (influences < 0).any() or (influences % 1).any():
        raise InputError(f"{primitive.attributes.place}: its joints are not indices")
    return _Weights(influences.astype(np.intp), weights, int(influences.max()) + 1)


def _binding(document: Document, skeleton: Skeleton, index: int) -> tuple[Ints, Floats]:
    """A skin's joints, and their inverse bind matrices (3, 4, joints)."""
    skin = document.item("skins", index)
    nodes = skin.indices("joints", document.count("nodes"), "node")
    joints = np.array([skeleton.joint_of_node[node] for node in nodes], dtype=np.intp)
    if "inverseBindMatrices" not in skin:
        return joints, transforms.IDENTITY.repeat(len(nodes), axis=2)
    accessor = document.index(skin, "inverseBindMatrices", "accessors")
    columns = require_finite(read_accessor(document, accessor, "MAT4")[: len(nodes)], accessor)
    if len(columns) < len(nodes):
        cause = f"has {len(columns)} matrices for {len(nodes)} joints"
        raise skin.error("inverseBindMatrices", cause)
    return joints, columns.reshape(-1, 4, 4).T[:3].astype(float)


def _base_colour(document: Document, primitive: Fields) -> tuple[float, float, float] | None:
    if "material" not in primitive:
        return None
    material = document.item("materials", document.index(primitive, "material", "materials"))
    surface = material.child("pbrMetallicRoughness")
    if "baseColorFactor" not in surface:
        return None
    red, green, blue, _ = np.clip(surface.numbers("baseColorFactor", (1,) * 4), 0.0, 1.0).tolist()
    return red, green, blue


def _instancing(node: Fields) -> Fields:
    return node.child("extensions").child("EXT_mesh_gpu_instancing").child("attributes")


def _instance_count(document: Document, node: Fields) -> int:
    attributes = _instancing(node)
    counts = {
        document.item("accessors", document.index(attributes, name, "accessors")).integer("count")
        for name in attributes.data
    }
    if len(counts) > 1 or 0 in counts:
        raise InputError(f"{attributes.place}: expected one entry in each for every instance")
    return counts.pop() if counts else 1


def _instances(document: Document, node: Fields) -> Floats:
    """(3, 4, instances): where in the node's space its mesh is repeated."""
    attributes = _instancing(node)

    def part(name: str, default: tuple[int, ...]) -> Floats:
        if name not in attributes:
            return column(default)
        index = attributes.integer(name)
        values = read_accessor(document, index, f"VEC{len(default)}")
        return require_finite(values, index).T.astype(float)

    translation, rotation, scale = (part(*entry) for entry in _INSTANCE_DEFAULTS.items())
    return transforms.compose(translation, quaternions.normalise(rotation), scale)


def _repeated(mesh: Mesh, instances: Floats) -> Mesh:
    vertices = transforms.apply_to_point(instances[..., None], mesh.vertices[:, None])
    firsts = np.arange(instances.shape[2], dtype=np.int32)[:, None] * mesh.vertices.shape[1]
    triangles = mesh.triangles[:, None] + firsts
    return replace(mesh, vertices=vertices.reshape(3, -1), triangles=triangles.reshape(3, -1))
