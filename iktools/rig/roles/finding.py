"""From a rig to its body: limbs first, then the trunk between them, then the facing."""

from collections.abc import Mapping, Sequence

from iktools.maths import vectors
from iktools.maths.arrays import Floats, column
from iktools.rig.model import Rig
from iktools.rig.roles.body import ROLES, SIDES, Body, Role
from iktools.rig.roles.characters import characters
from iktools.rig.roles.extremities import extremities
from iktools.rig.roles.facing import Y, creature_forward, find_forward, find_up
from iktools.rig.roles.mending import loose_feet
from iktools.rig.roles.named_limbs import named_limbs, unsided_limbs
from iktools.rig.roles.posture import is_humanoid
from iktools.rig.roles.reasons import explained
from iktools.rig.roles.shape import (
    SLOTS,
    Chain,
    Found,
    RestShape,
    has_pair,
    joints_of,
    limbs_of,
    roles_of,
    roots_of,
)
from iktools.rig.roles.trunk import trunk_roles


def find_body(rig: Rig, overrides: Mapping[str, int] = {}) -> Body:
    """The roles and facing of `rig`. `overrides` (role: joint) win, and guide the search."""
    chosen = {role: Role(joint, "override", "overridden") for role, joint in overrides.items()}
    mapped = {
        role: joint
        for role, joint in rig.declared.roles.items()
        if role in ROLES and rig.skeleton.is_bone[joint]
    }
    given = _merged(overrides, mapped)
    rest = RestShape(rig, given)
    has_map = all(limbs_of(mapped, kind) for kind in SLOTS)
    found = given if has_map else _search(rest, given, rig.declared.facing)
    if not found:
        return Body(False, _in_order(chosen), column(Y), column(creature_forward(rest)))
    roles = {
        role: Role(joint, "vrm", "the VRM humanoid map")
        if role in given
        else explained(role, joint, rest.labels[joint])
        for role, joint in found.items()
    }
    up = find_up(rest, found)
    forward = find_forward(rest, found, up, rig.declared.facing)
    return Body(True, _in_order(roles | chosen), column(up), column(forward))


def _in_order(roles: Mapping[str, Role]) -> dict[str, Role]:
    return {role: roles[role] for role in ROLES if role in roles}


def _merged(first: Found, second: Found) -> dict[str, int]:
    """`first`, and as much of `second` as needs neither a role nor a joint that is taken."""
    merged = dict(first)
    for role, joint in second.items():
        if role not in merged and joint not in merged.values():
            merged[role] = joint
    return merged


def _search(rest: RestShape, given: Found, facing: Floats | None) -> Found:
    """The roles of the first character that is a humanoid, or none."""
    for bones in characters(rest, given.values()):
        found = _limbs(rest, bones, given, facing)
        if not any(limbs_of(found, kind) for kind in SLOTS):
            continue
        found = _merged(found, loose_feet(rest, bones, found))
        found = _merged(found, extremities(rest, bones, found))
        found = _merged(found, trunk_roles(rest, bones, found))
        if is_humanoid(rest, bones, found):
            return found
    return {}


def _limbs(rest: RestShape, bones: Sequence[int], given: Found, facing: Floats | None) -> Found:
    found = dict(given)
    taken = set(given.values())
    free = [bone for bone in bones if bone not in taken]
    for kind in SLOTS:
        found = _merged(found, named_limbs(rest, bones, kind, given))
    lacking = [kind for kind in SLOTS if not has_pair(found, kind)]
    pairs: dict[str, Sequence[Chain]] = {
        kind: pair for kind in lacking if (pair := unsided_limbs(rest, free, kind))
    }
    if len(pairs) < len(lacking):
        from iktools.rig.roles.shaped_limbs import shaped_limbs  # most rigs never need it

        shaped = shaped_limbs(rest, bones, _with_pairs(found, pairs))
        pairs = {kind: shaped[kind] for kind in lacking if kind in shaped} | pairs
    if not pairs:
        return found
    either = _with_pairs(found, pairs)
    left = _leftwards(rest, found, _merged(either, loose_feet(rest, bones, either)), facing)
    return _with_pairs(found, {kind: _left_first(rest, it, left) for kind, it in pairs.items()})


def _with_pairs(found: Found, pairs: Mapping[str, Sequence[Chain]]) -> Found:
    for kind, chains in pairs.items():
        for side, chain in zip(SIDES, chains, strict=True):
            found = _merged(found, roles_of(chain, side, kind))
    return found


def _leftwards(rest: RestShape, sided: Found, either: Found, facing: Floats | None) -> Floats:
    """The body's left: as the `sided` limbs have it, else from the facing of `either` way round."""
    for kind in SLOTS:
        if len(roots := roots_of(sided, kind)) == 2:
            named: Floats = rest.points[roots[0]] - rest.points[roots[1]]
            return named
    up = find_up(rest, either)
    either = _merged(either, extremities(rest, (), either))
    return vectors.cross(up, find_forward(rest, either, up, facing))


def _left_first(rest: RestShape, pair: Sequence[Chain], left: Floats) -> Sequence[Chain]:
    def leftness(chain: Chain) -> tuple[int, float]:
        joints = joints_of(chain)
        sides = [rest.labels[joint].side for joint in joints]
        return sides.count("left") - sides.count("right"), float(rest.points[joints[0]] @ left)

    return sorted(pair, key=leftness, reverse=True)
