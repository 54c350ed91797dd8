"""How well a retargeted motion matches its source, by forward kinematics on both."""

import numpy as np

from iktools.edits.retarget import Retargeted
from iktools.edits.retarget.space import subsampled
from iktools.edits.retarget.travel import travel_of
from iktools.feet.clip_contacts import Contacts
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.humanoid import Humanoid
from iktools.rig.motion import Motion

_MOST_FRAMES = 2000


def direction_error(result: Retargeted) -> float | None:
    """The median angle, in degrees, between the limbs' segments and those of the source."""
    pairing = result.carrier.pairing
    source, target = pairing.source.body, pairing.target.body
    if not (names := [name for name in target.limbs if name in source.limbs]):
        return None
    given = _segments(result.take.motion, source, names)
    given = quaternions.rotate(result.carrier.turn(result.take)[:, None], given)
    angles = vectors.angle_between(given, _segments(result.motion, target, names))
    return float(np.degrees(np.median(angles)))


def _segments(motion: Motion, body: Humanoid, names: list[str]) -> Floats:
    """(3, segments, frames)"""
    chains = [body.limbs[name].chain for name in names]
    return subsampled(motion, _MOST_FRAMES).measure(
        lambda world: np.hstack([np.diff(chain.points(world), axis=1) for chain in chains])
    )


def ground_speed(result: Retargeted, before: Contacts | None, after: Contacts | None) -> float:
    """The speed of the ground under an in-place gait, or else of the source's travel."""
    take, scale = result.take, result.carrier.pairing.scale
    if after and after.ground_velocity.any():
        return float(vectors.length(after.ground_velocity)[0])
    if before and before.ground_velocity.any():
        return float(vectors.length(before.ground_velocity)[0] * scale)
    travel = take.travel if take.in_place else travel_of(take.motion, take.space)
    return float(vectors.length(np.diff(travel)).sum() * scale / (np.ptp(take.motion.times) + TINY))
