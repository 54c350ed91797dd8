"""Records what Blender shows, for `iktools --pose-file` or a scene's "pose".

Select the armature, and run this in the Text Editor. It writes recording.json beside the .blend
file, with every frame of the scene and the targets and poles of the armature's IK constraints.

    blender -b walk.blend --python blender_recorder.py -- recording.json
"""

import json
import sys

import bpy


def record(armature, path):
    scene = bpy.context.scene
    shown, frames, targets = scene.frame_current, [], ik_targets(armature)
    scene.frame_set(scene.frame_start)
    bones = [it for it in armature.data.bones if not is_control(it)]
    # Blender gives imported bones its own axes. With the rest pose, iktools can turn them back.
    rest = {it.name: pack(armature.matrix_world @ it.matrix_local) for it in bones}
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        frames.append(
            {
                "time": (frame - scene.frame_start) * scene.render.fps_base / scene.render.fps,
                "bones": {bone.name: in_world(armature, bone.name) for bone in bones},
                "targets": {name: in_world(*target) for name, target in targets.items()},
            }
        )
    scene.frame_set(shown)
    recording = {"version": 1, "space": "blender", "world": True, "rest": rest, "frames": frames}
    with open(bpy.path.abspath(path), "w", encoding="utf-8") as file:  # noqa: PTH123
        json.dump(recording, file)


def is_control(bone):
    return not any(it.use_deform for it in (bone, *bone.children_recursive))


def ik_targets(armature):
    """{name: (object, bone name)}. A target that is a bone goes by the bone's name."""
    constraints = [it for bone in armature.pose.bones for it in bone.constraints if it.type == "IK"]
    pairs = [(it.target, it.subtarget) for it in constraints]
    pairs += [(it.pole_target, it.pole_subtarget) for it in constraints]
    return {bone or target.name: (target, bone) for target, bone in pairs if target}


def in_world(target, bone):
    matrix = target.matrix_world
    return pack(matrix @ target.pose.bones[bone].matrix if bone and target.pose else matrix)


def pack(matrix):
    position, (w, x, y, z), _ = matrix.decompose()
    return {"position": list(position), "quaternion": [x, y, z, w]}


if __name__ == "__main__":
    candidates = [bpy.context.object, *bpy.context.scene.objects]
    armatures = [it for it in candidates if it and it.type == "ARMATURE"]
    if not armatures:
        raise RuntimeError("The scene has no armature to record.")
    record(armatures[0], sys.argv[-1] if "--" in sys.argv else "//recording.json")
