"""What lies past a chain's tip: the rotation of its end bone, and a palm or socket on that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.errors import InputError, listed, nearest, quoted
from iktools.ik import posing
from iktools.ik.chain import Band
from iktools.ik.limits import Limit
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import ChainSetup, ChainSolve, EndTurn, solve_chain
from iktools.ik.twist import TwistShare
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.pose import Marker, Pose


@dataclass(frozen=True, eq=False)
class EndSetup:
    effector: Marker | None = None  # what must arrive instead of the tip
    limit: Limit = None  # on the end bone, which only a target's rotation turns
    twist: TwistShare | None = None


@dataclass(frozen=True, eq=False)
class Goal:
    """What a chain should reach, in world space. Arrays end in (frames,)."""

    position: Floats
    pole: Floats | None
    rotation: Floats | None
    rotation_weight: Floats
    # Given the end bone's roll within half a turn, the roll that runs on from earlier frames.
    unwind: Callable[[Floats], Floats] = np.asarray


def find_effector(character: Character, chain: BoneChain, given: str | Sequence[float]) -> Marker:
    """A bone at or below the end of `chain`, or a point in that end bone."""
    skeleton, end = character.skeleton, chain.end
    if end is None:
        raise InputError("this chain ends in no bone that could carry one")
    if not isinstance(given, str):
        x, y, z = given
        return Marker(end, (x, y, z))
    joint = character.find(given)
    if joint != end and not skeleton.is_below(joint, end):
        below = [skeleton.label(it) for it in range(len(skeleton)) if skeleton.is_below(it, end)]
        choices = nearest(skeleton.label(joint), below) or below
        hint = f"Use {listed(choices)}, or" if choices else "That has nothing below it: use"
        raise InputError(
            f"the bone {quoted(skeleton.label(joint))} is not below the tip "
            f"{quoted(skeleton.label(end))}. {hint} [x, y, z] in the tip bone."
        )
    return Marker(joint)


def solve_end_effector(
    posed: PosedCharacter,
    pose: Pose,
    setup: ChainSetup,
    end: EndSetup,
    goal: Goal,
    active: Bools,
    traced: bool = False,
) -> ChainSolve:
    """`solve_chain` for a goal that may have a rotation, and may be for an offset effector.

    The effector's goal is converted to one for the tip. If a limit or a partial weight leaves the
    end bone at another rotation, the chain is solved again, since position has priority.
    """

    def solved(start: Pose, chain: ChainSetup, target: Floats, pole: Floats | None) -> ChainSolve:
        reached = solve_chain(posed, start, chain, target, pole, active, traced)
        return replace(
            reached, pose=posing.with_end_carried(posed, chain.bones, start, reached.pose)
        )

    def turned(reached: ChainSolve) -> ChainSolve:
        return _with_end_turned(posed, reached, end, goal)

    tip, effector = setup.bones.tip, end.effector
    if effector is None:
        return turned(solved(pose, setup, goal.position, goal.pole))

    def lever_in(pose: Pose) -> Floats:
        lever: Floats = posed.position(effector, pose) - posed.position(tip, pose)
        return lever

    # The chain as if the effector were its tip. A detached end bone does not turn with it.
    is_rigid = setup.bones.tip_kind == "bone"
    rigid = replace(setup, bones=replace(setup.bones, tip=effector), soften=0.0)
    guess = solved(pose, rigid if is_rigid else setup, goal.position, goal.pole)
    lever = lever_in(_with_end_turned(posed, guess, EndSetup(effector), goal).pose)
    reached = turned(solved(pose, setup, goal.position - lever, goal.pole))

    root, own = reached.view.root, reached.band(within_limits=False)
    gain = vectors.length(goal.position - root) - vectors.length(reached.target - root)
    band, final = Band(own.near + gain, own.far + gain), reached.pose
    if is_rigid:
        # What the tip itself fell short by is kept, or the hand would give up its rotation for it.
        weight = goal.rotation_weight * (goal.rotation is not None)
        short = (reached.goal - posed.position(tip, final)) * weight
        last = solve_chain(posed, final, rigid, reached.goal + lever - short, None, active)
        whole, final = last.band(within_limits=False), last.pose
        band = Band(
            np.where(weight > 0.0, np.maximum(band.near, whole.near), whole.near),
            np.where(weight > 0.0, np.minimum(band.far, whole.far), whole.far),
        )
    return replace(
        reached,
        pose=final,
        target=goal.position,
        goal=reached.goal + lever,
        effector=effector,
        added_reach=Band(band.near - own.near, band.far - own.far),
    )


def _with_end_turned(
    posed: PosedCharacter, reached: ChainSolve, end: EndSetup, goal: Goal
) -> ChainSolve:
    """The end bone takes the goal's rotation, shares its roll, and is then held to its limit."""
    bone, pose, weight = reached.setup.bones.end, reached.pose, goal.rotation_weight
    if bone is None:
        return reached

    def rotation_of(joint: int) -> Floats:
        return transforms.rotation_of(posed.transform(joint, pose))

    if goal.rotation is not None:
        held, wanted = end.effector.joint if end.effector else bone, goal.rotation
        if held != bone:
            grip = quaternions.relative(rotation_of(held), rotation_of(bone))
            wanted = quaternions.multiply(wanted, grip)
        own = pose.rotation[:, bone]
        matched = posing.oriented(posed, pose, bone, wanted).rotation[:, bone]
        blended = np.where(weight > 0.0, quaternions.slerp(own, matched, weight), own)
        pose = pose.with_rotation(bone, blended)
        left = quaternions.angle(quaternions.relative(blended, matched))
    roll = end.twist.roll(pose) if end.twist else None
    if end.twist and roll is not None:
        pose = end.twist.applied(pose, goal.unwind(roll))
    if goal.rotation is None:
        return replace(reached, pose=pose, roll=roll)
    own, rest = pose.rotation[:, bone], posed.skeleton.rest.rotation[:, bone]
    turn = quaternions.relative(rest, own)
    if end.limit:
        legal = quaternions.multiply(rest, end.limit.project(turn))
        pose = pose.with_rotation(bone, np.where(weight > 0.0, legal, own))
    return replace(reached, pose=pose, roll=roll, end_turn=EndTurn(weight, turn, left))
