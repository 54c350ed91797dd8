"""How far a baked tip leaves its target between two keys, where a player interpolates rotations."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.diagnose.units import Units
from iktools.maths.arrays import TINY
from iktools.rig.motion import Motion
from iktools.scene import keyed
from iktools.scene.components.chain.component import ChainReading
from iktools.scene.model import Entity, Layer, Scene
from iktools.scene.stage import Playback
from iktools.scene.survey import survey

_MOST_DISTANCE, _MOST_ANGLE = 0.01, np.radians(2.0)  # the first, of the chain's reach
_MOST_GAPS = 600  # of a longer take, this many are looked at, evenly spread


@dataclass(frozen=True)
class Stray:
    component: str
    time: float
    distance: float
    reach: float
    angle: float  # radians


def stray_between_keys(scene: Scene, entity: Entity, motion: Motion) -> Stray | None:
    """The worst visible miss midway between two keys at which the tip is on its target."""
    limbs = [limb for component in entity.components for limb in component.reaching_chains]
    if not limbs or len(motion.times) < 2:
        return None
    gaps = np.arange(0, len(motion.times) - 1, len(motion.times) // _MOST_GAPS + 1)
    start, end = motion.times[gaps], motion.times[gaps + 1]
    times = np.concatenate((start, 0.5 * (start + end), end))
    muted = tuple(replace(it, weight=keyed.ZERO) for it in limbs)
    player = replace(entity, layers=(Layer(motion.as_clip(), loop=False),), components=muted)
    playback = Playback(scene.with_entity(player), horizon=float(end[-1]))
    surveyed = survey(playback, times, Units(), search=False)
    readings = (it.reading for it in surveyed if it.context.entity is player)
    worst, found = 1.0, None
    for limb, reading in zip(limbs, readings, strict=True):
        assert isinstance(reading, ChainReading)
        reach, turned = reading.measure.reach, reading.angles_left
        angles = np.zeros(len(times)) if turned is None else turned
        shares = reading.measure.residual / (_MOST_DISTANCE * reach + TINY), angles / _MOST_ANGLE
        first, middle, last = np.maximum(*shares).reshape(3, -1)
        middle = middle * (np.maximum(first, last) < 0.5)
        if middle.max() > worst:
            worst, at = middle.max(), len(gaps) + middle.argmax()
            numbers = times[at], reading.measure.residual[at], reach[at], angles[at]
            found = Stray(limb.name, *map(float, numbers))
    return found
