"""Adds IK to a rig in Blender. Written by `iktools export`.

Import the model, and run this in the Text Editor. Each limb gets an IK constraint, and empties for
its target and pole. Running it again replaces them.
"""

import math

import bpy
import numpy as np
from mathutils import Matrix, Vector

# Points and directions are in Blender's axes, at rest. Angles are in degrees from straight.
LIMBS = []

NAME = "iktools"
NEARLY_STRAIGHT = math.radians(3)


def main():
    armature = find_armature()
    bpy.context.view_layer.objects.active = armature
    to_armature = fit(armature)
    for limb in LIMBS:
        add_ik(armature, limb, to_armature)
    bpy.context.view_layer.update()


def find_armature():
    """The active one, if it has all the bones, or else the first that has."""
    wanted = {name for limb in LIMBS for name in limb["bones"]}
    for candidate in (bpy.context.object, *bpy.context.scene.objects):
        if (
            candidate
            and candidate.type == "ARMATURE"
            and wanted <= set(candidate.data.bones.keys())
        ):
            return candidate
    raise RuntimeError(f"No armature has the bones {sorted(wanted)}. Import the model first.")


def fit(armature):
    """From the model's space to the armature's, however that was moved (Kabsch's method)."""
    bones = armature.data.bones
    pairs = [pair for limb in LIMBS for pair in zip(limb["bones"], limb["points"], strict=False)]
    ours = np.array([point for _, point in pairs])
    theirs = np.array([bones[name].head_local for name, _ in pairs])
    centres = ours.mean(axis=0), theirs.mean(axis=0)
    ours, theirs = ours - centres[0], theirs - centres[1]
    sizes = np.linalg.norm(ours), np.linalg.norm(theirs)
    unmoved = np.array(armature.matrix_world.to_quaternion().inverted().to_matrix())
    left, _, right = np.linalg.svd(theirs.T @ ours / (sizes[0] * sizes[1]) + 1e-4 * unmoved)
    axes = left @ np.diag((1, 1, np.linalg.det(left @ right))) @ right * sizes[1] / sizes[0]
    return Matrix.Translation(centres[1] - axes @ centres[0]) @ Matrix(axes).to_4x4()


def add_ik(armature, limb, to_armature):
    bones = armature.data.bones
    root, last, end = limb["bones"][0], limb["bones"][-1], limb["end"]
    tip = bones[end].head_local.copy() if end in bones else to_armature @ Vector(limb["points"][-1])
    points = [*(bones[name].head_local.copy() for name in limb["bones"]), tip]
    length = sum((b - a).length for a, b in zip(points, points[1:], strict=False))  # noqa: RUF007
    normal = limb["normal"] and to_armature.to_3x3() @ Vector(limb["normal"])
    if limb["limit"]:
        normal = hinge_normal(points, length, normal)
    target_at, pole_at = places(armature, root, last, points, normal, length)

    holder = constraint_holder(armature, limb, tip, normal if limb["limit"] else None)
    chain = [holder, *holder.parent_recursive]
    chain = chain[: [bone.name for bone in chain].index(root) + 1]
    for bone in chain[1:]:
        if bone.name not in limb["bones"]:  # a twist bone
            bone.lock_ik_x = bone.lock_ik_y = bone.lock_ik_z = True
    ik = replace_constraint(holder, "IK")
    ik.chain_count, ik.use_stretch = len(chain), False
    ik.target = empty(armature, f"{limb['name']} target", target_at, length)
    if normal:
        ik.pole_target = empty(armature, f"{limb['name']} pole", pole_at, length)
        ik.pole_angle = pole_angle(chain[-1].bone, tip - points[0], normal)
    if limb["limit"]:
        bend = math.atan2(normal.dot(cross(points)), (points[1] - points[0]).dot(tip - points[1]))
        limit_to_hinge(holder, normal, bend, [math.radians(angle) for angle in limb["limit"]])
    if limb["detached"] and end in armature.pose.bones:
        follow = replace_constraint(armature.pose.bones[end], "COPY_LOCATION")
        follow.target, follow.subtarget, follow.head_tail = armature, holder.name, 1.0


def cross(points):
    return (points[1] - points[0]).cross(points[2] - points[1])


def hinge_normal(points, length, normal):
    """Blender rests in the bind pose, which may bend in a slightly different plane."""
    own = cross(points)
    if own.length > 0.004 * length * (points[2] - points[0]).length and own.angle(normal) < 1.0:
        return own.normalized()
    lower = (points[2] - points[1]).normalized()
    return (normal - lower * normal.dot(lower)).normalized()


def places(armature, root, last, points, normal, length):
    """The target and pole that hold the pose on show, or the rest pose if an action is playing."""
    moves = [Matrix(), Matrix()]
    if not (armature.animation_data and armature.animation_data.action):
        bpy.context.view_layer.update()
        posed = [armature.pose.bones[name] for name in (root, last)]
        moves = [bone.matrix @ bone.bone.matrix_local.inverted() for bone in posed]
    start, inner, tip = moves[0] @ points[0], moves[0] @ points[1], moves[1] @ points[-1]
    if not normal:
        return tip, None
    line = (tip - start).normalized()
    side = line.cross(moves[0].to_3x3() @ normal).normalized()
    return tip, start + (inner - start).project(line) + side * length


def constraint_holder(armature, limb, tip, hinge):
    """The limb's last bone, or a stand-in that it copies.

    Blender's IK moves a bone's tail, and limits it only about its own axes. Where the tail is not
    at the limb's tip, or the bone's roll does not suit the hinge, a stand-in has both right.
    """
    name, stand_in = limb["bones"][-1], f"{limb['name']} IK"
    bone = armature.data.bones[name]
    in_bone = hinge and bone.matrix_local.to_3x3().transposed() @ hinge
    is_aligned = not hinge or max(abs(in_bone.x), abs(in_bone.z)) > math.cos(math.radians(0.5))
    if is_aligned and (bone.tail_local - tip).length < 1e-3 * (tip - bone.head_local).length:
        return armature.pose.bones[name]
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    added = bones.get(stand_in) or bones.new(stand_in)
    added.head, added.tail, added.parent = bones[name].head, tip, bones[name].parent
    added.use_deform, stand_in = False, added.name
    if hinge:
        added.align_roll(hinge.cross(tip - added.head))
    bpy.ops.object.mode_set(mode="OBJECT")
    copy = replace_constraint(armature.pose.bones[name], "COPY_ROTATION")
    copy.target, copy.subtarget = armature, stand_in
    copy.target_space, copy.owner_space = "LOCAL_OWNER_ORIENT", "LOCAL"
    return armature.pose.bones[stand_in]


def pole_angle(root, line, normal):
    """Blender turns the root's X·cos(angle) + Z·sin(angle) to the pole, whatever the knee does."""
    side = line.cross(normal)
    across = line.cross(side)
    x, z = (root.matrix_local.col[axis].to_3d() for axis in (0, 2))
    angle = math.atan2(-x.dot(across), z.dot(across))
    faces_pole = (x * math.cos(angle) + z * math.sin(angle)).dot(side) > 0
    return angle if faces_pole else angle - math.copysign(math.pi, angle)


def limit_to_hinge(bone, normal, bend, stops):
    """`stops` count from straight, and Blender's limits from the rest pose, which has `bend`."""
    in_bone = bone.bone.matrix_local.to_3x3().transposed() @ normal
    axis = "x" if abs(in_bone.x) > abs(in_bone.z) else "z"
    sign = math.copysign(1, getattr(in_bone, axis))
    low, high = sorted(sign * (stop - bend) for stop in stops)
    for other in "xyz":
        setattr(bone, f"lock_ik_{other}", other != axis)
    setattr(bone, f"use_ik_limit_{axis}", True)
    setattr(bone, f"ik_min_{axis}", low)
    setattr(bone, f"ik_max_{axis}", high)
    if bend < NEARLY_STRAIGHT:  # the solver stalls there, so it is given a bent limb to start from
        start = replace_constraint(bone, "LIMIT_ROTATION")
        start.owner_space = "LOCAL"
        low, high = sorted(sign * (stop - bend) for stop in (5 * NEARLY_STRAIGHT, stops[1]))
        for key, value in (("use_limit", True), ("min", low), ("max", high)):
            setattr(start, f"{key}_{axis}", value)


def replace_constraint(bone, kind):
    name = f"{NAME} {kind.lower()}"
    if name in bone.constraints:
        bone.constraints.remove(bone.constraints[name])
    constraint = bone.constraints.new(kind)
    constraint.name = name
    return constraint


def empty(armature, name, position, length):
    """A child of the armature, so that it goes along when that is moved."""
    added = next((child for child in armature.children if child.get(NAME) == name), None)
    if added is None:
        added = bpy.data.objects.new(name, None)
        armature.users_collection[0].objects.link(added)
    added[NAME], added.parent, added.empty_display_size = name, armature, 0.1 * length
    # With this inverse, its location reads as a place in the world.
    added.matrix_parent_inverse = armature.matrix_world.inverted()
    added.location = armature.matrix_world @ position
    added.empty_display_size *= armature.matrix_world.median_scale
    return added


main()
