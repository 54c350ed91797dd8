"""A rest pose for a BVH: a body that stands on the floor of its own motion.

The zero pose is no such thing. It hangs from the origin, may stand on another axis than the
motion, and in some exports has every bone along X.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.kinematics import world_transform, world_transforms
from iktools.rig.model import METRES_IN, Rig
from iktools.rig.pose import Pose
from iktools.rig.roles import SIDES, find_body
from iktools.rig.skeleton import Skeleton

_HUMAN_LEG = 0.85  # metres, from hip to ankle
_UP = {"y": vectors.Y, "z": vectors.Z}
_FORWARD = {"y": vectors.Z, "z": -vectors.Y}


@dataclass(frozen=True, eq=False)
class ReferencePose:
    pose: Pose
    up: str = ""  # "y" or "z", as the body suggests
    leg_length: float = 0.0  # 0 if it is no person
    lies_along_z: bool = False  # throughout the motion


@dataclass(frozen=True)
class _Person:
    """The joints of a humanoid, with each limb listed from root to tip."""

    legs: list[list[int]]
    arms: list[list[int]]
    top: list[int]  # the shoulders, or the head

    def upright(self, points: Floats) -> Floats:
        """(3, frames): from the feet to the shoulders."""
        feet = [leg[-1] for leg in self.legs]
        return vectors.unit(points[:, self.top].mean(axis=1) - points[:, feet].mean(axis=1))

    def stands(self, points: Floats) -> bool:
        """Whether both legs hang from the trunk, in one frame's `points`."""
        hips = points[:, [leg[0] for leg in self.legs]].mean(axis=1)
        trunk = vectors.unit(points[:, self.top].mean(axis=1) - hips)
        legs = (vectors.unit(points[:, leg[0]] - points[:, leg[-1]]) for leg in self.legs)
        return all(vectors.dot(leg, trunk)[0] > 0.8 for leg in legs)


def starts_with_reference_frame(skeleton: Skeleton, start: Pose) -> bool:
    """Whether the first of these frames is the zero pose or a T-pose, and the rest jump from it."""
    if start.frames < 3:
        return False
    rotation = start.rotation
    steps = quaternions.angle(quaternions.relative(rotation[..., :-1], rotation[..., 1:])).max(0)
    if steps[0] < max(np.radians(20.0), 4.0 * steps[1:].max()):
        return False
    if quaternions.angle(rotation[:, 1:, 0]).max(initial=0.0) < np.radians(30.0):
        return True
    first = Pose(start.translation[..., :1], rotation[..., :1], skeleton.rest.scale)
    person, points = _person(skeleton, first), _points(skeleton, first)
    return person is not None and all(
        vectors.length(points[:, limb[-1]] - points[:, limb[0]])[0] > 0.97 * _length(points, limb)
        for limb in (*person.legs, *person.arms)
    )


def standing_pose(
    skeleton: Skeleton, motion: Pose, drawn: Pose, movable: Collection[int], is_y_up: bool
) -> ReferencePose:
    """The first frame of `drawn` if that stands like a person, or else the motion's median pose.

    `motion` is a sample of the frames, and the `movable` joints have position channels.
    """
    points, typical = _points(skeleton, motion), _median(skeleton, motion)
    pose = replace(typical, rotation=drawn.rotation[..., :1])
    person = _person(skeleton, pose)
    is_drawn = person is not None and person.stands(_points(skeleton, pose))
    if not is_drawn and (person := _person(skeleton, typical)):
        pose = typical
    hub = _hub(skeleton, person)
    above = skeleton.lineage(hub)
    pose = pose.with_rotations(above, skeleton.rest.rotation[:, above])
    for joint in above:
        pose = pose.with_translation(joint, skeleton.rest.translation[:, joint])
    mover = next((joint for joint in reversed(above) if joint in movable), None)
    if person is None:
        below = _bones_from(skeleton, [hub])
        return ReferencePose(_on_floor(skeleton, pose, points, below, mover, vectors.Y))
    drawn_up = person.upright(_points(skeleton, pose)) if is_drawn else vectors.Y
    up = "y" if is_y_up else _up_axis(person, points, drawn_up)
    pose = _stood_up(skeleton, pose, person, hub, up, is_drawn)
    for leg in () if is_drawn else person.legs:
        pose = _with_straight_leg(skeleton, pose, leg, _UP[up])
        pose = _with_flat_foot(skeleton, pose, motion, leg[-1], _UP[up])
    feet = _bones_from(skeleton, [leg[-1] for leg in person.legs])
    pose = _on_floor(skeleton, pose, points, feet, mover, _UP[up])
    lies = abs(person.upright(points)[2].mean()) > 0.8
    return ReferencePose(pose, up, _length(points, person.legs[0]), bool(lies))


def _points(skeleton: Skeleton, pose: Pose) -> Floats:
    return world_transforms(skeleton, pose)[:, 3]


def _bones_from(skeleton: Skeleton, tops: Sequence[int]) -> list[int]:
    found = set(tops)
    for bone in skeleton.bones:
        if skeleton.parents[bone] in found:
            found.add(bone)
    return sorted(found)


def _length(points: Floats, limb: Sequence[int]) -> float:
    return float(vectors.length(np.diff(points[:, limb, 0], axis=1)).sum())


def _median(skeleton: Skeleton, motion: Pose) -> Pose:
    signs = np.copysign(1.0, vectors.dot(motion.rotation, motion.rotation[..., :1]))
    parts = motion.translation, motion.rotation * signs
    translation, rotation = (np.sort(it)[..., [motion.frames // 2]] for it in parts)
    return Pose(translation, quaternions.normalise(rotation), skeleton.rest.scale)


def _person(skeleton: Skeleton, pose: Pose) -> _Person | None:
    roles = find_body(Rig(replace(skeleton, rest=pose))).roles

    def limbs(*parts: str) -> list[list[int]]:
        names = ([side + part for part in parts] for side in SIDES)
        return [[roles[it].joint for it in limb] for limb in names if roles.keys() >= set(limb)]

    legs, arms = limbs("upleg", "leg", "foot"), limbs("arm", "forearm", "hand")
    head = [roles["head"].joint] if "head" in roles else []
    top = [arm[0] for arm in arms] if len(arms) == 2 else head
    return _Person(legs, arms, top) if len(legs) == 2 and top else None


def _hub(skeleton: Skeleton, person: _Person | None) -> int:
    """The joint that carries the whole body, below any root that stays on the floor."""
    if person is None:
        return next((it for it in skeleton.bones if len(skeleton.children[it]) > 1), 0)
    lines = (set(skeleton.lineage(it)) for it in (*person.top, *(leg[0] for leg in person.legs)))
    return max(set.intersection(*lines), default=0)


def _up_axis(person: _Person, points: Floats, drawn_up: Floats) -> str:
    """The axis that the motion stands on, unless it lies on the floor of the zero pose's."""
    drawn, moving = (
        "z" if it[2].mean() > max(it[1].mean(), 0.5) else "y"
        for it in (drawn_up, person.upright(points))
    )
    body = points[:, [*person.top, *person.legs[0], *person.legs[1]]]
    gaps = {
        name: np.abs(vectors.dot(body, _UP[name][..., None]).min(axis=0)).mean() for name in _UP
    }
    is_clear = gaps[moving] < max(gaps[drawn], 0.25 * _length(points, person.legs[0]))
    return moving if is_clear else drawn


def _stood_up(
    skeleton: Skeleton, pose: Pose, person: _Person, hub: int, up: str, is_drawn: bool
) -> Pose:
    """Stand the pose upright: a drawn pose by right angles only, a median pose exactly."""
    points = _points(skeleton, pose)
    upright = person.upright(points)
    if is_drawn:
        upright = np.where(np.abs(upright) == np.abs(upright).max(), np.sign(upright), 0.0)
    turn = quaternions.between(upright, _UP[up])
    if not is_drawn:
        left = quaternions.rotate(turn, points[:, person.legs[0][0]] - points[:, person.legs[1][0]])
        yaw = vectors.angle_about(_UP[up], left, vectors.cross(_UP[up], _FORWARD[up]))
        turn = quaternions.multiply(quaternions.about(_UP[up], yaw), turn)
    return _turned(skeleton, pose, hub, turn)


def _with_straight_leg(skeleton: Skeleton, pose: Pose, leg: list[int], up: Floats) -> Pose:
    for joint, below in pairwise(leg):
        points = _points(skeleton, pose)
        pose = _turned(
            skeleton, pose, joint, quaternions.between(points[:, joint] - points[:, below], up)
        )
    return pose


def _with_flat_foot(skeleton: Skeleton, pose: Pose, motion: Pose, foot: int, up: Floats) -> Pose:
    """Give `foot` the rotation that it has in the frames where its ankle is lowest."""
    world = world_transform(skeleton, motion, foot)
    lowest = np.argsort(vectors.dot(world[:, 3], up))[: motion.frames // 16 + 1]
    own_up = quaternions.unrotate(transforms.rotation_of(world[..., lowest]), up)
    now = world_transform(skeleton, pose, foot)
    leaning = transforms.apply_to_vector(now, own_up.mean(axis=1, keepdims=True))
    return _turned(skeleton, pose, foot, quaternions.between(leaning, up))


def _turned(skeleton: Skeleton, pose: Pose, joint: int, turn: Floats) -> Pose:
    """With `joint` turned in the world."""
    now = transforms.rotation_of(world_transform(skeleton, pose, joint))
    own_turn = quaternions.relative(now, quaternions.multiply(turn, now))
    return pose.with_rotation(joint, quaternions.multiply(pose.rotation[:, joint], own_turn))


def _on_floor(
    skeleton: Skeleton, pose: Pose, points: Floats, feet: list[int], mover: int | None, up: Floats
) -> Pose:
    """Centre the pose over the origin, with its feet as high as they are when planted."""
    if mover is None:
        return pose
    lows = np.sort(vectors.dot(points[:, feet], up[..., None]).min(axis=0))
    now = _points(skeleton, pose)
    # Even a clip of jumps stands now and then. Brief dips under zero are faults, not the floor.
    planted = max(lows[len(lows) // 20], min(lows[len(lows) // 4], 0.0))
    lift = planted - vectors.dot(now[:, feet], up[..., None]).min()
    above = world_transform(skeleton, pose, skeleton.parents[mover])
    place = up * (vectors.dot(now[:, mover], up) + lift)
    return pose.with_translation(mover, transforms.apply_to_point(transforms.inverse(above), place))


def unit_name(leg_length: float) -> str:
    """The value of `--unit` that makes a leg of that many file units a person's."""
    if not leg_length > 1e-9:
        return ""
    unit = _HUMAN_LEG / leg_length
    named = (name for name, metres in METRES_IN.items() if 0.7 < unit / metres < 1.5)
    return next(named, f"{unit:.2g}")
