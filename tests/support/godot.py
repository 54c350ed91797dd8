"""Small Godot projects, written as Godot's editor would write them."""

import shutil

from tests.support.scenes import HUMANOID

HEADER = "[gd_scene format=3]\n"
MODEL = '[ext_resource type="PackedScene" path="res://hero.glb" id="1"]\n'
SKELETON = "hero/Armature/Skeleton3D"


def moved(x, y, z, basis="1, 0, 0, 0, 1, 0, 0, 0, 1"):
    return f"transform = Transform3D({basis}, {x}, {y}, {z})"


def node(name, kind=None, parent=".", *properties, instance=None):
    attributes = {"name": name, "type": kind, "parent": parent}
    header = " ".join(f'{key}="{value}"' for key, value in attributes.items() if value)
    header += f' instance=ExtResource("{instance}")' if instance else ""
    return "\n".join([f"[node {header}]", *properties, "\n"])


def two_bone(bones, target="../../../../Foot", pole="../../../../Knee", *more):
    keys = zip(("root", "middle", "end"), bones, strict=False)
    lines = [f'{key}_bone_name = "{bone}"' for key, bone in keys]
    paths = {"target": target, "pole": pole}
    lines += [f'{key}_node = NodePath("{path}")' for key, path in paths.items() if path]
    return ["setting_count = 1", *(f"settings/0/{line}" for line in (*lines, *more))]


LEG = [f"mixamorig_Left{part}" for part in ("UpLeg", "Leg", "Foot")]
HERO = HEADER + MODEL + node("Player", "Node3D", None) + node("hero", instance="1")
MARKERS = node("Foot", "Marker3D", ".", moved(0.1, 0.3, 0.1))
MARKERS += node("Knee", "Marker3D", ".", moved(0.1, 0.5, 1))
WALKER = HERO + MARKERS + node("LegIK", "TwoBoneIK3D", SKELETON, *two_bone(LEG))


def boom(*lengths):
    """A scene's start, with an embedded skeleton of bones b0, b1, … up the Y axis."""
    lines = []
    for index, length in enumerate((0, *lengths)):
        rest = moved(0, length, 0).replace("transform", "rest")
        lines += [
            f"bones/{index}/{it}" for it in (f'name = "b{index}"', f"parent = {index - 1}", rest)
        ]
    return node("Boom", "Node3D", None) + node("Skeleton3D", "Skeleton3D", ".", *lines)


def import_file(options="", settings=""):
    nodes = f'{{\n"nodes": {{\n"PATH:Armature/Skeleton3D": {{\n{options}\n}}\n}}\n}}'
    return f'[remap]\n\nimporter="scene"\n\n[params]\n\n{settings}\n_subresources={nodes}\n'


def project(folder, scene, **files):
    """The path of main.tscn. In the names of the other `files`, an underscore is a dot."""
    shutil.copy(HUMANOID, folder / "hero.glb")
    for name, text in {"project_godot": "config_version=5\n", "main_tscn": scene, **files}.items():
        (folder / name.replace("_", ".")).write_text(text, "utf-8")
    return folder / "main.tscn"
