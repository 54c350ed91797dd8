"""Saying where a role that was searched for came from."""

from iktools.rig.roles.body import SIDES, Role
from iktools.rig.roles.labels import Label

_PLACES = {
    "hips": "where legs and spine meet",
    "spine": "first bone above the hips",
    "spine1": "between hips and neck",
    "spine2": "last bone below the neck",
    "neck": "between chest and head",
    "head": "top of the trunk",
    "shoulder": "between chest and arm",
    "arm": "first long bone of an arm",
    "forearm": "second long bone of an arm",
    "hand": "at the end of the forearm",
    "upleg": "first long bone of a leg",
    "leg": "second long bone of a leg",
    "foot": "at the end of the shin",
    "toebase": "next after the foot",
}


def explained(role: str, joint: int, label: Label) -> Role:
    side = next((side for side in SIDES if role.startswith(side)), "")
    part = role.removeprefix(side)
    if not label.part or (not side and not part.startswith(label.part)):
        return Role(joint, "geometry", _PLACES[part])
    if not side:
        return Role(joint, "name", f'"{label.word}"')
    return Role(joint, "name", f'"{label.word}", {side} by {"name" if label.side else "place"}')
