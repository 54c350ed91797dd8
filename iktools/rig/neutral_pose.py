"""Finding a body's neutral pose, where its rest pose is just a frame of a clip.

Maya, Blender and most converters store the frame that was showing. A run or a jump says little of
where the floor is or which limbs are legs, and the skin's bind pose usually does.
"""

from collections.abc import Mapping

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.roles import SIDES, Body, find_body

_SAME_PLACE = 0.03  # of the distance between the body's furthest joints
_MOST_BEND = np.radians(35.0)  # of a neutral knee or trunk
_MOST_TURN = np.radians(75.0)  # between the two poses' hips; beyond it their axes may differ
_AIRBORNE = 0.2  # of the leg, under the lowest joint
_SAME_FLOOR = 0.1  # of the body's height
_FEWEST_POSED = 3  # joints: one or two that are elsewhere have a faulty bind matrix
_SAME_SCALE = 0.05


def neutral_body(rig: Rig, overrides: Mapping[str, int]) -> tuple[Rig, Body]:
    """The rig, resting in its bind pose if that is the more neutral, and its body in that pose."""
    body = find_body(rig, overrides)
    if _stands_neutral(rig, body) or (bound := _in_bind_pose(rig)) is None:
        return rig, body
    other = find_body(bound, overrides)
    if other.is_humanoid:
        is_better = _stands_neutral(bound, other) is not False
    else:
        is_better = len(other.legs) >= max(len(body.legs), 1 + 2 * body.is_humanoid)
    return (bound, other) if is_better and _shares_floor(rig, bound, other.up) else (rig, body)


def _shares_floor(rig: Rig, bound: Rig, up: Floats) -> bool:
    """Whether the bind pose stands as high as the rest pose, or on 0 under one that jumps."""
    at_rest, heights = (vectors.dot(rig.skin.posed(it.rest_world), up) for it in (rig, bound))
    floor, near = heights.min(), _SAME_FLOOR * np.ptp(heights)
    return bool(floor - near < at_rest.min() and min(abs(floor), at_rest.min() - floor) < near)


def _stands_neutral(rig: Rig, body: Body) -> bool | None:
    """Whether it stands upright on the floor, on straight legs and with both sides alike.

    Only a humanoid with hands and feet shows that. Any other body gives None.
    """
    roles = [side + part for part in ("upleg", "leg", "foot", "arm", "hand") for side in SIDES]
    if not all(role in body.roles for role in roles):
        return None
    world = rig.rest_world[:, 3, :, 0]
    points = world[:, [body.roles[role].joint for role in roles]].reshape(3, -1, 2)
    points = points - points[:, :1].mean(axis=2, keepdims=True)
    left, right = points[..., 0], points[..., 1]
    mirrored = right - 2.0 * body.left * vectors.dot(right, body.left)
    _, knees, ankles, shoulders, _ = points.mean(axis=2).T[..., None]
    bends = vectors.angle_between(np.hstack((-knees, knees - ankles, shoulders)), body.up)
    lowest = vectors.dot(world[:, [it.joint for it in body.roles.values()]], body.up).min()
    return bool(
        vectors.length(left - mirrored).max() <= _SAME_PLACE * vectors.extent(left)
        and bends.max() < _MOST_BEND
        and lowest < _AIRBORNE * vectors.length(ankles)[0]
    )


def _in_bind_pose(rig: Rig) -> Rig | None:
    """None if that is its rest pose already, or cannot be placed in the model's space."""
    skeleton, rest = rig.skeleton, rig.rest_world
    bound = _bound_joints(rig) if rig.skin else {}
    if 2 * len(bound) <= len(skeleton.bones):
        return None
    joints, world = list(bound), np.stack(list(bound.values()), axis=2)
    moves = world[:, 3] - rest[:, 3, joints]
    near = _SAME_PLACE * vectors.extent(rest[:, 3, joints, 0])
    if (vectors.length(moves) > near).sum() < _FEWEST_POSED:
        return None
    from iktools.rig.captured_pose import from_world, nothing_given  # few rigs need it

    given = nothing_given(len(skeleton), 1)
    parts = transforms.decompose(world)
    given.translation[:, joints], given.rotation[:, joints], given.scale[:, joints] = parts
    return rig.resting_in(from_world(skeleton, given, transforms.IDENTITY))


def _bound_joints(rig: Rig) -> dict[int, Floats]:
    """Each skinned joint's transform (3, 4, 1) in the bind pose.

    Some exporters bind in the model's space and some in the mesh's. A quantised mesh has a space
    of its own, which gives no joint its scale, and then there are none.
    """
    skeleton, rest = rig.skeleton, rig.rest_world
    best, least = dict[int, Floats](), _MOST_TURN
    top = max(np.flatnonzero(rig.skin.deforms).tolist(), key=skeleton.subtree_sizes.__getitem__)
    for in_mesh in (False, True):
        bound: dict[int, Floats] = {}
        for mesh in sorted(rig.skin.meshes, key=lambda it: it.vertices.shape[1]):
            assert mesh.skin is not None
            space = rest[:, :, mesh.joint] if in_mesh else transforms.IDENTITY
            world = transforms.multiply(space, transforms.inverse(mesh.skin.inverse_binds))
            bound |= {it: world[..., [at]] for at, it in enumerate(mesh.skin.joints.tolist())}
        own, at_rest = np.stack(list(bound.values()), axis=2), rest[:, :, list(bound)]
        scales = transforms.mean_scale(own), transforms.mean_scale(at_rest)
        ends = (transforms.rotation_of(it) for it in (rest[:, :, top], bound[top]))
        turn = float(quaternions.angle(quaternions.relative(*ends))[0])
        if turn < least and np.allclose(*scales, rtol=_SAME_SCALE, atol=0.0):
            best, least = bound, turn
    return best
