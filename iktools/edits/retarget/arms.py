"""Keeping arms out of a wider body: each swings away at the shoulder, no further than it must."""

from collections.abc import Sequence

import numpy as np

from iktools.edits.blending import Clock, envelope
from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import free_setup, solve_chain
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.hulls import Hulls, forearm_points
from iktools.rig.humanoid import Humanoid
from iktools.rig.motion import Motion
from iktools.rig.pose import Pose

_TOUCH = 0.05  # of the arm's length: hulls are wider than the skin, so this deep is only a touch
_WIDEST_SWING = np.radians(50.0)
_SLIGHT_SWING = np.radians(5.0)
_MOST_ROLL = np.tan(np.radians(60.0))
_LONGEST_STEP = np.radians(12.0)
_ROUNDS = 6
_EASE_SECONDS = 0.4


class ArmCollider:
    """Tests the arms against the body's hulls: how deep they are, and which direction is out."""

    def __init__(self, body: Humanoid, from_rest: bool = True) -> None:
        self.body, self.arms, self.length = body, body.pair_of("arm"), body.length_of("arm") + TINY
        self.hulls = Hulls(body.character)
        if not self:
            return
        rig, joints = body.character.rig, self.hulls.joints
        flesh = (rig.skin.flesh.of(joint) for joint in joints)
        self._middles = np.stack([it.min(axis=1) + it.max(axis=1) for it in flesh], axis=1) / 2
        upwards = body.character.body.up * (np.array(joints) != body.roles.get("head"))
        inwards = transforms.inverse(rig.rest_world[:, :, joints, 0])
        self._axes = transforms.apply_to_vector(inwards, upwards)
        # A coat, or a rest pose with the arms down, may have them inside a hull already.
        at_rest = (
            self.hulls.depths(rig.rest_world, forearm_points(it, rig.rest_world))
            for it in self.arms
        )
        self._allowed = [
            np.maximum(it.max(axis=1, keepdims=True), 0.0) * from_rest for it in at_rest
        ]

    def __bool__(self) -> bool:
        return bool(self.arms and self.hulls.joints)

    def depths(self, world: Floats, side: int, points: Floats) -> Floats:
        """(hulls, points, frames) of one arm's `points`, in arm lengths."""
        depths: Floats = (self.hulls.depths(world, points) - self._allowed[side]) / self.length
        return depths

    def deepest(self, world: Floats) -> Floats:
        """(arms, frames)"""
        each = (
            self.depths(world, side, forearm_points(it, world)) for side, it in enumerate(self.arms)
        )
        return np.array([it.max(axis=(0, 1)) for it in each])

    def outwards(self, world: Floats, points: Floats, weights: Floats) -> Floats:
        """(3, points, frames): away from each hull's long axis, by `weights` like `depths`."""
        carriers = world[:, :, self.hulls.joints]
        middles = transforms.apply_to_point(carriers, self._middles[..., None])[:, :, None]
        axes = vectors.unit(transforms.apply_to_vector(carriers, self._axes[..., None]))[:, :, None]
        ways: Floats = (
            vectors.unit(vectors.reject(points[:, None] - middles, axes)) * weights
        ).sum(axis=1)
        return ways


def plan_swings(
    own: ArmCollider, motion: Motion, given: ArmCollider, source: Motion, clock: Clock
) -> Floats | None:
    """Rotation vectors (3, [arm, forearm], arms, frames) in the space of each arm's parent.

    An arm may stay as deep as the source has it, which is how a hand comes to rest on a hip.
    None if all is clear.
    """
    if not own:
        return None
    depths = motion.measure(own.deepest)
    if not len(frames := np.flatnonzero((depths > _TOUCH).any(axis=0))):
        return None
    allowed, swings = np.full(depths.shape, _TOUCH), np.zeros((3, 2, *depths.shape))
    if given:
        meant = source.picked(frames, source.times[frames]).measure(given.deepest)
        allowed[:, frames] = np.maximum(meant + 0.2 * _TOUCH, _TOUCH)
    frames = np.flatnonzero((depths > allowed).any(axis=0))
    if not len(frames):
        return None
    buried = motion.picked(frames, motion.times[frames])
    for part, _ in buried.chunks():
        world = buried.world(part)
        for side in range(len(own.arms)):
            swings[:, :, side, frames[part]] = _swings(
                own, side, world, allowed[side, frames[part]]
            )
    rows: Sequence[Floats] = list(swings.reshape(-1, depths.shape[-1]))
    eased = [
        envelope(np.maximum(row, 0.0), _EASE_SECONDS, clock)
        - envelope(np.maximum(-row, 0.0), _EASE_SECONDS, clock)
        for row in rows
    ]
    return np.reshape(eased, swings.shape)


def swung(body: Humanoid, pose: Pose, swings: Floats) -> Pose:
    """`swings` are those of `plan_swings`, at the frames of `pose`."""
    arms, posed = body.pair_of("arm"), PosedCharacter(body.character, pose)
    roots, turns = body.both("arm"), quaternions.from_rotation_vector(swings[:, 0])
    pose = pose.with_rotations(roots, quaternions.multiply(turns, pose.rotation[:, roots]))
    for arm, back in zip(arms, swings[:, 1].swapaxes(0, 1), strict=True):
        if not (is_bent := back.any(axis=0)).any():
            continue
        _, elbow, wrist = arm.chain.points(world := posed.world(pose)).swapaxes(0, 1)
        parent = posed.parent_transform(arm.chain.joints[0], pose)
        axis = vectors.unit(transforms.apply_to_vector(parent, back)) * transforms.handedness(
            parent
        )
        turn = quaternions.about(axis, vectors.length(back))
        goal, before = elbow + quaternions.rotate(turn, wrist - elbow), pose
        setup = free_setup(body.character, arm.chain)
        pose = solve_chain(posed, pose, setup, goal, elbow, is_bent).pose
        pose = posing.with_end_carried(posed, arm.chain, before, pose)
        if (hand := arm.chain.end) is not None:
            facing = quaternions.multiply(turn, transforms.rotation_of(world[:, :, hand]))
            pose = posing.oriented(posed, pose, hand, facing)
    return pose


def _swings(collider: ArmCollider, side: int, world: Floats, allowed: Floats) -> Floats:
    """(3, 2, frames): the whole arm's, and the forearm's back towards where the source has it."""
    arm = collider.arms[side]
    shoulder, points = world[:, 3, arm.chain.joints[0], None], forearm_points(arm, world)
    upper, lower = points[:, :1] - shoulder, points - points[:, :1]
    swing = _way_out(collider, side, world, shoulder, points - shoulder, allowed)
    back, angle = np.zeros_like(swing), vectors.length(swing)
    if angle.max() > _SLIGHT_SWING:
        elbow = shoulder + quaternions.rotate(
            quaternions.from_rotation_vector(swing)[:, None], upper
        )
        needed = vectors.length(_way_out(collider, side, world, elbow, lower, allowed))
        # An elbow is a hinge, so the upper arm has to roll for this, and more the straighter it is.
        most = _MOST_ROLL * vectors.angle_between(upper[:, 0], lower[:, -1])
        spare = np.clip(np.minimum(angle - needed, 2.0 * (angle - _SLIGHT_SWING)), 0.0, most)
        back = -vectors.unit(swing) * spare
    parent = world[:, :, collider.body.skeleton.parents[arm.chain.joints[0]], None]
    both = np.stack((swing, back), axis=1)
    axes = vectors.unit(transforms.apply_to_vector(transforms.inverse(parent), both))
    local: Floats = axes * transforms.handedness(parent) * vectors.length(both)
    return local


def _way_out(
    collider: ArmCollider, side: int, world: Floats, pivot: Floats, levers: Floats, allowed: Floats
) -> Floats:
    """(3, frames). Each round turns the `levers` by about what their deepest point needs."""
    swing = np.zeros((3, world.shape[-1]))
    for _ in range(_ROUNDS):
        turned = quaternions.rotate(quaternions.from_rotation_vector(swing)[:, None], levers)
        lengths = vectors.length(turned)
        depths = collider.depths(world, side, pivot + turned)
        if not (excess := np.maximum(depths - allowed, 0.0) * (lengths > 0.0)).any():
            break
        torque = vectors.cross(turned, collider.outwards(world, pivot + turned, excess)).sum(axis=1)
        needed = (excess.max(axis=0) * collider.length / (lengths + TINY)).max(axis=0)
        step = vectors.unit(torque) * np.minimum(1.2 * needed, _LONGEST_STEP)
        swing = vectors.cap(swing + step, _WIDEST_SWING)
    return swing
