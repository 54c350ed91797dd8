"""Twist bones take their share of each limb's roll, unless the source's own drive them."""

from collections.abc import Collection

import numpy as np

from iktools.ik.twist import twist_share
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.humanoid import Humanoid
from iktools.rig.kinematics import half_turn_of, world_rotations
from iktools.rig.limbs import LIMB_ROLES, Limb
from iktools.rig.pose import Pose
from iktools.rig.roles.body import Twist

_WIDEST_ROLL = np.radians(150.0)  # past it the share fades, or it would flip at half a turn


class TwistBones:
    def __init__(self, body: Humanoid, driven: Collection[int]) -> None:
        self._body, self._ends = body, []
        self._roots: list[tuple[Limb, Twist]] = []
        for name, limb in body.limbs.items():
            upper, lower = (
                [it for it in body.twists.get(role, ()) if it.joint not in driven]
                for role in LIMB_ROLES[name][:2]
            )
            if lower and limb.chain.end is not None:
                self._ends.append(
                    twist_share(body.character, limb.chain, max(lower[-1].along, 0.5))
                )
            # One that carries the rest of the limb has to roll with it.
            free = (
                it for it in upper if not body.skeleton.is_below(limb.chain.joints[1], it.joint)
            )
            self._roots += [(limb, twist) for twist in free]

    @property
    def leaders(self) -> dict[int, int]:
        """Each twist bone, and the bone whose roll it shares."""
        ends = {joint: it.end for it in self._ends for joint in it.shares}
        return ends | {twist.joint: limb.chain.joints[0] for limb, twist in self._roots}

    def shared(self, pose: Pose) -> Pose:
        for end in self._ends:
            pose = end.applied(pose, _faded(end.roll(pose)))
        for limb, twist in self._roots:
            pose = self._rolled_back(pose, limb, twist)
        return pose

    def _rolled_back(self, pose: Pose, limb: Limb, twist: Twist) -> Pose:
        """A twist bone has none of the limb's roll at the shoulder or hip, and all at its end."""
        skeleton, rest = self._body.skeleton, self._body.rest
        root, middle = limb.chain.joints
        joints = [skeleton.parents[root], root, skeleton.parents[twist.joint], twist.joint]
        now, resting = (world_rotations(skeleton, it, joints) for it in (pose, skeleton.rest))
        above, own = quaternions.multiply(now[:, :2], quaternions.inverse(resting[:, :2])).swapaxes(
            0, 1
        )
        along = vectors.unit(rest[:, middle] - rest[:, root])
        roll = _faded(quaternions.twist_angle(quaternions.relative(above, own), along))
        turn = quaternions.multiply(own, quaternions.about(along, (twist.along - 1.0) * roll))
        local = quaternions.relative(now[:, 2], quaternions.multiply(turn, resting[:, 3]))
        flip = half_turn_of(skeleton.rest.scale[:, twist.joint])
        return pose.with_rotation(twist.joint, quaternions.multiply(local, flip))


def _faded(roll: Floats) -> Floats:
    faded: Floats = roll * vectors.smoothstep((np.pi - np.abs(roll)) / (np.pi - _WIDEST_ROLL))
    return faded
