"""The feet as a clip has them, measured against the floor that the clip was made on."""

from dataclasses import dataclass, fields, replace

import numpy as np

from iktools.feet.ground import Ground, GroundHits
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats

ANKLE, TOE, MARKER, HEEL, TOE_TIP = range(5)
SOLE = slice(ANKLE, MARKER)  # the joints that contact is judged by
FOOT = [ANKLE, TOE, HEEL, TOE_TIP]  # all that has to stay out of the ground


@dataclass(frozen=True, eq=False)
class Stance:
    """The animated feet, in world space and units.

    A foot with no toe repeats its ankle. Heel and toe tip are vertices of the skin; with no skin
    they repeat the ankle and the toe.
    """

    points: Floats  # (3, [ankle, toe, marker, heel, toe tip], legs, frames)
    heights: Floats  # (those points, legs, frames): above the clip's floor
    rest_heights: Floats  # the same, for a foot that stands flat; 0 for points of the skin
    ray_top: Floats  # (legs, frames): the world Y that rays start from, about knee height
    ray_depth: Floats  # (legs, frames)
    leg_length: Floats  # (legs, frames)
    hips: Floats  # (3, legs, frames)
    tips: Floats  # (3, legs, frames): the ankles, unless those are detached
    longest: Floats  # (legs, frames): how far each leg may stretch
    up: Floats  # (3, frames): the normal of the clip's floor
    heading: Floats  # (frames,): the entity's turn about world Y

    @property
    def lift(self) -> Floats:
        """(legs, frames): how far the clip lifts each sole's lowest part; negative if under."""
        lift: Floats = (self.heights - self.rest_heights)[SOLE].min(axis=0)
        return lift

    def ground_under(self, ground: Ground, points: Floats) -> GroundHits:
        """Cast rays down at `points` (3, ..., legs, frames).

        They start at the knee's height, so that a ceiling is not taken for the floor.
        """
        origins = points.copy()
        origins[1] = self.ray_top
        return ground.cast_down(origins, self.ray_depth)

    def turned(self, rotation: Floats) -> "Stance":
        """With each foot turned about its marker by `rotation` (4, legs, frames)."""
        pivot = self.points[:, MARKER, None]
        turned = pivot + quaternions.rotate(rotation[:, None], self.points - pivot)
        return replace(self, points=turned)

    def shifted(self, shift: Floats) -> "Stance":
        """With each foot moved by `shift` ([x, z, yaw], legs, frames)."""
        moved = self.turned(yaw_rotation(shift[2])).points
        moved[::2] += shift[:2, None]
        return replace(self, points=moved)

    def of_leg(self, leg: int) -> "Stance":
        per_leg = {field.name for field in fields(self)} - {"up", "heading"}
        return replace(self, **{n: getattr(self, n)[..., leg : leg + 1, :] for n in per_leg})


def yaw_rotation(angle: Floats) -> Floats:
    """Quaternions (4, legs, frames) that turn by `angle` about the vertical."""
    return quaternions.about(vectors.UP[:, None], angle)


def yaw_of(direction: Floats) -> Floats:
    """The turn about Y that brings +X to `direction` (3, ...)."""
    yaw: Floats = np.arctan2(-direction[2], direction[0])
    return yaw
