"""The space in which a humanoid's clips play: its floor, its up axis and its facing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from iktools.edits.retarget.pose import Puppet
from iktools.feet import strides
from iktools.feet.clip_contacts import find_contacts, track_feet
from iktools.feet.soles import Soles, sole_level
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.limbs import Limb
from iktools.rig.motion import Motion
from iktools.rig.pose import Marker
from iktools.rig.t_pose import TPose

_GLANCE = 96  # frames
# In leg lengths.
_CROUCHED = 0.03
_STEP = 0.1
_SHORTEST_FOOT = 0.05
_FIRST_SECONDS = 3.2


@dataclass(frozen=True, eq=False)
class CharacterSpace:
    t_pose: TPose
    axes: Floats  # (4, 1): from the T-pose's to the file's

    @classmethod
    def of(cls, t_pose: TPose, motion: Motion | None) -> "CharacterSpace":
        """The space for `motion`, which may stand up a body that lies on its back at rest."""
        body, legs = t_pose.body.character.body, t_pose.body.pair_of("leg")
        if motion is None or not legs or body.up[1, 0] == 1.0:
            return cls(t_pose, t_pose.facing)
        feet = subsampled(motion).measure(lambda world: track_feet(legs, world))
        up = strides.clip_up(feet.markers - feet.hips[:, None, None], body.up)
        return cls(t_pose, quaternions.multiply(quaternions.between(body.up, up), t_pose.facing))

    @property
    def up(self) -> Floats:
        return quaternions.rotate(self.axes, vectors.UP)

    @cached_property
    def origin(self) -> Floats:
        """(3, 1) in the T-pose's axes: under the thighs, as high as a planted ankle."""
        t_pose, body = self.t_pose, self.t_pose.body
        rig, legs = body.character.rig, body.pair_of("leg")
        origin = quaternions.unrotate(t_pose.facing, body.centre(body.rest))
        if not legs:
            return origin
        up, length = body.character.body.up, body.length_of("leg")
        floor = sole_level(rig, legs, up)
        if not t_pose.rests_neutral and (height := t_pose.ankle_height):
            origin[1] = floor + height
            return origin
        heights = vectors.dot(track_feet(legs, rig.rest_world).markers, up[:, :, None, None])
        drop = heights[0].min() - (origin[1, 0] - length)
        # Legs that were bent without lowering the hips left the floor, and straighten back to it.
        room = heights.min() - floor + _CROUCHED * length
        origin[1] = heights[0].min() - drop * (2.0 * _CROUCHED * length < drop < room)
        return origin

    @cached_property
    def ankle_heights(self) -> Floats:
        """(2,) over the floor: of the lower ankle at rest, and of a planted one."""
        character, legs = self.t_pose.body.character, self.t_pose.body.pair_of("leg")
        if not legs:
            return np.zeros(2)
        up, ankles = character.body.up, track_feet(legs, character.rig.rest_world).markers[:, 0]
        lowest = vectors.dot(ankles, up[:, None]).min()
        floor = sole_level(character.rig, legs, up)
        return np.array([lowest - floor, self.origin[1, 0] - floor])

    @cached_property
    def legs(self) -> list[Limb]:
        """A foot with no toe rolls over its end bone, if it has one ahead of the ankle."""
        body, (_, height, ahead) = self.t_pose.body, self.t_pose.points[..., 0]

        def with_toe(leg: Limb) -> Limb:
            if (foot := leg.chain.end) is None or leg.sole.toe != leg.sole.ankle:
                return leg
            end = max(body.skeleton.children[foot], key=(ahead - height).__getitem__, default=foot)
            is_toe = ahead[end] - ahead[foot] > _SHORTEST_FOOT * body.length_of("leg")
            return replace(leg, sole=replace(leg.sole, toe=Marker(end))) if is_toe else leg

        return [with_toe(leg) for leg in body.character.legs]

    def heights(self, world: Floats) -> Floats:
        """(2, legs, frames): each sole's lowest point over the floor, without and with its skin."""
        if self.up[1, 0] < 1.0 - 1e-9:
            upright = transforms.compose(vectors.ZERO, self._upright, np.ones((3, 1)))
            world = transforms.multiply(upright[:, :, None], world)
        return np.array([self._soles.heights(world, with_skin) for with_skin in (False, True)])

    def floor_of(self, motion: Motion) -> float:
        """How far over this floor a motion walks or stands, going by its first seconds; else 0."""
        body, times = self.t_pose.body, motion.times
        if not body.pair_of("leg"):
            return 0.0
        first = np.flatnonzero(times <= times[0] + _FIRST_SECONDS)
        start, legs = subsampled(motion.picked(first, times[first])), body.character.legs
        tracks, heights = start.measure(lambda it: (track_feet(legs, it), self.heights(it)[0]))
        contacts = find_contacts(tracks, start.times, body.character)
        if contacts.kind not in ("locomotion", "standing") or not contacts.planted.any():
            return 0.0
        level = float(np.median(heights[contacts.planted]))
        if len(first) < len(times):  # it may start on a platform
            lowest = subsampled(motion).measure(self.heights)[0].min(axis=0)
            stays_up = np.quantile(lowest, 0.1) > level - _STEP * contacts.leg_length
            return level if stays_up else 0.0
        return level

    @property
    def _upright(self) -> Floats:
        return quaternions.between(self.up, vectors.UP)

    @cached_property
    def _soles(self) -> Soles:
        """Soles are measured at rest, so a body that does not rest upright is first stood up."""
        t_pose, body = self.t_pose, self.t_pose.body
        character, legs = body.character, self.legs
        if t_pose.rests_neutral and character.body.up[1, 0] == 1.0:
            return Soles(character, legs)
        joints = [body.pelvis[0], *body.leaders]
        axes = quaternions.multiply(self._upright, self.axes)
        centre = quaternions.rotate(axes, self.origin + vectors.UP * body.length_of("leg"))
        still = np.tile(quaternions.IDENTITY[:, None], (1, len(joints), 1))
        rest = Puppet(body, joints, t_pose.turns, axes).posed(still, centre)
        return Soles(Character(character.rig.resting_in(rest), character.overrides), legs)


def subsampled(motion: Motion, most: int = _GLANCE) -> Motion:
    """At most that many of the motion's frames, evenly spread."""
    frames = np.unique(np.linspace(0, len(motion.times) - 1, most).round().astype(int))
    return motion.picked(frames, motion.times[frames])
