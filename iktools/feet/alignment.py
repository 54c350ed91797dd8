"""Pitching and rolling a body to the plane of the ground under its feet."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.feet.grounding import GroundedFeet
from iktools.feet.stance import MARKER, Stance
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.maths.filters import blurred

_SMOOTHING_SECONDS = 0.25
_NARROW_STANCE = 0.2  # of the leg: across feet that stand closer, the surface's own slope decides


@dataclass(frozen=True, eq=False)
class Alignment:
    """A rigid world-space move of the body: a rotation about the hips, and then a rise.

    The pivot is the hips and not the floor, so that the legs stay upright.
    """

    turn: Floats  # (3, frames): a rotation vector
    rise: Floats  # (frames,)

    def moved(self, points: Floats, stance: Stance) -> Floats:
        """`points` are (3, count, frames)."""
        pivot, turn = stance.hips.mean(axis=1), quaternions.from_rotation_vector(self.turn)
        turned = quaternions.rotate(turn[:, None], points - pivot[:, None])
        moved: Floats = turned + (pivot + vectors.UP * self.rise)[:, None]
        return moved

    def of(self, stance: Stance) -> Stance:
        return replace(stance, hips=self.moved(stance.hips, stance))

    def smoothed(self, fps: float) -> "Alignment":
        """Blur it over time, or the body would nod whenever a foot swings over a crest."""
        rows = blurred(np.vstack((self.turn, self.rise)), round(_SMOOTHING_SECONDS * fps))
        return Alignment(rows[:3], rows[3])


def align_to_ground(placed: GroundedFeet, share: float, max_slope: float) -> Alignment:
    """Fit a least-squares plane to the feet's rises, and align the body to it by that `share`."""
    stance, on_ground = placed.stance, placed.hits.hit / np.maximum(placed.hits.hit.sum(axis=0), 1)
    feet, pivot = stance.points[::2, MARKER], stance.hips.mean(axis=1)
    middle, level = (feet * on_ground).sum(axis=1), (placed.rise * on_ground).sum(axis=0)
    offsets = feet - middle[:, None]
    # The soles' tilt regularises the fit. It is relative to the entity, which may be tilted.
    soles = quaternions.rotate(placed.tilt, vectors.UP[:, None]).mean(axis=1)
    surface = -soles[::2] / np.maximum(soles[1], 0.1)
    stiffness = (_NARROW_STANCE * stance.leg_length.mean(axis=0)) ** 2 + 1e-30
    spread = np.einsum("ilf,jlf->fij", offsets * on_ground, offsets)
    pull = (offsets * on_ground * (placed.rise - level)).sum(axis=1) + stiffness * surface
    slope = np.linalg.solve(spread + stiffness[:, None, None] * np.eye(2), pull.T[..., None])
    x, z = slope[..., 0].T
    whole = quaternions.between(vectors.UP, np.array((-x, np.ones_like(x), -z)))
    turn = vectors.cap(quaternions.to_rotation_vector(whole), max_slope) * share
    rise = level + x * (pivot[0] - middle[0]) + z * (pivot[2] - middle[1])
    return Alignment(turn, rise * share)
