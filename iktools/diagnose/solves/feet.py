"""Judging the feet of an IKRig by forward kinematics on the final pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from iktools.diagnose.solves.codes import first_that_applies, is_code
from iktools.diagnose.solves.reading import (
    Clamping,
    clamping,
    first_to_spoil,
    idle_codes,
)
from iktools.feet import pelvis
from iktools.feet.easing import PLANTED
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.rig.chains import segment_lengths
from iktools.rig.legs import Leg
from iktools.rig.pose import Pose
from iktools.scene.components.footing import Footed, Footing
from iktools.scene.reaching import DEFAULT_TOLERANCE
from iktools.scene.stage import Actor, Run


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

    @property
    def ungrounded(self) -> Bools:
        return (self.support < 0) & ~self.claimed


def measure_feet(actor: Actor, run: Run, footing: Footing, footed: Footed) -> FeetMeasure:
    legs, placed, steps = footing.soles.legs, footed.placed, footed.steps
    strength, length = run.weight * run.ready, placed.stance.leg_length
    stance = placed.stance
    solving, claimed = strength > 0.0, footed.claimed >= 1.0

    def misses(world: Floats) -> Floats:
        tips = np.stack([leg.bones.points(world)[:, -1] for leg in legs], axis=1)
        return vectors.length(tips - footed.goals)

    def strays(pose: Pose) -> Bools:
        strayed: Bools = ((misses(actor.world(pose)) > tolerance) & (footed.claimed == 0.0)).any(
            axis=0
        )
        return strayed

    final = actor.world()
    full = final if actor.pose is run.solved.pose else actor.world(run.solved.pose)
    tolerance, residual = DEFAULT_TOLERANCE * length, misses(final)
    # A claimed leg is solved by its own component, so only the drop can leave it short here.
    too_high = (footed.drop_wanted > footed.drop + tolerance) & (residual > tolerance)
    short = solving & np.where(footed.claimed > 0.0, too_high, misses(full) > tolerance)
    capped = short & (footed.drop_wanted > footed.most_drop)
    capped &= pelvis.beyond_any_drop(stance, footed.goals) == 0.0
    cramped = short & (_overreach(legs, full, footed.goals) < 0.0)
    locked = steps.locked & placed.hits.hit & ~claimed & solving
    support = np.where(locked, steps.support, placed.hits.support)
    anchors = transforms.apply_to_point(footed.ground.transforms_of(steps.support), steps.anchor)
    markers = np.stack([leg.marker.position(final[:, :, leg.marker.joint]) for leg in legs], axis=1)
    holds = footing.settings.lock or footing.settings.gait
    down = placed.stance.lift < PLANTED * length
    slope = vectors.angle_between(placed.hits.normal, vectors.UP[:, None])
    off_target = ((residual > tolerance) & (footed.claimed == 0.0)).any(axis=0)
    own_short = short & (footed.claimed == 0.0)
    code = first_that_applies(
        {
            **idle_codes(run),
            "tooClose": np.any(own_short & cramped, axis=0),
            "limited": own_short.any(axis=0),
            "noGround": np.any(~placed.hits.hit & ~claimed, axis=0),
            "blending": off_target & (run.weight < 1.0),
            "overridden": off_target,
        },
        "grounded",
    )
    return FeetMeasure(
        code=code,
        clamps=tuple(
            _clamps(footing, footed, full, slope, capped, own_short & ~cramped, solving & ~claimed)
        ),
        drop=footed.drop * strength,
        most_drop=footed.most_drop,
        drop_wanted=footed.drop_wanted,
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
        pull=vectors.length(footed.goals - stance.tips) * ~claimed,
        ray_span=np.array((stance.ray_top, stance.ray_top - stance.ray_depth)),
        spoilt_by=first_to_spoil(actor, run, is_code(code, "overridden"), strays),
    )


def _overreach(legs: Sequence[Leg], world: Floats, goals: Floats) -> Floats:
    """(legs, frames): how much further from its hip each goal is than the foot got."""
    chains = np.stack([leg.bones.points(world)[:, [0, -1]] for leg in legs], axis=2)
    hips, tips = chains[:, 0], chains[:, 1]
    further: Floats = vectors.length(goals - hips) - vectors.length(tips - hips)
    return further


def _clamps(
    footing: Footing,
    footed: Footed,
    world: Floats,
    slope: Floats,
    capped: Bools,
    stretched: Bools,
    own: Bools,
) -> Iterator[Clamping]:
    most_slope, wanted = footing.settings.max_slope, footed.drop_wanted.max(axis=0)
    if footing.pelvis is not None:
        at_cap = np.logical_or.reduce(capped)
        yield clamping(footing.pelvis, "pelvis", at_cap, wanted, footed.drop, 0.0, footed.most_drop)
    for index, leg in enumerate(footing.soles.legs):
        steep = own[index] & (slope[index] > most_slope + 1e-6) & footing.settings.grounding
        yield clamping(leg.ankle.joint, "slope", steep, slope[index], most_slope, 0.0, most_slope)
        points = leg.bones.points(world)
        spans = (
            vectors.length(tip - points[:, 0]) for tip in (footed.goals[:, index], points[:, -1])
        )
        full_length = segment_lengths(points).sum(axis=0)
        yield clamping(leg.bones.joints[0], "extension", stretched[index], *spans, 0.0, full_length)
