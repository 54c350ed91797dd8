"""A figure as a GLB."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygltflib

from iktools.formats.gltf.draft import Draft
from iktools.formats.gltf.keying import animation_of
from iktools.formats.gltf.writing import json_of, new_model
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats, column

from .figure import Figure, skeleton_of
from .shapes import Paint, Part, smooth_normals


def glb_of_figure(figure: Figure) -> bytes:
    skeleton, draft = skeleton_of(figure.bones), Draft({})
    model = new_model(skeleton, "iktools sample_rigs")
    for node in model.nodes:
        node.name = figure.prefix + node.name
    model.materials = [_material(paint) for paint in _paints(figure.parts)]
    if figure.skinned:
        _add_skinned_mesh(model, draft, figure)
    else:
        _add_rigid_meshes(model, draft, figure)
    draft.json = json_of(model) | draft.json
    for clip in figure.clips:
        draft.append("animations", animation_of(draft, clip))
    return draft.to_glb()


def _add_skinned_mesh(model: Any, draft: Draft, figure: Figure) -> None:
    """The vertices are in metres, so that a tool that ignores skins shows the right size."""
    count, unit = len(figure.bones), figure.unit
    to_metres = transforms.IDENTITY * unit
    model.meshes = [_mesh(draft, figure, "Body", figure.parts, to_metres)]
    binds = transforms.multiply(to_metres, _model_transforms(figure))
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :, :3] = transforms.inverse(binds).T
    accessor = draft.add_accessor(matrices.reshape(count, 16))
    model.skins = [pygltflib.Skin(joints=list(range(count)), inverseBindMatrices=accessor)]
    model.nodes += [
        pygltflib.Node(name="Armature", children=model.scenes[0].nodes, scale=[unit] * 3),
        pygltflib.Node(name="Body", mesh=0, skin=0),
    ]
    model.scenes[0].nodes = [count, count + 1]


def _add_rigid_meshes(model: Any, draft: Draft, figure: Figure) -> None:
    to_local = transforms.inverse(_model_transforms(figure))
    for node, bone in enumerate(figure.bones):
        if parts := [part for part in figure.parts if part.bones[0] == bone.name]:
            model.nodes[node].mesh = len(model.meshes)
            model.meshes.append(_mesh(draft, figure, bone.name, parts, to_local[..., [node]]))


def _model_transforms(figure: Figure) -> Floats:
    """(3, 4, bones)"""
    positions = np.hstack([column(bone.position) for bone in figure.bones])
    rotations = quaternions.normalise(np.hstack([bone.rotation for bone in figure.bones]))
    return transforms.compose(positions, rotations, np.ones_like(positions))


def _mesh(draft: Draft, figure: Figure, name: str, parts: Sequence[Part], into: Floats) -> Any:
    """One primitive for each paint. `into` (3, 4, 1) leads from model space to the mesh's."""
    primitives = []
    for paint in _paints(parts):
        part = _joined([part for part in parts if part.paint == paint])
        vertices = transforms.apply_to_point(into, part.vertices)
        arrays = {"POSITION": vertices.T, "NORMAL": smooth_normals(vertices, part.triangles).T}
        attributes = {
            key: draft.add_accessor(rows, bounds=key == "POSITION", target=pygltflib.ARRAY_BUFFER)
            for key, rows in (
                arrays | (_influences(figure, part) if figure.skinned else {})
            ).items()
        }
        corners = part.triangles.T.reshape(-1, 1).astype(np.uint16)
        primitives.append(
            pygltflib.Primitive(
                attributes=pygltflib.Attributes(**attributes),
                indices=draft.add_accessor(corners, target=pygltflib.ELEMENT_ARRAY_BUFFER),
                material=_paints(figure.parts).index(paint),
            )
        )
    return pygltflib.Mesh(name=name, primitives=primitives)


def _influences(figure: Figure, part: Part) -> dict[str, Floats]:
    index = {bone.name: node for node, bone in enumerate(figure.bones)}
    joints, weights = np.zeros((len(part.bones), 4), np.uint8), np.zeros((len(part.bones), 4))
    for vertex, names in enumerate(part.bones):
        movers = [index[name] for name in names.split("+")]
        joints[vertex, : len(movers)] = movers
        weights[vertex, : len(movers)] = 1.0 / len(movers)
    return {"JOINTS_0": joints, "WEIGHTS_0": weights}


def _joined(parts: Sequence[Part]) -> Part:
    starts = np.cumsum([0, *(len(part.bones) for part in parts[:-1])])
    return Part(
        parts[0].paint,
        np.hstack([part.vertices for part in parts]),
        np.hstack([part.triangles + start for part, start in zip(parts, starts, strict=True)]),
        [bone for part in parts for bone in part.bones],
    )


def _paints(parts: Sequence[Part]) -> list[Paint]:
    return list(dict.fromkeys(part.paint for part in parts))


def _material(paint: Paint) -> Any:
    linear = [round((channel / 255) ** 2.2, 4) for channel in bytes.fromhex(paint.srgb)]
    surface = pygltflib.PbrMetallicRoughness(
        baseColorFactor=[*linear, 1.0], metallicFactor=0.0, roughnessFactor=0.8
    )
    return pygltflib.Material(name=paint.name, pbrMetallicRoughness=surface)
