"""Chains of bones, and the four limbs of a humanoid as chains."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from iktools.errors import InputError, quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.pose import Marker
from iktools.rig.roles import SIDES, Body, is_twist_name
from iktools.rig.skeleton import Skeleton

LIMB_ROLES = {
    side + limb: tuple(side + part for part in parts)
    for limb, parts in (("arm", ("arm", "forearm", "hand")), ("leg", ("upleg", "leg", "foot")))
    for side in SIDES
}
"""Each limb's root, middle and end role."""

TipKind = Literal["bone", "detached", "estimated"]


@dataclass(frozen=True)
class BoneChain:
    """The joints that a solver turns, root first. Any nodes between them stay as they are."""

    joints: tuple[int, ...]
    tip: Marker
    end: int | None  # the hand, foot or tip bone; None where the rig has none

    @property
    def tip_kind(self) -> TipKind:
        if self.end is None:
            return "estimated"
        return "bone" if self.end == self.tip.joint else "detached"

    @property
    def bones(self) -> tuple[int, ...]:
        return self.joints if self.end is None else (*self.joints, self.end)

    def points(self, world: Floats) -> Floats:
        """(3, joints + 1, frames), from the world transforms of the whole skeleton."""
        tip = self.tip.position(world[:, :, self.tip.joint])
        return np.concatenate((world[:, 3, list(self.joints)], tip[:, None]), axis=1)

    def moves(self, skeleton: Skeleton, joint: int) -> bool:
        """Whether turning this chain can change where `joint` is."""
        return skeleton.is_below(joint, self.joints[0]) or joint == self.end


def segment_lengths(points: Floats) -> Floats:
    """(segments, frames), from a chain's points (3, segments + 1, frames)."""
    return vectors.length(points[:, 1:] - points[:, :-1])


def comfortable_span(points: Floats) -> Floats:
    """(frames,): how far a limb stretches before the body has to help, short of snapping straight.

    A limb that is already straighter than that may stay so.
    """
    span = vectors.length(points[:, -1] - points[:, 0])
    longest: Floats = np.maximum(span, 0.995 * segment_lengths(points).sum(axis=0))
    return longest


def chain_through(skeleton: Skeleton, bones: list[int]) -> BoneChain:
    """The chain that turns `bones`, of which the last is the tip."""
    for upper, lower in pairwise(bones):
        if not skeleton.is_below(lower, upper):
            hint = " Root and tip may be swapped." if skeleton.is_below(upper, lower) else ""
            names = quoted(skeleton.label(lower)), quoted(skeleton.label(upper))
            raise InputError(f"the bone {names[0]} is not below {names[1]}.{hint}")
    return BoneChain(tuple(bones[:-1]), Marker(bones[-1]), bones[-1])


def chain_between(rig: Rig, limbs: dict[str, BoneChain], root: int, tip: int) -> BoneChain:
    """Every bone from `root` down to `tip`, which may be the detached end of a limb."""
    skeleton = rig.skeleton
    for limb in limbs.values():
        if limb.tip_kind == "detached" and (limb.joints[0], limb.end) == (root, tip):
            return limb
    chain_through(skeleton, [root, tip])
    return chain_through(skeleton, skeleton.path(root, tip))


def last_two_segments(rig: Rig, body: Body, chain: BoneChain) -> BoneChain:
    """What a two-bone solver turns of a longer chain: its last two joints that are no twists."""
    roles = {role.joint for role in body.roles.values()}
    spans_limb = [
        joint
        for names in LIMB_ROLES.values()
        if body.joint(names[2]) == chain.end
        for name in names[:2]
        if (joint := body.joint(name)) in chain.joints and joint is not None
    ]
    turning = [
        joint
        for joint in chain.joints
        if joint in (*roles, chain.joints[0]) or not is_twist_name(rig.skeleton.names[joint])
    ]
    joints = next((c for c in (spans_limb, turning) if len(c) >= 2), list(chain.joints))
    return BoneChain(tuple(joints[-2:]), chain.tip, chain.end)


def find_limbs(rig: Rig, body: Body) -> dict[str, BoneChain]:
    """The limbs whose upper and lower bone are known."""
    limbs = {}
    for name, roles in LIMB_ROLES.items():
        root, middle, end = map(body.joint, roles)
        if root is None or middle is None or not rig.skeleton.is_below(middle, root):
            continue
        if end is not None and rig.skeleton.is_below(end, middle):
            tip = Marker(end)
        elif end is not None:
            tip = marker_at(rig, middle, rig.rest_world[:, 3, end])
        else:
            tip = marker_at(rig, middle, _estimated_tip(rig, root, middle))
        limbs[name] = BoneChain((root, middle), tip, end)
    return limbs


def marker_at(rig: Rig, joint: int, rest_position: Floats) -> Marker:
    """The point, fixed to `joint`, that is at `rest_position` (3, 1) in the rest pose."""
    to_joint = transforms.inverse(rig.rest_world[:, :, joint])
    x, y, z = transforms.apply_to_point(to_joint, rest_position)[:, 0].tolist()
    return Marker(joint, (x, y, z))


def _estimated_tip(rig: Rig, root: int, middle: int) -> Floats:
    """Where a limb with no hand or foot ends: at its fingers, else one upper bone further."""
    world, skeleton = rig.rest_world, rig.skeleton
    start = world[:, 3, middle]
    upper = start - world[:, 3, root]
    size = vectors.length(upper)
    children = [c for c in skeleton.children[middle] if not is_twist_name(skeleton.names[c])]
    offsets = world[:, 3, children, 0] - start
    distances = vectors.length(offsets)
    onward = vectors.dot(offsets, upper) > -0.2 * distances * size
    plausible = onward & (distances > 0.3 * size) & (distances < 3.0 * size)
    if plausible.any():
        fingers: Floats = start + offsets[:, plausible].mean(axis=1, keepdims=True)
        return fingers
    # Bones of one limb point along the same local axis, unless the rig has no such convention.
    bone_axis = transforms.apply_to_vector(transforms.inverse(world[:, :, root]), upper)
    along = vectors.unit(transforms.apply_to_vector(world[:, :, middle], bone_axis)) * size
    tip: Floats = start + (along if vectors.dot(along, upper)[0] > 0.0 else upper)
    return tip
