"""Chains of bones."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from iktools.errors import InputError, quoted
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.pose import Marker
from iktools.rig.skeleton import Skeleton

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


def comfortable_span(span: Floats, length: Floats, share: float = 0.995) -> Floats:
    """The longest that a limb should stretch: `share` of its `length`.

    Any further, it snaps straight. A limb whose `span` (3, ...) is already longer may stay so.
    """
    longest: Floats = np.maximum(vectors.length(span), share * length)
    return longest


def chain_through(skeleton: Skeleton, bones: list[int]) -> BoneChain:
    """The chain that turns `bones`, of which the last is the tip."""
    for upper, lower in pairwise(bones):
        if not skeleton.is_below(lower, upper):
            hint = " Root and tip may be swapped." if skeleton.is_below(upper, lower) else ""
            names = quoted(skeleton.label(lower)), quoted(skeleton.label(upper))
            raise InputError(f"the bone {names[0]} is not below {names[1]}.{hint}")
    return BoneChain(tuple(bones[:-1]), Marker(bones[-1]), bones[-1])


def marker_at(rig: Rig, joint: int, rest_position: Floats) -> Marker:
    """The point, fixed to `joint`, that is at `rest_position` (3, 1) in the rest pose."""
    to_joint = transforms.inverse(rig.rest_world[:, :, joint])
    x, y, z = transforms.apply_to_point(to_joint, rest_position)[:, 0].tolist()
    return Marker(joint, (x, y, z))
