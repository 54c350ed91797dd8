"""Judging the feet of an IKRig by forward kinematics on the final pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from iktools.feet import pelvis
from iktools.feet.easing import PLANTED
from iktools.ik.reaching import DEFAULT_TOLERANCE
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.rig.chains import segment_lengths
from iktools.rig.limbs import Limb
from iktools.rig.pose import Pose
from iktools.scene.codes import first_that_applies, idle_codes, is_code
from iktools.scene.components.body.burial import Burial, measure_burial, no_burial
from iktools.scene.components.body.feet import FeetSolve, FootIK
from iktools.scene.reading import Clamping, clamping
from iktools.scene.stage import Actor, Run

FLOATING, BURIED = 0.15, 0.15
"""In leg lengths: how far the soles may stay over the ground, and the body go under it."""


@dataclass(frozen=True, eq=False)
class FeetMeasure:
    """In the world. Arrays are (legs, frames), and points (3, legs, frames), unless marked."""

    code: Ints  # (frames,)
    clamps: tuple[Clamping, ...]
    drop: Floats  # (frames,), after the weight
    most_drop: Floats  # (frames,)
    drop_wanted: Floats
    leg_length: Floats
    claimed: Bools
    support: Ints
    hit: Floats
    slope: Floats
    tilt: Floats
    planted: Bools  # held by a lock or a gait; with neither, down on its support
    locked: Bools
    anchor: Floats  # in the support's space
    lock_error: Floats
    dragged: Floats
    skid: Floats  # ([x, z], legs, frames): the animated foot's velocity over its support
    skating: Bools
    residual: Floats
    short: Bools  # at weight 1, before any later component
    capped: Bools  # short, and a deeper drop would do
    cramped: Bools  # short, because the leg cannot fold enough
    pull: Floats  # how far the foot is moved at weight 1
    ray_span: Floats  # ([top, bottom], legs, frames): world Y
    spoilt_by: Ints  # (frames,)
    hover: Floats  # (frames,)
    floating: Bools  # (frames,)
    burial: Burial
    buried: Bools  # (frames,)

    @property
    def ungrounded(self) -> Bools:
        return (self.support < 0) & ~self.claimed


def measure_feet(
    actor: Actor, run: Run, foot_ik: FootIK, feet_solve: FeetSolve, search: bool = True
) -> FeetMeasure:
    legs, placed, steps = foot_ik.soles.legs, feet_solve.placed, feet_solve.steps
    strength, length = run.weight * run.ready, placed.stance.leg_length
    stance = placed.stance
    solving, claimed = strength > 0.0, feet_solve.claimed >= 1.0

    def misses(world: Floats) -> Floats:
        tips = np.stack([leg.chain.points(world)[:, -1] for leg in legs], axis=1)
        return vectors.length(tips - feet_solve.goals)

    def strays(pose: Pose) -> Bools:
        strayed: Bools = (
            (misses(actor.world(pose)) > tolerance) & (feet_solve.claimed == 0.0)
        ).any(axis=0)
        return strayed

    final = actor.world()
    full = final if actor.pose is run.solved.pose else actor.world(run.solved.pose)
    tolerance, residual = DEFAULT_TOLERANCE * length, misses(final)
    # A claimed leg is solved by its own component, so only the drop can leave it short here.
    too_high = (feet_solve.drop_wanted > feet_solve.drop + tolerance) & (residual > tolerance)
    short = solving & np.where(feet_solve.claimed > 0.0, too_high, misses(full) > tolerance)
    capped = short & (feet_solve.drop_wanted > feet_solve.most_drop)
    capped &= pelvis.beyond_any_drop(stance, feet_solve.goals) == 0.0
    cramped = short & (_overreach(legs, full, feet_solve.goals) < 0.0)
    locked = steps.locked & placed.hits.hit & ~claimed & solving
    support = np.where(locked, steps.support, placed.hits.support)
    anchors = transforms.apply_to_point(
        feet_solve.ground.transforms_of(steps.support), steps.anchor
    )
    markers = np.stack(
        [leg.sole.marker.position(final[:, :, leg.sole.marker.joint]) for leg in legs], axis=1
    )
    holds = foot_ik.settings.lock or foot_ik.settings.gait
    down = placed.stance.lift < PLANTED * length
    slope = vectors.angle_between(placed.hits.normal, vectors.UP[:, None])
    off_target = ((residual > tolerance) & (feet_solve.claimed == 0.0)).any(axis=0)
    own_short = short & (feet_solve.claimed == 0.0)
    on_ground, longest = solving & placed.hits.hit.any(axis=0), length.max(axis=0)
    floating = on_ground & ~claimed.any(axis=0) & (feet_solve.hover > FLOATING * longest)
    burial = measure_burial(actor, foot_ik.soles, feet_solve) if search else no_burial(len(solving))
    buried = on_ground & (burial.added > BURIED * longest)
    code = first_that_applies(
        {
            **idle_codes(run.weight, run.ready),
            "tooClose": np.any(own_short & cramped, axis=0),
            "limited": own_short.any(axis=0) | (buried & (run.weight >= 1.0)),
            "noGround": np.any(~placed.hits.hit & ~claimed, axis=0) | floating,
            "blending": off_target & (run.weight < 1.0),
            "overridden": off_target,
            "grounded": np.logical_or.reduce(~claimed),
        },
        "reached",
    )
    return FeetMeasure(
        code=code,
        clamps=tuple(
            _clamps(
                foot_ik, feet_solve, full, slope, capped, own_short & ~cramped, solving & ~claimed
            )
        ),
        drop=feet_solve.drop * strength,
        most_drop=feet_solve.most_drop,
        drop_wanted=feet_solve.drop_wanted,
        leg_length=length,
        claimed=claimed,
        support=support,
        hit=placed.hit_point,
        slope=slope,
        tilt=quaternions.angle(placed.tilt) * (placed.hits.hit & ~claimed) * strength,
        planted=locked if holds else down & placed.hits.hit & ~claimed & solving,
        locked=locked,
        anchor=steps.anchor,
        # Heel and toe still roll as the clip has it, so height is no part of the error.
        lock_error=vectors.length((markers - anchors)[::2]) * locked,
        dragged=steps.dragged * (solving & ~claimed),
        skid=steps.skid,
        skating=steps.skating & solving & ~claimed,
        residual=residual,
        short=short,
        capped=capped,
        cramped=own_short & cramped,
        pull=vectors.length(feet_solve.goals - stance.tips) * ~claimed,
        ray_span=np.array((stance.ray_top, stance.ray_top - stance.ray_depth)),
        spoilt_by=actor.first_to_spoil(run, is_code(code, "overridden"), strays),
        hover=feet_solve.hover,
        floating=floating,
        burial=burial,
        buried=buried,
    )


def _overreach(legs: Sequence[Limb], world: Floats, goals: Floats) -> Floats:
    """(legs, frames): how much further from its hip each goal is than the foot got."""
    chains = np.stack([leg.chain.points(world)[:, [0, -1]] for leg in legs], axis=2)
    hips, tips = chains[:, 0], chains[:, 1]
    further: Floats = vectors.length(goals - hips) - vectors.length(tips - hips)
    return further


def _clamps(
    foot_ik: FootIK,
    feet_solve: FeetSolve,
    world: Floats,
    slope: Floats,
    capped: Bools,
    stretched: Bools,
    own: Bools,
) -> Iterator[Clamping]:
    most_slope, wanted = foot_ik.settings.max_slope, feet_solve.drop_wanted.max(axis=0)
    if foot_ik.pelvis is not None:
        at_cap = np.logical_or.reduce(capped)
        yield clamping(
            foot_ik.pelvis, "pelvis", at_cap, wanted, feet_solve.drop, 0.0, feet_solve.most_drop
        )
    for index, leg in enumerate(foot_ik.soles.legs):
        steep = own[index] & (slope[index] > most_slope + 1e-6) & foot_ik.settings.grounding
        yield clamping(
            leg.sole.ankle.joint, "slope", steep, slope[index], most_slope, 0.0, most_slope
        )
        points = leg.chain.points(world)
        spans = (
            vectors.length(tip - points[:, 0])
            for tip in (feet_solve.goals[:, index], points[:, -1])
        )
        full_length = segment_lengths(points).sum(axis=0)
        yield clamping(leg.chain.joints[0], "extension", stretched[index], *spans, 0.0, full_length)
