"""Drawing both hands in, when one falls short of something that the other holds."""

import numpy as np

from iktools.ik import posing
from iktools.ik.chain import nearest_within
from iktools.ik.reaching import ChainSolve, free_setup, solve_chain
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.scene.components.chain.component import ChainComponent, chains_among
from iktools.scene.model import Entity, Target
from iktools.scene.stage import Actor


def holding_arm(actor: Actor, off_hand: ChainComponent) -> str | None:
    """The other arm, if `off_hand` is an arm whose target hangs from that one's hand."""
    joint = actor.stage.scene.carrier(off_hand.target, actor.entity.name)
    arms = [limb for limb in actor.character.limbs.values() if limb.kind == "arm"]
    others = [arm for arm in arms if not _solves(off_hand, arm, actor.skeleton)]
    if joint is None or len(others) == len(arms):
        return None
    held_by = actor.skeleton.lineage(joint)
    return next((arm.name for arm in others if arm.chain.end in held_by), None)


def is_solved_later(entity: Entity, arm: str) -> bool:
    """Whether a later component solves that arm, so that the IKRig cannot place its hand."""
    assert entity.character is not None
    limb, skeleton = entity.character.limbs[arm], entity.character.skeleton
    chains = chains_among(entity.components)
    return any(_solves(it, limb, skeleton) and it.weight.values.min() > 0.0 for it in chains)


def _solves(chain: ChainComponent, arm: Limb, skeleton: Skeleton) -> bool:
    """Whether it ends at the arm's wrist, or runs through it to a palm or a socket."""
    bones, wrist = chain.setup.bones, arm.chain.end
    bends_elbow = bones.joints[0] in skeleton.lineage(arm.chain.joints[-1])
    return bones.end == wrist or (bends_elbow and wrist in skeleton.lineage(bones.tip.joint))


def wrist_offset(solve: ChainSolve) -> Floats:
    """(3, frames): from the shoulder to where the wrist has to be, for its effector to arrive."""
    return transforms.apply_to_vector(solve.view.to_world, solve.problem.target)


def drawn_in(
    actor: Actor,
    pose: Pose,
    off_hand: ChainComponent,
    holder: str,
    pole: Target | None,
    strength: Floats,
) -> tuple[Pose, Floats]:
    """The pose with the `holder` arm moved just enough for both to reach, and how far that is.

    Its hand keeps its rotation, so what it holds still points the same way.
    """
    arm = actor.character.limbs[holder]
    with actor.posed_as(pose):
        alone = off_hand.solve_for(actor, off_hand.goal(actor), strength > 0.0)
    shoulder, wrist, length = (it[..., 0, :] for it in limb_points([arm], actor.world(pose)))
    wanted = wrist_offset(alone)
    shift = nearest_within(np.zeros_like(wrist), (-wanted, alone.reach), (shoulder - wrist, length))
    shift = shift * strength
    moving = vectors.length(shift) > 1e-9 * length
    if not moving.any() or arm.chain.end is None:
        return pose, np.zeros(pose.frames)
    setup, elbow = (
        free_setup(actor.character, arm.chain),
        actor.stage.position(pole) if pole else None,
    )
    drawn = solve_chain(actor, pose, setup, wrist + shift, elbow, moving).pose
    drawn = posing.with_end_carried(actor, arm.chain, pose, drawn)
    held = transforms.rotation_of(actor.transform(arm.chain.end, pose))
    return posing.oriented(actor, drawn, arm.chain.end, held), vectors.length(shift) * moving
