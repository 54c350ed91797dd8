"""Keeping the source's footing on other legs.

Turns alone leave a foot sliding and off the floor wherever the proportions differ. Only that
difference is taken out: a slide that the source has is part of its motion, and is kept.
"""

from dataclasses import dataclass, replace

import numpy as np

from iktools.edits.lock_feet import Legs, foot_shifts
from iktools.edits.retarget.stage import Stage
from iktools.edits.retarget.travel import Carrier, Take
from iktools.feet.clip_contacts import (
    Contacts,
    FootTracks,
    find_contacts,
    footfalls_of,
    track_feet,
)
from iktools.feet.strides import slower
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, spread
from iktools.rig.motion import Motion

# In leg lengths.
_NEAR_FLOOR = (0.1, 0.4)  # over which a lifted foot stops keeping its height
_HEEL_DOWN = 0.03


@dataclass(frozen=True, eq=False)
class _Feet:
    """Heights are (legs, frames), over those of a flat foot on the floor."""

    tracks: FootTracks
    soles: Floats
    ankles: Floats
    has_toes: bool

    @classmethod
    def of(
        cls, motion: Motion, stage: Stage, floor: float = 0.0, is_swapped: bool = False
    ) -> "_Feet":
        order = slice(None, None, -1 if is_swapped else 1)
        legs = motion.character.legs[order]
        tracks, soles = motion.measure(
            lambda world: (track_feet(legs, world), stage.heights(world)[order])
        )
        ankles = vectors.dot(tracks.markers[:, 0], stage.up[:, None]) - stage.origin[1]
        has_toes = all(leg.sole.toe != leg.sole.ankle for leg in legs)
        return cls(tracks, soles - floor, ankles - floor, has_toes)


def keep_footing(motion: Motion, carrier: Carrier, take: Take) -> Motion:
    source, target = carrier.pairing.source.body, carrier.pairing.target.body
    if not (source.pair_of("leg") and target.pair_of("leg")):
        return motion
    given = _Feet.of(take.motion, take.stage, take.floor, source.is_swapped != target.is_swapped)
    own, up, length = _Feet.of(motion, carrier.stage), carrier.stage.up, target.length_of("leg")
    contacts = find_contacts(given.tracks, motion.times, source.character)
    slips = _extra_slips(given, own, contacts, carrier, take)
    footfalls, drift = footfalls_of(contacts.planted, slips, contacts.is_cycle)
    extra = replace(contacts, footfalls=footfalls, drift=drift, up=up, leg_length=length)
    legs = Legs(motion, extra, motion.character.legs)
    shifts = foot_shifts(extra, legs.clock, legs.ends_as_it_starts)
    return legs.shifted(
        shifts + up[:, None] * _lifts(given, own, carrier.pairing.scale, length)
    ).motion


def _extra_slips(
    given: _Feet, own: _Feet, contacts: Contacts, carrier: Carrier, take: Take
) -> Floats:
    """(3, feet, steps): how much further each planted foot moves over the ground than it should."""
    times, scale = take.motion.times, carrier.pairing.scale
    passing = (contacts.ground_velocity * np.diff(times))[:, None, None]
    travel = np.diff(spread(take.travel, len(times)))[:, None, None]
    turn, up = carrier.turn(take)[:, None, None], carrier.stage.up[:, None, None]
    meant = quaternions.rotate(turn, np.diff(given.tracks.markers) - passing) * scale
    made = np.diff(own.tracks.markers) - quaternions.rotate(turn, passing - travel) * scale
    held = contacts.planted
    if not own.has_toes:  # nothing of it is still once the heel has lifted
        heels = given.ankles - np.maximum(given.soles, given.ankles.min(axis=1, keepdims=True))
        held = held & ((heels < _HEEL_DOWN * contacts.leg_length) | (not given.has_toes))
    slips = slower(vectors.reject(made, up)) - slower(vectors.reject(meant, up))
    extra: Floats = slips * (held[:, 1:] & held[:, :-1])
    return extra


def _lifts(given: _Feet, own: _Feet, scale: float, length: float) -> Floats:
    """(feet, frames): how far each must rise to be as near to the floor as the source's."""
    lifts = given.soles * scale - own.soles
    if not (given.has_toes and own.has_toes):
        sunk = np.minimum(given.soles * scale, 0.0) - own.soles
        lifts = np.maximum(given.ankles * scale - own.ankles, sunk)
    aloft = (np.abs(given.soles) * scale / length - _NEAR_FLOOR[0]) / np.ptp(_NEAR_FLOOR)
    near: Floats = lifts * (1.0 - vectors.smoothstep(aloft))
    return near
