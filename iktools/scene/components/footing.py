"""The feet of an IKRig: from what the ground and their memory ask for, to a pose."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.feet.footholds import Steps, no_steps
from iktools.feet.ground import Ground, Support
from iktools.feet.grounding import Placed, pelvis_drop_for, place, sole_normal
from iktools.feet.history import FootSettings, History, floor_level, simulate
from iktools.feet.stance import ANKLE, Stance, yaw_rotation
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.chains import segment_lengths
from iktools.rig.pose import Pose
from iktools.scene import posing
from iktools.scene.components.legs import Soles, ground_for
from iktools.scene.model import Component, Target, frame_times
from iktools.scene.reaching import Reacher, reach_for
from iktools.scene.stage import Actor

MAX_PELVIS_DROP = 0.5
"""The default, in leg lengths."""

_STRAIGHTEST = 0.995  # the pelvis drops rather than let a knee snap fully straight


@dataclass(frozen=True, eq=False)
class Claim:
    """A target that wins over the ground: the IKRig's own, or a later component's."""

    target: Target
    component: Component | None


@dataclass(frozen=True, eq=False)
class Footed:
    """Arrays are (..., legs, frames), in the world."""

    pose: Pose
    ground: Ground
    placed: Placed
    steps: Steps
    goals: Floats  # (3, legs, frames): for each leg's tip
    claimed: Floats  # the weight of each leg's claim
    drop_wanted: Floats
    drop: Floats  # (frames,)
    most_drop: Floats  # (frames,)


@dataclass(frozen=True, eq=False)
class Footing:
    soles: Soles
    reachers: tuple[Reacher, ...]
    poles: tuple[Target | None, ...]
    claims: tuple[Claim | None, ...]
    pelvis: int | None
    max_drop: float | None
    settings: FootSettings

    def solve(self, actor: Actor, active: Bools) -> Footed:
        world = actor.world()
        stance = self.soles.stance(actor, world, self.max_drop or 0.0)
        ground = ground_for(actor.stage, actor.entity)
        placed, steps = self._placed(actor, stance, ground)
        supported = placed.hits.hit
        ankles = placed.stance.points[:, ANKLE].copy()
        ankles[1] += placed.rise + steps.lift
        moves = (ankles - stance.points[:, ANKLE]) * supported
        turns = quaternions.multiply(placed.tilt, yaw_rotation(steps.shift[2]))
        turns = np.where(supported, turns, quaternions.IDENTITY[:, None])

        chains = [leg.bones.points(world) for leg in self.soles.legs]
        on_ground = np.stack([points[:, -1] for points in chains], axis=1) + moves
        goals, claimed = self._with_claims(actor, on_ground)
        wanted = self._drop_wanted(actor, chains, goals)
        most = MAX_PELVIS_DROP * stance.leg_length.min(axis=0)
        most = most if self.max_drop is None else np.full(len(most), self.max_drop)
        drop = np.minimum(wanted.max(axis=0), most)

        pose = actor.pose
        if self.pelvis is not None and drop.any():
            pose = posing.moved_by(actor, pose, self.pelvis, -vectors.UP * drop)
        for leg in range(len(chains)):
            # A foot with no ground stays where the clip has it, even when the pelvis sinks.
            solving = active & (claimed[leg] < 1.0) & (supported[leg] | (drop > 0.0))
            pose = self._solve_leg(
                actor, pose, world, leg, on_ground[:, leg], turns[:, leg], solving
            )
        return Footed(pose, ground, placed, steps, goals, claimed, wanted, drop, most)

    def _placed(self, actor: Actor, stance: Stance, ground: Ground) -> tuple[Placed, Steps]:
        steps, easing = no_steps(*stance.leg_length.shape), None
        if not actor.stage.playback.paused:
            steps, easing = self._history(actor, stance).at(actor.stage.times, stance, ground)
        stance = stance.shifted(steps.shift)
        if not self.settings.grounding:
            placed = place(stance, ground, np.broadcast_to(stance.up[:, None], steps.shift.shape))
            return replace(placed, rise=np.zeros_like(placed.rise)), steps
        normal = sole_normal(stance, ground, self.settings.max_slope)
        if easing is None:
            return place(stance, ground, normal), steps
        placed = place(stance, ground, np.where(easing.tilting, easing.normal, normal))
        eased = np.maximum(placed.rise, easing.level - floor_level(placed))
        return replace(placed, rise=np.where(easing.climbing, eased, placed.rise)), steps

    def _history(self, actor: Actor, stance: Stance) -> History:
        stage, playback = actor.stage, actor.stage.playback
        lookahead = self.settings.lookahead(stance)
        needed = max(float(stage.times.max()), playback.horizon, 0.0) + lookahead
        known: History | None = playback.memory.get(self)
        if known is None or known.end < needed - 1.0 / stage.scene.fps:
            fps = stage.scene.fps
            times = frame_times(0.0, np.ceil(needed * fps + 1.0) / fps, fps)
            stances, grounds, sizes = [], [], []
            for past in playback.in_chunks(times, stage.unsolved | set(stage.solving)):
                animated = past.actor(actor.entity.name)
                stances.append(self.soles.stance(animated, animated.world(), self.max_drop or 0.0))
                grounds.append(ground_for(past, actor.entity))
                sizes.append(past.frames)
            whole = batches.concatenate(stances, sizes), _joined(grounds, sizes)
            known = playback.memory[self] = simulate(*whole, self.settings, fps)
        return known

    def _with_claims(self, actor: Actor, on_ground: Floats) -> tuple[Floats, Floats]:
        goals, claimed = on_ground.copy(), np.zeros(on_ground.shape[1:])
        for leg, claim in enumerate(self.claims):
            if claim:
                claimed[leg] = 1.0
                if claim.component:
                    claimed[leg] = np.multiply(
                        *actor.stage.readiness(actor.entity, claim.component)
                    )
                goals[:, leg] += (actor.stage.position(claim.target) - goals[:, leg]) * claimed[leg]
        return goals, claimed

    def _drop_wanted(self, actor: Actor, chains: list[Floats], goals: Floats) -> Floats:
        hips = np.stack([points[:, 0] for points in chains], axis=1)
        animated = np.array([vectors.length(points[:, -1] - points[:, 0]) for points in chains])
        full = np.array([segment_lengths(points).sum(axis=0) for points in chains])
        longest = np.maximum(animated, _STRAIGHTEST * full)
        carried = [
            self.pelvis is not None and actor.skeleton.is_below(leg.bones.joints[0], self.pelvis)
            for leg in self.soles.legs
        ]
        wanted = pelvis_drop_for(hips, goals, longest) * np.c_[carried]
        return np.where(wanted > 1e-6 * full, wanted, 0.0)

    def _solve_leg(
        self,
        actor: Actor,
        pose: Pose,
        world: Floats,
        leg: int,
        goal: Floats,
        turn: Floats,
        frames: Bools,
    ) -> Pose:
        bones, pole = self.soles.legs[leg].bones, self.poles[leg]
        pole_point = actor.stage.position(pole) if pole else None
        solved = reach_for(actor, pose, self.reachers[leg], goal, pole_point, frames).pose
        solved = posing.with_end_carried(actor, bones, actor.pose, solved)
        if bones.end is None:
            return solved
        rotation = quaternions.multiply(turn, transforms.rotation_of(world[:, :, bones.end]))
        tilted = posing.oriented(actor, solved, bones.end, rotation).rotation[:, bones.end]
        return solved.with_rotation(
            bones.end, np.where(frames, tilted, pose.rotation[:, bones.end])
        )


def _joined(grounds: list[Ground], sizes: list[int]) -> Ground:
    """All the frames as one ground. A support that never moves keeps its single transform."""

    def joined(parts: tuple[Support, ...]) -> Support:
        is_still = parts[0].to_world.shape[-1] == 1 and sizes[0] > 1
        moves = [part.to_world for part in parts]
        to_world = moves[0] if is_still else batches.concatenate(moves, sizes)
        return Support(parts[0].surface, to_world, np.concatenate([part.present for part in parts]))

    return Ground(tuple(map(joined, zip(*(ground.supports for ground in grounds), strict=True))))
