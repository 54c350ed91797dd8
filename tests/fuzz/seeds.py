"""The healthy files that the fuzzer damages: our samples, cut down so that a case is quick."""

import json
from pathlib import Path

import numpy as np

from iktools.formats import load
from iktools.rig.character import Character
from iktools.rig.humanoid_names import ROLE_OF_HUMANOID_BONE
from tests.fuzz.meshes import packed_ground
from tests.support.gltf import GltfBuilder

SAMPLES = Path(__file__).parents[2] / "sample_rigs"
DURATION = 0.2

EVERY_KEY = json.loads("""{"version": 1, "fps": 20, "duration": 0.2, "entities": [
  {"name": "cart", "position": {"keys": [[0, [0, 0, 0]], [1, [0, 0, 1]]], "loop": true},
   "rotation": {"euler": [0, 20, 0], "order": "XYZ"}, "scale": [1, 1, 1]},
  {"name": "hero", "model": "humanoid.glb", "parent": "cart", "spawnAt": 0, "scale": 1,
   "roles": {"head": "@5"},
   "animation": [{"clip": "walk", "speed": 1.5, "offset": 0.1, "weight": 0.5},
                 {"source": "vrm.glb", "clip": "idle", "loop": false, "weight": 0.5}],
   "components": [
     {"type": "IKRig", "grounding": true, "groundingMaxSlope": 30, "maxPelvisDrop": 0.2,
      "targets": {"lefthand": [0.3, 1, 0.3], "head": "ball"}, "poles": {"leftarm": [1, 1, -1]},
      "footLock": {"enterSpeed": 0.2, "exitSpeed": 0.4, "enterHeight": 0.03, "exitHeight": 0.06,
                   "debounce": 0.05, "releaseDistance": 0.2, "halfLife": 0.1}},
     {"type": "IKLimb", "role": "rightarm", "target": "ball", "soften": 0.02, "tolerance": 0.001,
      "rotationWeight": 0.5, "constraints": {"rightforearm": {"min": 5, "max": 140}}},
     {"type": "IKAim", "bone": "head", "axis": "+z", "up": [0, 1, 0], "offset": [0, 1, 0],
      "maxAngle": 40, "target": "hero/lefthand"}]},
  {"name": "torch", "parent": "hero/righthand", "rotation": [0, 0, 0, 1]},
  {"name": "ball", "shape": {"sphere": 0.3}, "position": [-0.3, 1.2, 0.3], "ground": true},
  {"name": "floor", "model": "bumps.glb", "ground": true}]}""")
ROPE = json.loads("""{"duration": 0.1, "entities": [{"name": "rope",
  "bones": [{"name": "a"}, {"name": "b", "parent": "a", "position": [0, 1, 0], "scale": 1},
            {"name": "c", "parent": 1, "position": [0, 1, 0], "rotation": [10, 0, 0]},
            {"name": "d", "parent": "c", "position": [0, 1, 0]}],
  "components": [
    {"type": "IKChain", "bones": ["a", "b", "c", "d"], "solver": "ccd", "iterations": 4,
     "target": [1, 1, 1], "constraints": {"b": {"swing": 40, "twist": [-20, 20]}}},
    {"type": "IKChain", "rootBone": "b", "tipBone": "d", "target": [1, 2, 0], "pole": [0, 0, 1],
     "weight": 0.5, "constraints": {"c": {"axis": [1, 0, 0], "from": "rest", "max": 90}}},
    {"type": "IKLookAt", "bones": ["c", "d"], "forward": "+y", "target": [0, 0, 2]}]}]}""")
ROLES = {"leftarm": "mixamorig:LeftArm", "hips": "@0", "head": "Head"}
CONFIG = {
    "version": 1,
    "fail-on": "warning",
    "exclude": ["old/**"],
    "select": ["all"],
    "ignore": ["foot-slide"],
    "severity": {"loop-seam": "note"},
    "thresholds": {"foot-slide": 0.1, "loop-seam": 2},
    "roles": {"head": "@4"},
    "required-roles": ["hips"],
    "loops": True,
    "locomotion": ["walk*"],
    "overrides": [{"paths": ["*.glb"], "clips": ["walk"], "extend-select": ["foot-slide"]}],
}
_ENTRY = {"path": "humanoid.glb", "rule": "foot-slide", "clip": "walk", "bone": "Foot"}
BASELINE = {
    "version": 1,
    "entries": [
        _ENTRY | {"measured": 0.1, "limit": 0.05, "unit": "m"},
        {"path": "humanoid.glb", "rule": "model-units", "measured": 0.01},
    ],
}
POSE = {
    "version": 1,
    "space": "unity",
    "world": False,
    "placement": {"position": [2, 0, 0], "rotation": [0, 90, 0], "scale": 1},
    "bones": {
        "hips": {"position": {"x": 0, "y": 80, "z": 0}, "scale": [1, 1, 1]},
        "mixamorigLeftArm": {"quaternion": [0, 0, 0.6, 0.8]},
    },
}


def scenes():
    """{file name: JSON}"""
    samples = {
        path.name: json.loads(path.read_text()) for path in sorted(SAMPLES.glob("ik_*.json"))
    }
    short = {name: scene | {"duration": DURATION} for name, scene in samples.items()}
    return short | {"every_key.json": EVERY_KEY, "rope.json": ROPE}


def rigs():
    """{file name: GltfBuilder}"""
    humanoid = load(SAMPLES / "humanoid.glb")
    return {
        "humanoid.glb": _slim(humanoid, "LINEAR"),
        "vrm.glb": _as_vrm(humanoid, "VRMC_vrm"),
        "vrma.glb": _as_vrm(humanoid, "VRMC_vrm_animation"),
        "fox.glb": _slim(load(SAMPLES / "fox.glb"), "STEP"),
        "crane.glb": _slim(load(SAMPLES / "crane.glb"), "LINEAR"),
        "bumps.glb": _ground(),
        "packed.glb": packed_ground(),
    }


def _slim(rig, interpolation):
    """The rig's skeleton, with one skinned triangle, and three keys of a few of its tracks."""
    gltf, skeleton = GltfBuilder(), rig.skeleton
    for node in range(len(skeleton)):
        joint = skeleton.joint_of_node[node]
        parts = ("translation", "rotation", "scale")
        rest = {part: getattr(skeleton.rest, part)[:, joint, 0].tolist() for part in parts}
        gltf.node(skeleton.names[joint], **rest)
    for node, parent in zip(skeleton.nodes, skeleton.parents, strict=True):
        if parent >= 0:
            gltf.json["nodes"][skeleton.nodes[parent]].setdefault("children", []).append(node)
    bones = list(skeleton.bones)
    world = np.tile(np.eye(4), (len(bones), 1, 1))
    world[:, :3] = rig.rest_world[:, :, bones, 0].transpose(2, 0, 1)
    skin = gltf.skin([skeleton.nodes[joint] for joint in bones], np.linalg.inv(world))
    mesh = gltf.mesh(joints=[(0, 1, 0, 0)] * 3, weights=[(0.5, 0.5, 0, 0)] * 3)
    gltf.node("skin", mesh=mesh, skin=skin)
    times = np.linspace(0.0, DURATION, 3)
    for clip in rig.clips:
        pose = clip.sample(times)
        moved = [("translation", bones[0]), *(("rotation", joint) for joint in bones[1::5])]
        tracks = [
            (
                skeleton.nodes[joint],
                part,
                times,
                _keys(getattr(pose, part)[:, joint], interpolation),
            )
            for part, joint in moved
        ]
        gltf.clip(clip.name, *tracks, interpolation=interpolation)
    return gltf


def _keys(values, interpolation):
    rows = np.broadcast_to(values, (len(values), 3)).T
    if interpolation != "CUBICSPLINE":
        return rows
    return np.stack([0 * rows, rows, 0 * rows], axis=1).reshape(9, -1)


def _as_vrm(rig, extension):
    gltf, joints = _slim(rig, "CUBICSPLINE"), Character(rig).role_joints
    bones = {
        bone: {"node": rig.skeleton.nodes[joints[role]]}
        for bone, role in ROLE_OF_HUMANOID_BONE.items()
        if role in joints
    }
    gltf.json["extensions"] = {extension: {"humanoid": {"humanBones": bones}}}
    return gltf


def _ground():
    """A quad under a matrix, with a sparse accessor and instancing."""
    gltf = GltfBuilder()
    mesh = gltf.mesh([(-9, 0, -9), (-9, 0, 9), (9, 0, 9), (9, 0, -9)], [(0, 1, 2), (0, 2, 3)])
    gltf.json["accessors"][0]["sparse"] = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.array([9, 0.1, 9], "<f4").tobytes())},
    }
    copies = {"attributes": {"TRANSLATION": gltf.accessor([(0, 0, 0), (18, 0, 0)])}}
    extensions = {"EXT_mesh_gpu_instancing": copies}
    node = gltf.node("ground", mesh=mesh, matrix=np.eye(4).ravel().tolist(), extensions=extensions)
    gltf.add("scenes", nodes=[node])
    return gltf
