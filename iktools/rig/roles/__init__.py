"""Which bone is the left forearm, which limbs are legs, and which way the body faces."""

from iktools.rig.roles.body import FINGER_ROLES, MAIN_ROLES, ROLES, SIDES, Body, FoundLeg, Role
from iktools.rig.roles.finding import find_body
from iktools.rig.roles.labels import is_twist_name, name_tokens

__all__ = [
    "FINGER_ROLES",
    "MAIN_ROLES",
    "ROLES",
    "SIDES",
    "Body",
    "FoundLeg",
    "Role",
    "find_body",
    "is_twist_name",
    "name_tokens",
]
