"""The feet of an IKRig: from what the ground and their memory ask for, to a pose."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.feet.footholds import Steps, no_steps
from iktools.feet.ground import Ground
from iktools.feet.grounding import Placed, place, sole_normal
from iktools.feet.history import FootSettings, floor_level
from iktools.feet.pelvis import DROP_FOR_A_LOCK, MAX_DROP, Hips
from iktools.feet.stance import ANKLE, Stance, yaw_rotation
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.chains import comfortable_span
from iktools.rig.pose import Pose
from iktools.scene import posing
from iktools.scene.components.foot_memory import foot_history
from iktools.scene.components.legs import Soles, ground_for
from iktools.scene.model import Component, Target
from iktools.scene.reaching import Reacher, reach_for
from iktools.scene.stage import Actor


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
    settings: FootSettings

    def solve(self, actor: Actor, active: Bools) -> Footed:
        world, max_drop = actor.world(), self.settings.max_drop
        stance = self.soles.stance(actor, world, max_drop or 0.0)
        ground = ground_for(actor.stage, actor.entity)
        placed, steps = self._placed(actor, stance, ground)
        supported = placed.hits.hit
        moves = placed.stance.points[:, ANKLE] - stance.points[:, ANKLE]
        moves[1] += placed.rise + steps.lift
        turns = quaternions.multiply(placed.tilt, yaw_rotation(steps.shift[2]))
        turns = np.where(supported, turns, quaternions.IDENTITY[:, None])

        chains = [leg.bones.points(world) for leg in self.soles.legs]
        on_ground = np.stack([points[:, -1] for points in chains], axis=1) + moves * supported
        goals, claimed = self._with_claims(actor, on_ground)
        unlocked = goals.copy()
        unlocked[::2] -= steps.shift[:2] * supported * (1.0 - claimed)
        hips = self._hips(actor, chains)
        wanted = self._drop_wanted(hips, goals, unlocked)
        most = MAX_DROP * stance.leg_length.min(axis=0)
        most = most if max_drop is None else np.full(len(most), max_drop)
        drop = np.minimum(wanted.max(axis=0), most)
        on_ground = np.where(claimed > 0.0, on_ground, hips.reined_in(goals, unlocked, drop))
        # Only a locked foot has missed anything when it is reined in.
        goals = np.where(steps.locked | (claimed > 0.0), goals, on_ground)

        pose = actor.pose
        if self.pelvis is not None and drop.any():
            pose = posing.moved_by(actor, pose, self.pelvis, -vectors.UP * drop)
        for leg in range(len(chains)):
            # A foot with no ground stays where the clip has it, even when the pelvis sinks.
            solving = active & (claimed[leg] < 1.0) & (supported[leg] | (drop > 0.0))
            goal, turn = on_ground[:, leg], turns[:, leg]
            pose = self._solve_leg(actor, pose, world, leg, goal, turn, solving)
        return Footed(pose, ground, placed, steps, goals, claimed, wanted, drop, most)

    def _placed(self, actor: Actor, stance: Stance, ground: Ground) -> tuple[Placed, Steps]:
        steps, easing = no_steps(*stance.leg_length.shape), None
        if not actor.stage.playback.paused:
            history = foot_history(
                actor, self.soles, self.settings, self.settings.lookahead(stance)
            )
            steps, easing = history.at(actor.stage.times, stance, ground)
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

    def _hips(self, actor: Actor, chains: list[Floats]) -> Hips:
        sink = [
            [self.pelvis is not None and actor.skeleton.is_below(leg.bones.joints[0], self.pelvis)]
            for leg in self.soles.legs
        ]
        longest = np.array([comfortable_span(points) for points in chains])
        return Hips(np.stack([points[:, 0] for points in chains], axis=1), longest, np.array(sink))

    def _drop_wanted(self, hips: Hips, goals: Floats, unlocked: Floats) -> Floats:
        if self.settings.gait:
            return hips.drop_for(goals)
        allowed = hips.drop_for(unlocked) + DROP_FOR_A_LOCK * hips.longest
        return np.minimum(hips.drop_for(goals), allowed)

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
