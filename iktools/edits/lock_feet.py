"""Foot locking: taking the slide out of each contact, in the model's own space.

Unlike an IKRig's lock this sees the whole clip, so it can centre each foot on its slide, lower
the pelvis ahead of need, and carry a correction round the seam of a loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.edits.blending import Clock, envelope, interpolate_gaps
from iktools.errors import InputError
from iktools.feet.clip_contacts import Contacts, Footfall, contacts_of
from iktools.feet.foot_ik import FootGoal, solve_feet
from iktools.feet.pelvis import drop_to_reach
from iktools.ik.posing import PosedCharacter
from iktools.ik.reaching import free_setup
from iktools.maths import batches, vectors
from iktools.maths.arrays import Bools, Floats, Ints
from iktools.rig.chains import comfortable_span
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.motion import Frames, Motion, chunk_size
from iktools.rig.pose import Pose

# Lengths are shares of the leg's.
_STRAIGHTEST = 0.99  # any straighter, a knee snaps: the last 1% of reach is 16° of bend
_MOST_DROP = 0.25
_SETTLED = 0.002
_SAME_PLACE = 0.01
_DROP_SECONDS = 0.25
_ROUNDS = 4
_BRIEFEST_SWING = 0.11  # seconds: a foot that is up for less has only bounced
_ROUGH_SEAM = 0.3  # of the leg's length: a gait that ends this near its start is played as a loop


@dataclass(frozen=True, eq=False)
class LockedFeet:
    motion: Motion
    pelvis_drop: float = 0.0  # the deepest
    falls_short: bool = False  # somewhere a leg cannot reach, even so


def lock_feet(motion: Motion) -> LockedFeet:
    """Where the legs hold still, as they do past a clip's end, the correction waits with them."""
    character, legs = motion.character, motion.character.legs
    if not legs:
        raise InputError("found no legs. If the rig is a biped, name its bones with --roles.")
    ends = [joint for leg in legs for joint in (*leg.chain.bones, leg.sole.toe.joint)]
    ends += character.pelvis_joints(legs)
    joints = sorted({above for joint in ends for above in character.skeleton.lineage(joint)})
    moves = _moves(motion, joints)
    if moves.all():
        return _lock_in_rounds(motion)
    unpaused = np.append(0.0, np.diff(motion.times)[moves].cumsum())
    locked = _lock_in_rounds(motion.picked(np.flatnonzero(np.append(True, moves)), unpaused))
    held = locked.motion.picked(np.append(0, moves.cumsum()), motion.times)
    in_legs = np.isin(np.arange(len(character.skeleton)), joints)[:, None]

    def with_legs(pose: Pose, frames: Frames) -> Pose:
        solved = held.pose(frames)
        translation = np.where(in_legs, solved.translation, pose.translation)
        return Pose(translation, np.where(in_legs, solved.rotation, pose.rotation), pose.scale)

    return replace(locked, motion=motion.edited(with_legs))


def _moves(motion: Motion, joints: Sequence[int]) -> Bools:
    """(frames − 1,): whether any of `joints` changes from each frame to the next."""
    parts = batches.chunks(len(motion.times), chunk_size(len(motion.skeleton)))
    poses = (motion.pose(slice(part.start, part.stop + 1)) for part in parts)
    return np.concatenate([np.diff(it.transforms(joints)).any(axis=(0, 1, 2)) for it in poses])


def _lock_in_rounds(motion: Motion) -> LockedFeet:
    """Moving a foot can change which frames count as planted, so it looks again, a few times."""
    seen = contacts_of(motion)
    assert seen is not None
    legs, shifts, best = (
        Legs(motion, seen, motion.character.legs),
        np.zeros_like(seen.drift),
        LockedFeet(motion),
    )
    settled = _SETTLED * seen.leg_length
    for _ in range(_ROUNDS):
        shifts = shifts + foot_shifts(seen, legs.clock, legs.ends_as_it_starts)
        locked, slid = legs.shifted(shifts), _total_slide(seen)
        seen = contacts_of(locked.motion) or seen
        if _total_slide(seen) >= slid:
            break
        best = locked
        if seen.slide <= settled:
            break
    return best


def _total_slide(contacts: Contacts) -> float:
    return sum(contact.slide for contact in contacts.footfalls)


class Legs:
    """The legs of one motion, which can be solved again with their feet elsewhere."""

    def __init__(self, motion: Motion, contacts: Contacts, legs: Sequence[Limb]) -> None:
        character = motion.character
        self._motion, self._up, self._length = motion, contacts.up, contacts.leg_length
        self._setups = [free_setup(character, leg.chain) for leg in legs]
        self._pelvis = character.pelvis_joints(legs)
        self._hips, self._tips, lengths = motion.measure(lambda world: limb_points(legs, world))
        self._longest = comfortable_span(self._tips - self._hips, lengths, _STRAIGHTEST)
        self.clock = _clock_of(self._tips - self._hips, motion.times, contacts)
        seams = vectors.length(self._tips[..., -1] - self._tips[..., 0])
        self.ends_as_it_starts: list[bool] = (seams <= _SAME_PLACE * self._length).tolist()

    def shifted(self, shifts: Floats) -> LockedFeet:
        """The motion with each foot moved by `shifts` (3, feet, frames), as far as it can reach."""
        wanted = self._tips + shifts
        drop = self._drop(wanted)
        sink = -self._up * drop
        hips = self._hips + sink[:, None]
        goals = hips + vectors.cap(wanted - hips, self._longest)

        def solved(pose: Pose, frames: Frames) -> Pose:
            posed, always = PosedCharacter(self._motion.character, pose), np.ones(pose.frames, bool)
            feet = zip(self._setups, goals[..., frames].swapaxes(0, 1), strict=True)
            each = [FootGoal(leg, goal, always) for leg, goal in feet]
            return solve_feet(posed, self._pelvis, sink[:, frames], each)

        falls_short = vectors.length(wanted - goals).max() > _SAME_PLACE * self._length
        return LockedFeet(self._motion.edited(solved), float(drop.max()), bool(falls_short))

    def _drop(self, goals: Floats) -> Floats:
        """(frames,): how far the pelvis sinks so that no leg over-reaches."""
        drops = drop_to_reach(goals - self._hips, self._longest, self._up)
        needed = drops.max(axis=0) / self._length
        needed = np.where(needed > 1e-6, np.minimum(needed, _MOST_DROP), 0.0)
        return envelope(needed * self._length, _DROP_SECONDS, self.clock)


def _clock_of(spans: Floats, times: Floats, contacts: Contacts) -> Clock:
    """`spans` (3, legs, frames) lead from each hip to its foot."""
    if len(times) < 3:
        return Clock(times, None)
    before, across, after = vectors.length(np.diff(spans[..., [-2, -1, 0, 1]])).max(axis=0)
    nearly_closes = contacts.is_locomotion and across <= _ROUGH_SEAM * contacts.leg_length
    if not (contacts.is_cycle or nearly_closes):
        return Clock(times, None)
    repeats_first_frame = across <= 0.5 * min(before, after) + 1e-6 * contacts.leg_length
    return Clock(times, 0.0 if repeats_first_frame else float(times[-1] - times[-2]))


def foot_shifts(contacts: Contacts, clock: Clock, ends_as_it_starts: Sequence[bool]) -> Floats:
    """(3, feet, frames): each planted foot to the middle of its slide, and eased in between."""
    shifts = np.zeros_like(contacts.drift)
    for foot, planted in enumerate(contacts.planted):
        stays = _stays([contact for contact in contacts.footfalls if contact.foot == foot], clock)
        for stay in stays:
            frames, drift = _joined(stay, contacts.drift[:, foot])
            if ends_as_it_starts[foot] and not _swings(frames, clock) and len(stays) == 1:
                # A foot that never lifts has no swing in which to close the loop.
                drift = drift - drift[:, -1:] * np.linspace(0.0, 1.0, len(frames))
            elif clock.seam:
                drift = _across_seam(drift, int(frames.argmin()))
            shifts[:, foot, frames] = drift.mean(axis=1, keepdims=True) - drift
        shifts[:, foot] = interpolate_gaps(shifts[:, foot], planted, clock)
    return shifts


def _stays(contacts: Sequence[Footfall], clock: Clock) -> list[list[Footfall]]:
    """One foot's contacts, grouped. Pinned apart, those round a bounce would make it jump."""
    stays: list[list[Footfall]] = []
    for contact in contacts:
        if stays and _is_bounce(stays[-1][-1].frames[-1], contact.frames[0], clock):
            stays[-1].append(contact)
        else:
            stays.append([contact])
    if len(stays) > 1 and _is_bounce(stays[-1][-1].frames[-1], stays[0][0].frames[0], clock):
        return [*stays[1:-1], stays[-1] + stays[0]]
    return stays


def _is_bounce(up: int, down: int, clock: Clock) -> bool:
    """Whether a foot that was last planted in frame `up` is back very soon, in frame `down`."""
    seconds = float(clock.times[down] - clock.times[up])
    if down <= up:
        seconds += np.inf if clock.seam is None else np.ptp(clock.times) + clock.seam
    return bool(seconds < _BRIEFEST_SWING)


def _swings(frames: Ints, clock: Clock) -> bool:
    return not _is_bounce(frames[-1], frames[0], clock)


def _joined(stay: Sequence[Footfall], drift: Floats) -> tuple[Ints, Floats]:
    """The frames of a stay, and its drift (3, frames), which runs on from contact to contact."""
    parts = [drift[:, stay[0].frames]]
    for contact in stay[1:]:
        parts.append(drift[:, contact.frames] + parts[-1][:, -1:])
    return np.concatenate([contact.frames for contact in stay]), np.hstack(parts)


def _across_seam(drift: Floats, first_frame: int) -> Floats:
    """Where a loop leaves out its repeated frame, the foot slips there as it does to each side."""
    if not first_frame:
        return drift
    slips = np.diff(drift[:, max(first_frame - 2, 0) : first_frame + 2])
    slip = slips.sum(axis=1, keepdims=True) / max(slips.shape[1] - 1, 1)
    carried: Floats = drift + slip * (np.arange(drift.shape[1]) >= first_frame)
    return carried
