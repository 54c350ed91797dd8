"""Keeping arms out of a wider body: each swings away at the shoulder, no further than it must."""

from collections.abc import Sequence

import numpy as np

from iktools.edits.blending import Clock, envelope
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.hulls import Hulls, forearm_points
from iktools.rig.humanoid import Humanoid
from iktools.rig.limbs import Limb
from iktools.rig.motion import Motion

_TOUCH = 0.05  # of the arm's length: hulls are wider than the skin, so this deep is only a touch
_WIDEST_SWING = np.radians(50.0)
_LONGEST_STEP = np.radians(12.0)
_ROUNDS = 6
_EASE_SECONDS = 0.4


class Flanks:
    """How deep a body's arms are in it, and which way leads out."""

    def __init__(self, body: Humanoid) -> None:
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
        self._allowed = [np.maximum(it.max(axis=1, keepdims=True), 0.0) for it in at_rest]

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
    own: Flanks, motion: Motion, given: Flanks, source: Motion, clock: Clock
) -> Floats | None:
    """Rotation vectors (3, arms, frames) in the space of each arm's parent; None if all is clear.

    An arm may stay as deep as the source has it, which is how a hand comes to rest on a hip.
    """
    if not own:
        return None
    depths = motion.measure(own.deepest)
    if not len(frames := np.flatnonzero((depths > _TOUCH).any(axis=0))):
        return None
    allowed, swings = np.full(depths.shape, _TOUCH), np.zeros((3, *depths.shape))
    if given:
        meant = source.picked(frames, source.times[frames]).measure(given.deepest)
        allowed[:, frames] = np.maximum(meant + 0.2 * _TOUCH, _TOUCH)
    frames = np.flatnonzero((depths > allowed).any(axis=0))
    if not len(frames):
        return None
    buried = motion.picked(frames, motion.times[frames])
    for part, _ in buried.chunks():
        world = buried.world(part)
        for side, arm in enumerate(own.arms):
            swings[:, side, frames[part]] = _swing(
                own, side, arm, world, allowed[side, frames[part]]
            )
    rows: Sequence[Floats] = list(swings.reshape(-1, depths.shape[-1]))
    eased = [
        envelope(np.maximum(row, 0.0), _EASE_SECONDS, clock)
        - envelope(np.maximum(-row, 0.0), _EASE_SECONDS, clock)
        for row in rows
    ]
    return np.reshape(eased, swings.shape)


def _swing(flanks: Flanks, side: int, arm: Limb, world: Floats, allowed: Floats) -> Floats:
    """(3, frames). Each round turns the arm by about what its deepest point needs."""
    shoulder = world[:, 3, arm.chain.joints[0], None]
    levers, swing = forearm_points(arm, world) - shoulder, np.zeros((3, world.shape[-1]))
    for _ in range(_ROUNDS):
        turned = quaternions.rotate(quaternions.from_rotation_vector(swing)[:, None], levers)
        excess = np.maximum(flanks.depths(world, side, shoulder + turned) - allowed, 0.0)
        if not excess.any():
            break
        torque = vectors.cross(turned, flanks.outwards(world, shoulder + turned, excess)).sum(
            axis=1
        )
        needed = (excess.max(axis=0) * flanks.length / (vectors.length(turned) + TINY)).max(axis=0)
        step = vectors.unit(torque) * np.minimum(1.2 * needed, _LONGEST_STEP)
        swing = vectors.cap(swing + step, _WIDEST_SWING)
    parent = world[:, :, flanks.body.skeleton.parents[arm.chain.joints[0]]]
    axis = vectors.unit(transforms.apply_to_vector(transforms.inverse(parent), swing))
    local: Floats = axis * transforms.handedness(parent) * vectors.length(swing)
    return local
