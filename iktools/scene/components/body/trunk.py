"""The lean of an IKRig: spine, shoulders and neck make up for what an arm alone cannot reach."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from iktools.ik import posing
from iktools.ik.lean import LeaningTrunk, Pulls, solve_lean
from iktools.ik.reaching import DEFAULT_TOLERANCE
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.chains import comfortable_span
from iktools.rig.character import Character
from iktools.rig.limbs import limb_points
from iktools.rig.pose import Pose
from iktools.scene.stage import Actor

SPINE_DEGREES, NECK_DEGREES, SHOULDER_DEGREES = 75.0, 40.0, 25.0
"""How far the whole spine, the neck and each shoulder may lean."""

_BEND_FOR_A_MOVE = 2.5  # the most that one joint turns, in radians, for a move of one trunk length


@dataclass(frozen=True, eq=False)
class Lean:
    ranges: Mapping[int, float]  # joint: radians, parents first
    carried: Mapping[str, int]  # "head" or a limb: the joint that the trunk has to bring near

    def solve(self, actor: Actor, pose: Pose, targets: Mapping[str, Floats]) -> Pose:
        """`targets` has points for some of `carried`."""
        skeleton, joints = actor.skeleton, list(self.ranges)
        pulled = {n: self._owner(actor, j) for n, j in self.carried.items() if n in targets}
        pulled = {name: owner for name, owner in pulled.items() if owner >= 0}
        if not pulled:
            return pose
        world, limbs, size = actor.world(pose), actor.character.limbs, trunk_length(actor)
        points = world[:, 3, [self.carried[name] for name in pulled]]
        slack = np.zeros(points.shape[1:])
        for row, name in enumerate(pulled):
            if name in limbs:
                root, tip, length = limb_points([limbs[name]], world)
                slack[row] = comfortable_span(tip - root, length)[0]
        pulls = Pulls(np.stack([targets[name] for name in pulled], axis=1), slack)
        caps = ranges = np.array(list(self.ranges.values()))[:, None]
        if "head" in pulled:
            # A spine can only shorten by buckling, which a small move of the head is not worth.
            move = (vectors.length(pulls.targets - points) - slack).max(axis=0)
            caps = np.minimum(ranges, _BEND_FOR_A_MOVE * move / (size + TINY))
        owners = tuple(self._owner(actor, joint) for joint in joints)
        trunk = LeaningTrunk(
            world[:, 3, joints], owners, ranges, caps, points, tuple(pulled.values())
        )
        turns = solve_lean(trunk, pulls, 0.2 * DEFAULT_TOLERANCE * size)
        if not turns.any():
            return pose
        parents = world[:, :, [skeleton.parents[joint] for joint in joints]]
        return posing.turned_by(pose, joints, parents, turns)

    def _owner(self, actor: Actor, joint: int) -> int:
        """The index of the nearest leaning joint above `joint`, or −1."""
        above = [i for i, own in enumerate(self.ranges) if actor.skeleton.is_below(joint, own)]
        return above[-1] if above else -1


def trunk_length(actor: Actor) -> Floats:
    """(frames,): from the hips to the head at rest, in the world."""
    character = actor.character
    roles = character.role_joints
    tops = [roles[role] for role in ("head", "leftarm", "rightarm") if role in roles]
    world = character.rig.rest_world
    span = world[:, 3, tops[0]] - world[:, 3, character.scale_joint or 0]
    length: Floats = vectors.length(span) * transforms.mean_scale(actor.placement)
    return np.broadcast_to(length, actor.stage.frames)


def lean_angle(actor: Actor, before: Pose, after: Pose) -> Floats:
    """(frames,): how far the line from the hips to the neck has tipped."""
    roles, base = actor.character.role_joints, actor.character.scale_joint or 0
    tops = [roles[role] for role in ("neck", "head", "leftarm", "rightarm") if role in roles]
    if after is before or not tops:
        return np.zeros(before.frames)
    lines = (
        actor.transform(tops[0], it)[:, 3] - actor.transform(base, it)[:, 3]
        for it in (before, after)
    )
    return vectors.angle_between(*lines)


def spine_below(character: Character, joint: int) -> list[int]:
    """The spine and neck bones that carry `joint`, and that move neither the hips nor a leg."""
    skeleton, roles = character.skeleton, character.role_joints
    grounded = [roles[role] for role in ("hips", "leftupleg", "rightupleg") if role in roles]
    held = {above for bone in grounded for above in skeleton.lineage(bone)}
    free = [
        bone
        for bone in skeleton.lineage(joint)[:-1]
        if skeleton.is_bone[bone] and bone not in held and skeleton.parents[bone] >= 0
    ]
    named = {roles.get(role) for role in ("spine", "spine1", "spine2", "neck")}
    found = [bone for bone in free if bone in named]
    if set(found) - {roles.get("neck")} or "head" not in roles:
        return found
    # Some exports hang the body from control bones, and leave the named spine a dead end.
    return sorted({*found, *[bone for bone in free if skeleton.is_below(roles["head"], bone)][:1]})


def find_lean(character: Character, carried: Mapping[str, int]) -> Lean:
    roles, skeleton = character.role_joints, character.skeleton
    spine = {bone for joint in carried.values() for bone in spine_below(character, joint)}
    degrees = {}
    if (neck := roles.get("neck")) in spine and neck is not None:
        spine.remove(neck)
        if "head" in carried:
            degrees[neck] = NECK_DEGREES
    degrees |= dict.fromkeys(spine, SPINE_DEGREES / max(len(spine), 1))
    for name, joint in carried.items():
        shoulder = roles.get(name.removesuffix("arm") + "shoulder")
        if shoulder is not None and skeleton.is_below(joint, shoulder):
            degrees[shoulder] = SHOULDER_DEGREES
    return Lean({joint: np.radians(degrees[joint]) for joint in sorted(degrees)}, carried)
