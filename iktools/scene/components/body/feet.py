"""The foot IK of an IKRig: from the ground and the feet's history to a pose."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iktools.feet import pelvis
from iktools.feet.alignment import Alignment, align_to_ground
from iktools.feet.easing import ground_goals, place_feet
from iktools.feet.foot_ik import FootGoal, solve_feet
from iktools.feet.footholds import Steps, no_steps
from iktools.feet.ground import Ground, Support
from iktools.feet.grounding import GroundedFeet
from iktools.feet.history import History, simulate
from iktools.feet.settings import FootSettings
from iktools.feet.soles import Soles
from iktools.feet.stance import Stance, yaw_rotation
from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import ChainSetup
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.pose import Pose
from iktools.scene.model import Component, Target, frame_times
from iktools.scene.stage import Actor


@dataclass(frozen=True, eq=False)
class Claim:
    """A foot target that overrides the ground: the IKRig's own, or a later component's."""

    target: Target
    component: Component | None


@dataclass(frozen=True, eq=False)
class FeetSolve:
    """The result of foot IK, in world space. Arrays are (..., legs, frames)."""

    pose: Pose
    ground: Ground
    placed: GroundedFeet
    steps: Steps
    goals: Floats  # (3, legs, frames): for each leg's tip
    claimed: Floats  # the weight of each leg's claim
    reached_by_drop: Bools  # whether a full drop, and no less, brings the claim in reach
    drop_wanted: Floats
    drop: Floats  # (frames,)
    most_drop: Floats  # (frames,)
    hover: Floats  # (frames,): the nearest that any sole comes to the ground, around then


@dataclass(frozen=True, eq=False)
class FootIK:
    soles: Soles
    setups: tuple[ChainSetup, ...]
    poles: tuple[Target | None, ...]
    claims: tuple[Claim | None, ...]
    pelvis: int | None
    settings: FootSettings

    def solve(self, actor: Actor, owner: Component, active: Bools) -> FeetSolve:
        stage, memory = actor.stage, _memory_of(actor, self.soles)
        if stage.frames > 1 or stage.unsolved or self._follows_something(actor):
            return self._solve(actor, owner, active)
        frame = float(stage.times[0]), bool(active[0])
        if memory.last_frame is None or memory.last_frame[0] != frame:
            memory.last_frame = frame, self._solve(actor, owner, active)
        return memory.last_frame[1]

    def _follows_something(self, actor: Actor) -> bool:
        """Whether a target or a pole can move the legs, or the ground under them."""
        scene = actor.stage.scene
        carried = (actor.entity, *scene.supports_for(actor.entity))
        on_a_bone = any(scene.follows_a_bone(entity.parent) for entity in carried)
        return on_a_bone or any(self.claims) or any(self.poles)

    def _solve(self, actor: Actor, owner: Component, active: Bools) -> FeetSolve:
        world, settings = actor.world(), self.settings
        stance = self.soles.stance(world, actor.placement, settings.max_drop or 0.0)
        ground = actor.stage.ground_for(actor.entity)
        steps, easing, hover = no_steps(*stance.leg_length.shape), None, stance.lift.min(axis=0)
        if not actor.stage.playback.paused:
            history = _foot_history(actor, owner, self.soles, settings, settings.lookahead(stance))
            steps, easing = history.at(actor.stage.times, stance, ground)
            hover = history.hover_at(actor.stage.times)
        placed = place_feet(stance.shifted(steps.shift), ground, settings, easing)
        on_ground, unlocked = ground_goals(stance, placed, steps)
        supported = placed.hits.hit
        turns = quaternions.multiply(placed.tilt, yaw_rotation(steps.shift[2]))
        turns = np.where(supported, turns, quaternions.IDENTITY[:, None])
        posed: PosedCharacter = actor
        if settings.align_body and self.pelvis is not None:
            alignment = easing and easing.alignment
            alignment = alignment or align_to_ground(
                placed, settings.align_body, settings.max_slope
            )
            posed, stance = (
                self._aligned(actor, self.pelvis, stance, alignment),
                alignment.of(stance),
            )
        targets, claimed = self._claimed_goals(actor, on_ground)
        goals, unlocked = (each + (targets - each) * claimed for each in (on_ground, unlocked))

        sinks, most = self._sinks(actor), pelvis.most_drop(stance, settings.max_drop)
        wanted = settings.drop_wanted(stance, goals, unlocked) * sinks
        eased = easing.drop * easing.sinking * (1.0 - claimed) * sinks if easing else 0.0
        drop = np.minimum(np.maximum(wanted, eased).max(axis=0), most)
        clamped = pelvis.clamp_to_reach(stance, goals, unlocked, drop * sinks)
        on_ground = np.where(claimed > 0.0, on_ground, clamped)
        # Only a locked foot has missed anything when its goal is clamped.
        goals = np.where(steps.locked | (claimed > 0.0), goals, clamped)
        needed = pelvis.drop_for(stance, targets) * sinks
        by_drop = (
            (needed > 0.0) & (needed <= most) & (pelvis.beyond_any_drop(stance, targets) == 0.0)
        )

        # A foot with no ground stays where the clip has it, even when the pelvis sinks.
        solving = active & (claimed < 1.0) & (supported | (drop > 0.0) | (posed is not actor))
        poles = [actor.stage.position(pole) if pole else None for pole in self.poles]
        feet = [
            FootGoal(setup, on_ground[:, leg], solving[leg], turns[:, leg], poles[leg])
            for leg, setup in enumerate(self.setups)
        ]
        sinking = [] if self.pelvis is None else [self.pelvis]
        pose = solve_feet(posed, sinking, -vectors.UP * drop, feet)
        return FeetSolve(
            pose, ground, placed, steps, goals, claimed, by_drop, wanted, drop, most, hover
        )

    def _aligned(
        self, actor: Actor, pelvis: int, stance: Stance, alignment: Alignment
    ) -> PosedCharacter:
        """The body turned and raised, with each foot still facing as it is animated."""
        world = actor.world()
        pose = posing.turned(actor, actor.pose, pelvis, alignment.turn)
        at = world[:, 3, [pelvis]]
        pose = posing.moved_by(actor, pose, pelvis, (alignment.moved(at, stance) - at)[:, 0])
        for chain in (setup.bones for setup in self.setups):
            pose = posing.with_end_carried(actor, chain, actor.pose, pose)
            if chain.end is not None:
                animated = transforms.rotation_of(world[:, :, chain.end])
                pose = posing.oriented(actor, pose, chain.end, animated)
        return PosedCharacter(actor.character, pose, actor.placement)

    def _claimed_goals(self, actor: Actor, on_ground: Floats) -> tuple[Floats, Floats]:
        """Each leg's own target if it has one, else its goal on the ground; and the weight."""
        targets, claimed = on_ground.copy(), np.zeros(on_ground.shape[1:])
        for leg, claim in enumerate(self.claims):
            if claim:
                targets[:, leg], claimed[leg] = actor.stage.position(claim.target), 1.0
            if claim and claim.component:
                claimed[leg] = actor.stage.strength(actor.entity, claim.component)
        return targets, claimed

    def _sinks(self, actor: Actor) -> Bools:
        """(legs, 1): whether each leg hangs from the pelvis."""
        hips = [leg.chain.joints[0] for leg in self.soles.legs]
        below, top = actor.skeleton.is_below, self.pelvis
        return np.array([[top is not None and below(hip, top)] for hip in hips])


@dataclass(eq=False)
class FootMemory:
    """A playback's cache for one entity's feet. It depends on no target or pole."""

    history: History | None = None
    # By its time and whether it was active. Dragging a hand asks for it again and again.
    last_frame: tuple[tuple[float, bool], FeetSolve] | None = None


def _memory_of(actor: Actor, soles: Soles) -> FootMemory:
    memory: FootMemory = actor.stage.playback.memory.setdefault(soles, FootMemory())
    return memory


def _foot_history(
    actor: Actor, owner: Component, soles: Soles, settings: FootSettings, lookahead: float
) -> History:
    """A history that goes `lookahead` seconds past every time asked for."""
    stage, playback, fps = actor.stage, actor.stage.playback, actor.stage.scene.fps
    needed = max(float(stage.times.max()), playback.horizon, 0.0) + lookahead
    memory = _memory_of(actor, soles)
    if memory.history and memory.history.end >= needed - 1.0 / fps:
        return memory.history
    times = frame_times(0.0, np.ceil(needed * fps + 1.0) / fps, fps)
    grounds, sizes = [], []

    def animated_chunks() -> Iterator[tuple[tuple[Stance, Bools], int]]:
        for past in playback.in_chunks(times, stage.unsolved | set(stage.solving)):
            animated = past.actor(actor.entity.name)
            stance = soles.stance(animated.world(), animated.placement, settings.max_drop or 0.0)
            grounds.append(past.ground_for(actor.entity))
            sizes.append(past.frames)
            yield (stance, past.strength(actor.entity, owner) > 0.0), past.frames

    stance, active = batches.gather(animated_chunks(), len(times), compact=True)
    memory.history = simulate(stance, _joined(grounds, sizes), active, settings, fps)
    return memory.history


def _joined(grounds: list[Ground], sizes: list[int]) -> Ground:
    """All the frames as one ground. A support that never moves keeps its single transform."""

    def joined(parts: tuple[Support, ...]) -> Support:
        is_still = parts[0].to_world.shape[-1] == 1 and sizes[0] > 1
        moves = [part.to_world for part in parts]
        to_world = moves[0] if is_still else batches.concatenate(moves, sizes)
        return Support(parts[0].surface, to_world, np.concatenate([part.present for part in parts]))

    return Ground(tuple(map(joined, zip(*(ground.supports for ground in grounds), strict=True))))
