"""The humanoid map of a VRM 0.x, a VRM 1.0 or a VRM animation."""

from iktools.formats.gltf.document import Document
from iktools.maths import vectors
from iktools.rig.humanoid_names import ROLE_OF_HUMANOID_BONE
from iktools.rig.model import Declared
from iktools.rig.skeleton import Skeleton

_THUMB_NAMES_SINCE_1_0 = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


def read_declared(document: Document, skeleton: Skeleton) -> Declared:
    extensions = document.root.child("extensions")
    name = next((key for key in ("VRMC_vrm", "VRMC_vrm_animation", "VRM") if key in extensions), "")
    if not name:
        return Declared(unit=1.0)
    humanoid = extensions.child(name).child("humanoid")
    if name == "VRM":
        entries = {_renamed(bone.text("bone")): bone for bone in humanoid.children("humanBones")}
    else:
        by_name = humanoid.child("humanBones")
        entries = {bone: by_name.child(bone) for bone in by_name.data}
    # Exporters write -1 for an optional bone that the model lacks.
    nodes = {
        bone: document.index(entry, "node", "nodes")
        for bone, entry in entries.items()
        if entry.data.get("node") not in (None, -1)
    }
    joints = skeleton.joint_of_node
    roles = {
        role: joints[nodes[bone]]
        for bone, role in ROLE_OF_HUMANOID_BONE.items()
        if nodes.get(bone) in joints
    }
    facing = -vectors.Z if name == "VRM" else vectors.Z
    return Declared(roles, facing, True, name == "VRMC_vrm_animation", unit=1.0)


def _renamed(bone: str) -> str:
    side = "left" if bone.startswith("left") else "right"
    part = bone.removeprefix(side)
    return side + _THUMB_NAMES_SINCE_1_0[part] if part in _THUMB_NAMES_SINCE_1_0 else bone
