"""What an engine showed, in a scene. A recording becomes a clip and keyed targets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from iktools.edits.root_motion import fold_root_motion
from iktools.errors import listed
from iktools.formats.pose_file import CapturedPose, Parts
from iktools.maths import quaternions, transforms
from iktools.maths.arrays import Floats, spread
from iktools.rig.motion import Motion
from iktools.scene.keyed import Keyed, constant
from iktools.scene.model import Attachment, Capture, Entity, Layer
from iktools.scene.stage import Playback

_KEY_OF_PART = {"translation": "position", "rotation": "rotation", "scale": "scale"}


def with_capture(entity: Entity, captured: CapturedPose, name: str) -> Entity:
    """`entity` in the captured poses, and at their place if they have one."""
    character = entity.character
    assert character is not None
    times = np.zeros(1) if captured.times is None else captured.times
    targets = {target: _keyed_parts(times, parts) for target, parts in captured.targets.items()}
    entity = replace(
        entity, capture=Capture(captured.times, targets, captured.placement is not None)
    )
    if captured.times is None:
        entity = replace(entity, captured=captured.pose, layers=())
    else:
        clip = Motion.of_poses(character, times, captured.pose, name).as_clip()
        entity = replace(entity, captured=None, layers=(Layer(clip, loop=False),))
    if captured.placement is None:
        return entity
    position, rotation, scale = (
        _keyed(times, it) for it in transforms.decompose(captured.placement)
    )
    return replace(entity, position=position, rotation=rotation, scale=scale, parent=None)


def unrecorded_targets(entity: Entity) -> Iterator[str]:
    """A note, if the game's targets were recorded but not all of those that the IK follows."""
    recorded = entity.capture.targets if entity.capture else {}
    followed = (target for it in entity.components for target in it.targets[:1])
    names = {it.entity: None for it in followed if isinstance(it, Attachment) and it.joint is None}
    if recorded and (missing := [name for name in names if name not in recorded]):
        yield (
            f"The pose file has the targets {listed(recorded, 'and')}, but not {listed(missing)}. "
            "Those are where the scene has them."
        )


def recorded_motion(playback: Playback, entity: Entity) -> Motion:
    """The entity's recording as it was, with its travel through the world in its bones."""
    assert entity.character and entity.capture and entity.capture.times is not None
    times, clip = entity.capture.times, entity.layers[0].clip
    stages = playback.in_chunks(times, frozenset(playback.scene.by_name))
    placements = [spread(stage.placement(entity.name), stage.frames) for stage in stages]
    motion = Motion.sampling(entity.character, clip, times)
    return fold_root_motion(replace(motion, placement=np.concatenate(placements, axis=-1)))


def _keyed_parts(times: Floats, parts: Parts) -> dict[str, Any]:
    return {_KEY_OF_PART[part]: _keyed(times[at], values) for part, (at, values) in parts.items()}


def _keyed(times: Floats, values: Floats) -> Keyed:
    if (values == values[:, :1]).all():
        return constant(values[:, 0])
    following = np.append(values[:, 1:], values[:, -1:], axis=1)
    if len(values) == 4:
        turns = quaternions.relative(values, following)
        return Keyed(times, values, quaternions.to_rotation_vector(turns))
    return Keyed(times, values, following - values)
