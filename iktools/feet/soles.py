"""The sole model: where feet touch the floor. The floor of a model need not be at Y = 0."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from iktools.feet.stance import SOLE, Stance, yaw_of
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY, Floats, spread
from iktools.rig.chains import comfortable_span, marker_at, segment_lengths
from iktools.rig.character import Character
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.model import Rig
from iktools.rig.pose import Marker
from iktools.rig.skin import posed_vertices

_RAY_BELOW_FLOOR = 1.5  # leg lengths; further down than this, the body is in the air
_EVEN_STANCE = 0.03  # leg lengths
_HIGHEST_STANCE = 0.15  # of the leg's length: feet further off the floor may be resting in mid-air
_THICKEST_SOLE = 0.5  # of the leg's length: a cartoon's boots are that high
_DEEPEST_JOINT = 0.05  # end joints are often placed a little under the floor


def sole_level(rig: Rig, legs: Sequence[Limb], up: Floats = vectors.UP) -> float:
    """The height along `up`, in the file's own space, of the floor that the rest pose stands on."""
    world, skeleton = rig.rest_world, rig.skeleton
    points = [leg.chain.points(world) for leg in legs]
    leg_length = max(float(segment_lengths(leg).sum()) for leg in points)
    in_feet = {leg.chain.end for leg in legs if leg.chain.end is not None}
    for joint in skeleton.bones:
        if skeleton.parents[joint] in in_feet:
            in_feet.add(joint)
    low_points = [world[:, 3, sorted(in_feet), 0], *(leg[:, -1] for leg in points)]
    lowest_joint = float(vectors.dot(np.concatenate(low_points, axis=1), up).min())

    def plausible(level: float) -> bool:
        return -_DEEPEST_JOINT <= (lowest_joint - level) / (leg_length or 1.0) <= _THICKEST_SOLE

    estimated = any(leg.chain.end is None for leg in legs)
    if plausible(0.0) or (estimated and abs(lowest_joint) < 0.25 * leg_length):
        return 0.0
    skinned = rig.skin.meshes
    bottoms = [
        float(vectors.dot(posed_vertices(mesh, world[..., 0]), up).min()) for mesh in skinned
    ]
    # Legs that the user ends at the knees stand on the mesh's bottom all the same.
    bottom = min(bottoms, default=lowest_joint)
    return bottom if lowest_joint - 2.0 * leg_length < bottom < lowest_joint else lowest_joint


def sole_points(legs: Sequence[Limb], world: Floats) -> Floats:
    """(3, [ankle, toe, marker], legs, frames)"""
    soles = ((leg.sole.ankle, leg.sole.toe, leg.sole.marker) for leg in legs)
    found = [[it.position(world[:, :, it.joint]) for it in sole] for sole in soles]
    return np.array(found).transpose(2, 1, 0, 3)


class Soles:
    """A rig's legs with their measures at rest, in the file's own space."""

    def __init__(self, character: Character, legs: Sequence[Limb]) -> None:
        self.legs = tuple(legs)
        self._character = character
        self._up = character.body.up
        self._rest_points = sole_points(legs, character.rig.rest_world)
        self._lengths = limb_points(legs, character.rig.rest_world)[2]

    def stance(self, world: Floats, placement: Floats, deepest_drop: float = 0.0) -> Stance:
        """The feet of a model at `placement`, in the pose whose transforms are `world`."""
        placement = spread(placement, world.shape[-1])
        # A normal transforms by the inverse, which matters under an uneven scale.
        normal = np.einsum("jif,j->if", transforms.inverse(placement)[:, :3], self._up[:, 0])
        height_scale = 1.0 / (vectors.length(normal) + TINY)
        up = normal * height_scale
        floor = transforms.apply_to_point(placement, self._up * self._level)
        points = sole_points(self.legs, world)
        heights = vectors.dot(points - floor[:, None, None], up)
        length, rest_heights = self._lengths * height_scale, self._rest_heights * height_scale
        knee = rest_heights[0] + 0.5 * length
        top = points[1, 0] - heights[0] + knee
        depth = knee + np.maximum(_RAY_BELOW_FLOOR * length, deepest_drop + 0.5 * length)
        sideways = transforms.apply_to_vector(placement, vectors.perpendicular(self._up))
        hips, tips, lengths = limb_points(self.legs, world)
        legs = length, hips, tips, comfortable_span(tips - hips, lengths)
        return Stance(points, heights, rest_heights, top, depth, *legs, up, yaw_of(sideways))

    def heights(self, world: Floats) -> Floats:
        """(legs, frames): each sole's lowest point over the floor of a clip, whose up is +Y."""
        undersides, level = self._undersides
        heights = np.array([it.position(world[:, :, it.joint])[1] for it in undersides])
        lowest: Floats = np.minimum(heights[::2], heights[1::2]) - level
        return lowest

    @property
    def floor(self) -> float:
        """The Y that `heights` are over."""
        return self._undersides[1]

    @cached_property
    def _level(self) -> float:
        return sole_level(self._character.rig, self.legs, self._up)

    @cached_property
    def _rest_heights(self) -> Floats:
        heights: Floats = vectors.dot(self._rest_points, self._up) - self._level
        uneven = np.ptp(heights[0]) > _EVEN_STANCE * self._lengths.max()
        if uneven and self._character.body.is_humanoid:
            # A rest pose in mid-stride shows no flat foot, so only the lowest point is trusted.
            return np.full(heights.shape, heights.min())
        return heights

    @cached_property
    def _undersides(self) -> tuple[list[Marker], float]:
        """The points under each ankle and toe that touch the floor at rest, and that floor."""
        rig, points = self._character.rig, self._rest_points[:, SOLE]
        level = sole_level(rig, self.legs)
        level = max(level, points[1].min() - _HIGHEST_STANCE * self._lengths.max())
        # A rest pose may be in mid-stride, so the lowest foot gives the thickness of all.
        thickness = points[1].min(axis=(1, 2)) - level
        undersides = [
            marker_at(rig, marker.joint, points[:, row, index] - vectors.UP * thickness[row])
            for index, leg in enumerate(self.legs)
            for row, marker in enumerate((leg.sole.ankle, leg.sole.toe))
        ]
        return undersides, float(level)
