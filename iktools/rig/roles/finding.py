"""From a rig to its body: limbs first, then the trunk between them, then the facing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats, column
from iktools.rig.model import Rig
from iktools.rig.roles.body import ROLES, SIDES, Body, Role
from iktools.rig.roles.digits import face_roles, find_twists, finger_roles
from iktools.rig.roles.extremities import extremities, loose_feet
from iktools.rig.roles.facing import Y, creature_forward, find_forward, find_up
from iktools.rig.roles.labels import Label
from iktools.rig.roles.named_limbs import named_limbs, unsided_limbs
from iktools.rig.roles.posture import is_humanoid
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
from iktools.rig.skeleton import NO_PARENT

_LIMB_OF_PART = {"arm": "arm", "forearm": "arm", "leg": "leg", "shin": "leg"}
_MOST_TRIED = 4
_PLACES = {
    "hips": "where legs and spine meet",
    "spine": "first bone above the hips",
    "spine1": "between hips and neck",
    "spine2": "last bone below the neck",
    "neck": "between chest and head",
    "head": "top of the trunk",
    "shoulder": "between chest and arm",
    "arm": "first long bone of an arm",
    "forearm": "second long bone of an arm",
    "hand": "at the end of the forearm",
    "upleg": "first long bone of a leg",
    "leg": "second long bone of a leg",
    "foot": "at the end of the shin",
    "toebase": "next after the foot",
}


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
        return _creature(rest, _in_order(chosen))
    roles = {
        role: Role(joint, "vrm", "the VRM humanoid map")
        if role in given
        else _explained(role, joint, rest.labels[joint])
        for role, joint in found.items()
    }
    up = find_up(rest, found)
    forward = find_forward(rest, found, up, rig.declared.facing)
    twists = find_twists(rest, found)
    return Body(True, _in_order(roles | chosen), column(up), column(forward), twists)


def _creature(rest: RestShape, roles: Mapping[str, Role]) -> Body:
    from iktools.rig.roles.legs import find_legs  # humanoids seldom need it

    legs, up, forward = find_legs(rest) or ((), Y, creature_forward(rest))
    return Body(False, roles, column(up), column(forward), legs=legs)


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
    for bones in _characters(rest, given.values()):
        found = _limbs(rest, bones, given, facing)
        if not any(limbs_of(found, kind) for kind in SLOTS):
            continue
        found = _merged(found, loose_feet(rest, bones, found))
        found = _merged(found, extremities(rest, bones, found))
        found = _merged(found, trunk_roles(rest, bones, found))
        if is_humanoid(rest, bones, found) and not _stands_on_more_legs(rest, found):
            return _merged(found, finger_roles(rest, found) | face_roles(rest, bones, found))
    return {}


def _stands_on_more_legs(rest: RestShape, found: Found) -> bool:
    """Whether a body with no named hands has feet one behind the other, as a beetle does."""
    arms = limbs_of(found, "arm")
    ends = (joint for arm in arms for joint in rest.subtree(arm[-1]))
    if any(rest.labels[it].part in ("hand", "thumb") for it in ends):
        return False
    from iktools.rig.roles.legs import find_legs

    if "leftfoot" in found:  # the bones tell enough, and are quick to read
        rest = copy(rest)
        rest.rig = replace(rest.rig, read_meshes=tuple, clips=())
    standing = find_legs(rest)
    if standing is None or len(standing.legs) < 3:
        return False
    tips = np.hstack([leg.tip for leg in standing.legs])
    height = (rest.points[[leg.joints[0] for leg in standing.legs]].T - tips).T @ standing.up
    is_level = np.ptp(standing.up @ tips) < 0.3 * np.ptp(standing.forward @ tips)
    return bool(is_level and np.ptp(standing.forward @ tips) > 0.8 * height.min() > 0.0)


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


def _characters(rest: RestShape, given: Collection[int]) -> Iterator[list[int]]:
    """The bones of each character, depth first. One that holds a `given` joint is the only one."""
    skeleton = rest.skeleton
    trunks = _trunks(rest)
    if len(trunks) < 2:
        yield list(skeleton.bones)
        return
    holds: dict[int, set[int]] = {}  # joint: up to two of the trunks at or below it
    for trunk in trunks:
        joint = trunk
        while joint != NO_PARENT and len(holds.setdefault(joint, set())) < 2:
            holds[joint].add(trunk)
            joint = skeleton.parents[joint]
    owners: list[int | None] = []
    for joint, parent in enumerate(skeleton.parents):
        inherited = None if parent == NO_PARENT else owners[parent]
        owners.append(min(holds[joint]) if len(holds.get(joint, ())) == 1 else inherited)
    chosen = [owners[joint] for joint in given if owners[joint] is not None]
    for owner in chosen[:1] or trunks[:_MOST_TRIED]:
        yield [bone for bone in skeleton.bones if owners[bone] in (owner, None)]


def _trunks(rest: RestShape) -> list[int]:
    """The lowest joints that have four named limbs below them, in the file's order."""
    limbs: dict[int, set[tuple[str, str]]] = {}
    trunks, above_a_trunk = [], set()
    for joint in reversed(range(len(rest.skeleton))):
        label, parent = rest.labels[joint], rest.skeleton.parents[joint]
        if label.side and label.part in _LIMB_OF_PART and label.is_plain:
            limbs.setdefault(joint, set()).add((label.side, _LIMB_OF_PART[label.part]))
        if joint not in limbs:
            continue
        limbs.setdefault(parent, set()).update(limbs[joint])
        if len(limbs[joint]) == 4:
            above_a_trunk.add(parent)
            if joint not in above_a_trunk:
                trunks.append(joint)
    return sorted(trunks, key=rest.skeleton.nodes.__getitem__)


def _explained(role: str, joint: int, label: Label) -> Role:
    side = next((side for side in SIDES if role.startswith(side)), "")
    part = role.removeprefix(side)
    if not label.part or (not side and not part.startswith((label.part, "jaw"))):
        return Role(joint, "geometry", _PLACES.get(part, "its place in the hand"))
    if not side:
        return Role(joint, "name", f'"{label.word}"')
    return Role(joint, "name", f'"{label.word}", {side} by {"name" if label.side else "place"}')
