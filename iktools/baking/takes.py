"""One entity's motion, recorded from the one evaluation path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from iktools.capacity import Capacity
from iktools.diagnose.frames import chunk_size
from iktools.diagnose.solves.survey import Surveyed, survey
from iktools.diagnose.units import Units
from iktools.maths import batches
from iktools.maths.arrays import Floats, spread
from iktools.rig.clip import Clip
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import Property, Track
from iktools.scene import keyed
from iktools.scene.model import Entity, Layer, Scene
from iktools.scene.stage import Playback, Stage

JOINT_POSES = Capacity("poses of one node to bake (nodes × frames)", 20_000_000)


@dataclass(frozen=True, eq=False)
class Take:
    times: Floats  # (frames,), the scene's
    pose: Pose
    placement: Floats  # (3, 4, frames)
    components: Sequence[Surveyed]


def record(playback: Playback, name: str, times: Floats, units: Units, search: bool) -> Take:
    """Solve the scene in chunks, and keep what the entity `name` does. `search` is `survey`'s."""
    character = playback.scene.by_name[name].character
    assert character is not None
    JOINT_POSES.require(len(character.skeleton) * len(times))
    parts, sizes = [], []

    def keep(stage: Stage) -> None:
        actor = stage.actor(name)
        parts.append((actor.pose, spread(actor.placement, stage.frames)))
        sizes.append(stage.frames)

    surveyed = survey(playback, times, units, search=search, on_stage=keep)
    pose, placement = batches.concatenate(parts, sizes)
    return Take(times, pose, placement, [it for it in surveyed if it.subject.entity.name == name])


def without_ik(scene: Scene, entity: Entity) -> Scene:
    """At weight 0 the components leave the pose alone, and still measure how far off it is."""
    muted = tuple(replace(component, weight=keyed.ZERO) for component in entity.components)
    return scene.with_entity(replace(entity, components=muted))


def playing(scene: Scene, entity: Entity, times: Floats, pose: Pose) -> Scene:
    """The scene with `pose` over `times` in place of the entity's animation."""
    assert entity.character is not None
    skeleton = entity.character.skeleton
    tracks = [
        Track(joint, part, "LINEAR", times, getattr(pose, part)[:, joint].T)
        for part in get_args(Property)
        for joint in range(len(skeleton))
    ]
    clip = Clip("", 0, float(times[-1]), skeleton.rest, tracks.copy)
    return scene.with_entity(replace(entity, layers=(Layer(clip, loop=False),)))


def in_parts(skeleton: Skeleton, pose: Pose) -> Iterator[tuple[slice, Pose]]:
    """A few frames at a time, since world transforms are too large to hold for a long clip."""
    for part in batches.chunks(pose.frames, chunk_size(len(skeleton))):
        arrays = pose.translation, pose.rotation, pose.scale
        yield part, Pose(*(array[..., part] for array in arrays))
