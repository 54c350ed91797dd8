"""A body's limbs. There may be any number, each with any number of segments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, marker_at, segment_lengths
from iktools.rig.model import Rig
from iktools.rig.pose import Marker
from iktools.rig.roles import SIDES, Body, FoundLeg, is_twist_name

LIMB_ROLES = {
    side + limb: tuple(side + part for part in parts)
    for limb, parts in (("arm", ("arm", "forearm", "hand")), ("leg", ("upleg", "leg", "foot")))
    for side in SIDES
}
"""Each limb's root, middle and end role."""

LIMB_NAME = re.compile(r"(left|right|centre)(front|middle|back)?(arm|leg)([0-9]{0,3})")
"""A limb's name: its side, its row, its kind and, among many, its number from the front."""

LimbKind = Literal["arm", "leg"]


@dataclass(frozen=True)
class Sole:
    """The points by which a limb meets the ground."""

    ankle: Marker
    toe: Marker  # the ankle again, where there is no toe
    marker: Marker  # what a foot lock holds


@dataclass(frozen=True)
class Limb:
    name: str
    kind: LimbKind
    side: str | None  # one of SIDES, or None where that is not known
    chain: BoneChain
    sole: Sole
    reason: str = ""  # why it was taken, unless roles say so

    @property
    def is_humanoid(self) -> bool:
        """Whether it is one of a humanoid's four limbs, whose bend direction is known."""
        return self.name in LIMB_ROLES and not self.reason

    @property
    def words(self) -> str:
        """Its name in a sentence, such as "left arm"."""
        parts = LIMB_NAME.fullmatch(self.name)
        return " ".join(filter(None, parts.groups())) if parts else self.name

    @property
    def joint_words(self) -> str:
        """The same for its middle joint, such as "left elbow"."""
        joint = "knee" if self.kind == "leg" else "elbow"
        return f"{self.words.removesuffix(' ' + self.kind)} {joint}"

    def held_by(self, marker: Marker) -> "Limb":
        return replace(self, sole=replace(self.sole, marker=marker))


def find_limbs(rig: Rig, body: Body, neutral: Rig) -> dict[str, Limb]:
    """The limbs whose upper and lower bone have roles, then a creature's legs.

    A tip that is no bone is placed on `neutral`: the rig in the pose that `body` was found in.
    """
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
            tip = marker_at(neutral, middle, _estimated_tip(neutral, root, middle))
        chain, kind = BoneChain((root, middle), tip, end), cast(LimbKind, name[-3:])
        limbs[name] = Limb(
            name, kind, name.removesuffix(kind), chain, sole_of(neutral, body, chain)
        )
    taken = {joint for limb in limbs.values() for joint in limb.chain.joints}
    for leg in body.legs:
        if leg.name not in limbs and taken.isdisjoint(leg.joints):
            chain = _chain_of(neutral if leg.foot is None else rig, leg)
            sole = sole_of(neutral, body, chain)
            limbs[leg.name] = Limb(leg.name, "leg", leg.side or None, chain, sole, leg.reason)
    return limbs


def _chain_of(rig: Rig, leg: FoundLeg) -> BoneChain:
    last, foot = leg.joints[-1], leg.foot
    if foot is not None and rig.skeleton.is_below(foot, last):
        return BoneChain(leg.joints, Marker(foot), foot)
    tip = leg.tip if foot is None else rig.rest_world[:, 3, foot]
    return BoneChain(leg.joints, marker_at(rig, last, tip), foot)


def sole_of(rig: Rig, body: Body, chain: BoneChain) -> Sole:
    """The sole of a chain. Its marker is the toe if there is one, else the ankle."""
    ankle = toe = chain.tip if chain.end is None else Marker(chain.end)
    for side in SIDES:
        foot, joint = (body.joint(side + part) for part in ("foot", "toebase"))
        if foot is not None and foot == chain.end and joint is not None:
            toe = Marker(joint)
    for leg in body.legs:
        if leg.foot is not None and leg.foot == chain.end:
            toe = marker_at(rig, leg.foot, leg.tip) if leg.toe is None else Marker(leg.toe)
    return Sole(ankle, toe, toe)


def limb_points(limbs: Sequence[Limb], world: Floats) -> tuple[Floats, Floats, Floats]:
    """Each limb's root and tip (3, limbs, frames), and its length (limbs, frames)."""
    chains = [limb.chain.points(world) for limb in limbs]
    roots, tips = (np.stack([points[:, end] for points in chains], axis=1) for end in (0, -1))
    return roots, tips, np.array([segment_lengths(points).sum(axis=0) for points in chains])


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
    is_on_axis = abs(vectors.unit(bone_axis)).max() > 0.97
    tip: Floats = start + (along if is_on_axis and vectors.dot(along, upper)[0] > 0.0 else upper)
    return tip
