"""A skinned figure as a binary FBX, much as Maya would write it.

It is in the figure's own unit, its joints are oriented by pre-rotations, and its knees are limited
to one axis. Its takes are added by the writer that users have.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from iktools.formats import decode, encode
from iktools.formats.fbx.objects import Objects
from iktools.formats.fbx.records import FOOTER_END, MAGIC, NodeRecord, Tree, record
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT
from iktools.rig.skin import Mesh

from .export import rig_of
from .figure import Figure, skeleton_of

_VERSION = 7400
_SIXTY_FRAMES_A_SECOND = 3
# The Autodesk SDK only opens a file in which these three agree.
_FILE_ID = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
_CREATED = b"1970-01-01 10:00:00:000"
_FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
_LABELS = {b"int": b"Integer", b"double": b"Number", b"Vector3D": b"Vector"}
_SCENE = record(b"Model", np.int64(0))


def fbx_of_figure(figure: Figure) -> bytes:
    objects, bones = Objects(_empty_file(figure.unit)), Rig(skeleton_of(figure.bones))
    models = _add_bones(objects, bones, figure.prefix)
    links = dict(
        zip(
            bones.skeleton.nodes,
            zip(models, bones.rest_world.transpose(2, 0, 1, 3), strict=True),
            strict=True,
        )
    )
    for mesh in rig_of(figure).meshes:
        _add_mesh(objects, replace(mesh, vertices=mesh.vertices / figure.unit), links)
    path = Path("figure.fbx")
    rig = decode(path, objects.to_bytes())
    return encode(rig, [_on(rig, clip, figure.unit) for clip in figure.clips], path).data


def _empty_file(unit: float) -> bytes:
    axes = {b"UpAxis": 1, b"FrontAxis": 2, b"CoordAxis": 0}
    settings = [
        *(_property(name, b"int", axis) for name, axis in axes.items()),
        *(_property(name + b"Sign", b"int", 1) for name in axes),
        _property(b"UnitScaleFactor", b"double", unit * 100.0),
        _property(b"TimeMode", b"enum", _SIXTY_FRAMES_A_SECOND),
    ]
    header = [record(b"FBXHeaderVersion", 1003), record(b"FBXVersion", _VERSION)]
    sections = [
        record(b"FBXHeaderExtension", children=[*header, record(b"Creator", b"iktools")]),
        NodeRecord(b"FileId", [b"R" + len(_FILE_ID).to_bytes(4, "little") + _FILE_ID]),
        record(b"CreationTime", _CREATED),
        record(b"GlobalSettings", children=[record(b"Version", 1000), _properties(*settings)]),
        record(b"Definitions", children=[record(b"Version", 100), record(b"Count", 0)]),
    ]
    version = _VERSION.to_bytes(4, "little")
    footer = _FOOTER_ID + version + bytes(120) + FOOTER_END
    return Tree(
        MAGIC + b"  \0\x1a\0" + version, NodeRecord(b"", [], sections), footer, 12
    ).to_bytes()


def _add_bones(objects: Objects, bones: Rig, prefix: str) -> list[NodeRecord]:
    skeleton, roles = bones.skeleton, Character(bones).role_joints
    models: list[NodeRecord] = []
    for joint, parent in enumerate(skeleton.parents):
        orient = np.degrees(quaternions.to_euler(skeleton.rest.rotation[:, joint], "ZYX"))
        properties = [
            _property(b"RotationActive", b"bool", 1),
            _property(b"InheritType", b"enum", 1),
            _property(b"PreRotation", b"Vector3D", *orient[:, 0]),
            _property(
                b"Lcl Translation", b"Lcl Translation", *skeleton.rest.translation[:, joint, 0]
            ),
        ]
        if joint in (roles.get("leftleg"), roles.get("rightleg")):
            locks = (b"MinY", b"MaxY", b"MinZ", b"MaxZ")
            properties += [_property(b"Rotation" + lock, b"bool", 1) for lock in locks]
        name = (prefix + skeleton.names[joint]).encode()
        children = [record(b"Version", 232), _properties(*properties)]
        models.append(objects.add(b"Model", b"Model", name, children, b"LimbNode"))
        objects.connect(models[-1], _SCENE if parent == NO_PARENT else models[parent])
        kind = [record(b"TypeFlags", b"Skeleton")]
        attribute = objects.add(b"NodeAttribute", b"NodeAttribute", b"", kind, b"LimbNode")
        objects.connect(attribute, models[-1])
    return models


def _add_mesh(objects: Objects, mesh: Mesh, links: dict[int, tuple[NodeRecord, Floats]]) -> None:
    """`links` has each of the skin's bones, with its transform in the world."""
    assert mesh.skin and mesh.colour
    name, corners = mesh.material.encode(), mesh.triangles.T.astype(np.int32)
    corners[:, 2] = ~corners[:, 2]  # which ends a face
    one_material = [
        record(b"Name", b""),
        record(b"MappingInformationType", b"AllSame"),
        record(b"ReferenceInformationType", b"IndexToDirect"),
        record(b"Materials", np.zeros(1, np.int32)),
    ]
    layer = [record(b"Type", b"LayerElementMaterial"), record(b"TypedIndex", 0)]
    shape = [
        record(b"GeometryVersion", 124),
        record(b"Vertices", mesh.vertices.T.round(4).ravel()),
        record(b"PolygonVertexIndex", corners.ravel()),
        record(b"LayerElementMaterial", 0, children=one_material),
        record(b"Layer", 0, children=[record(b"LayerElement", children=layer)]),
    ]
    look = [
        record(b"ShadingModel", b"lambert"),
        _properties(_property(b"DiffuseColor", b"Color", *mesh.colour)),
    ]
    attribute = _properties(_property(b"DefaultAttributeIndex", b"int", 0))
    model = objects.add(b"Model", b"Model", name, [record(b"Version", 232), attribute], b"Mesh")
    geometry = objects.add(b"Geometry", b"Geometry", name, shape, b"Mesh")
    skin = objects.add(b"Deformer", b"Deformer", name, [record(b"Version", 101)], b"Skin")
    objects.connect(model, _SCENE)
    objects.connect(geometry, model)
    objects.connect(objects.add(b"Material", b"Material", name, look), model)
    objects.connect(skin, geometry)
    for node, (bone, world) in links.items():
        weights = np.where(mesh.skin.influences == node, mesh.skin.weights, 0.0).sum(axis=0)
        if weights.any():
            members = [
                record(b"Indexes", np.flatnonzero(weights).astype(np.int32)),
                record(b"Weights", weights[weights > 0.0]),
                record(b"Transform", _matrix(transforms.inverse(world))),
                record(b"TransformLink", _matrix(world)),
            ]
            cluster = objects.add(b"Deformer", b"SubDeformer", b"", members, b"Cluster")
            objects.connect(cluster, skin)
            objects.connect(bone, cluster)


def _on(rig: Rig, clip: Motion, unit: float) -> Motion:
    """A clip of the figure's bare skeleton, on the rig that was read from the file."""
    own, pose = clip.skeleton, clip.pose(slice(None))
    names = [name.rpartition(":")[2] for name in rig.skeleton.names]
    joints, rest = [names.index(name) for name in own.names], rig.skeleton.rest
    translation, rotation = (
        it.repeat(pose.frames, axis=2) for it in (rest.translation, rest.rotation)
    )
    translation[:, joints], rotation[:, joints] = pose.translation * unit, pose.rotation
    return Motion.of_poses(
        Character(rig), clip.times, Pose(translation, rotation, rest.scale), clip.name
    )


def _matrix(transform: Floats) -> Floats:
    return np.vstack((transform[..., 0], (0, 0, 0, 1))).T.ravel()


def _property(name: bytes, kind: bytes, *values: Any) -> NodeRecord:
    return record(
        b"P", name, kind, _LABELS.get(kind, b""), b"A" if name.startswith(b"Lcl") else b"", *values
    )


def _properties(*properties: NodeRecord) -> NodeRecord:
    return record(b"Properties70", children=list(properties))
