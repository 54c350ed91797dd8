"""Keeping the source's foot contacts on legs of other proportions.

Copied rotations leave a foot sliding and off the floor. Foot IK removes that difference, and a
gait's slight slide too. Any other slide is part of the motion, and is kept.
"""

from dataclasses import dataclass, replace

import numpy as np

from iktools.edits.blending import envelope, interpolate_gaps
from iktools.edits.lock_feet import Legs, foot_shifts
from iktools.edits.retarget.space import CharacterSpace
from iktools.edits.retarget.travel import Carrier, SourceClip
from iktools.feet.clip_contacts import Contacts, FootTracks, find_contacts, footfalls_of, track_feet
from iktools.feet.strides import slower
from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, spread
from iktools.maths.filters import moving_min
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose

# In leg lengths.
_HEEL_DOWN = 0.03
_CLEARANCE = 0.05  # a swinging foot keeps this much of the source's
_DIP = 0.015  # of a heel or a toe's tip into the floor, which is not seen
_NOISE = 0.06  # a gait that dips further under its floor may be going down a stair
_AS_GOOD = 0.01  # of slide
_NO_SLIDE = 0.002
_UNSEEN_SLIDE = 0.045
_MEANT_SLIDE = 0.15  # a gait that slides less is rolling over its heels, which other feet do not
_DEEP_DROP = 0.05  # of the pelvis, past which a gait looks crouched
_FREE_LIFT = 0.02  # of an ankle over a longer foot: any more would show in the knee

_FLATTEST = 0.85  # the share of its tilt that a long foot may lose
_STIFF_FOOT = 0.5  # and that one with no toe loses as it pushes off
_PUSH_SECONDS = 0.15
_TILT_SECONDS = 0.25
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class _Feet:
    """Heights are (legs, frames) over the floor, and 0 for a flat foot on it."""

    tracks: FootTracks
    ankles: Floats
    soles: Floats  # under the lower of ankle and toe
    skins: Floats  # with the heel and the toe's tip
    has_toes: bool

    @classmethod
    def of(cls, motion: Motion, space: CharacterSpace, is_swapped: bool = False) -> "_Feet":
        order = slice(None, None, -1 if is_swapped else 1)
        legs = space.legs[order]
        tracks, heights = motion.measure(lambda it: (track_feet(legs, it), space.heights(it)))
        ankles = vectors.dot(tracks.markers[:, 0], space.up[:, None]) - space.origin[1]
        has_toes = all(leg.sole.toe != leg.sole.ankle for leg in legs)
        return cls(tracks, ankles, heights[0, order], heights[1, order], has_toes)


def keep_footing(motion: Motion, carrier: Carrier, take: SourceClip) -> Motion:
    bodies = carrier.pairing.source.body, carrier.pairing.target.body
    has_legs = all(body.pair_of("leg") for body in bodies)
    return _Footing(motion, carrier, take).kept() if has_legs else motion


class _Footing:
    def __init__(self, motion: Motion, carrier: Carrier, take: SourceClip) -> None:
        source, target = carrier.pairing.source.body, carrier.pairing.target.body
        self._motion, self._carrier, self._take = motion, carrier, take
        self._scale, self._length = carrier.pairing.scale, target.length_of("leg")
        self._travel = quaternions.rotate(carrier.turn(take), take.travel) * self._scale
        self._given = given = _Feet.of(
            take.motion, take.space, source.is_swapped != target.is_swapped
        )
        self._own = _Feet.of(motion, carrier.space)
        self._meant = find_contacts(given.tracks, motion.times, source.character)
        heels = given.ankles - np.maximum(given.soles, given.ankles.min(axis=1, keepdims=True))
        self._heel_down = (heels * self._scale < _HEEL_DOWN * self._length) | (not given.has_toes)
        # The body does not sink for a foot that pushes off while the other carries it.
        planted = self._meant.planted
        bearing = planted & (self._heel_down | ~planted[::-1])
        contacts = replace(
            self._meant,
            planted=bearing,
            still=bearing & self._meant.still,
            up=carrier.space.up,
            leg_length=self._length,
        )
        self._legs = Legs(motion, contacts, motion.character.legs)
        # A steep foot comes up little at first, so it is looked at twice.
        for pushing in (planted & ~bearing, np.zeros_like(planted)):
            if not (shares := self._spare_tilt(pushing)).any():
                break
            self._motion = motion = _flattened(motion, carrier.space, shares)
            self._own = _Feet.of(motion, carrier.space)
            self._legs = Legs(motion, contacts, motion.character.legs)

    def kept(self) -> Motion:
        """The corrected motion. A gait is measured again a few times, as its contacts may move."""
        meant = self._meant
        footfalls, drift = footfalls_of(meant.planted, self._extra_slips(), meant.is_cycle)
        shifts = self._shifts(replace(meant, footfalls=footfalls, drift=drift)) + self._lifts()
        if (locked := self._legs.shifted(shifts)).pelvis_drop > _DEEP_DROP * self._length:
            # A shorter foot rolls less far, and is left behind the body unless it lands further on.
            locked = self._legs.shifted(shifts := self._legs.within_reach(shifts))
        best, least = locked.motion, np.inf
        tried, allowed = best, self._meant.slide * self._scale + _AS_GOOD * self._length
        if allowed < _MEANT_SLIDE * self._length:
            # In place, any slide that is left would change the speed at which the ground passes.
            most = _NO_SLIDE if self._travel.any() else _UNSEEN_SLIDE
            allowed = min(allowed, most * self._length)
        for attempt in range(_ROUNDS + 1) if self._meant.is_locomotion else ():
            seen = self._contacts(tried)
            if seen.slide >= least:
                break
            best, least = tried, seen.slide
            if attempt == _ROUNDS or least <= allowed:
                break
            kept = max(allowed - _AS_GOOD * self._length, 0.0)
            shifts = shifts + self._shifts(_beyond(seen, kept))
            tried = self._legs.shifted(shifts).motion
        return best

    def _spare_tilt(self, pushing: Bools) -> Floats:
        """(feet, frames): the share of its tilt by which a longer foot would push its ankle up."""
        given, own = self._given, self._own
        depth = own.ankles - np.minimum(own.soles, own.skins)
        further = depth - np.maximum(given.ankles - given.soles, 0.0) * self._scale
        lifts = vectors.dot(self._lifts(), self._carrier.space.up[:, None])
        spare = np.minimum(lifts, further) - _FREE_LIFT * self._length
        shares = np.clip(spare / (np.abs(depth) + TINY), 0.0, _FLATTEST)
        if self._meant.is_locomotion and not own.has_toes:
            # Its ankle is held while the source's toe is, so it must lift off and not scrape back.
            shares = np.maximum(shares, pushing * _STIFF_FOOT)
        return np.array([envelope(it, _TILT_SECONDS, self._legs.clock) for it in shares])

    def _contacts(self, gait: Motion) -> Contacts:
        """Detect contacts with the travel restored, so that feet hold at the reported speed."""
        feet = gait.measure(lambda world: track_feet(gait.character.legs, world))
        way = self._travel
        feet = replace(feet, markers=feet.markers + way[:, None, None], hips=feet.hips + way)
        return find_contacts(feet, gait.times, gait.character, locomotion=True)

    def _shifts(self, contacts: Contacts) -> Floats:
        return foot_shifts(contacts, self._legs.clock, self._legs.ends_as_it_starts)

    def _extra_slips(self) -> Floats:
        """(3, feet, steps): how much further each planted foot moves than the source's does."""
        times, carrier, held = self._motion.times, self._carrier, self._meant.planted
        passing = (self._meant.ground_velocity * np.diff(times))[:, None, None]
        travel = np.diff(spread(self._travel, len(times)))[:, None, None]
        turn, up = carrier.turn(self._take)[:, None, None], carrier.space.up[:, None, None]
        meant = (
            quaternions.rotate(turn, np.diff(self._given.tracks.markers) - passing) * self._scale
        )
        ground = quaternions.rotate(turn, passing) * self._scale - travel
        made = np.diff(self._own.tracks.markers) - ground
        if not (self._own.has_toes or self._meant.is_locomotion):  # it may pivot on its ball
            held = held & self._heel_down
        made, meant = vectors.reject(made, up), vectors.reject(meant, up)
        on_heel = np.less_equal(*vectors.length(meant)) & self._heel_down[:, 1:]
        made = np.where(on_heel, made[:, 0], made[:, 1]) if self._given.has_toes else slower(made)
        meant = slower(meant)
        is_worse = vectors.length(made) > vectors.length(meant)
        extra: Floats = (made - meant) * (held[:, 1:] & held[:, :-1] & is_worse)
        return extra

    def _lifts(self) -> Floats:
        """(3, feet, frames): planted feet to the source's height, and the others clear of it."""
        given, own, length = self._given, self._own, self._length

        def carried(heights: Floats) -> Floats:
            scaled: Floats = (heights - self._take.floor) * self._scale
            if self._meant.is_locomotion:
                scaled = np.maximum(scaled, np.minimum(2.0 * (scaled + _NOISE * length), 0.0))
            return scaled

        has_toes = given.has_toes and own.has_toes
        meant, made = (given.soles, own.soles) if has_toes else (given.ankles, own.ankles)
        least = (
            np.minimum(carried(given.soles), _CLEARANCE * length if has_toes else 0.0) - own.soles
        )
        clear = np.minimum(carried(given.skins), _CLEARANCE * length)
        least = np.maximum(least, clear - _DIP * length - own.skins)
        # A foot that pushes off is not pulled down: if it is shorter, it leaves sooner.
        planted, times = self._meant.planted, self._motion.times
        push = round(_PUSH_SECONDS * len(times) / (np.ptp(times) + _PUSH_SECONDS))
        settled = planted & (self._heel_down | moving_min(planted, push))
        each = zip(np.maximum(carried(meant) - made, least), settled, strict=True)
        eased = [interpolate_gaps(it[None], known, self._legs.clock)[0] for it, known in each]
        lifts: Floats = self._carrier.space.up[:, None] * np.maximum(eased, least)
        return lifts


def _flattened(motion: Motion, space: CharacterSpace, shares: Floats) -> Motion:
    """With each foot and its toe turned those `shares` (feet, frames) of the way to lying flat."""
    character = motion.character

    def flatter(pose: Pose, frames: Frames) -> Pose:
        posed = PosedCharacter(character, pose)
        for leg, share in zip(character.legs, shares[:, frames], strict=True):
            joints = list({leg.sole.ankle.joint, leg.sole.toe.joint} - {*leg.chain.joints})
            for joint in sorted(joints):
                now = transforms.rotation_of(posed.transform(joint))
                flat = transforms.rotation_of(character.rig.rest_world[:, :, joint])
                own = quaternions.unrotate(space.t_pose.turns[:, joint], vectors.UP)
                up = quaternions.rotate(now, quaternions.unrotate(flat, own))
                tilt = vectors.angle_between(up, space.up)
                # A sole that faces the sky has no nearest way down, so it is left as it is.
                angle = share * np.minimum(tilt, 2.0 * (np.pi - tilt))
                turn = quaternions.about(vectors.unit(vectors.cross(up, space.up)), angle)
                pose = posing.oriented(posed, pose, joint, quaternions.multiply(turn, now))
        return pose

    return motion.edited(flatter)


def _beyond(contacts: Contacts, slide: float) -> Contacts:
    """With only that part of each footfall's drift which takes it past `slide`."""
    drift = contacts.drift.copy()
    for it in contacts.footfalls:
        drift[:, it.foot, it.frames] *= max(1.0 - slide / (it.slide + TINY), 0.0)
    return replace(contacts, drift=drift)
