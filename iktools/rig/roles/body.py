"""The humanoid roles, and what is known about one rig's body."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from iktools.maths import vectors
from iktools.maths.arrays import Floats

SIDES = ("left", "right")
CENTRE_ROLES = ("hips", "spine", "spine1", "spine2", "neck", "head")
ARM_PARTS = ("shoulder", "arm", "forearm", "hand")
LEG_PARTS = ("upleg", "leg", "foot", "toebase")
ROLES = (
    *CENTRE_ROLES,
    *(side + part for parts in (ARM_PARTS, LEG_PARTS) for side in SIDES for part in parts),
)

RoleSource = Literal["override", "vrm", "name", "geometry"]


@dataclass(frozen=True)
class Role:
    joint: int
    source: RoleSource
    reason: str  # a few words for the user, such as: "thigh" and side "L"


@dataclass(frozen=True, eq=False)
class Body:
    """Directions are unit (3, 1) vectors in the file's own space, in the rest pose."""

    is_humanoid: bool
    roles: Mapping[str, Role]  # in the order of ROLES; for a non-humanoid only the overrides
    up: Floats
    forward: Floats  # the way that the body faces, whatever its bones are called

    @property
    def left(self) -> Floats:
        """By the facing, whatever side the bones called left are on."""
        return vectors.cross(self.up, self.forward)

    def joint(self, role: str) -> int | None:
        return self.roles[role].joint if role in self.roles else None
