import pytest

import iktools
from iktools.formats.bone_maps import load_roles
from tests.support.cli import refusal
from tests.support.godot import import_file
from tests.support.scenes import HUMANOID

BONE_MAP = """[gd_resource type="BoneMap" load_steps=2 format=3]

[sub_resource type="SkeletonProfileHumanoid" id="p"]

[resource]
profile = SubResource("p")
bonemap = null
bone_map/Root = &""
bone_map/UpperChest = &"mixamorig_Neck"
bone_map/Neck = &"mixamorig_Neck"
bone_map/LeftLowerArm = &"mixamorig_RightForeArm"
"""
META = """fileFormatVersion: 2
ModelImporter:
  humanDescription:
    human:
    - boneName: mixamorig:RightForeArm
      humanName: LeftLowerArm
      limit:
        min: {x: 0, y: 0, z: 0}
    - boneName: "\\u89AA\\u6307 \\xE9"
      humanName: Left Thumb Proximal
    - boneName: 'it''s: 1'
      humanName: Left Thumb Intermediate
    skeleton:
    - name: Hips
"""


def written(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8", newline="\r\n")
    return tmp_path / name


def test_a_bone_map_gives_roles(tmp_path):
    path = written(tmp_path, "map.tres", BONE_MAP)
    assert load_roles(path) == {"spine2": "mixamorig_Neck", "leftforearm": "mixamorig_RightForeArm"}
    roles = {bone.name: bone.role for bone in iktools.bones(HUMANOID, roles=path).bones}
    assert roles["mixamorig:RightForeArm"] == "leftforearm"
    settings = import_file('"retarget/bone_map": Resource("res://map.tres")')
    assert load_roles(written(tmp_path, "a.glb.import", settings)) == load_roles(path)


def test_a_unity_meta_gives_roles(tmp_path):
    assert load_roles(written(tmp_path, "a.fbx.meta", META)) == {
        "leftforearm": "mixamorig:RightForeArm",
        "lefthandthumb1": "親指 é",
        "lefthandthumb2": "it's: 1",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fileFormatVersion: 2\nModelImporter:\n    human: []\n", "Humanoid"),
        ('[gd_resource type="Material" format=3]\n[resource]\n', "no BoneMap"),
    ],
)
def test_a_file_that_maps_nothing_is_refused(tmp_path, text, cause):
    assert cause in refusal("bones", HUMANOID, "--roles", written(tmp_path, "a", text))
