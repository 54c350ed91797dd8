"""Finding bones by a piece of a name, a role or an everyday word."""

from iktools.rig.character import Character
from iktools.rig.references import fold
from iktools.rig.roles import SIDES

_ROLES_OF_WORDS = {
    "pelvis": "hips",
    "hip": "hips upleg",
    "waist": "hips spine",
    "belly abdomen stomach": "spine",
    "chest": "spine1 spine2",
    "back torso trunk": "spine spine1 spine2",
    "skull face": "head",
    "clavicle collar collarbone": "shoulder",
    "shoulder": "shoulder arm",
    "upperarm bicep": "arm",
    "elbow lowerarm": "forearm",
    "wrist palm": "hand",
    "thigh upperleg": "upleg",
    "knee shin calf calves lowerleg": "leg",
    "ankle heel feet": "foot",
    "toe ball": "toebase",
}
_NAMES_OF_WORDS = {"finger": ("thumb", "index", "middle", "ring", "pinky", "little")}


def matching_bones(character: Character, query: str) -> list[int]:
    """The bones that `query` describes, in tree order. "left ankle" finds a `foot_l`."""
    skeleton, wanted = character.skeleton, fold(query)
    side = next((side for side in SIDES if wanted.startswith(side)), "")
    words = {wanted.removeprefix(side), wanted.removeprefix(side).removesuffix("s")}
    parts = words | {
        part
        for keys, roles in _ROLES_OF_WORDS.items()
        if words & set(keys.split())
        for part in roles.split()
    }
    roles = {each + part for part in parts for each in ((side,) if side else ("", *SIDES))}
    by_role = {
        joint
        for role, joint in character.role_joints.items()
        if role in roles or (wanted and wanted in role)
    }
    pieces = [wanted, *(piece for word in words for piece in _NAMES_OF_WORDS.get(word, ()))]

    def is_named(joint: int) -> bool:
        if query.startswith("@") or not wanted:
            return query == f"@{skeleton.nodes[joint]}" or query in skeleton.names[joint]
        name = fold(skeleton.names[joint])
        return any(piece in name and side in name for piece in pieces)

    return [joint for joint in skeleton.bones if joint in by_role or is_named(joint)]
