"""Judging one chain by forward kinematics on the pose that came back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from iktools.ik.causes import Budget, Causes, find_causes, limit_angles, no_causes
from iktools.ik.chain import Band
from iktools.ik.limits import Limit
from iktools.ik.reaching import ChainSolve, solve_chain
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints
from iktools.rig.pose import Pose
from iktools.scene.codes import first_that_applies, idle_codes, is_code
from iktools.scene.components.chain.bends import Bends, read_bends
from iktools.scene.model import Attachment, Target
from iktools.scene.reading import Clamping, clamping, reported_degrees
from iktools.scene.stage import Actor, Run

_AT_LIMIT = np.radians(0.01)
ALIGNED = np.radians(1.0)


@dataclass(frozen=True, eq=False)
class RestMeasure:
    """The distance to the same target in edit mode, where the rig is in its rest pose."""

    distance: Floats
    reachable: Bools


@dataclass(frozen=True, eq=False)
class RotationMeasure:
    """The tip against its target's rotation. Angles are (frames,), and 0 where `weight` is."""

    weight: Floats
    angle: Floats  # in the final pose
    full_excess: Floats  # at weight 1 and before any later component, beyond what `weight` leaves
    misaligned: Bools
    spoilt_by: Ints


@dataclass(frozen=True, eq=False)
class ChainMeasure:
    """In the world. Points are (3, frames), and the rest (frames,)."""

    code: Ints
    clamps: tuple[Clamping, ...]
    root: Floats
    incoming_tip: Floats
    full_tip: Floats
    target: Floats
    pole: Floats | None
    reach: Floats
    model_to_world: Floats
    band: Band  # narrowed by a two-bone chain's hinge
    free_band: Band
    tolerance: Floats
    residual: Floats  # in the final pose
    full_residual: Floats  # at weight 1, before any later component
    captured_residual: Floats | None  # in a captured pose, before anything is solved
    detached_gap: Floats  # from a virtual tip to the real foot or hand, where that is off target
    alignment: RotationMeasure | None
    off_plane: Floats
    solver: Ints
    passes: Ints
    legal_pose_arrives: Bools
    passes_needed: Ints
    wider_limits_arrive: Bools
    search_ran_out: Bools
    spoilt_by: Ints
    in_reach_in_model_units: Bools
    target_if_model_units: Floats
    at_rest: RestMeasure | None
    bends: Bends | None
    trace: Floats | None  # for each frame, a list of the points (3, joints + 1) after each pass

    @cached_property
    def distance(self) -> Floats:
        return vectors.length(self.target - self.root)

    @cached_property
    def reachable(self) -> Bools:
        return self.band.margin(self.distance) >= -self.tolerance

    @property
    def angles_left(self) -> Floats | None:
        return self.alignment.angle if self.alignment else None

    def degrees_to_target(self, frame: int) -> float | None:
        """None where no rotation is asked for."""
        turned = self.alignment
        return reported_degrees(turned.angle[frame]) if turned and turned.weight[frame] else None

    def nearest_reachable(self, frame: int, inside: float = 0.0) -> Floats:
        """(3,): the point that is nearest to the target, and that far `inside` the band."""
        root, offset = self.root[:, frame], self.target[:, frame] - self.root[:, frame]
        along = vectors.unit_or(self.incoming_tip[:, frame] - root, vectors.Y[:, 0])
        near, far = self.band.near[frame], self.band.far[frame]
        inside = min(inside, 0.5 * (far - near))
        distance = np.clip(vectors.length(offset), near + inside, far - inside)
        nearest: Floats = root + vectors.unit_or(offset, along) * distance
        return nearest


def measure_chain(
    actor: Actor,
    run: Run,
    reached: ChainSolve,
    target: Target | None,
    search: bool,
    only_blending: Bools | bool = False,
    pole: Target | None = None,
    end_limit: Limit = None,
) -> ChainMeasure:
    """Measure a solved chain. With `search`, each miss is solved again to find its cause.

    `only_blending` marks the frames that would arrive at weight 1 for a reason outside the chain.
    """
    tip, tolerance, root = reached.shown, reached.tolerance, reached.view.root
    solved_for = reached.effector or reached.setup.bones.tip
    full_tip = shown_tip = actor.position(solved_for, run.solved.pose)
    if tip != solved_for:
        shown_tip = actor.position(tip, run.solved.pose)
    final_tip = shown_tip if actor.pose is run.solved.pose else actor.position(tip)
    full_residual = vectors.length(full_tip - reached.target)
    final_target = actor.stage.position(target) if target else final_tip
    residual = vectors.length(final_tip - final_target)
    distance, free_band = vectors.length(reached.target - root), reached.band(within_limits=False)
    missed = run.ready & (run.weight > 0.0) & (full_residual > tolerance)
    missed &= ~(only_blending | _moved_into_reach(actor, run, reached, target, free_band))
    short = missed & (vectors.length(full_tip - reached.goal) > tolerance)
    causes = _search(actor, reached, free_band, short) if search else no_causes(reached.solution)
    is_limited, is_softened = not reached.problem.chain.is_free, reached.setup.soften > 0.0
    blocked = short & ~causes.legal_pose_arrives & is_limited
    is_beside = (vectors.length(shown_tip - reached.target) > tolerance) & (target is not None)
    detached_gap = vectors.length(shown_tip - full_tip) * is_beside

    def disturbs(pose: Pose) -> Bools:
        gaps = [
            actor.position(tip, each) - (actor.locate(target, each) if target else reached.target)
            for each in (run.after, pose)
        ]
        return vectors.length(gaps[1] - gaps[0]) > 0.1 * tolerance

    off, fading = residual > tolerance, (run.weight < 1.0) & (detached_gap == 0.0)
    if (off & fading).any() and actor.pose is not run.after:
        is_full = actor.stage.scene.at_full_weight(actor.entity, run.component, actor.stage.times)
        fading &= ~(is_full & disturbs(actor.pose))
    alignment = _alignment(actor, run, reached, target)
    misaligned = alignment.misaligned if alignment else np.zeros_like(off)
    code = first_that_applies(
        {
            **idle_codes(run.weight, run.ready),
            "outOfReach": missed & (distance > free_band.far + 0.5 * tolerance),
            "tooClose": missed & (distance < free_band.near - 0.5 * tolerance),
            "offPlane": missed & ((reached.off_plane > tolerance) | ~(short | is_softened)),
            "limited": blocked,
            "notConverged": short,
            "misaligned": misaligned & ~missed & (fading | ~off),
            "softened": missed & is_softened,
            "blending": fading & (off | (alignment.angle > ALIGNED if alignment else False)),
            "overridden": off,
        },
        "reached",
    )

    incoming_tip = reached.view.world(reached.view.points[:, -1:])[:, 0]
    mixed_up, meant = _read_as_model_units(actor, reached, free_band, missed & search)
    captured_residual = None
    if target and actor.entity.is_captured and not actor.stage.playback.paused:
        shown = actor.position(tip, actor.animated) - actor.locate(target, actor.animated)
        captured_residual = vectors.length(shown)

    return ChainMeasure(
        code=code,
        clamps=(*_clamps(reached, causes, blocked), *_end_clamps(run, reached, end_limit)),
        root=root,
        incoming_tip=actor.position(tip, run.before) if reached.effector else incoming_tip,
        full_tip=full_tip,
        target=reached.target,
        pole=None if pole is None else actor.stage.position(pole),
        reach=reached.reach_to_target(),
        model_to_world=reached.view.root_scale,
        band=reached.band(within_limits=True) if is_limited else free_band,
        free_band=free_band,
        tolerance=tolerance,
        residual=residual,
        full_residual=full_residual,
        captured_residual=captured_residual,
        detached_gap=detached_gap,
        alignment=alignment,
        off_plane=reached.off_plane,
        solver=reached.solution.solver,
        passes=reached.solution.passes,
        legal_pose_arrives=causes.legal_pose_arrives,
        passes_needed=causes.passes_needed,
        wider_limits_arrive=causes.wanted_arrives,
        search_ran_out=causes.ran_out,
        spoilt_by=actor.first_to_spoil(run, is_code(code, "overridden"), disturbs),
        in_reach_in_model_units=mixed_up,
        target_if_model_units=meant,
        at_rest=_at_rest(actor, reached, target) if search else None,
        bends=read_bends(reached, captured_residual is not None) if search else None,
        trace=_by_frame(reached.trace) if reached.trace else None,
    )


def _alignment(
    actor: Actor, run: Run, reached: ChainSolve, target: Target | None
) -> RotationMeasure | None:
    if (turn := reached.end_turn) is None or not isinstance(target, Attachment):
        return None

    def angle_in(pose: Pose) -> Floats:
        with actor.posed_as(pose):
            own, wanted = actor.transform(reached.shown.joint), actor.stage.transform(target)
        between = quaternions.relative(*map(transforms.rotation_of, (own, wanted)))
        angle: Floats = quaternions.angle(between) * (turn.weight > 0.0)
        return angle

    angle = angle_in(actor.pose)
    full = angle if actor.pose is run.solved.pose else angle_in(run.solved.pose)
    blocked = full - turn.left > ALIGNED
    spoilt = (angle - turn.left > ALIGNED) & (run.weight >= 1.0) & ~blocked
    culprits = actor.first_to_spoil(run, spoilt, lambda it: angle_in(it) - turn.left > ALIGNED)
    return RotationMeasure(turn.weight, angle, full - turn.left, blocked | spoilt, culprits)


def _search(actor: Actor, reached: ChainSolve, free_band: Band, short: Bools) -> Causes:
    setup, distance = reached.setup, vectors.length(reached.goal - reached.view.root)
    was_the_best = setup.solver == "auto" and setup.passes is None
    may_arrive = (free_band.margin(distance) >= -reached.tolerance) & (not was_the_best)
    budget = actor.stage.playback.memory.setdefault(Budget, Budget())
    return find_causes(reached.problem, reached.solution, setup.solver, short, may_arrive, budget)


def _limit_clamps(
    joint: int, limit: Limit, wanted: tuple[Floats, ...], applied: tuple[Floats, ...], frames: Bools
) -> Iterator[Clamping]:
    """A clamp for each bounded range of `limit`, active in `frames` where `wanted` is outside."""
    for allowed, want, got in zip(limit.ranges if limit else (), wanted, applied, strict=True):
        if allowed.is_bounded:
            active = frames & (allowed.excess(want) > _AT_LIMIT)
            yield clamping(joint, allowed.kind, active, want, got, allowed.low, allowed.high)


def _clamps(reached: ChainSolve, causes: Causes, blocked: Bools) -> Iterator[Clamping]:
    chain = reached.problem.chain
    wanted, applied = (limit_angles(chain, t) for t in (causes.wanted, reached.solution.turns))
    for index, joint in enumerate(reached.setup.bones.joints):
        yield from _limit_clamps(joint, chain.limits[index], wanted[index], applied[index], blocked)


def _end_clamps(run: Run, reached: ChainSolve, limit: Limit) -> Iterator[Clamping]:
    if limit and (turn := reached.end_turn) and (end := reached.setup.bones.end) is not None:
        wanted, applied = limit.angles(turn.wanted), limit.angles(limit.project(turn.wanted))
        turning = run.weight * run.ready * turn.weight > 0.0
        yield from _limit_clamps(end, limit, wanted, applied, turning)


def _moved_into_reach(
    actor: Actor, run: Run, reached: ChainSolve, target: Target | None, band: Band
) -> Bools:
    """Where a later component carries the target to a place that this chain could have reached."""
    if target is None or actor.stage.scene.carrier(target, actor.entity.name) is None:
        return np.zeros(len(run.ready), dtype=bool)
    final = actor.stage.position(target)
    moved = vectors.length(final - actor.locate(target, run.after)) > reached.tolerance
    return moved & (band.margin(vectors.length(final - reached.view.root)) >= 0.0)


def _read_as_model_units(
    actor: Actor, reached: ChainSolve, band: Band, missed: Bools
) -> tuple[Bools, Floats]:
    """Where scaling a missed target, about the origin or the entity, brings it in reach."""
    if not missed.any():
        return missed, reached.target
    root, scale, placement = reached.view.root, reached.view.root_scale, actor.placement

    def fits(point: Floats) -> Bools:
        # Any ordinary position shrinks onto the origin, which a crouching leg reaches by chance.
        off_origin = np.minimum(vectors.length(point - placement[:, 3]), vectors.length(point))
        inside: Bools = band.margin(vectors.length(point - root)) >= 0.0
        return inside & (off_origin > 0.1 * reached.reach)

    in_world = reached.target * scale
    in_entity = transforms.apply_to_point(
        placement, in_world / (transforms.mean_scale(placement) + TINY)
    )
    meant = np.where(fits(in_world), in_world, in_entity)
    # A near miss is just a miss, whatever the rig's scale.
    far_out = band.margin(vectors.length(reached.target - root)) < -0.5 * reached.reach
    return missed & far_out & (np.abs(scale - 1.0) > 0.05) & fits(meant), meant


def _at_rest(actor: Actor, reached: ChainSolve, target: Target | None) -> RestMeasure | None:
    stage, point = actor.stage, reached.target
    if stage.playback.paused:
        return None
    if target and (
        stage.scene.follows_a_bone(target) or stage.scene.follows_a_bone(actor.entity.parent)
    ):
        actor, point = stage.paused.actor(actor.entity.name), stage.paused.position(target)
    rest, nowhere = actor.skeleton.rest.held_for(stage.frames), np.zeros(stage.frames, dtype=bool)
    resting = solve_chain(actor, rest, reached.setup, point, None, nowhere)
    resting = replace(resting, added_reach=reached.added_reach)
    distance = vectors.length(point - resting.view.root)
    return RestMeasure(distance, resting.band(True).margin(distance) >= -resting.tolerance)


def _by_frame(trace: list[list[Floats]]) -> Floats:
    return np.fromiter(trace, dtype=object, count=len(trace))


def model_reach(measure: ChainMeasure, frame: int) -> float:
    return float(measure.reach[frame] / (measure.model_to_world[frame] + TINY))
