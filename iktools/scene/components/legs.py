"""The legs of an IKRig, and measuring them on a stage."""

from collections.abc import Sequence

import numpy as np

from iktools.feet.ground import Ground, Support
from iktools.feet.stance import Stance, yaw_of
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY, Floats, spread
from iktools.rig.chains import comfortable_span, segment_lengths
from iktools.rig.character import Character
from iktools.rig.legs import Leg
from iktools.rig.soles import sole_level
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Actor, Stage

_RAY_BELOW_FLOOR = 1.5  # leg lengths; further down than this, the body is in the air
_EVEN_STANCE = 0.03  # leg lengths


class Soles:
    """A rig's legs with their measures at rest, in the file's own space."""

    def __init__(self, character: Character, legs: Sequence[Leg]) -> None:
        self.legs = tuple(legs)
        rig, self._up = character.rig, character.body.up
        self._level = sole_level(rig, [leg.bones for leg in legs], self._up)
        chains = [leg.bones.points(rig.rest_world) for leg in legs]
        self._lengths = np.array([segment_lengths(points).sum(axis=0) for points in chains])
        heights = vectors.dot(self._points(rig.rest_world), self._up) - self._level
        uneven = np.ptp(heights[0]) > _EVEN_STANCE * self._lengths.max()
        if uneven and character.body.is_humanoid:
            # A rest pose in mid-stride shows no flat foot, so only the lowest point is trusted.
            heights = np.full(heights.shape, heights.min())
        self._rest_heights = heights

    def stance(self, actor: Actor, world: Floats, deepest_drop: float = 0.0) -> Stance:
        """The feet in the pose whose world transforms are `world`."""
        placement = spread(actor.placement, actor.stage.frames)
        # A normal transforms by the inverse, which matters under an uneven scale.
        normal = np.einsum("jif,j->if", transforms.inverse(placement)[:, :3], self._up[:, 0])
        height_scale = 1.0 / (vectors.length(normal) + TINY)
        up = normal * height_scale
        floor = transforms.apply_to_point(placement, self._up * self._level)
        points = self._points(world)
        heights = vectors.dot(points - floor[:, None, None], up)
        length, rest_heights = self._lengths * height_scale, self._rest_heights * height_scale
        knee = rest_heights[0] + 0.5 * length
        top = points[1, 0] - heights[0] + knee
        depth = knee + np.maximum(_RAY_BELOW_FLOOR * length, deepest_drop + 0.5 * length)
        sideways = transforms.apply_to_vector(placement, vectors.perpendicular(self._up))
        chains = [leg.bones.points(world) for leg in self.legs]
        hips, tips = (np.stack([chain[:, end] for chain in chains], axis=1) for end in (0, -1))
        longest = np.array([comfortable_span(chain) for chain in chains])
        legs = length, hips, tips, longest
        return Stance(points, heights, rest_heights, top, depth, *legs, up, yaw_of(sideways))

    def _points(self, world: Floats) -> Floats:
        """(3, [ankle, toe, marker], legs, frames)"""
        found = [
            [
                marker.position(world[:, :, marker.joint])
                for marker in (leg.ankle, leg.toe, leg.marker)
            ]
            for leg in self.legs
        ]
        return np.array(found).transpose(2, 1, 0, 3)


def supports_for(scene: Scene, walker: Entity) -> list[Entity]:
    """The entities that `walker` may stand on, in the order of `ground_for`."""
    return [e for e in scene.entities if e.is_ground and e.name != walker.name]


def ground_for(stage: Stage, walker: Entity) -> Ground:
    return Ground(
        tuple(
            Support(entity.surface, stage.placement(entity.name), stage.has_spawned(entity.name))
            for entity in supports_for(stage.scene, walker)
            if entity.surface
        )
    )
