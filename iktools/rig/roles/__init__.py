"""Which bone is the left forearm, and which way the body faces."""

from iktools.rig.roles.body import ROLES, SIDES, Body, Role
from iktools.rig.roles.finding import find_body
from iktools.rig.roles.labels import is_twist_name, name_tokens

__all__ = ["ROLES", "SIDES", "Body", "Role", "find_body", "is_twist_name", "name_tokens"]
