"""A skeleton at rest with its labels: what every step of the search looks at."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

from iktools.maths.arrays import Floats
from iktools.rig.model import Rig
from iktools.rig.roles.body import SIDES
from iktools.rig.roles.labels import read_labels
from iktools.rig.skeleton import NO_PARENT

SLOTS = {"arm": ("arm", "forearm", "hand"), "leg": ("upleg", "leg", "foot")}
"""For each kind of limb, the roles of its root, middle and tip, less the side."""

Found: TypeAlias = Mapping[str, int]
"""Role: joint."""

Chain: TypeAlias = tuple[int | None, ...]
"""A limb's root, middle and tip."""
COINCIDENT = 0.02  # of the length in question
_MOST_JOINTS_IN_A_SEGMENT = 12
_STRAIGHT = 1.01  # the way through a split segment, over its length
_EXACT = 0.998  # of two lengths that are meant to be equal and in line
_UNEVEN = 2.7  # no limb has one segment this many times the other
_GUESSED = 0.6  # what a length is worth when the joint that would confirm it is missing


class RestShape:
    """The rest pose with its labels. Points and directions are (3,), as there is one pose."""

    def __init__(self, rig: Rig, given: Found) -> None:
        self.rig, self.skeleton = rig, rig.skeleton
        self.labels = read_labels(rig.skeleton, given)
        self.frames: Floats = rig.rest_world[:, :3, :, 0]
        self.points: Floats = rig.rest_world[:, 3, :, 0].T
        self.bone_points = self.points[list(rig.skeleton.bones)]
        self._coordinates = self.points.tolist()
        roots = tuple(joint for joint, above in enumerate(rig.skeleton.parents) if above < 0)
        self.children = (*rig.skeleton.children, roots)  # so that NO_PARENT has children too
        self.sizes = rig.skeleton.subtree_sizes

    def distance(self, a: int, b: int) -> float:
        return math.dist(self._coordinates[a], self._coordinates[b])

    def centre(self, joints: Iterable[int]) -> Floats:
        points = self.points[list(joints)]
        centre: Floats = points.sum(axis=0) / len(points)
        return centre

    def child_bones(self, joint: int) -> list[int]:
        return [child for child in self.children[joint] if self.skeleton.is_bone[child]]

    def subtree(self, joint: int) -> list[int]:
        """`joint` and all below it, nearest first."""
        joints = [joint]
        for each in joints:
            joints.extend(self.children[each])
        return joints

    def fork(self, joints: Sequence[int]) -> int:
        """The lowest joint that has all of `joints` below it, or NO_PARENT."""
        fork = NO_PARENT
        for level in zip(*(self.skeleton.lineage(joint)[:-1] for joint in joints), strict=False):
            if len(set(level)) > 1:
                break
            fork = level[0]
        return fork


def chain_of(found: Found, side: str, kind: str) -> Chain:
    return tuple(found.get(side + slot) for slot in SLOTS[kind])


def roles_of(chain: Chain, side: str, kind: str) -> dict[str, int]:
    slots = zip(SLOTS[kind], chain, strict=True)
    return {side + slot: joint for slot, joint in slots if joint is not None}


def joints_of(chain: Chain) -> list[int]:
    return [joint for joint in chain if joint is not None]


def limbs_of(found: Found, kind: str) -> list[list[int]]:
    """The joints of each limb of one kind that has any, left first."""
    return [joints for side in SIDES if (joints := joints_of(chain_of(found, side, kind)))]


def has_pair(found: Found, kind: str) -> bool:
    """Whether both limbs of one kind have a joint, and at least one of them its root."""
    return sum(len(limb) > 1 for limb in limbs_of(found, kind)) == 2 and bool(roots_of(found, kind))


def roots_of(found: Found, kind: str) -> list[int]:
    """The upper arms, or the thighs."""
    return [found[role] for side in SIDES if (role := side + SLOTS[kind][0]) in found]


def limb_fit(rest: RestShape, chain: Chain) -> float:
    """How well a chain fits a limb: a mean of its two lengths, less penalties for its shape.

    A limb is the two longest neighbouring segments of its branch, so the best fit is the limb.
    """
    root, middle, tip = chain
    if root is not None and middle is not None and tip is not None:
        shorter, longer = sorted((rest.distance(root, middle), rest.distance(middle, tip)))
        (upper, above), (lower, below) = _split(rest, root, middle), _split(rest, middle, tip)
        alike = 1.0 if above == below else 0.8  # riggers split both segments the same way
        is_even = longer < _UNEVEN * shorter or above == below > 1
        mean: float = shorter**0.65 * longer**0.35 if is_even else shorter
        # Two equal lengths in one line are more often the halves of one segment.
        is_halved = rest.distance(root, tip) > _EXACT * 2.0 * longer
        return mean * upper * lower * alike * (0.8 if is_halved else 1.0)
    ends = joints_of(chain)
    if len(ends) < 2:
        return 0.0
    # With no third joint, one between these two is more likely part of the limb than a twist bone.
    steps = max(1, abs(rest.skeleton.depths[ends[0]] - rest.skeleton.depths[ends[1]]))
    if middle is None:
        return _GUESSED * rest.distance(*ends) / 2.0 * 0.85 ** (steps - 1)
    return _GUESSED * rest.distance(*ends) / steps


def _split(rest: RestShape, top: int, bottom: int) -> tuple[float, int]:
    """How surely (0 to 1) the joints between two only split one segment, and into how many."""
    way = [bottom]
    while way[-1] > top and len(way) < _MOST_JOINTS_IN_A_SEGMENT:
        way.append(rest.skeleton.parents[way[-1]])
    if way[-1] != top:
        return _GUESSED, 1
    length = rest.distance(top, bottom)
    steps = [rest.distance(a, b) for a, b in pairwise(way)]
    pieces = [step for step in steps if step > COINCIDENT * length] or [1.0]
    if len(pieces) > 1 and (
        sum(pieces) > _STRAIGHT * length or any(is_fan(rest, joint) for joint in way[1:-1])
    ):
        return 0.4, len(pieces)
    # Each joint passed costs a little, so of two in one place the one next to the segment wins.
    return (0.4 + 0.6 * min(pieces) / max(pieces)) * 0.97 ** (len(steps) - 1), len(pieces)


def is_fan(rest: RestShape, joint: int) -> bool:
    """Whether several chains start at `joint`, as fingers do."""
    children = rest.children[joint][:_MOST_JOINTS_IN_A_SEGMENT]
    return sum(bool(rest.children[child]) for child in children) >= 3
