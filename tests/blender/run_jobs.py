"""Runs inside Blender: blender -b --python run_jobs.py -- JOBS.json RESULTS.json

Starting Blender is slow, so one process does every job.
"""

import json
import math
import runpy
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector

if "bool" not in vars(np):
    np.bool = bool  # Debian's Blender 3.4 is older than its numpy


def imported(model, script, roll=0.0, heuristic="TEMPERANCE", moved=False, across=False):
    """The armature at rest, and its bones' places before and after the exported script has run."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=model, bone_heuristic=heuristic)
    objects = bpy.context.scene.objects
    armature = max(
        (it for it in objects if it.type == "ARMATURE"), key=lambda it: len(it.pose.bones)
    )
    is_animated = any(it.animation_data for it in objects)
    for each in list(objects):
        each.animation_data_clear()
        if each.type == "MESH":
            bpy.data.objects.remove(each)
    for bone in armature.pose.bones if is_animated else ():
        bone.matrix_basis = Matrix()
    bpy.context.view_layer.objects.active = armature
    if roll or across:
        bpy.ops.object.mode_set(mode="EDIT")
        for index, bone in enumerate(armature.data.edit_bones):
            bone.roll += math.radians(roll) * (1 + index % 3)
            bone.use_connect = False
        for bone in armature.data.edit_bones if across else ():  # as an FBX's bones often lie
            bone.tail = bone.head + bone.z_axis * bone.length
        bpy.ops.object.mode_set(mode="OBJECT")
    if moved:
        bpy.context.view_layer.update()
        move = Matrix.Translation((1, 2, 0)) @ Matrix.Rotation(2.5, 4, "Z")
        armature.matrix_world = move @ armature.matrix_world
    before = heads(armature)
    for _ in range(2):  # a second run has to replace the first
        runpy.run_path(script, run_name="__main__")
    return armature, before, heads(armature)


def heads(armature):
    bpy.context.view_layer.update()
    return {it.name: list(armature.matrix_world @ it.head) for it in armature.pose.bones}


def constraints(armature):
    return [
        (bone, it) for bone in armature.pose.bones for it in bone.constraints if it.type == "IK"
    ]


def solve(**how):
    """Each limb with its target drawn in and aside, and its pole swung round."""
    armature, before, at_rest = imported(**how)
    solves = []
    for bone, ik in constraints(armature):
        root = [bone, *bone.parent_recursive][ik.chain_count - 1]
        start, home = Vector(at_rest[root.name]), ik.target.location.copy()
        aside = (home - start).orthogonal().normalized() * (home - start).length
        pole = ik.pole_target
        for near, off, swing in ((0.9, 0.0, 0.0), (0.75, 0.3, 0.0), (0.6, -0.2, 0.4)):
            ik.target.location = start + (home - start) * near + aside * off
            if pole:
                pole.location += (home - start).normalized().cross(pole.location - start) * swing
            solves.append(
                {
                    "limb": ik.target.name.removesuffix(" target"),
                    "heads": heads(armature),
                    "tip": list(armature.matrix_world @ bone.tail),
                    "target": list(ik.target.matrix_world.translation),
                    "pole": pole and list(pole.matrix_world.translation),
                }
            )
    return {"before": before, "at_rest": at_rest, "solves": solves}


def record(recorder, output, fault, **how):
    """One second in which the left foot lifts, and goes down again."""
    armature, _, _ = imported(**how)
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, 25
    ik = next(it for _, it in constraints(armature) if it.target.name == "leftleg target")
    home, pole = ik.target.location.copy(), ik.pole_target.location.copy()
    if fault == "iterations":
        ik.iterations = 1
    for frame in range(1, 26):
        lift = 0.25 - 0.1 * math.cos(math.tau * (frame - 1) / 24)
        ik.target.location = home + Vector((0, 0, lift))
        ik.target.keyframe_insert("location", frame=frame)
        if fault == "flip":  # the pole goes through the leg, and out behind it
            ik.pole_target.location = pole + (home - pole).xy.to_3d() * (frame - 0.5) / 12
            ik.pole_target.keyframe_insert("location", frame=frame)
    runpy.run_path(recorder)["record"](armature, output)
    scene.frame_set(13)
    return heads(armature)


jobs = json.loads(Path(sys.argv[-2]).read_text())
results = {name: globals()[job.pop("do")](**job) for name, job in jobs.items()}
Path(sys.argv[-1]).write_text(json.dumps(results))
