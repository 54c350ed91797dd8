"""The look-at shares one clamped turn between body and head. The aim points a bone's muzzle."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.ik import posing
from iktools.ik.gaze import allowed_direction, level_turn
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.pose import Pose
from iktools.scene.components.turn.component import TurnComponent, Turned
from iktools.scene.stage import Actor

_EYE_ROUNDS = 4
_AIM_ROUNDS = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class LookAt(TurnComponent):
    body: tuple[int, ...]  # from the lowest bone up; the head is the eye's bone
    body_weight: float

    @property
    def turned_joints(self) -> tuple[int, ...]:
        return (*self.body, self.eye.joint)

    @property
    def shares(self) -> dict[int, float]:
        shares = dict.fromkeys(self.body, self.body_weight / max(len(self.body), 1))
        return shares | {self.eye.joint: 1.0 - sum(shares.values())}

    def turn(self, actor: Actor) -> Turned:
        pose, target, head = actor.pose, actor.stage.position(self.target), self.eye.joint
        (eye, forward), up = self.sight(actor, pose), actor.up

        def facing_from(eye: Floats) -> Floats:
            return allowed_direction(forward, target - eye, up, self.max_angle)

        joints, shares = list(self.shares), np.array(list(self.shares.values()))[:, None]
        parents = np.stack([actor.parent_transform(joint) for joint in joints], axis=2)
        pivots = transforms.apply_to_point(parents, pose.translation[:, joints])
        turn = level_turn(forward, facing_from(eye), up)[:, None]
        # Turning the body moves the eye, which changes the turn a little.
        for _ in range(_EYE_ROUNDS if self.body and self.body_weight else 0):
            so_far = quaternions.from_rotation_vector(turn * np.cumsum(shares[:-1], axis=0))
            eye = pivots[:, 0] + quaternions.rotate(so_far, np.diff(pivots, axis=1)).sum(axis=1)
            turn = level_turn(forward, facing_from(eye), up)[:, None]
        pose = posing.turned_by(pose, joints, parents, turn * shares)

        # The head makes up for the rest, and for any uneven scale above it.
        eye, nearly = self.sight(actor, pose)
        pose = posing.swung(
            pose, head, actor.parent_transform(head, pose), nearly, facing_from(eye)
        )
        on_eye = vectors.length(target - eye) <= 1e-12 * vectors.length(eye)
        return Turned(pose, vectors.angle_between(forward, target - eye), on_eye)


@dataclass(frozen=True, eq=False, kw_only=True)
class Aim(TurnComponent):
    up: Floats | None  # (3, 1), in the bone: rolled as near to the world's up as the aim allows
    bones: tuple[int, ...] = ()  # that share the turn, from the top down; else the eye's own

    @property
    def turned_joints(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys((*self.bones, self.eye.joint)))

    @property
    def shares(self) -> dict[int, float]:
        return {joint: 1.0 / len(self.bones) for joint in self.bones}

    def turn(self, actor: Actor) -> Turned:
        target = actor.stage.position(self.target)
        if not self.bones:
            return self._swung(actor, actor.pose, target, self.eye.joint, self.max_angle)
        pose, wanted = self._shared(actor, target)
        # The last bone makes up for the little that is left, as far as the limit leaves room.
        room = np.maximum(self.max_angle - wanted, 0.0)
        return replace(self._swung(actor, pose, target, self.bones[-1], room), wanted=wanted)

    def _shared(self, actor: Actor, target: Floats) -> tuple[Pose, Floats]:
        """The pose after a yaw and a pitch in equal shares, and the angle that was wanted."""
        joints, pose = list(self.bones), actor.pose
        parents = np.stack([actor.parent_transform(joint) for joint in joints], axis=2)
        # Together they turn much as one joint at their middle would.
        pivot = transforms.apply_to_point(parents, pose.translation[:, joints]).mean(axis=1)
        up = actor.up
        forward = facing = self.sight(actor, pose)[1]
        for _ in range(_AIM_ROUNDS):
            turn = level_turn(forward, facing, up)
            shares = np.repeat(turn[:, None], len(joints), axis=1) / len(joints)
            muzzle, axis = self.sight(actor, posing.turned_by(pose, joints, parents, shares))
            pointing, _ = _point_on_barrel(muzzle - pivot, axis, vectors.length(target - pivot))
            facing = quaternions.rotate(quaternions.between(pointing, target - pivot, up), facing)
        turn = level_turn(forward, allowed_direction(forward, facing, up, self.max_angle), up)
        shares = np.repeat(turn[:, None], len(joints), axis=1) / len(joints)
        return posing.turned_by(pose, joints, parents, shares), vectors.angle_between(
            forward, facing
        )

    def _swung(
        self, actor: Actor, pose: Pose, target: Floats, joint: int, most: Floats | float
    ) -> Turned:
        """Swing `joint`, which is or carries the eye's bone. It works in the joint's parent."""
        to_parent = transforms.inverse(actor.parent_transform(joint, pose))
        bone = transforms.multiply(to_parent, actor.transform(self.eye.joint, pose))
        pivot = pose.translation[:, joint]
        target = transforms.apply_to_point(to_parent, target) - pivot
        up = transforms.apply_to_vector(to_parent, vectors.UP)

        axis = vectors.unit(transforms.apply_to_vector(bone, self.axis))
        muzzle = self.eye.position(bone) - pivot
        pointing, too_close = _point_on_barrel(muzzle, axis, vectors.length(target))
        wanted = quaternions.to_rotation_vector(quaternions.between(pointing, target, up))
        turn = quaternions.from_rotation_vector(vectors.cap(wanted, most))
        if self.up is not None:
            # Rolling about the line to that point leaves it on the target.
            line = vectors.unit(quaternions.rotate(turn, pointing))
            own_up = quaternions.rotate(turn, transforms.apply_to_vector(bone, self.up))
            roll = vectors.angle_about(line, own_up, up)
            roll *= vectors.length(vectors.cross(line, vectors.unit(up))) > 1e-6
            turn = quaternions.multiply(quaternions.about(line, roll), turn)
        rotation = quaternions.multiply(turn, pose.rotation[:, joint])
        return Turned(pose.with_rotation(joint, rotation), vectors.length(wanted), too_close)


def _point_on_barrel(muzzle: Floats, axis: Floats, distance: Floats) -> tuple[Floats, Bools]:
    """The point of the line of fire that is `distance` from the origin, and where none is."""
    beside = vectors.reject(muzzle, axis)
    squared = distance**2 - vectors.dot(beside, beside)
    ahead = np.sqrt(np.maximum(squared, 0.0))
    too_close = (squared <= 0.0) | (ahead <= vectors.dot(muzzle, axis))
    return np.where(too_close, axis, beside + axis * ahead), too_close
