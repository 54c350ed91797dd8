"""Foot IK on a posed character: the pelvis sinks, and each leg takes its foot to a goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import ChainSetup, solve_chain
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Bools, Floats
from iktools.rig.pose import Pose


@dataclass(frozen=True, eq=False)
class FootGoal:
    """In the world. Arrays end in (frames,)."""

    leg: ChainSetup
    position: Floats  # for the leg's tip
    active: Bools
    turn: Floats | None = None  # of the foot, from the way that it is animated
    pole: Floats | None = None


def solve_feet(
    posed: PosedCharacter, pelvis: Sequence[int], sink: Floats, goals: Sequence[FootGoal]
) -> Pose:
    """The pose with the `pelvis` joints moved by `sink` (3, frames), and the feet on `goals`."""
    pose, animated = posed.pose, posed.world()
    for joint in pelvis if sink.any() else ():
        pose = posing.moved_by(posed, pose, joint, sink)
    for goal in goals:
        leg, chain = replace(goal.leg, is_leg=True), goal.leg.bones
        pose = solve_chain(posed, pose, leg, goal.position, goal.pole, goal.active).pose
        pose = posing.with_end_carried(posed, chain, posed.pose, pose)
        if (foot := chain.end) is not None:
            rotation = transforms.rotation_of(animated[:, :, foot])
            if goal.turn is not None:
                rotation = quaternions.multiply(goal.turn, rotation)
            turned = posing.oriented(posed, pose, foot, rotation).rotation[:, foot]
            pose = pose.with_rotation(foot, np.where(goal.active, turned, pose.rotation[:, foot]))
    return pose
