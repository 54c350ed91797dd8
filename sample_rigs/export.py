"""A figure as a rig, and as a GLB."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from iktools.formats.gltf.building import draft_of
from iktools.formats.gltf.keying import animation_of
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats, column
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT, Skeleton, build_skeleton
from iktools.rig.skin import Mesh, Skin

from .figure import Figure, skeleton_of
from .shapes import Part


def glb_of_figure(figure: Figure) -> bytes:
    draft = draft_of(rig_of(figure), "iktools sample_rigs")
    for clip in figure.clips:
        draft.append("animations", animation_of(draft, clip))
    return draft.to_glb()


def rig_of(figure: Figure) -> Rig:
    """Without its clips. A skin's vertices are in metres, for tools that ignore skins."""
    skeleton, places = skeleton_of(figure.bones), _model_transforms(figure)
    skeleton = replace(skeleton, names=tuple(figure.prefix + name for name in skeleton.names))
    meshes = []
    if figure.skinned:
        skeleton, to_metres = (
            _with_armature(skeleton, figure.unit),
            transforms.IDENTITY * figure.unit,
        )
        joints = np.array([skeleton.joint_of_node[node] for node in range(len(figure.bones))])
        binds = transforms.inverse(transforms.multiply(to_metres, places))
        for part in _by_paint(figure.parts):
            skin = Skin(joints, binds, *_influences(figure, part))
            meshes.append(_mesh("Body", skeleton.names.index("Body"), part, to_metres, skin))
    else:
        for node, bone in enumerate(figure.bones):
            joint, to_local = skeleton.joint_of_node[node], transforms.inverse(places[..., [node]])
            parts = _by_paint([part for part in figure.parts if part.bones[0] == bone.name])
            meshes += [_mesh(bone.name, joint, part, to_local, None) for part in parts]
    return Rig(skeleton, has_skin=figure.skinned, read_meshes=meshes.copy)


def _with_armature(bones: Skeleton, unit: float) -> Skeleton:
    """With two more nodes: one that scales the bones to metres, and one for the mesh."""
    count, joints = len(bones), np.argsort(bones.nodes).tolist()
    above = (bones.parents[joint] for joint in joints)
    parents = [count if parent == NO_PARENT else bones.nodes[parent] for parent in above]
    rest = Pose(
        np.hstack((bones.rest.translation[:, joints], np.zeros((3, 2, 1)))),
        np.hstack((bones.rest.rotation[:, joints], np.tile(quaternions.IDENTITY[:, None], (2, 1)))),
        np.hstack((bones.rest.scale[:, joints], np.tile(column((unit, 1.0)), (3, 1, 1)))),
    )
    names = [*(bones.names[joint] for joint in joints), "Armature", "Body"]
    return build_skeleton(names, [*parents, NO_PARENT, NO_PARENT], rest, range(count))


def _model_transforms(figure: Figure) -> Floats:
    """(3, 4, bones)"""
    positions = np.hstack([column(bone.position) for bone in figure.bones])
    rotations = quaternions.normalise(np.hstack([bone.rotation for bone in figure.bones]))
    return transforms.compose(positions, rotations, np.ones_like(positions))


def _mesh(name: str, joint: int, part: Part, into: Floats, skin: Skin | None) -> Mesh:
    """`into` (3, 4, 1) leads from model space to the mesh's."""
    red, green, blue = (round((it / 255) ** 2.2, 4) for it in bytes.fromhex(part.paint.srgb))
    vertices = transforms.apply_to_point(into, part.vertices)
    return Mesh(name, joint, vertices, part.triangles, skin, (red, green, blue), part.paint.name)


def _influences(figure: Figure, part: Part) -> tuple[Floats, Floats]:
    index = {bone.name: node for node, bone in enumerate(figure.bones)}
    joints, weights = np.zeros((4, len(part.bones)), int), np.zeros((4, len(part.bones)))
    for vertex, names in enumerate(part.bones):
        movers = [index[name] for name in names.split("+")]
        joints[: len(movers), vertex] = movers
        weights[: len(movers), vertex] = 1.0 / len(movers)
    return joints, weights


def _by_paint(parts: Sequence[Part]) -> list[Part]:
    """One part for each paint."""
    paints = dict.fromkeys(part.paint for part in parts)
    return [_joined([part for part in parts if part.paint == paint]) for paint in paints]


def _joined(parts: Sequence[Part]) -> Part:
    starts = np.cumsum([0, *(len(part.bones) for part in parts[:-1])])
    return Part(
        parts[0].paint,
        np.hstack([part.vertices for part in parts]),
        np.hstack([part.triangles + start for part, start in zip(parts, starts, strict=True)]),
        [bone for part in parts for bone in part.bones],
    )
