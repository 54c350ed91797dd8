"""Copies of a body, on which geometry says exactly where each joint of a motion belongs."""

from dataclasses import replace

import numpy as np

from iktools.ik import posing
from iktools.maths import quaternions, transforms, vectors
from iktools.rig.character import Character
from iktools.rig.humanoid import Humanoid
from iktools.rig.model import Declared, Rig
from iktools.rig.pose import Pose
from iktools.rig.skin import posed_vertices

# (role, the body's axis, degrees)
A_POSE = (("leftarm", "forward", -45), ("rightarm", "forward", 45))
ELBOWS_BENT = (("leftforearm", "up", -35), ("rightforearm", "up", 35), *A_POSE)
CROUCH = tuple(
    (side + part, "left", degrees)
    for side in ("left", "right")
    for part, degrees in (("upleg", -40), ("leg", 80), ("foot", -40))
)
MID_STRIDE = (("leftupleg", "left", -30), ("leftleg", "left", 45), ("leftfoot", "left", -15))


def yaw(degrees):
    return quaternions.about(vectors.UP, np.radians([float(degrees)]))


def copy_of(character, seed=None, size=1.0, facing=quaternions.IDENTITY, turns=(), rebind=True):
    """With no clips. A `seed` gives it other bone axes. `rebind` makes its rest its bind pose."""
    rig, skeleton = character.rig, character.skeleton
    posed, roles = posing.PosedCharacter(character, skeleton.rest), Humanoid(character).roles
    for role, axis, degrees in (it for it in turns if it[0] in roles):
        turn = getattr(character.body, axis)[:, None] * np.radians(degrees)
        above = posed.parent_transform(roles[role])[:, :, None]
        posed.pose = posing.turned_by(posed.pose, [roles[role]], above, turn)
    tips = [leg.chain.tip for leg in character.legs]
    rises = (posed.position(it)[1] - posed.position(it, skeleton.rest)[1] for it in tips)
    rise = min(rises, default=0.0)
    posed.pose = posing.moved_by(
        posed, posed.pose, Humanoid(character).pelvis[0], -vectors.UP * rise
    )
    for leg in character.legs:
        if turns and leg.chain.tip_kind == "detached":  # it goes with its shin, and stays flat
            flat = posed.pose.with_rotation(leg.chain.end, skeleton.rest.rotation[:, leg.chain.end])
            posed.pose = posing.with_end_carried(posed, leg.chain, skeleton.rest, flat)
    given = posed.world()

    def placed(points):
        return quaternions.rotate(facing.reshape(4, *[1] * (points.ndim - 1)), points) * size

    axes = quaternions.multiply(facing[:, None], transforms.rotation_of(given))
    if seed is not None:
        axes = quaternions.normalise(np.random.default_rng(seed).normal(size=axes.shape))
    world = transforms.compose(placed(given[:, 3]), axes, np.ones_like(given[:, 3]))
    above = np.concatenate((world, transforms.IDENTITY[:, :, None]), axis=2)[:, :, skeleton.parents]
    rest = Pose(*transforms.decompose(transforms.multiply(transforms.inverse(above), world)))
    binds = transforms.inverse(world[..., 0])

    def bound(mesh):
        own, vertices = binds[:, :, mesh.skin.joints], mesh.vertices
        if rebind:
            vertices = placed(posed_vertices(mesh, given[..., 0]))
        else:
            own = transforms.multiply(own, placed(given[:, :, mesh.skin.joints, 0]))
            own = transforms.multiply(own, mesh.skin.inverse_binds)
        return replace(mesh, vertices=vertices, skin=replace(mesh.skin, inverse_binds=own))

    meshes = [bound(mesh) for mesh in rig.readable_meshes if mesh.skin]
    declared, skeleton = Declared(rig.declared.roles), replace(skeleton, rest=rest)
    return Character(Rig(skeleton, (), None, rig.has_skin, declared, meshes.copy))


def places(motion):
    """(3, joints, frames)"""
    return motion.world(slice(None))[:, 3]


def height_of(character):
    return float(np.ptp(character.rig.rest_world[1, 3, list(character.role_joints.values())]))
