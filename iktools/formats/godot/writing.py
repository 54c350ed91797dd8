"""A Godot 4.6 scene that gives a model IK nodes, and a BoneMap."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from iktools.errors import InputError
from iktools.formats.godot.imported import ImportedModel, import_settings, node_name
from iktools.formats.godot.project import Project
from iktools.formats.godot.skeletons import rounded
from iktools.formats.godot.text import Call, section
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats, column
from iktools.rig.chains import BoneChain
from iktools.rig.humanoid_names import ROLE_OF_HUMANOID_BONE
from iktools.rig.model import Rig

_CUSTOM_DIRECTION = 7
_PROFILE = section("sub_resource", {"type": "SkeletonProfileHumanoid", "id": "profile"})


@dataclass(frozen=True, eq=False)
class IKNode:
    """Points are (3, 1), in the model's own space."""

    name: str
    chain: BoneChain
    target: Floats
    pole: Floats | None
    side: Floats | None  # the way from the limb to its pole


def godot_file(
    rig: Rig, roles: Mapping[str, int], nodes: Sequence[IKNode], output: Path
) -> tuple[str, list[str]]:
    """A BoneMap for a .tres, and otherwise a scene, with notes for the user."""
    if output.suffix.lower() == ".tres":
        if not roles:
            raise InputError("a BoneMap needs a humanoid. Write a .tscn for its IK nodes")
        return _bone_map_text(ImportedModel(rig), roles), []
    if rig.path is None or rig.path.suffix.lower() == ".bvh":
        raise InputError("Godot needs a model that it can import, such as a glTF or an FBX")
    project, path, notes = Project(output), rig.path.parent.resolve() / rig.path.name, []
    if not project.is_found and (own := Project(path)).is_found:
        project = own
        notes.append(f"The scene is for the model's project. Move it into {project.root}.")
    is_inside = path.is_relative_to(project.root)
    written = f"res://{path.relative_to(project.root).as_posix() if is_inside else path.name}"
    if not is_inside:
        notes.append(f"The scene looks for the model at {written}. Copy it to {project.root}.")
    model = ImportedModel(rig, import_settings(project, written, project.root))
    for node in nodes:
        offset = np.sort(np.abs(_tip_in_bone(model, node.chain)))
        if offset[1] > 0.02 * offset[2]:
            notes.append(f"{node.name} ends off its last bone's axes, so in Godot it ends nearby.")
    return _scene_text(model, written, roles, nodes), notes


def _bone_map_text(model: ImportedModel, roles: Mapping[str, int]) -> str:
    header = section("gd_resource", {"type": "BoneMap", "format": 3})
    return "\n".join([header, _PROFILE, section("resource", {}, _bone_map(model, roles))])


def _scene_text(
    model: ImportedModel, path: str, roles: Mapping[str, int], nodes: Sequence[IKNode]
) -> str:
    """`path` is the model's, from `res://`. The BoneMap rides along in the root's metadata."""
    name = node_name(path.rpartition("/")[2].rpartition(".")[0]) or "Model"
    sections = [
        section("gd_scene", {"format": 3}),
        section("ext_resource", {"type": "PackedScene", "path": path, "id": "model"}),
    ]
    metadata = {}
    if roles:
        declared = {"type": "BoneMap", "id": "bone_map"}
        sections += [_PROFILE, section("sub_resource", declared, _bone_map(model, roles))]
        metadata["metadata/bone_map"] = Call("SubResource", ("bone_map",))
    instance = {"name": name, "parent": ".", "instance": Call("ExtResource", ("model",))}
    sections += [section("node", {"name": "Character", "type": "Node3D"}, metadata)]
    sections += [section("node", instance)]
    for node in nodes:
        sections += _ik_sections(model, name, node)
    return "\n".join([*sections, section("editable", {"path": name})])


def _bone_map(model: ImportedModel, roles: Mapping[str, int]) -> dict[str, Any]:
    return {"profile": Call("SubResource", ("profile",))} | {
        f"bone_map/{name[0].upper()}{name[1:]}": Call("&", (model.own_name(roles[role]),))
        for name, role in ROLE_OF_HUMANOID_BONE.items()
        if role in roles
    }


def _ik_sections(model: ImportedModel, instance: str, node: IKNode) -> Iterator[str]:
    chain, name = node.chain, node_name(node.name)
    skeleton = [instance, *model.skeleton_path(chain.joints[0])]
    is_two_bone = len(chain.joints) == 2 and node.pole is not None
    markers = {"target": node.target} | ({"pole": node.pole} if is_two_bone else {})
    setting: dict[str, Any] = {
        f"{key}_node": Call("NodePath", ("../" * (len(skeleton) + 1) + f"{name}_{key}",))
        for key in markers
    }
    setting["root_bone_name"] = model.bone_name(chain.joints[0])
    if is_two_bone and node.side is not None:
        middle = chain.joints[1]
        to_bone = transforms.multiply(model.rig.rest_world[:, :, middle], model.bone_frame(middle))
        side = vectors.unit(transforms.apply_to_vector(transforms.inverse(to_bone), node.side))
        setting["middle_bone_name"] = model.bone_name(middle)
        setting["pole_direction"] = _CUSTOM_DIRECTION
        setting["pole_direction_vector"] = Call("Vector3", tuple(rounded(side)))
    setting |= _end(model, chain, is_two_bone)
    kind = "TwoBoneIK3D" if is_two_bone else "FABRIK3D"
    properties = {"setting_count": 1} | {f"settings/0/{key}": it for key, it in setting.items()}
    yield section("node", {"name": name, "type": kind, "parent": "/".join(skeleton)}, properties)
    for key, point in markers.items():
        assert point is not None
        place = rounded(point * model.applied_scale * model.root_scale)
        transform = Call("Transform3D", (1, 0, 0, 0, 1, 0, 0, 0, 1, *place))
        marker = {"name": f"{name}_{key}", "type": "Marker3D", "parent": "."}
        yield section("node", marker, {"transform": transform})


def _end(model: ImportedModel, chain: BoneChain, is_two_bone: bool) -> dict[str, Any]:
    """A tip that is no bone lies along whichever axis of the last bone is nearest to it."""
    if chain.tip_kind == "bone":
        return {"end_bone_name": model.bone_name(chain.tip.joint)}
    offset = _tip_in_bone(model, chain)
    axis = int(np.abs(offset).argmax())
    keys = {"end_bone_name": model.bone_name(chain.tip.joint)}
    return (keys | {"use_virtual_end": True} if is_two_bone else keys) | {
        "extend_end_bone": True,
        "end_bone/direction": 2 * axis + int(offset[axis] < 0.0),
        "end_bone/length": rounded(vectors.length(offset[:, None]))[0],
    }


def _tip_in_bone(model: ImportedModel, chain: BoneChain) -> Floats:
    to_bone = transforms.inverse(model.bone_frame(chain.tip.joint))
    return transforms.apply_to_vector(to_bone, column(chain.tip.offset))[:, 0]
