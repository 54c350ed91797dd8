"""A glTF, GLB or VRM file as a Rig, and its nodes and skins as a skeleton."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from iktools import capacity
from iktools.errors import located
from iktools.formats.fields import Fields
from iktools.formats.gltf.animations import read_clips
from iktools.formats.gltf.document import Document, unpack
from iktools.formats.gltf.extensions import unapplied
from iktools.formats.gltf.vrm import read_declared
from iktools.maths import quaternions, transforms
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton, build_skeleton
from iktools.rig.skin import Mesh

_IDENTITY_MATRIX = tuple(np.eye(4).ravel().tolist())


def read(path: Path, data: bytes) -> Rig:
    return read_rig(Document(path, *unpack(data)))


def read_rig(document: Document) -> Rig:
    with located(document.path), np.errstate(all="ignore"):
        skeleton, has_skin = _skeleton(document)
        rig = Rig(
            skeleton=skeleton,
            clips=read_clips(document, skeleton),
            path=document.path,
            has_skin=has_skin,
            declared=read_declared(document, skeleton),
            read_meshes=partial(_meshes, document, skeleton),
            original=document,
            unapplied=unapplied(document.root.children("nodes")),
        )
        rig.require_sane_size()
    return rig


def _meshes(document: Document, skeleton: Skeleton) -> Sequence[Mesh]:
    from iktools.formats.gltf.meshes import read_meshes

    with located(document.path):
        return read_meshes(document, skeleton)


def _skeleton(document: Document) -> tuple[Skeleton, bool]:
    """The default scene's skeleton, and whether a skin defines its bones."""
    capacity.NODES.require(document.count("nodes"))
    nodes = document.root.children("nodes")
    names, parents, rest = [node.text("name") for node in nodes], _parents(nodes), _rest(nodes)
    tops = _tops(build_skeleton(names, parents, rest))
    roots = {tops[node] for node in _scene_nodes(document)} or set(tops.values())
    worn = {
        document.index(node, "skin", "skins")
        for index, node in enumerate(nodes)
        if "skin" in node and tops[index] in roots
    }
    joints: set[int] = set()
    for index, skin in enumerate(document.root.children("skins")):
        members = skin.indices("joints", len(nodes), "node")
        # A clip file has a skin that no mesh wears; some exporters leave joints out of the scene.
        if index in worn or any(tops[node] in roots for node in members):
            joints.update(members)
    roots |= {tops[node] for node in joints}
    return build_skeleton(names, parents, rest, joints or None, roots), bool(joints)


def _scene_nodes(document: Document) -> list[int]:
    if not document.count("scenes"):
        return []
    index = document.index(document.root, "scene", "scenes") if "scene" in document.root else 0
    return document.item("scenes", index).indices("nodes", document.count("nodes"), "node")


def _tops(skeleton: Skeleton) -> dict[int, int]:
    """For each node, the node at the top of its tree."""
    tops: dict[int, int] = {}
    for node, parent in zip(skeleton.nodes, skeleton.parents, strict=True):
        tops[node] = node if parent == NO_PARENT else tops[skeleton.nodes[parent]]
    return tops


def _parents(nodes: list[Fields]) -> list[int]:
    parents = [NO_PARENT] * len(nodes)
    for index, node in enumerate(nodes):
        for child in node.indices("children", len(nodes), "node"):
            if parents[child] not in (NO_PARENT, index):
                cause = f"node {child} is already a child of node {parents[child]}"
                raise node.error("children", f"{cause}: a second parent, or a cycle")
            parents[child] = index
    return parents


def _rest(nodes: list[Fields]) -> Pose:
    def gather(key: str, default: tuple[float, ...], among: list[Fields]) -> np.ndarray:
        rows = np.array([node.numbers(key, default) for node in among], dtype=float)
        return rows.reshape(len(among), len(default)).T[:, :, None].copy()

    translation = gather("translation", (0.0, 0.0, 0.0), nodes)
    rotation = quaternions.normalise(gather("rotation", (0.0, 0.0, 0.0, 1.0), nodes))
    scale = gather("scale", (1.0, 1.0, 1.0), nodes)
    with_matrix = [
        index
        for index, node in enumerate(nodes)
        if node.numbers("matrix", _IDENTITY_MATRIX) != _IDENTITY_MATRIX
    ]
    if with_matrix:
        columns = gather("matrix", _IDENTITY_MATRIX, [nodes[index] for index in with_matrix])
        parts = transforms.decompose(columns.reshape(4, 4, -1, 1).swapaxes(0, 1)[:3])
        translation[:, with_matrix], rotation[:, with_matrix], scale[:, with_matrix] = parts
    return Pose(translation, rotation, scale)
