"""Adds IK to a rig in Blender. Written by `iktools export`.

Import the model, and run this in the Text Editor. Each limb gets an IK constraint, and empties for
its target and pole. Running it again replaces them.
"""

import math

import bpy
import numpy as np
from mathutils import Matrix, Vector

# Points and directions are in Blender's axes, in the model's rest pose and in its bind pose.
# Angles are in degrees from straight.
LIMBS = []

NAME = "iktools"
NEARLY_STRAIGHT = math.radians(10)
HEAD_START = math.radians(20)
USUAL_BEND = math.radians(75)


def main():
    armature = find_armature()
    bpy.context.view_layer.objects.active = armature
    fits = {pose: fit(armature, pose) for pose in ("rest", "bind")}
    pose = min(fits, key=lambda it: fits[it][1])  # the importer may have taken either
    for limb in LIMBS:
        add_ik(armature, limb | limb[pose], fits[pose][0])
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


def fit(armature, pose):
    """From the model's space to the armature's (Kabsch's method), and how far off that is."""
    bones = armature.data.bones
    pairs = [it for limb in LIMBS for it in zip(limb["bones"], limb[pose]["points"], strict=False)]
    ours = np.array([point for _, point in pairs])
    theirs = np.array([bones[name].head_local for name, _ in pairs])
    centres = ours.mean(axis=0), theirs.mean(axis=0)
    ours, theirs = ours - centres[0], theirs - centres[1]
    sizes = np.linalg.norm(ours), np.linalg.norm(theirs)
    unmoved = np.array(armature.matrix_world.to_quaternion().inverted().to_matrix())
    left, _, right = np.linalg.svd(theirs.T @ ours / (sizes[0] * sizes[1]) + 1e-4 * unmoved)
    axes = left @ np.diag((1, 1, np.linalg.det(left @ right))) @ right * sizes[1] / sizes[0]
    move = Matrix.Translation(centres[1] - axes @ centres[0]) @ Matrix(axes).to_4x4()
    return move, np.linalg.norm(ours @ axes.T - theirs)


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

    target = empty(armature, f"{limb['name']} target", target_at, length)
    line, side = tip - points[0], normal and (tip - points[0]).cross(normal)

    solved = solved_bones(armature, limb, points, normal)
    holder = solved[-1]
    if limb["limit"]:
        upper, lower = points[1] - points[0], tip - points[1]
        bend = math.atan2(normal.dot(cross(points)), upper.dot(lower))
        stops = [math.radians(angle) for angle in limb["limit"]]
        axis, sign = limit_to_hinge(armature.pose.bones[holder], normal, bend, stops)
        if bend < NEARLY_STRAIGHT:
            span = span_bone(armature, limb, tip, target)
            give_head_start(armature.pose.bones[holder], span, axis, sign * (HEAD_START - bend))
        # A limb that rests off its hinge's plane has to face the pole when it is bent.
        line = upper + Matrix.Rotation(USUAL_BEND - bend, 3, normal) @ lower
        side = upper - upper.project(line)

    chain = [armature.pose.bones[holder], *armature.pose.bones[holder].parent_recursive]
    chain = chain[: [bone.name for bone in chain].index(solved[0]) + 1]
    for bone in chain[1:]:
        if bone.name not in solved:  # a twist bone
            bone.lock_ik_x = bone.lock_ik_y = bone.lock_ik_z = True
    ik = replace_constraint(chain[0], "IK")
    ik.target, ik.chain_count, ik.use_stretch = target, len(chain), False
    if normal:
        ik.pole_target = empty(armature, f"{limb['name']} pole", pole_at, length)
        ik.pole_angle = pole_angle(chain[-1].bone, line, side)
    if limb["detached"] and end in armature.pose.bones:
        follow = replace_constraint(armature.pose.bones[end], "COPY_LOCATION")
        follow.target, follow.subtarget, follow.head_tail = armature, holder, 1.0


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


def solved_bones(armature, limb, points, normal):
    """The names of the limb's bones, or of stand-ins that they copy.

    Blender's IK moves a bone's tail, limits it only about its own axes, and needs the root to lie
    along the limb to turn it to the pole. Where a bone does not suit that, a stand-in does.
    """
    names, hinge = list(limb["bones"]), limb["limit"] and normal
    root, last = (armature.data.bones[names[at]] for at in (0, -1))
    in_last = hinge and last.matrix_local.to_3x3().transposed() @ hinge
    is_rolled = hinge and max(abs(in_last.x), abs(in_last.z)) < math.cos(math.radians(0.5))
    is_short = (last.tail_local - points[-1]).length > 1e-3 * (points[-1] - points[-2]).length
    first = len(names) - bool(is_rolled or is_short)
    if normal and (root.tail_local - points[0]).angle(points[1] - points[0]) > math.radians(20):
        first = 0
    for at in range(first, len(names)):
        own, parent = names[at], names[at - 1] if at > first else None
        label = f"{limb['name']} IK" + (f" {at + 1}" if at + 1 < len(names) else "")
        names[at] = add_bone(armature, label, own, points[at + 1], hinge, parent)
        copy = replace_constraint(armature.pose.bones[own], "COPY_ROTATION")
        copy.target, copy.subtarget = armature, names[at]
        copy.target_space, copy.owner_space = "LOCAL_OWNER_ORIENT", "LOCAL"
    return names


def add_bone(armature, name, beside, tail, x_axis=None, parent=None):
    """One that deforms nothing, with the head of the bone `beside`, and by default its parent."""
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    added = bones.get(name) or bones.new(name)
    added.head, added.tail = bones[beside].head, tail
    added.parent = bones[parent] if parent else bones[beside].parent
    added.use_deform, name = False, added.name
    if x_axis:
        added.align_roll(x_axis.cross(tail - added.head))
    bpy.ops.object.mode_set(mode="OBJECT")
    return name


def pole_angle(root, line, side):
    """Blender turns the root's X·cos(angle) + Z·sin(angle) to the pole, whatever the knee does."""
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
    low, high = sorted(sign * (stop - bend) for stop in (min(stops[0], bend), stops[1]))
    for other in "xyz":
        setattr(bone, f"lock_ik_{other}", other != axis)
    setattr(bone, f"use_ik_limit_{axis}", True)
    setattr(bone, f"ik_min_{axis}", low)
    setattr(bone, f"ik_max_{axis}", high)
    return axis, sign


def span_bone(armature, limb, tip, target):
    """A hidden bone from the limb's root to its target, whose scale says how near that is."""
    name = add_bone(armature, f"{limb['name']} span", limb["bones"][0], tip)
    bone = armature.pose.bones[name]
    bone.bone.hide = True
    stretch = replace_constraint(bone, "STRETCH_TO")
    stretch.target, stretch.rest_length, stretch.volume = target, bone.bone.length, "NO_VOLUME"
    return bone


def give_head_start(bone, span, axis, angle):
    """The solver stalls on a straight limb, so it is bent first, once its target comes nearer."""
    start = replace_constraint(bone, "TRANSFORM")
    start.target, start.subtarget = span.id_data, span.name
    start.target_space = start.owner_space = "LOCAL"
    start.map_from, start.map_to = "SCALE", "ROTATION"
    start.from_min_y_scale, start.from_max_y_scale = 0.998, 0.9999
    setattr(start, f"map_to_{axis}_from", "Y")
    setattr(start, f"to_min_{axis}_rot", angle)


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
