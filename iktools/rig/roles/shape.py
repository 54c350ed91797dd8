"""A skeleton at rest with its labels: what every step of the search looks at."""

import math
from collections.abc import Iterable, Mapping, Sequence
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


class RestShape:
    """Points and directions here are (3,), since there is only the one pose."""

    def __init__(self, rig: Rig, given: Found) -> None:
        self.skeleton = rig.skeleton
        self.labels = read_labels(rig.skeleton, given)
        self.frames: Floats = rig.rest_world[:, :3, :, 0]
        self.points: Floats = rig.rest_world[:, 3, :, 0].T
        self._coordinates = self.points.tolist()
        roots = tuple(joint for joint, above in enumerate(rig.skeleton.parents) if above < 0)
        self.children = (*rig.skeleton.children, roots)  # so that NO_PARENT has children too
        self.sizes = [1] * (len(rig.skeleton) + 1)  # of each joint's subtree
        for joint in reversed(range(len(rig.skeleton))):
            self.sizes[rig.skeleton.parents[joint]] += self.sizes[joint]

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
