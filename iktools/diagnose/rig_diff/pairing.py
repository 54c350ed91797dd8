"""Aligning two rigs, so that turning or scaling the whole is one change and not many."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.errors import quoted
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.matching import Layout, pair_by_place, pair_by_unique_name
from iktools.rig.roles import MAIN_ROLES, SIDES
from iktools.rig.skeleton import Skeleton

_LEAST_TURN = np.radians(5.0)
_NO_LENGTH = 1e-4  # of the rig's size


@dataclass(frozen=True, eq=False)
class Pairing:
    old: Character
    new: Character
    bones: Mapping[int, int]  # old joint: new joint, in the old rig's order
    size: float  # the old rig's extent
    growth: float  # how many times larger the new rig is
    turn: Floats | None  # (3, 3): from the new rig's facing to the old one's, if they differ
    swaps_sides: bool

    def role_now(self, role: str) -> str:
        """What the new rig calls the role, or limb, on the side of the body where `role` was."""
        side = next((side for side in SIDES if role.startswith(side)), None)
        if side is None or not self.swaps_sides:
            return role
        return SIDES[1 - SIDES.index(side)] + role.removeprefix(side)

    @cached_property
    def old_of(self) -> dict[int, int]:
        return {new: old for old, new in self.bones.items()}

    @cached_property
    def old_parents(self) -> dict[int, int | None]:
        return _matched_parents(self.old.skeleton, self.bones)

    @cached_property
    def reparented(self) -> dict[int, int | None]:
        """{old joint: its new parent}. Bones that came or went in between are passed over."""
        new_parents = _matched_parents(self.new.skeleton, self.old_of)
        expected: dict[int | None, int | None] = dict([(None, None), *self.bones.items()])
        parents = ((old, new_parents[new]) for old, new in self.bones.items())
        return {old: now for old, now in parents if now != expected[self.old_parents[old]]}

    @cached_property
    def overlay(self) -> Floats:
        """(3, 4, 1): the placement that lays the new rig over the old."""
        return _overlay(self.turn, self.growth)

    @cached_property
    def new_rest_world(self) -> Floats:
        """(3, 4, joints, 1), laid over the old rig."""
        return transforms.multiply(self.overlay[:, :, None], self.new.rig.rest_world)

    @cached_property
    def ik_bones(self) -> set[int]:
        """The old joints that IK is likely to use."""
        if self.old.body.is_humanoid:
            return {joint for role, joint in self.old.role_joints.items() if role in MAIN_ROLES}
        return set(self.old.skeleton.bones)

    def label(self, old_joint: int) -> str:
        return self.old.skeleton.label(old_joint)

    def name(self, old_joint: int) -> str:
        return quoted(self.label(old_joint))


def pair_rigs(old: Character, new: Character) -> Pairing:
    known = pair_by_unique_name(old.skeleton, new.skeleton)
    taken = set(known.values())
    for role, joint in old.role_joints.items():
        other = new.role_joints.get(role)
        if other is not None and joint not in known and other not in taken:
            known[joint] = other
    turn, size = _turn(old, new), _extent(old)
    guess = _growth(old, new, known) or _extent(new) / size
    layouts = _layout(old, _overlay(None, size)), _layout(new, _overlay(turn, size * guess))
    if swaps_sides := _sides_are_swapped(old, new):
        matched = pair_by_place(*layouts, {}, names_count=False)
    else:
        matched = pair_by_place(*layouts, known)
    bones = {bone: matched[bone] for bone in old.skeleton.bones if bone in matched}
    return Pairing(old, new, bones, size, _growth(old, new, bones) or 1.0, turn, swaps_sides)


def _sides_are_swapped(old: Character, new: Character) -> bool:
    """Whether left and right have traded names, in a rig that was not mirrored."""
    before, after = _handedness(old), _handedness(new)
    return np.array_equal(before * after, [-1.0, -1.0, 1.0])


def _handedness(character: Character) -> Floats:
    """±1 for whether the left arm and the left leg are on the left, and the rig is not mirrored."""
    roles = [f"{side}{part}" for part in ("arm", "upleg") for side in SIDES]
    if not set(roles) <= character.role_joints.keys():
        return np.zeros(3)
    world = character.rig.rest_world[:, :, [character.role_joints[role] for role in roles], 0]
    leftward = character.body.left[:, 0] @ world[:, 3]
    return np.sign([*(leftward[::2] - leftward[1::2]), transforms.determinant(world)[0]])


def _matched_parents(skeleton: Skeleton, matched: Collection[int]) -> dict[int, int | None]:
    """For each bone, the nearest bone above it that both rigs have."""
    parents: dict[int, int | None] = {}
    for bone in skeleton.bones:
        parent = skeleton.parent_bone(bone)
        parents[bone] = parent if parent is None or parent in matched else parents[parent]
    return parents


def _overlay(turn: Floats | None, size: float) -> Floats:
    turned = transforms.IDENTITY if turn is None else np.pad(turn, ((0, 0), (0, 1)))[:, :, None]
    scaled: Floats = turned / size
    return scaled


def _layout(character: Character, placement: Floats) -> Layout:
    world = transforms.multiply(placement, character.rig.rest_world[..., 0])
    return Layout(character.skeleton, world[:, 3], transforms.rotation_of(world))


def _extent(character: Character) -> float:
    """Twice the furthest that a bone is from their centre, which no turn of the rig changes."""
    positions = character.rig.rest_world[:, 3, list(character.skeleton.bones), 0]
    if not positions.size:
        return 1.0
    return 2.0 * float(vectors.length(positions - positions.mean(axis=1)[:, None]).max()) or 1.0


def _growth(old: Character, new: Character, bones: Mapping[int, int]) -> float | None:
    """The ratio by which most bones have grown, if any has a length."""
    pairs = [(bone, old.skeleton.parent_bone(bone)) for bone in bones]
    links = [(bone, parent) for bone, parent in pairs if parent is not None and parent in bones]
    if not links:
        return None
    before = old.rig.rest_world[:, 3, np.array(links), 0]
    after = new.rig.rest_world[:, 3, np.array([(bones[a], bones[b]) for a, b in links]), 0]
    old_lengths, new_lengths = (vectors.length(np.diff(it)[..., 0]) for it in (before, after))
    long = old_lengths > _NO_LENGTH * _extent(old)
    ratios = np.sort(new_lengths[long] / old_lengths[long])
    middles = ratios[(len(ratios) - 1) // 2 : len(ratios) // 2 + 1].tolist()
    return min(middles, key=lambda ratio: abs(ratio - 1.0), default=None)


def _turn(old: Character, new: Character) -> Floats | None:
    if old.body.is_humanoid != new.body.is_humanoid:
        return None
    turn: Floats = old.body.axes @ new.body.axes.T
    angle = quaternions.angle(quaternions.from_matrix(turn[..., None]))[0]
    return turn if angle > _LEAST_TURN else None
