"""The feet of an IKRig: from what the ground and their memory ask for, to a pose."""

from dataclasses import dataclass

import numpy as np

from iktools.feet import pelvis
from iktools.feet.easing import ground_goals, place_feet
from iktools.feet.footholds import Steps, no_steps
from iktools.feet.ground import Ground
from iktools.feet.grounding import Placed
from iktools.feet.settings import FootSettings
from iktools.feet.stance import yaw_rotation
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.pose import Pose
from iktools.scene import posing
from iktools.scene.components.foot_memory import foot_history, memory_of
from iktools.scene.components.legs import Soles, ground_for, supports_for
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
    reached_by_drop: Bools  # whether a full drop, and no less, brings the claim in reach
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

    def solve(self, actor: Actor, owner: Component, active: Bools) -> Footed:
        stage, memory = actor.stage, memory_of(actor, self.soles)
        if stage.frames > 1 or stage.unsolved or self._follows_something(actor):
            return self._solve(actor, owner, active)
        frame = float(stage.times[0]), bool(active[0])
        if memory.last_frame is None or memory.last_frame[0] != frame:
            memory.last_frame = frame, self._solve(actor, owner, active)
        return memory.last_frame[1]

    def _follows_something(self, actor: Actor) -> bool:
        """Whether a target or a pole can move the legs, or the ground under them."""
        scene = actor.stage.scene
        carried = (actor.entity, *supports_for(scene, actor.entity))
        on_a_bone = any(scene.follows_a_bone(entity.parent) for entity in carried)
        return on_a_bone or any(self.claims) or any(self.poles)

    def _solve(self, actor: Actor, owner: Component, active: Bools) -> Footed:
        world, settings = actor.world(), self.settings
        stance = self.soles.stance(actor, world, settings.max_drop or 0.0)
        ground = ground_for(actor.stage, actor.entity)
        steps, easing = no_steps(*stance.leg_length.shape), None
        if not actor.stage.playback.paused:
            history = foot_history(actor, owner, self.soles, settings, settings.lookahead(stance))
            steps, easing = history.at(actor.stage.times, stance, ground)
        placed = place_feet(stance.shifted(steps.shift), ground, settings, easing)
        on_ground, unlocked = ground_goals(stance, placed, steps)
        targets, claimed = self._claimed_goals(actor, on_ground)
        goals, unlocked = (each + (targets - each) * claimed for each in (on_ground, unlocked))

        sinks, most = self._sinks(actor), pelvis.most_drop(stance, settings.max_drop)
        wanted = settings.drop_wanted(stance, goals, unlocked) * sinks
        eased = easing.drop * easing.sinking * (1.0 - claimed) * sinks if easing else 0.0
        drop = np.minimum(np.maximum(wanted, eased).max(axis=0), most)
        reined = pelvis.reined_in(stance, goals, unlocked, drop * sinks)
        on_ground = np.where(claimed > 0.0, on_ground, reined)
        # Only a locked foot has missed anything when it is reined in.
        goals = np.where(steps.locked | (claimed > 0.0), goals, reined)
        needed = pelvis.drop_for(stance, targets) * sinks
        by_drop = (
            (needed > 0.0) & (needed <= most) & (pelvis.beyond_any_drop(stance, targets) == 0.0)
        )

        pose, supported = actor.pose, placed.hits.hit
        if self.pelvis is not None and drop.any():
            pose = posing.moved_by(actor, pose, self.pelvis, -vectors.UP * drop)
        turns = quaternions.multiply(placed.tilt, yaw_rotation(steps.shift[2]))
        turns = np.where(supported, turns, quaternions.IDENTITY[:, None])
        for leg in range(len(self.reachers)):
            # A foot with no ground stays where the clip has it, even when the pelvis sinks.
            solving = active & (claimed[leg] < 1.0) & (supported[leg] | (drop > 0.0))
            goal, turn = on_ground[:, leg], turns[:, leg]
            pose = self._solve_leg(actor, pose, world, leg, goal, turn, solving)
        return Footed(pose, ground, placed, steps, goals, claimed, by_drop, wanted, drop, most)

    def _claimed_goals(self, actor: Actor, on_ground: Floats) -> tuple[Floats, Floats]:
        """Each leg's own target if it has one, else its goal on the ground; and the weight."""
        targets, claimed = on_ground.copy(), np.zeros(on_ground.shape[1:])
        for leg, claim in enumerate(self.claims):
            if claim:
                targets[:, leg], claimed[leg] = actor.stage.position(claim.target), 1.0
            if claim and claim.component:
                weight, ready = actor.stage.readiness(actor.entity, claim.component)
                claimed[leg] = weight * ready
        return targets, claimed

    def _sinks(self, actor: Actor) -> Bools:
        """(legs, 1): whether each leg hangs from the pelvis."""
        hips = [leg.bones.joints[0] for leg in self.soles.legs]
        below, top = actor.skeleton.is_below, self.pelvis
        return np.array([[top is not None and below(hip, top)] for hip in hips])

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
