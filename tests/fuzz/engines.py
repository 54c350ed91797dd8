"""The files of engines: a Godot scene with every kind of node, bone maps and a recording."""

import json

from tests.fuzz.mutations import damaged_text, mutated_bytes, mutated_words
from tests.support.godot import (
    HEADER,
    LEG,
    MARKERS,
    MODEL,
    SKELETON,
    WALKER,
    boom,
    import_file,
    moved,
    node,
    two_bone,
)

_ENTRIES = {"Hips": "mixamorig_Hips", "Head": "mixamorig_Head", "LeftFoot": LEG[2]}
BONE_MAP = '[gd_resource type="BoneMap" format=3]\n[resource]\n' + "".join(
    f'bone_map/{name} = &"{bone}"\n' for name, bone in _ENTRIES.items()
)
IMPORT = import_file(
    '"retarget/bone_map": Object(BoneMap,"bone_map/Head":&"mixamorig_Head","script":null),\n'
    '"retarget/rest_fixer/retarget_method": 1',
    "nodes/root_scale=1.0\nnodes/apply_root_scale=true",
)
META = """fileFormatVersion: 2
    human:
    - boneName: "mixamorig:Hips"
      humanName: Hips
    - boneName: mixamorig:Head
      humanName: Head
"""
_CHAIN = """root_bone_name = "b0"
end_bone_name = "b2"
target_node = NodePath("../../hero/Armature/Skeleton3D/Hand/Grip")
extend_end_bone = true
end_bone/direction = 6
end_bone/length = 0.2
joints/0/rotation_axis = 4
joints/0/rotation_axis_vector = Vector3(1, 0, 0)
joints/1/limitation = SubResource("c")
joints/1/rotation_axis = 0
joints/1/limitation/right_axis = 1
joints/1/limitation/rotation_offset = Quaternion(0.1, 0, 0, 1)"""
_OLD = f"""root_bone = &"{LEG[0]}"
tip_bone = &"{LEG[2]}"
max_iterations = 3
use_magnet = true
magnet = Vector3(0, 1, 1)
min_distance = 0.1
target = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0.3, 1)"""
_LOOK = """bone_name = "mixamorig_Head"
target_node = NodePath("../../../../Knee")
forward_axis = 4
use_angle_limitation = true
primary_limit_angle = 1.0"""
SCENE = "".join(
    [
        HEADER + MODEL.replace("hero.glb", "humanoid.glb"),
        '[sub_resource type="JointLimitationCone3D" id="c"]\nangle = 2.0\n',
        boom(0.5, 0.5) + node("hero", None, ".", moved(0, 0, 1), instance="1") + MARKERS,
        node("Skeleton3D", None, "hero/Armature", "bones/0/rotation = Quaternion(0, 0, 0, 1)"),
        node("Hand", "BoneAttachment3D", SKELETON, 'bone_name = "mixamorig_LeftHand"'),
        node("Grip", "Marker3D", f"{SKELETON}/Hand", "rotation = Vector3(0, 1, 0)"),
        node("Leg", "TwoBoneIK3D", SKELETON, "influence = 0.5", *two_bone(LEG)),
        node("Old", "SkeletonIK3D", SKELETON, _OLD),
        node("Look", "LookAtModifier3D", SKELETON, _LOOK),
        node("Boom", "CCDIK3D", "Skeleton3D", "setting_count = 1\ndeterministic = true"),
        *(f"settings/0/{line}\n" for line in _CHAIN.splitlines()),
    ]
)
_LEVEL = HEADER + '[ext_resource type="PackedScene" path="res://case.tscn" id="1"]\n'
_LEVEL += node("Level", "Node3D", None) + node("Walker", None, ".", moved(1, 0, 0), instance="1")
HEALTHY = {"level.tscn": _LEVEL, "mapped.tscn": WALKER.replace("hero.glb", "vrm.glb")}

_HIPS = {"position": [0, 0, 0.9], "quaternion": [0, 0, 0, 1]}
RECORDING = {
    "space": "blender",
    "world": True,
    "rest": {"hips": _HIPS, "head": {"position": [0, 0, 1.6]}, "@9": {"position": [0.1, 0, 0]}},
    "frames": [
        {
            "time": time,
            "placement": {"position": [time, 0, 0], "scale": 1},
            "bones": [{"name": "hips", **_HIPS}, {"node": 5, "rotation": [0, 100 * time, 0]}],
            "targets": {"knob": {"position": [0, time, 1], "rotation": [0, 9, 0]}, "b": [0, 0, 1]},
        }
        for time in (0, 0.03, 0.1)
    ],
}

_SCENE_COMMANDS = [
    ("state", "{}"),
    ("state", "{}", "--bones", "--trace"),
    ("state", "level.tscn"),
    ("check", "{}"),
    ("init", "{}", "-o", "-"),
    ("export", "hero", "--scene", "{}", "--for", "godot", "-o", "-"),
]
_ROLES_COMMANDS = [("bones", "humanoid.glb", "--roles", "{}")]
_IMPORT_COMMANDS = [
    ("state", "mapped.tscn"),
    ("export", "mapped.tscn", "--for", "godot", "-o", "-"),
    *_ROLES_COMMANDS,
]
_RECORDING_COMMANDS = [
    ("bones", "humanoid.glb", "--pose-file", "{}", "--time", "0.05"),
    ("reach", "humanoid.glb", "leftarm", "knob", "--pose-file", "{}", "--sweep"),
    ("check", "recorded.json"),
    ("check", "humanoid.glb", "--pose-file", "{}"),
]
_ARM = {"type": "IKLimb", "role": "leftarm", "target": "knob", "pole": "b"}
_HERO = {"name": "hero", "model": "humanoid.glb", "pose": "take.json", "components": [_ARM]}
HEALTHY["recorded.json"] = json.dumps({"entities": [_HERO]})
TEXTS = {
    "tscn": ("case.tscn", SCENE, _SCENE_COMMANDS),
    "import": ("vrm.glb.import", IMPORT, _IMPORT_COMMANDS),
    "tres": ("case.tres", BONE_MAP, _ROLES_COMMANDS),
    "meta": ("case.meta", META, _ROLES_COMMANDS),
}


def damaged_project_file(random):
    kind = random.choices(list(TEXTS), (8, 2, 1, 1))[0]
    name, text, commands = TEXTS[kind]
    if random.random() < 0.2:
        return kind, name, mutated_bytes(text.encode(), random), commands
    return kind, name, mutated_words(text, random).encode(errors="replace"), commands


def damaged_recording(random):
    return "recording", "take.json", damaged_text(RECORDING, random), _RECORDING_COMMANDS
