"""The sole model: where feet touch the floor. The floor of a model need not be at Y = 0."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from iktools.feet.stance import ANKLE, SOLE, TOE, Stance, yaw_of
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats, spread
from iktools.rig.chains import comfortable_span, marker_at, segment_lengths
from iktools.rig.character import Character
from iktools.rig.humanoid import Humanoid
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.model import Rig
from iktools.rig.pose import Marker
from iktools.rig.skin import posed_vertices
from iktools.rig.t_pose import TPose

_RAY_BELOW_FLOOR = 1.5  # leg lengths; further down than this, the body is in the air
_EVEN_STANCE = 0.03  # leg lengths
_HIGHEST_STANCE = 0.15  # of the leg's length: feet further off the floor may be resting in mid-air
_USUAL_ANKLE = 0.08  # leg lengths over the floor
_THICKEST_SOLE = 0.5  # of the leg's length: a cartoon's boots are that high
_LONGEST_FOOT, _DEEPEST_SKIN = 1.0, 0.1  # leg lengths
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
    """The world positions (3, [ankle, toe, marker], legs, frames) of the legs' sole points."""
    return _positions([(leg.sole.ankle, leg.sole.toe, leg.sole.marker) for leg in legs], world)


def _positions(markers: Sequence[Sequence[Marker]], world: Floats) -> Floats:
    """(3, markers of a leg, legs, frames)"""
    found = [[it.position(world[:, :, it.joint]) for it in of_leg] for of_leg in markers]
    return np.array(found).transpose(2, 1, 0, 3)


def _heel_and_toe_tip(character: Character, leg: Limb, level: float) -> tuple[Marker, ...]:
    """The foot's vertices that lie furthest down and back, and down and ahead, if it has any."""
    rig, skeleton, up = character.neutral_rig, character.skeleton, character.body.up
    foot = leg.sole.ankle.joint
    bones = [it for it in skeleton.bones if it == foot or skeleton.is_below(it, foot)]
    owned = np.isin(rig.skin.flesh.joints, bones) if rig.skin else np.zeros(0, dtype=bool)
    if not owned.any():
        return ()
    joints, local = rig.skin.flesh.joints[owned], rig.skin.flesh.points[:, owned]
    points = transforms.apply_to_point(rig.rest_world[:, :, joints, 0], local)
    length = float(segment_lengths(leg.chain.points(rig.rest_world)).sum())
    ankle, toe = sole_points([leg], rig.rest_world)[:, SOLE, 0].swapaxes(0, 1)
    # Vertices that are far off, or deep under the floor, are badly bound and no sole.
    is_sole = vectors.length(points - ankle) < _LONGEST_FOOT * length + vectors.length(toe - ankle)
    is_sole &= vectors.dot(points, up) > level - _DEEPEST_SKIN * length
    if not is_sole.any():
        return ()
    ahead = vectors.unit_or(vectors.reject(toe - ankle, up), character.body.forward, 0.02 * length)
    # A vertex that two bones share goes to the foot at the heel, and to the toe at the tip.
    tie = 1e-9 * length * joints
    scores = (
        sign * (vectors.dot(points, ahead) + tie) - vectors.dot(points, up) for sign in (-1, 1)
    )
    picked = (int(np.where(is_sole, score, -np.inf).argmax()) for score in scores)
    return tuple(Marker(int(joints[it]), tuple(local[:, it].tolist())) for it in picked)


class Soles:
    """A rig's legs and their measurements at rest, in model space."""

    def __init__(self, character: Character, legs: Sequence[Limb]) -> None:
        self.legs = tuple(legs)
        self._character = character
        self._up = character.body.up
        self._rest_points = sole_points(legs, character.neutral_rig.rest_world)
        self._lengths = limb_points(legs, character.neutral_rig.rest_world)[2]

    def stance(self, world: Floats, placement: Floats, deepest_drop: float = 0.0) -> Stance:
        """The feet of a model at `placement`, in the pose whose transforms are `world`."""
        placement = spread(placement, world.shape[-1])
        # A normal transforms by the inverse, which matters under an uneven scale.
        normal = np.einsum("jif,j->if", transforms.inverse(placement)[:, :3], self._up[:, 0])
        height_scale = 1.0 / (vectors.length(normal) + TINY)
        up = normal * height_scale
        floor = transforms.apply_to_point(placement, self._up * self._level)
        points = np.hstack((sole_points(self.legs, world), _positions(self._ends, world)))
        heights = vectors.dot(points - floor[:, None, None], up)
        length, rest_heights = self._lengths * height_scale, self._rest_heights * height_scale
        knee = rest_heights[0] + 0.5 * length
        top = points[1, 0] - heights[0] + knee
        depth = knee + np.maximum(_RAY_BELOW_FLOOR * length, deepest_drop + 0.5 * length)
        sideways = transforms.apply_to_vector(placement, vectors.perpendicular(self._up))
        hips, tips, lengths = limb_points(self.legs, world)
        legs = length, hips, tips, comfortable_span(tips - hips, lengths)
        return Stance(points, heights, rest_heights, top, depth, *legs, up, yaw_of(sideways))

    def heights(self, world: Floats, with_skin: bool = True) -> Floats:
        """(legs, frames): each sole's lowest point over the floor of a clip, whose up is +Y."""
        undersides, level = self._undersides
        markers = undersides if with_skin else [it[SOLE] for it in undersides]
        lowest: Floats = _positions(markers, world)[1].min(axis=0) - level
        return lowest

    @property
    def floor(self) -> float:
        """The Y that `heights` are over."""
        return self._undersides[1]

    @cached_property
    def _level(self) -> float:
        return sole_level(self._character.neutral_rig, self.legs, self._up)

    @cached_property
    def _on_skin(self) -> list[tuple[Marker, ...]]:
        return [_heel_and_toe_tip(self._character, leg, self._level) for leg in self.legs]

    @cached_property
    def _ends(self) -> list[tuple[Marker, ...]]:
        pairs = zip(self._on_skin, self.legs, strict=True)
        return [skin or (leg.sole.ankle, leg.sole.toe) for skin, leg in pairs]

    @cached_property
    def _rests_in_mid_stride(self) -> bool:
        ankles = vectors.dot(self._rest_points[:, ANKLE], self._up)
        uneven = np.ptp(ankles) > _EVEN_STANCE * self._lengths.max()
        return bool(uneven and self._character.body.is_humanoid)

    def _under_flat_feet(self) -> Floats:
        """Where the floor would be under ankle and toe, if each foot stood as in a T-pose."""
        t_pose, points = TPose(Humanoid.neutral(self._character)), self._rest_points[:, SOLE]
        feet = [leg.sole.ankle.joint for leg in self.legs]
        up = quaternions.unrotate(t_pose.turns[:, feet], vectors.UP[:, None])[:, None]
        under: Floats = points - up * (
            vectors.dot(points - points[:, :1], up) + t_pose.ankle_height
        )
        return under

    @cached_property
    def _rest_heights(self) -> Floats:
        heights: Floats = vectors.dot(self._rest_points, self._up) - self._level
        if self._rests_in_mid_stride:
            # A rest pose in mid-stride shows no flat foot, so only the lowest point is trusted.
            heights = np.full(heights.shape, heights.min())
        has_skin = np.array([[bool(markers)] for markers in self._on_skin])
        return np.concatenate((heights, heights[SOLE] * ~has_skin))

    @cached_property
    def _undersides(self) -> tuple[list[list[Marker]], float]:
        """Each leg's markers under ankle and toe, and at heel and tip; and the floor's Y."""
        rig, points = self._character.neutral_rig, self._rest_points[:, SOLE]
        length, lowest = self._lengths.max(), points[1].min(axis=(1, 2))
        level = max(sole_level(rig, self.legs), lowest.min() - _HIGHEST_STANCE * length)
        # A rest pose may be in mid-stride, so the lowest foot gives the thickness of all.
        thickness = lowest - level
        if self._rests_in_mid_stride and not rig.skin:  # it may be on its toes, or in the air
            level = 0.0 if 0.0 < level < length else level
            thickness = np.minimum(thickness, _USUAL_ANKLE * length)
        under = points - (vectors.UP * thickness)[:, :, None, None]
        if self._rests_in_mid_stride and all(self._on_skin):
            under = self._under_flat_feet()
        undersides = [
            [
                marker_at(rig, leg.sole.ankle.joint, under[:, ANKLE, index]),
                marker_at(rig, leg.sole.toe.joint, under[:, TOE, index]),
            ]
            for index, leg in enumerate(self.legs)
        ]
        pairs = zip(undersides, self._on_skin, strict=True)
        return [[*joints, *(skin or joints)] for joints, skin in pairs], float(level)
