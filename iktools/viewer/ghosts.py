"""A second motion, drawn as a ghost to compare with: a recording, a clip's source, or a mend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.formats.files import beside
from iktools.maths import transforms
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.limbs import limb_points
from iktools.rig.motion import Motion
from iktools.rig.skin import posed_vertices
from iktools.scene.model import Entity, Layer
from iktools.scene.stage import Stage
from iktools.viewer.json_edits import Json
from iktools.viewer.shot import SolvedFrame
from iktools.viewer.source import Source

_GAP = 0.25  # of the rig's size
_SAME = 0.01  # a turn, in radians; and a tenth of that, of the rig's size


@dataclass(frozen=True, eq=False)
class Ghost:
    words: str  # what it is
    entity: str  # whose place it shares
    motion: Motion
    layer: Layer | None = None  # whose clock it keeps
    offset: Floats | None = None  # (3, 4, 1), in the entity; None if it lies over its own rig

    def world(self, stage: Stage) -> Floats:
        """(3, 4, joints, frames)"""
        times = self.layer.clip_times(stage.times) if self.layer else stage.times
        own = world_transforms(self.motion.skeleton, self._clip.sample(times))
        place = stage.placement(self.entity)
        place = place if self.offset is None else transforms.multiply(place, self.offset)
        return transforms.multiply(place[:, :, None], own)

    def differing(self, world: Floats, shot: SolvedFrame) -> Bools:
        """Which joints (joints,) to draw. Those that match the rig would only hide it."""
        if self.offset is not None:
            return np.ones(world.shape[2], dtype=bool)
        rig = shot.world(self.entity)[..., 0]
        gap, size = np.abs(world - rig), np.ptp(rig[:, 3], axis=1).max()
        is_turned = gap[:, :3].max(axis=(0, 1)) > _SAME * np.abs(rig[:, :3]).max(axis=(0, 1))
        differs: Bools = is_turned | (gap[:, 3].max(axis=0) > 0.1 * _SAME * size)
        return differs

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


def mended_ghost(words: str, entity: str, original: Clip, mended: Motion) -> Ghost:
    """In step with the `original`, even if that started late and the mend has moved it to 0."""
    late = 0.0 if mended.source_times is None else mended.source_times[0] - mended.times[0]
    return Ghost(words, entity, mended, Layer(original, offset=-float(late), loop=False))


def _side_by_side(ghost: Motion, rig: Motion) -> Floats:
    """(3, 4, 1): stands the `ghost` beside the `rig`, as large, and facing the same way."""
    axes, own_axes = rig.character.body.axes, ghost.character.body.axes
    own, wanted = own_axes.T @ _outline(ghost), axes.T @ _outline(rig)  # as left, up and forward
    size = np.ptp(wanted, axis=1).max()
    scale = size / (np.ptp(own, axis=1).max() + TINY)
    way = np.ptp(rig.world(np.array([0, -1]))[:, 3], axis=2).max(axis=0)
    if rig.character.legs and ghost.character.legs and np.median(way) > 0.5 * size:
        scale = _leg_length(rig.character) / _leg_length(ghost.character)  # so that it keeps pace
    own = own * scale
    shift = np.median(wanted, axis=1) - np.median(own, axis=1)
    shift[0] = wanted[0].max() - own[0].min() + _GAP * size
    shift[1] = wanted[1].min() - own[1].min()
    return np.column_stack((scale * axes @ own_axes.T, axes @ shift))[..., None]


def _outline(motion: Motion) -> Floats:
    """(3, points): its skin in the first frame, or with no mesh its bones."""
    world = motion.world(slice(1))[..., 0]
    skins = [posed_vertices(mesh, world) for mesh in motion.character.rig.readable_meshes]
    has_skin = any(skin.size for skin in skins)
    return np.hstack(skins) if has_skin else world[:, 3, list(motion.skeleton.bones)]


def _leg_length(character: Character) -> float:
    return float(limb_points(character.legs, character.rig.rest_world)[2].mean() + TINY)
