"""From a rig to its body."""

from collections.abc import Mapping

import numpy as np

from iktools.maths.arrays import column
from iktools.rig.model import Rig
from iktools.rig.roles.body import ROLES, Body, Role
from iktools.rig.roles.names import name_tokens

_WORDS = {
    "hips": "hips hip pelvis",
    "spine": "spine abdomen",
    "spine1": "chest",
    "neck": "neck",
    "head": "head",
    "shoulder": "shoulder clavicle collar",
    "forearm": "forearm lowerarm armlower",
    "arm": "arm shldr",
    "hand": "hand",
    "upleg": "upleg upperleg legupper thigh",
    "leg": "leg shin calf",
    "foot": "foot",
    "toebase": "toe ball",
}


def find_body(rig: Rig, overrides: Mapping[str, int] = {}) -> Body:
    found: dict[str, Role] = {}
    for joint in rig.skeleton.bones:
        tokens = name_tokens(rig.skeleton.names[joint])
        side = "left" * bool({"l", "left"} & {*tokens}) or "right" * bool(
            {"r", "right"} & {*tokens}
        )
        for part, words in _WORDS.items():
            if side + part in ROLES and any(word in "".join(tokens) for word in words.split()):
                found.setdefault(side + part, Role(joint, "name", f'"{part}"'))
                break
    found |= {role: Role(joint, "vrm", "the VRM map") for role, joint in rig.vrm_roles.items()}
    given = {role: Role(joint, "override", "set by you") for role, joint in overrides.items()}
    found = {role: it for role, it in found.items() if it.joint not in overrides.values()} | given
    at = {role: rig.rest_world[:, 3, it.joint, 0] for role, it in found.items()}
    up, forward = column((0, 1, 0)), column((0, 0, 1))
    if not {"leftupleg", "rightupleg", "leftarm"} <= set(at):
        return Body(False, given, up, forward)
    trunk = at["leftarm"] - at["leftupleg"]
    if trunk[1] < 0.5 * np.linalg.norm(trunk):
        return Body(False, given, up, forward)
    ahead = np.cross(at["leftupleg"] - at["rightupleg"], up[:, 0])
    forward = column(np.sign(ahead) * (np.arange(3) == np.abs(ahead).argmax()))
    return Body(True, {role: found[role] for role in ROLES if role in found}, up, forward)
