"""A VRM animation on any humanoid.

Each bone turns away from the T-pose, in the world, as its partner does. Only the hips translate,
and bones that hang elsewhere than in a VRM, such as a foot that is not below its shin.
"""

from itertools import pairwise

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, column, spread
from iktools.rig.character import Character
from iktools.rig.clip import Clip, sample_densely
from iktools.rig.matching import Pairs
from iktools.rig.roles import SIDES
from iktools.rig.skeleton import NO_PARENT, nearest_above
from iktools.rig.tracks import Track, linear_track

_ARM = ("arm", "forearm", "hand")
_LEG = ("upleg", "leg", "foot")
_TURN_IN_X_MIRROR = column((1, -1, -1))


def tracks_by_role(clip: Clip, source: Character, target: Character, pairs: Pairs) -> list[Track]:
    times, world = sample_densely(clip, source.skeleton)
    turns = _turns(source, target, pairs, world)
    leaders = _leaders(source, pairs)
    places = {NO_PARENT: vectors.ZERO}
    for joint, partner in sorted(pairs.items()):
        leader = leaders[partner]
        if joint == source.rig.declared.roles.get("hips"):
            places[partner] = _hips_path(source, target, world[:, 3, joint])
        else:
            offset = _rest(target, partner)[:, 3] - _rest(target, leader)[:, 3]
            places[partner] = places[leader] + quaternions.rotate(turns[leader], offset)
    anchors = nearest_above(target.skeleton, turns)
    tracks = []
    for joint in pairs.values():
        parent = target.skeleton.parents[joint]
        anchor = anchors[parent]
        rotation = _turned(target, joint, quaternions.relative(turns[anchor], turns[joint]))
        tracks.append(linear_track(joint, "rotation", times, rotation))
        if anchor == NO_PARENT or anchor != leaders[joint]:
            offset = quaternions.unrotate(turns[anchor], places[joint] - places[anchor])
            inward = transforms.inverse(_rest(target, parent))
            local = transforms.apply_to_point(inward, _rest(target, anchor)[:, 3] + offset)
            tracks.append(linear_track(joint, "translation", times, spread(local, len(times))))
    return tracks


def _turns(source: Character, target: Character, pairs: Pairs, world: Floats) -> dict[int, Floats]:
    """How far each target joint has turned from rest (4, frames), about the world's axes."""
    facing = _facing(target)
    to_t_pose = _turns_to_t_pose(source, target, facing)
    turns = {NO_PARENT: quaternions.IDENTITY}
    for joint, partner in pairs.items():
        back = quaternions.inverse(transforms.rotation_of(_rest(source, joint)))
        turn = quaternions.multiply(transforms.rotation_of(world[:, :, joint]), back)
        turn[:3] = quaternions.rotate(facing, turn[:3])
        turns[partner] = quaternions.multiply(turn, to_t_pose.get(partner, quaternions.IDENTITY))
    return turns


def _leaders(source: Character, pairs: Pairs) -> dict[int, int]:
    """For each target joint, the one that it would hang from in the source's hierarchy."""
    paired = nearest_above(source.skeleton, pairs)
    return {
        partner: pairs.get(paired[source.skeleton.parents[joint]], NO_PARENT)
        for joint, partner in pairs.items()
    }


def _facing(target: Character) -> Floats:
    """The turn (4, 1) from a body that stands along +Y and faces +Z to the target at rest."""
    if (facing := target.rig.declared.facing) is not None:
        return quaternions.between(vectors.Z, facing, vectors.UP)
    body = target.body
    axes = (body.left, body.up, body.forward, vectors.ZERO)
    return transforms.rotation_of(np.stack(axes, axis=1))


def _turns_to_t_pose(source: Character, target: Character, facing: Floats) -> dict[int, Floats]:
    """The world turn (4, 1) that lays each limb bone of the target along the source's."""
    if target.rig.declared.t_pose:
        return {}
    turns = {}
    for limb in ([side + part for part in parts] for parts in (_ARM, _LEG) for side in SIDES):
        turn = quaternions.IDENTITY
        for role, next_role in pairwise(limb):
            given = quaternions.rotate(turn, _segment(target, role, next_role))
            wanted = quaternions.rotate(facing, _segment(source, role, next_role))
            turns[role] = turn = quaternions.multiply(quaternions.between(given, wanted), turn)
        # A hand rests in line with its forearm, but a foot rests flat however the leg stands.
        if limb[-1].endswith("hand"):
            turns[limb[-1]] = turn
    return {joint: turns[role] for role, joint in target.role_joints.items() if role in turns}


def _turned(target: Character, joint: int, turn: Floats) -> Floats:
    """The joint's local rotation (4, frames) after a `turn` about the axes of the world at rest."""
    parent = _rest(target, target.skeleton.parents[joint])
    axis = quaternions.unrotate(transforms.rotation_of(parent), turn[:3])
    if transforms.handedness(parent)[0] < 0.0:
        axis = axis * _TURN_IN_X_MIRROR
    rest = target.skeleton.rest.rotation[:, joint]
    return quaternions.multiply(quaternions.from_parts(axis, turn[3]), rest)


def _hips_path(source: Character, target: Character, path: Floats) -> Floats:
    """The source's `path` (3, frames) in the target's world, scaled to its body."""
    facing = _facing(target)
    given, wanted = _position(source, "hips"), _position(target, "hips")
    if target.rig.declared.t_pose and given[1, 0] > 0.0 and wanted[1, 0] > 0.0:
        scaled: Floats = quaternions.rotate(facing, path) * (wanted[1] / given[1])
        return scaled
    # Only a VRM is sure to stand on its origin, so other rigs are compared by their legs.
    source_leg, target_leg = _leg_length(source), _leg_length(target)
    ratio = target_leg / source_leg if source_leg and target_leg else 1.0
    moved: Floats = wanted + quaternions.rotate(facing, path - given) * ratio
    return moved


def _leg_length(character: Character) -> float:
    return max(
        sum(
            float(vectors.length(_segment(character, side + start, side + end))[0])
            for start, end in pairwise(_LEG)
        )
        for side in SIDES
    )


def _segment(character: Character, start: str, end: str) -> Floats:
    """From one role to another at rest (3, 1), or zero if either is missing."""
    if start not in character.role_joints or end not in character.role_joints:
        return vectors.ZERO
    segment: Floats = _position(character, end) - _position(character, start)
    return segment


def _position(character: Character, role: str) -> Floats:
    return character.rig.rest_world[:, 3, character.role_joints[role]]


def _rest(character: Character, joint: int) -> Floats:
    """The joint's world transform at rest (3, 4, 1)."""
    return transforms.IDENTITY if joint == NO_PARENT else character.rig.rest_world[:, :, joint]
