"""An entity's solved motion, and a bake: clips, foot locking, components, then root motion.

Feet are locked before the components run, so that a hand stays on its target when the pelvis
drops, and grounding starts from feet that stand still.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from iktools.capacity import Capacity
from iktools.diagnose.units import Units
from iktools.edits.lock_feet import LockedFeet, lock_feet
from iktools.edits.root_motion import fold_root_motion, unfold_root_motion
from iktools.errors import located
from iktools.feet.clip_contacts import Contacts, contacts_of
from iktools.maths.arrays import Floats
from iktools.rig.motion import Changes, Frames, Motion
from iktools.rig.pose import Pose
from iktools.scene import keyed
from iktools.scene.model import Entity, Layer, Scene
from iktools.scene.stage import Playback, Stage
from iktools.scene.survey import Surveyed, survey

JOINT_POSES = Capacity("poses of one node to bake (nodes × frames)", 20_000_000)


@dataclass(frozen=True, eq=False)
class Take:
    """One entity's recorded motion, with the readings of its components."""

    motion: Motion  # in the scene's time
    components: Sequence[Surveyed]
    contacts: Contacts | None = None  # with the entity's movement; None for a body with no legs


@dataclass(frozen=True, eq=False)
class Baked:
    before: Take
    after: Take
    locked: LockedFeet | None


def record(playback: Playback, name: str, times: Floats, units: Units, search: bool) -> Take:
    """Solve the scene in chunks, and keep what the entity `name` does. `search` is `survey`'s."""
    entity = playback.scene.by_name[name]
    assert entity.character is not None
    JOINT_POSES.require(len(entity.character.skeleton) * len(times))
    changes, placement, done = Changes(len(times)), np.empty((3, 4, len(times))), 0

    def keep(stage: Stage) -> None:
        nonlocal done
        actor, frames = stage.actor(name), slice(done, done + stage.frames)
        changes.keep(actor.animated, actor.pose, frames)
        placement[..., frames], done = actor.placement, frames.stop

    def pose(frames: Frames) -> Pose:
        stage = playback.at(times[frames], unsolved=frozenset(playback.scene.by_name))
        animated = stage.actor(name).animated
        stage.release()
        return changes.applied(animated, frames)

    surveyed = survey(playback, times, units, search=search, on_stage=keep)
    motion = Motion(entity.character, times, pose, placement=placement)
    if entity.layers and not playback.paused:
        own = [layer for layer in entity.layers if layer.clip in entity.character.rig.clips]
        layer = max(own or entity.layers, key=lambda it: it.weight.at(times).mean())
        played = layer.clip_times(times)
        is_retimed = not np.array_equal(played, times)
        motion = replace(motion, source=layer.clip, source_times=played if is_retimed else None)
    return Take(motion, [it for it in surveyed if it.context.entity.name == name])


def bake_entity(
    playback: Playback, entity: Entity, times: Floats, units: Units, lock: bool, fold_root: bool
) -> Baked:
    scene = playback.scene
    run = partial(record, name=entity.name, times=times, units=units)
    # Solved first if it can be, so that the measuring pass shares its simulation of the feet.
    solved = run(playback, search=True) if entity.components and not lock else None
    animated = run(replace(playback, scene=_without_ik(scene, entity)), search=False)
    counts_travel = fold_root or _walks_the_world(entity)

    def in_world(motion: Motion) -> Motion:
        return fold_root_motion(motion) if counts_travel else motion

    def finished(take: Take) -> Take:
        folded = in_world(take.motion)
        return Take(folded if fold_root else take.motion, take.components, contacts_of(folded))

    before, locked = finished(animated), None
    if lock:
        with located("--lock-feet"):
            locked = lock_feet(in_world(animated.motion))
        motion = unfold_root_motion(locked.motion) if counts_travel else locked.motion
        solved = replace(animated, motion=motion)
        if entity.components:
            playing = replace(entity, layers=(Layer(motion.as_clip(), loop=False),))
            again = replace(playback, scene=scene.with_entity(playing), memory={})
            solved = run(again, search=True)
            solved = replace(solved, motion=replace(motion, pose=solved.motion.pose))
    return Baked(before, finished(solved or animated), locked)


def _without_ik(scene: Scene, entity: Entity) -> Scene:
    """The scene with the entity's weights at 0. Its components then only measure the pose."""
    muted = tuple(replace(component, weight=keyed.ZERO) for component in entity.components)
    return scene.with_entity(replace(entity, components=muted))


def _walks_the_world(entity: Entity) -> bool:
    """Whether the entity's own movement counts as slide: not if parented or unevenly scaled."""
    sizes = np.abs(entity.scale.values)
    return entity.parent is None and bool(sizes.min() == sizes.max())
