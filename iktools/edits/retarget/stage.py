"""Where a humanoid's clips are played: on which floor, and with which way up and ahead."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from iktools.edits.retarget.pose import Puppet
from iktools.feet import strides
from iktools.feet.clip_contacts import track_feet
from iktools.feet.soles import Soles, sole_level
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.motion import Motion
from iktools.rig.t_pose import TPose

_GLANCE = 96  # frames
# In leg lengths.
_CROUCHED = 0.03
_OFF_THE_FLOOR = 0.05
_FLAT = np.cos(np.radians(12.0))
_STANDING = 0.6


@dataclass(frozen=True, eq=False)
class Stage:
    t_pose: TPose
    axes: Floats  # (4, 1): from the T-pose's to the file's

    @classmethod
    def of(cls, t_pose: TPose, motion: Motion | None) -> "Stage":
        """A body that lies on its back at rest is often stood up by its clips."""
        body, legs = t_pose.body.character.body, t_pose.body.pair_of("leg")
        if motion is None or not legs or body.up[1, 0] == 1.0:
            return cls(t_pose, t_pose.facing)
        feet = glance(motion).measure(lambda world: track_feet(legs, world))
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
        heights = vectors.dot(track_feet(legs, rig.rest_world).markers, up[:, :, None, None])
        drop = heights[0].min() - (origin[1, 0] - length)
        # Legs that were bent without lowering the hips left the floor, and straighten back to it.
        room = heights.min() - sole_level(rig, legs, up) + _CROUCHED * length
        origin[1] = heights[0].min() - drop * (2.0 * _CROUCHED * length < drop < room)
        return origin

    def heights(self, world: Floats) -> Floats:
        """(legs, frames): each sole's lowest point over the floor."""
        if self.up[1, 0] < 1.0 - 1e-9:
            upright = transforms.compose(vectors.ZERO, self._upright, np.ones((3, 1)))
            world = transforms.multiply(upright[:, :, None], world)
        return self._soles.heights(world)

    def floor_of(self, motion: Motion) -> float:
        """How far over this floor the motion has its own: 0 unless it clearly stands there."""
        body = self.t_pose.body
        if not body.pair_of("leg"):
            return 0.0
        legs = body.character.legs
        feet, length = [leg.sole.ankle.joint for leg in legs], body.length_of("leg")
        soles = quaternions.unrotate(self.t_pose.turns[:, feet], vectors.UP[:, None])
        inside = transforms.apply_to_vector(
            transforms.inverse(body.character.rig.rest_world[:, :, feet]), soles
        )

        def read(world: Floats) -> tuple[Floats, Floats]:
            tracks, up = track_feet(legs, world), self.up[:, None]
            normals = vectors.unit(transforms.apply_to_vector(world[:, :, feet], inside))
            below = vectors.dot(tracks.hips[:, None] - tracks.markers[:, 0], up)
            return self.heights(world), (vectors.dot(normals, up) > _FLAT) & (
                below > _STANDING * length
            )

        heights, stands = glance(motion).measure(read)
        levels = heights[stands & (heights <= heights.min(axis=0) + _CROUCHED * length)]
        if len(levels) < 0.2 * heights.shape[-1] or np.abs(levels).min() < _OFF_THE_FLOOR * length:
            return 0.0
        low, level = np.quantile(levels, (0.1, 0.5)).tolist()
        return float(level) if level - low < _CROUCHED * length else 0.0

    @property
    def _upright(self) -> Floats:
        return quaternions.between(self.up, vectors.UP)

    @cached_property
    def _soles(self) -> Soles:
        """Soles are measured at rest, so a body that does not rest upright is first stood up."""
        t_pose, body = self.t_pose, self.t_pose.body
        character, legs = body.character, body.character.legs
        if t_pose.rests_neutral and character.body.up[1, 0] == 1.0:
            return Soles(character, legs)
        joints = [body.pelvis[0], *body.leaders]
        axes = quaternions.multiply(self._upright, self.axes)
        centre = quaternions.rotate(axes, self.origin + vectors.UP * body.length_of("leg"))
        still = np.tile(quaternions.IDENTITY[:, None], (1, len(joints), 1))
        rest = Puppet(body, joints, t_pose.turns, axes).posed(still, centre)
        rig = character.rig
        stood = replace(
            rig, skeleton=replace(rig.skeleton, rest=rest), read_meshes=lambda: rig.readable_meshes
        )
        return Soles(Character(stood, character.overrides), legs)


def glance(motion: Motion, most: int = _GLANCE) -> Motion:
    """No more than that many of its frames, evenly spread."""
    frames = np.unique(np.linspace(0, len(motion.times) - 1, most).round().astype(int))
    return motion.picked(frames, motion.times[frames])
