"""The bone names of a humanoid in VRM 1.0, which Godot and Unity share but for letter case."""

from collections.abc import Mapping

from iktools.rig.references import fold

_CENTRE_ROLES = {
    "hips": "hips",
    "spine": "spine",
    "chest": "spine1",
    "upperChest": "spine2",
    "neck": "neck",
    "head": "head",
    "jaw": "jaw",
}
_SIDED_ROLES = {
    "Shoulder": "shoulder",
    "UpperArm": "arm",
    "LowerArm": "forearm",
    "Hand": "hand",
    "UpperLeg": "upleg",
    "LowerLeg": "leg",
    "Foot": "foot",
    "Toes": "toebase",
    "Eye": "eye",
    "ThumbMetacarpal": "handthumb1",
    "ThumbProximal": "handthumb2",
    "ThumbDistal": "handthumb3",
} | {
    finger + part: f"hand{finger.lower().replace('little', 'pinky')}{number}"
    for finger in ("Index", "Middle", "Ring", "Little")
    for number, part in enumerate(("Proximal", "Intermediate", "Distal"), start=1)
}
ROLE_OF_HUMANOID_BONE = _CENTRE_ROLES | {
    side + bone: side + role for side in ("left", "right") for bone, role in _SIDED_ROLES.items()
}


def roles_of_profile(bones: Mapping[str, str]) -> dict[str, str]:
    """{role: bone} from {a humanoid's bone name: bone}. A bone keeps the first of two roles."""
    role_of = {fold(name): role for name, role in ROLE_OF_HUMANOID_BONE.items()}
    roles: dict[str, str] = {}
    for name, bone in bones.items():
        if fold(name) in role_of and bone not in roles.values():
            roles[role_of[fold(name)]] = bone
    return roles
