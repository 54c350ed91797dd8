"""The humanoid roles, and what is known about one rig's body."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats

SIDES = ("left", "right")
CENTRE_ROLES = ("hips", "spine", "spine1", "spine2", "neck", "head")
ARM_PARTS = ("shoulder", "arm", "forearm", "hand")
LEG_PARTS = ("upleg", "leg", "foot", "toebase")
MAIN_ROLES = (
    *CENTRE_ROLES,
    *(side + part for parts in (ARM_PARTS, LEG_PARTS) for side in SIDES for part in parts),
)
FINGERS = ("thumb", "index", "middle", "ring", "pinky")
FINGER_ROLES = tuple(f"{side}hand{it}{n}" for side in SIDES for it in FINGERS for n in (1, 2, 3))
ROLES = (*MAIN_ROLES, "lefteye", "righteye", "jaw", *FINGER_ROLES)

RoleSource = Literal["override", "vrm", "name", "geometry"]


@dataclass(frozen=True)
class Role:
    joint: int
    source: RoleSource
    reason: str  # a few words for the user, such as: "thigh" and side "L"


@dataclass(frozen=True)
class Twist:
    """A bone that spreads a segment's roll. Some rigs hang it beside the segment, not below it."""

    joint: int
    along: float  # where it lies: 0 at the segment's start, and 1 at its end


@dataclass(frozen=True, eq=False)
class FoundLeg:
    """A leg of a creature that is no humanoid."""

    name: str  # such as leftfrontleg
    side: str  # "left", "right", or none on the centre line
    joints: tuple[int, ...]  # those that turn, root first
    foot: int | None  # it may hang from elsewhere
    toe: int | None
    tip: Floats  # (3, 1): where the last of these bones ends
    reason: str


@dataclass(frozen=True, eq=False)
class Body:
    """Directions are unit (3, 1) vectors in the file's own space, in the pose it was found in."""

    is_humanoid: bool
    roles: Mapping[str, Role]  # in the order of ROLES; for a non-humanoid only the overrides
    up: Floats
    forward: Floats  # the way that the body faces, whatever its bones are called
    twists: Mapping[str, Sequence[Twist]] = field(default_factory=dict)  # by the segment's role
    legs: Sequence[FoundLeg] = ()  # a humanoid's follow from its roles

    @property
    def left(self) -> Floats:
        """The body's own left, from its facing. The bones' names may disagree."""
        return vectors.cross(self.up, self.forward)

    @property
    def axes(self) -> Floats:
        """(3, 3): its columns are left, up and forward."""
        return np.hstack((self.left, self.up, self.forward))

    def joint(self, role: str) -> int | None:
        return self.roles[role].joint if role in self.roles else None
