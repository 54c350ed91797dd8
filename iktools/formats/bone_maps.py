"""Roles from a file: our own JSON, a Godot BoneMap or a Unity .meta."""

import re
from pathlib import Path

from iktools.errors import InputError, located
from iktools.formats.text import parse_typed_json, read_text
from iktools.rig.humanoid_names import roles_of_profile

_UNITY_BONE = re.compile(r"^ *- boneName: *(.*?) *\n +humanName: *(.*?) *$", re.M)


def load_roles(path: Path) -> dict[str, str]:
    """{role: bone reference}"""
    with located(path):
        text = read_text(path)
        if re.match(r"\s*\[(gd_resource|gd_scene|remap)\b", text):
            return _godot_roles(path, text)
        return _unity_roles(text) if text.startswith("fileFormatVersion:") else _own_roles(text)


def _own_roles(text: str) -> dict[str, str]:
    data = parse_typed_json(text)
    data = data["roles"] if isinstance(data, dict) and list(data) == ["roles"] else data
    if not isinstance(data, dict):
        raise InputError('expected an object such as {"leftarm": "UpperArm.L"}')
    for role, bone in data.items():
        if not isinstance(bone, str):
            raise InputError(f'{role}: expected a bone\'s name, or "@node"')
    return data


def _godot_roles(path: Path, text: str) -> dict[str, str]:
    """From a BoneMap's own file, from a scene that holds one, or from a model's .import."""
    from iktools.formats.godot.imported import bone_map_entries, retarget_options
    from iktools.formats.godot.project import Project

    file = Project(path).read(path, text)
    maps = [file.properties(section.properties) for section in file.sections]
    maps += filter(None, [retarget_options(file.section("params")).resource("bone_map")])
    entries = next(filter(None, map(bone_map_entries, maps)), {})
    if not (roles := roles_of_profile(entries)):
        raise InputError("it holds no BoneMap with a humanoid's bones")
    return roles


def _unity_roles(text: str) -> dict[str, str]:
    # Unity counts a thumb's bones from Proximal, and the others from Metacarpal.
    thumbs = {"Thumb Proximal": "ThumbMetacarpal", "Thumb Intermediate": "ThumbProximal"}
    entries = {
        re.sub("|".join(thumbs), lambda part: thumbs[part[0]], name): _yaml_text(bone)
        for bone, name in _UNITY_BONE.findall(text)
    }
    if not (roles := roles_of_profile(entries)):
        raise InputError(
            "it maps no bones. In Unity, set the model's Animation Type to Humanoid, "
            "and press Configure and then Apply."
        )
    return roles


def _yaml_text(scalar: str) -> str:
    """Unity puts a name in double quotes when it needs escapes, and else in single ones or none."""
    if scalar.startswith('"'):
        return str(parse_typed_json(re.sub(r"\\x", r"\\u00", scalar)))
    return scalar[1:-1].replace("''", "'") if scalar.startswith("'") else scalar
