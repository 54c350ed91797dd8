"""A second motion, drawn as a ghost to compare with: a recording, a clip's source, or a mend."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from iktools.formats.files import beside
from iktools.maths import transforms
from iktools.maths.arrays import TINY, Floats
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.limbs import limb_points
from iktools.rig.motion import Motion
from iktools.scene.model import Entity, Layer
from iktools.scene.stage import Stage
from iktools.viewer.json_edits import Json
from iktools.viewer.source import Source

_APART = 0.6  # of the rig's size


@dataclass(frozen=True, eq=False)
class Ghost:
    words: str  # what it is
    entity: str  # whose place it shares
    motion: Motion
    layer: Layer | None = None  # whose clock it keeps
    offset: Floats = field(default_factory=lambda: transforms.IDENTITY)  # (3, 4, 1), in the entity

    def world(self, stage: Stage) -> Floats:
        """(3, 4, joints, frames)"""
        times = self.layer.clip_times(stage.times) if self.layer else stage.times
        own = world_transforms(self.motion.skeleton, self._clip.sample(times))
        place = transforms.multiply(stage.placement(self.entity), self.offset)
        return transforms.multiply(place[:, :, None], own)

    @cached_property
    def _clip(self) -> Clip:
        return self.motion.as_clip()


def ghost_of(source: Source, entity: Entity, described: Json) -> Ghost | None:
    """What an engine showed, over our solve of it; or a clip from another file, on its own rig."""
    character, played = entity.character, described.get("animation")
    if character is None:
        return None
    if entity.is_captured and entity.components:
        if entity.captured:
            pose = Motion.of_poses(character, np.zeros(1), entity.captured)
            return Ghost("the captured pose, before our solve", entity.name, pose)
        (layer,) = entity.layers
        recording = Motion.of_clip(character, layer.clip)
        return Ghost("the recording, before our solve", entity.name, recording, layer)
    layers = played if isinstance(played, list) else [played or {}]
    for layer, keys in zip(entity.layers, layers, strict=False):
        if keys.get("source"):
            path = beside(source.path.parent, keys["source"])
            owner = source.library.character(path)
            original = Motion.of_clip(owner, source.library.clip(owner, keys.get("clip"), None)[0])
            offset = _side_by_side(original, Motion.of_clip(character, layer.clip))
            words = f"{original.label} as {path.name} has it, at this rig's size"
            return Ghost(words, entity.name, original, layer, offset)
    return None


def _side_by_side(ghost: Motion, rig: Motion) -> Floats:
    """(3, 4, 1): stands the `ghost` beside the `rig`, on legs as long, and facing the same way."""
    scale = _leg_length(rig.character) / _leg_length(ghost.character)
    if not (rig.character.legs and ghost.character.legs):
        scale = _size(rig.character) / _size(ghost.character)
    axes = _axes(rig.character)
    linear = scale * axes @ _axes(ghost.character).T
    own, wanted = (it.world(slice(1))[:, 3, list(it.skeleton.bones), 0] for it in (ghost, rig))
    own, wanted = axes.T @ linear @ own, axes.T @ wanted  # as left, up and forward
    shift = np.median(wanted, axis=1) - np.median(own, axis=1)
    shift[0] += _APART * _size(rig.character)
    shift[1] = wanted[1].min() - own[1].min()
    return np.column_stack((linear, axes @ shift))[..., None]


def _axes(character: Character) -> Floats:
    body = character.body
    return np.hstack((body.left, body.up, body.forward))


def _leg_length(character: Character) -> float:
    legs = character.legs
    return float(limb_points(legs, character.rig.rest_world)[2].mean() + TINY) if legs else 1.0


def _size(character: Character) -> float:
    bones = character.rig.rest_world[:, 3, list(character.skeleton.bones), 0]
    return float(np.ptp(bones, axis=1).max() + TINY)
