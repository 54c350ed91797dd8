"""The T-pose of a humanoid, whatever pose it rests in. Rigs are compared through it.

It stands along +Y and faces +Z, as a VRM does. Limbs and fingers are straight, knees and elbows
fold in the sagittal and the level plane, palms face down, and feet are flat and point ahead.
"""

from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.maths.vectors import X, Y, Z
from iktools.rig.hinges import axis_from_facing, rest_joint
from iktools.rig.humanoid import Humanoid, finger_roles
from iktools.rig.kinematics import world_rotations
from iktools.rig.limbs import Limb
from iktools.rig.roles import SIDES
from iktools.rig.roles.body import FINGERS
from iktools.rig.skeleton import NO_PARENT
from iktools.rig.upright import usual_ups

_UPRIGHT = np.radians(14.0)  # a trunk that leans further was posed so
_SYMMETRIC = 0.03  # of the distance between the body's furthest joints
_CLEAR_BEND = np.radians(20.0)
_FLAT_FOOT = np.radians((-5.0, 60.0))  # how steeply the toe may lie under the ankle
_NARROWEST_PALM = 0.02  # of the arm: CMU's thumb starts at the wrist, and tells nothing
_THUMB_DOUBT = np.radians(60.0)  # a thumb alone tells the palm's roll only to within this


class TPose:
    def __init__(self, body: Humanoid) -> None:
        self.body, self._rig = body, body.character.rig
        own = body.character.body
        axes = np.stack((own.left, own.up, own.forward, vectors.ZERO), axis=1)
        self.facing = transforms.rotation_of(axes)  # (4, 1): from the T-pose's axes to the file's
        self._rest_rotations = world_rotations(body.skeleton, body.skeleton.rest)
        self._head = [body.roles["head"]] if "head" in body.roles else []
        self.rests_neutral = self._is_neutral(body.rest)
        bound = None if self.rests_neutral else self._bind_turns()
        at_rest = quaternions.inverse(self.facing)[:, None].repeat(len(body.skeleton), axis=1)
        self._turns = at_rest if bound is None else bound
        self._is_posed = not self.rests_neutral and bound is None
        self._square_trunk()
        for side, outwards in zip(SIDES, (X, -X), strict=True):
            self._straighten_arm(side, outwards)
            self._straighten_leg(side)
        if self._is_posed and self._head and (legs := body.pair_of("leg")):
            self._level(usual_ups(body, self._head, legs[0]))

    @cached_property
    def turns(self) -> Floats:
        """(4, joints, 1): from each joint's rest in the file's axes to its T-pose."""
        turns, parents = self._turns.copy(), self.body.skeleton.parents
        for joint, parent in enumerate(parents):
            if parent != NO_PARENT and joint not in (*self.body.leaders, self.body.pelvis[0]):
                turns[:, joint] = turns[:, parent]
        return turns

    @cached_property
    def rotations(self) -> Floats:
        """(4, joints, 1) in the world, as `world_rotations` gives them."""
        return quaternions.multiply(self.turns, self._rest_rotations)

    @cached_property
    def points(self) -> Floats:
        """(3, joints, 1), from midway between the thighs."""
        points, body = np.zeros_like(self.body.rest), self.body
        others = (it for it in enumerate(body.skeleton.parents) if it[0] not in body.leaders)
        for joint, leader in (*body.leaders.items(), *others):
            if leader != NO_PARENT and joint != body.pelvis[0]:
                offset = body.rest[:, joint] - body.rest[:, leader]
                points[:, joint] = points[:, leader] + quaternions.rotate(
                    self.turns[:, leader], offset
                )
        return points - body.centre(points)[:, None]

    @cached_property
    def ankle_height(self) -> float:
        """Of a flat foot: over the bottom of its skin, or else of its bones; 0 with neither."""
        rig, feet, heights = self._rig, self.body.both("foot"), self.points[1, :, 0]
        on_skin, on_bones = [0.0], [0.0]
        for foot in feet:
            below = (it for it in rig.skeleton.bones if rig.skeleton.is_below(it, foot))
            on_bones += [heights[foot] - heights[it] for it in below]
            if rig.skin:
                own = transforms.apply_to_vector(
                    rig.rest_world[:, :, foot], rig.skin.flesh.of(foot)
                )
                on_skin.append(-quaternions.rotate(self.turns[:, foot], own)[1].min(initial=0.0))
        return float(max(on_skin) or max(on_bones))

    def _bind_turns(self) -> Floats | None:
        """The rotations from a posed rest pose to the bind pose, if that is neutral; else None."""
        bound = self._bind_world() if self._rig.skin else None
        if bound is None or not self._is_neutral(bound[:, 3]):
            return None
        left, up = self._body_axes(bound[:, 3])
        nearest = np.where(np.abs(up) == np.abs(up).max(), np.sign(up), 0.0)
        up = nearest if vectors.angle_between(up, nearest)[0] < _UPRIGHT else up
        back = quaternions.inverse(transforms.rotation_of(self._rig.rest_world))
        turns = quaternions.multiply(transforms.rotation_of(bound), back)
        return quaternions.multiply(aligning(up, left, Y, X)[:, None], turns)

    def _bind_world(self) -> Floats | None:
        """(3, 4, joints, 1) in the mesh's space. A joint that no skin binds rides on another."""
        skin, rest, body = self._rig.skin, self._rig.rest_world, self.body
        binds = {joint: skin.inverse_binds(joint) for joint in (body.pelvis[0], *body.leaders)}
        if not all(binds[it].size for part in ("upleg", "arm") for it in body.both(part)):
            return None
        moves = {
            joint: transforms.inverse(transforms.multiply(rest[:, :, joint], bind))
            for joint, bind in binds.items()
            if bind.size and (skin.deforms[joint] or joint not in (*body.pelvis, *body.spine))
        }
        world, first = rest.copy(), next(iter(moves.values()), transforms.IDENTITY)
        for joint in binds:
            move = moves.setdefault(joint, moves.get(body.leaders.get(joint, joint), first))
            world[:, :, joint] = transforms.multiply(move, rest[:, :, joint])
        return world

    def _body_axes(self, points: Floats) -> tuple[Floats, Floats]:
        """Leftwards across the thighs, and up from them to the shoulders."""
        body = self.body
        left, right = body.both("upleg") or body.both("arm") or (body.hips, body.hips)
        top = points[:, body.both("arm") or [body.chest]].mean(axis=1)
        across = vectors.unit(points[:, left] - points[:, right])
        return across, vectors.unit(vectors.reject(top - body.centre(points), across))

    def _is_neutral(self, points: Floats) -> bool:
        """Whether the two sides mirror each other, and the trunk is in line with the legs."""
        body, (across, up) = self.body, self._body_axes(points)
        pairs = [it for part in ("arm", "forearm", "leg", "foot") if (it := body.both(part))]
        if not pairs:
            return True
        left, right = (
            points[:, list(it)] - body.centre(points)[:, None] for it in zip(*pairs, strict=True)
        )
        mirrored = right - 2.0 * across[:, None] * vectors.dot(right, across[:, None])
        size = vectors.extent(left)
        knees = body.both("leg")
        thighs = body.centre(points) - points[:, knees].mean(axis=1) if knees else up
        is_straight = vectors.angle_between(thighs, up)[0] < 2.0 * _UPRIGHT
        return bool(is_straight and vectors.length(left - mirrored).max() <= _SYMMETRIC * size)

    def _offset(self, joint: int, start: int, end: int | list[int]) -> Floats:
        """From `start` to `end` at rest, as `joint` now carries that."""
        rest = self.body.rest
        way = (rest[:, end].mean(axis=1) if isinstance(end, list) else rest[:, end]) - rest[
            :, start
        ]
        return quaternions.rotate(self._turns[:, joint], way)

    def _turn(self, joint: int, turn: Floats) -> None:
        """Rotate a joint, and everything attached to it."""
        moved = [joint]
        for follower, leader in self.body.leaders.items():
            if leader in moved:
                moved.append(follower)
        self._turns[:, moved] = quaternions.multiply(turn[:, None], self._turns[:, moved])

    def _level(self, ups: dict[int, Floats]) -> None:
        """Turn each joint until the direction that is given in its own axes points up."""
        for joint, own in ups.items():
            now = quaternions.multiply(self._turns[:, joint], self._rest_rotations[:, joint])
            self._turn(joint, quaternions.between(quaternions.rotate(now, own), Y))

    def _square_trunk(self) -> None:
        """Hips and shoulders face ahead, and a stoop is taken out. The head is left level."""
        body, turns = self.body, self._turns
        chest, size = turns[:, body.chest].copy(), np.ptp(body.rest[:, list(body.leaders)], axis=1)
        squares = []
        for joint, parts in ((body.hips, ["upleg"]), (body.chest, ["shoulder", "arm"])):
            pairs = filter(None, map(body.both, parts))
            lines = (self._offset(joint, right, left) for left, right in pairs)
            wide = (line for line in lines if vectors.length(line)[0] > _SYMMETRIC * size.max())
            squares.append(quaternions.between(next(wide, X), X)[:, None])
        shares = np.linspace(0.0, 1.0, len(body.spine) + 1)[1:, None]
        steps = quaternions.slerp(squares[0], squares[1], shares)
        turns[:, body.pelvis] = quaternions.multiply(squares[0], turns[:, body.pelvis])
        turns[:, body.spine] = quaternions.multiply(steps, turns[:, body.spine])
        column = [body.hips, *body.spine]
        ends = [*body.spine, body.both("arm") or body.chest]
        trunk = sum(map(self._offset, column, column, ends), vectors.ZERO)
        trunk = trunk - self._offset(body.hips, body.hips, body.both("upleg") or body.hips)
        if abs((lean := vectors.angle_about(X, trunk, Y))[0]) > _UPRIGHT:
            stooping, upright = [*body.pelvis, *body.spine], quaternions.about(X, lean)
            turns[:, stooping] = quaternions.multiply(upright[:, None], turns[:, stooping])
        if self._is_posed:  # how it curves at ease is not known
            for joint, onward in pairwise([*column, *body.neck, *self._head]):
                way = self._offset(joint, joint, onward)
                if vectors.length(way)[0] > _SYMMETRIC * size.max():
                    own = body.pelvis if joint == body.hips else [joint]
                    turn = quaternions.about(X, vectors.angle_about(X, way, Y))[:, None]
                    turns[:, own] = quaternions.multiply(turn, turns[:, own])
        for root in body.both("shoulder") or body.both("arm"):
            self._turn(root, _onto(chest, turns[:, body.chest]))

    def _straighten(self, limb: Limb, along: Floats, hinge: Floats) -> None:
        """Both bones lie `along`, and a turn about `hinge` folds them."""
        (root, middle), world = limb.chain.joints, self._rig.rest_world
        upper, lower = np.diff(limb.chain.points(world), axis=1).swapaxes(0, 1)
        carried = quaternions.rotate(self._turns[:, root], np.hstack((upper, self._hinge(limb))))
        self._turn(root, aligning(carried[:, :1], carried[:, 1:], along, hinge))
        lower = quaternions.rotate(self._turns[:, middle], lower)
        self._turn(middle, quaternions.between(lower, along, hinge))

    def _hinge(self, limb: Limb) -> Floats:
        """A limb's hinge axis (3, 1) in model space. Anatomy overrules one from a faulty clip."""
        character, rest = self.body.character, rest_joint(self._rig, limb.chain, 1)
        natural, found = axis_from_facing(character.body, rest), character.hinge(limb.chain)
        if natural is None or found is None:
            return vectors.ZERO
        axis, agreement = found.axis, vectors.dot(found.axis, natural)[0]
        if limb.kind == "leg" and agreement < 0.5:
            axis = natural
        elif agreement < -0.5 and rest.bend_about(axis) < _CLEAR_BEND:
            axis = -axis
        to_model = transforms.inverse(rest.from_model)
        return transforms.apply_to_vector(to_model, axis) * transforms.handedness(to_model)

    def _straighten_arm(self, side: str, outwards: Floats) -> None:
        roles = self.body.roles
        if (limb := self.body.limbs.get(side + "arm")) is None:
            self._aim_lone_bone(side + "arm", outwards)
            return
        root, middle = limb.chain.joints
        self._turn(root, quaternions.between(self._offset(root, root, middle), outwards))
        lifted = self._turns[:, root].copy()
        self._straighten(limb, outwards, vectors.cross(outwards, Z))
        if (hand := limb.chain.end) is None:
            return
        if abs(self._rest_bend(limb)) < _CLEAR_BEND:
            # A straight arm's palm faces down, however its elbow is rolled.
            roll = _onto(self._turns[:, root], lifted)
            self._turn(hand, quaternions.about(outwards, quaternions.twist_angle(roll, outwards)))
        fingers = {it: [roles[r] for r in finger_roles(side, it) if r in roles] for it in FINGERS}
        below = partial(self.body.skeleton.is_below, ancestor=hand)
        self._level_palm(hand, {it: list(filter(below, fingers[it])) for it in FINGERS}, outwards)
        for name, joints in fingers.items():
            along = vectors.unit(outwards + Z) if name == "thumb" else outwards
            for joint, onward in pairwise(joints):
                self._turn(joint, quaternions.between(self._offset(joint, joint, onward), along))

    def _rest_bend(self, limb: Limb) -> float:
        rest = rest_joint(self._rig, limb.chain, 1)
        return float(vectors.angle_between(rest.upper, rest.lower)[0])

    def _level_palm(self, hand: int, fingers: dict[str, list[int]], outwards: Floats) -> None:
        """Turn the palm to face down, going by whichever knuckles the hand has."""
        knuckles = [joints[0] for name, joints in fingers.items() if joints and name != "thumb"]
        if not knuckles:
            return
        swing = quaternions.between(self._offset(hand, hand, knuckles), outwards)
        if len(knuckles) > 1 or quaternions.angle(swing)[0] > _CLEAR_BEND:  # one may lie aside
            self._turn(hand, swing)
        if len(knuckles) > 1:
            across, doubt = self._offset(hand, knuckles[-1], knuckles[0]), 0.0
        elif fingers["thumb"]:
            across, doubt = self._offset(hand, hand, fingers["thumb"][-1]), _THUMB_DOUBT
        else:
            return
        roll = vectors.angle_about(outwards, across, Z)
        width = vectors.length(vectors.reject(across, outwards))
        if abs(roll[0]) > doubt and width[0] > _NARROWEST_PALM * self.body.length_of("arm"):
            self._turn(hand, quaternions.about(outwards, roll))

    def _straighten_leg(self, side: str) -> None:
        if (limb := self.body.limbs.get(side + "leg")) is None:
            self._aim_lone_bone(side + "upleg", -Y)
            return
        foot, toe = limb.chain.end, limb.sole.toe.joint
        standing = None if foot is None else self._turns[:, foot].copy()
        self._straighten(limb, -Y, X)
        if foot is None or standing is None:
            return
        body, up = self.body, self.body.character.body.up
        ends = [toe] if toe != foot or not self._is_posed else body.skeleton.children[foot][:1]
        way = body.rest[:, next(iter(ends), foot)] - body.rest[:, foot]
        heights = vectors.dot(body.rest[:, [foot, *body.both("foot")], 0], up)
        is_raised = heights[0] - heights.min() > _SYMMETRIC * body.length_of("leg")
        # Failing clips, a foot stays as it stands, or in the air follows its shin.
        if self._is_posed and (ups := usual_ups(body, [foot, toe], limb)):
            self._level(ups)
        elif not (self._is_posed and way.any()) or (_is_flat(standing, way) and not is_raised):
            self._turn(foot, _onto(self._turns[:, foot], standing))
        elif not _is_flat(self._turns[:, foot], way):
            self._turn(
                foot,
                quaternions.between(quaternions.rotate(self._turns[:, foot], way), Z - 0.5 * Y),
            )
        level = vectors.reject(way := quaternions.rotate(self._turns[:, foot], way), Y)
        if vectors.length(level)[0] > 0.3 * vectors.length(way)[0]:
            self._turn(foot, quaternions.between(level, Z, Y))

    def _aim_lone_bone(self, role: str, along: Floats) -> None:
        """A limb of one bone points at the middle of its mesh."""
        if (joint := self.body.roles.get(role)) is None:
            return
        rig = self._rig
        flesh = [mesh.vertices for mesh in rig.readable_meshes if mesh.joint == joint]
        points = np.hstack([rig.skin.flesh.of(joint) if rig.skin else np.zeros((3, 0)), *flesh])
        if points.size:
            way = transforms.apply_to_vector(
                rig.rest_world[:, :, joint], points.mean(axis=1)[:, None]
            )
            way = quaternions.rotate(self._turns[:, joint], way)
            nearest = np.where(np.abs(way) == np.abs(way).max(), np.sign(way), 0.0)
            self._turn(joint, quaternions.between(nearest, along))


def aligning(aim: Floats, side: Floats, wanted_aim: Floats, wanted_side: Floats) -> Floats:
    """The turn that lays `aim` along the unit `wanted_aim`, and rolls `side` towards its own."""
    swing = quaternions.between(aim, wanted_aim)
    roll = vectors.angle_about(wanted_aim, quaternions.rotate(swing, side), wanted_side)
    return quaternions.multiply(quaternions.about(wanted_aim, roll), swing)


def _onto(start: Floats, end: Floats) -> Floats:
    """The turn in the world that leads from one rotation to another."""
    return quaternions.multiply(end, quaternions.inverse(start))


def _is_flat(turn: Floats, to_toe: Floats) -> bool:
    _, rise, ahead = quaternions.rotate(turn, to_toe)[:, 0]
    return bool(_FLAT_FOOT[0] <= np.arctan2(-rise, ahead) <= _FLAT_FOOT[1])
