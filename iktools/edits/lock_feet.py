"""Foot locking: removing the slide from each contact of a clip, in model space.

This is footskate clean-up after Kovar, Schreiner and Gleicher (2002). Unlike an IKRig's lock it
sees the whole clip, so it can centre each foot on its slide, lower the pelvis in advance, and carry
a correction across the seam of a loop.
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
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose

# Lengths are shares of the leg's.
_STRAIGHTEST = 0.99  # any straighter, a knee snaps: the last 1% of reach is 16° of bend
_KEPT_FOLD = 0.25  # of the slack in a leg of three or more segments, which never straightens
_MOST_DROP = 0.25
_SETTLED = 0.002
_SAME_PLACE = 0.01
_DROP_SECONDS = 0.25
_NO_TIME = 1e-9  # of a frame: enough to keep times in order
_ROUNDS = 8
_LEAST_GAIN = 0.95  # stop once a round leaves this share of the slide
_SHUFFLE = 0.05  # a standing body may reset a foot by this much
_LONGEST_SLIP = 0.15  # unless walking or standing, a longer slide is taken as intended
_STRIDE_SECONDS = 1.2
_BRIEFEST_SWING = 0.11  # seconds: a foot that is up for less has only bounced
_ROUGH_SEAM = 0.3  # of the leg's length: a gait that ends this near its start is played as a loop


@dataclass(frozen=True, eq=False)
class LockedFeet:
    motion: Motion
    pelvis_drop: float = 0.0  # the deepest
    falls_short: bool = False  # somewhere a leg cannot reach, even so


def lock_feet(motion: Motion, locomotion: bool = False, only: Bools | None = None) -> LockedFeet:
    """Pin each planted foot with leg IK, or just in the contacts that `only` (feet, frames) meets.

    With `locomotion`, an in-place clip has a moving ground even if no gait is detected. Moving a
    foot can change which frames count as planted, so contacts are detected again for a few rounds.
    """
    if (first := contacts_of(motion, locomotion)) is None:
        raise InputError("found no legs. If it has some, name them with --roles.")
    legs, shifts = Legs(motion, first, motion.character.legs), np.zeros_like(first.drift)
    seen, best = _to_pin(first, legs.clock, only), LockedFeet(motion)
    for _ in range(_ROUNDS):
        if seen.slide <= _SETTLED * seen.leg_length:
            break
        shifts = legs.within_reach(shifts + foot_shifts(seen, legs.clock, legs.ends_as_it_starts))
        locked, slid = legs.shifted(shifts), _total_slide(seen)
        if not first.is_locomotion:
            return locked
        seen = _to_pin(contacts_of(locked.motion, True) or seen, legs.clock, only)
        best = locked if _total_slide(seen) < slid else best
        if _total_slide(seen) > _LEAST_GAIN * slid:
            break
    return best


def _to_pin(contacts: Contacts, clock: Clock, only: Bools | None) -> Contacts:
    """The contacts, with no slide in those that are to be left as they are."""
    if contacts.is_locomotion and only is None:
        return contacts
    drift, footfalls = contacts.drift.copy(), []
    for foot in range(len(contacts.planted)):
        for group in _contact_groups(contacts, foot, clock):
            frames, path = _joined(group, drift[:, foot])
            is_left = only is not None and not only[foot, frames].any()
            if is_left or _looks_intended(contacts, foot, frames, path, clock):
                drift[:, foot, frames], group = 0.0, [replace(it, slide=0.0) for it in group]
            footfalls += group
    return replace(contacts, drift=drift, footfalls=footfalls)


def _looks_intended(
    contacts: Contacts, foot: int, frames: Ints, path: Floats, clock: Clock
) -> bool:
    """Whether a slide is a drag or a brief tap. A gait has neither."""
    if contacts.is_locomotion:
        return False
    rests = path[:, [run.start for run in batches.true_runs(contacts.still[foot, frames])] or [0]]
    slide = float(vectors.length(np.ptp(path, axis=1))) / contacts.leg_length
    dragged = float(vectors.length(np.ptp(rests, axis=1))) / contacts.leg_length
    if contacts.kind == "standing":
        return dragged > _SAME_PLACE and slide < _SHUFFLE
    is_brief = np.ptp(clock.times[frames]) < _DROP_SECONDS
    return dragged > _SAME_PLACE or slide > _LONGEST_SLIP or bool(is_brief)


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
        spans = self._tips - self._hips
        self._contacts, self._longest = contacts, comfortable_span(spans, lengths, _STRAIGHTEST)
        zigzags = np.array([[len(leg.chain.joints) > 2] for leg in legs])
        self._longest -= _KEPT_FOLD * zigzags * (self._longest - vectors.length(spans))
        # Where a gait's legs hold still, as they do past a clip's end, the correction waits too.
        gaps = np.diff(motion.times) * np.where(contacts.paused, _NO_TIME, 1.0)
        seam = _seam_of(spans, motion.times, contacts)
        self.clock = Clock(np.append(0.0, gaps.cumsum()), seam)
        seams = vectors.length(self._tips[..., -1] - self._tips[..., 0])
        self.ends_as_it_starts: list[bool] = (seams <= _SAME_PLACE * self._length).tolist()

    def within_reach(self, shifts: Floats) -> Floats:
        """Adjust `shifts` so that each footfall of a gait needs the least pelvis drop."""
        contacts, nudges = self._contacts, np.zeros_like(shifts)
        for foot, planted in enumerate(contacts.planted if contacts.is_locomotion else ()):
            for group in _contact_groups(contacts, foot, self.clock):
                frames = np.concatenate([it.frames for it in group])
                shift = shifts[:, foot, frames]
                spans = (self._tips - self._hips)[:, foot, frames] + shift
                longest = self._longest[foot, frames]
                if contacts.still[foot, frames].any() or (vectors.length(spans) <= longest).all():
                    continue
                way = vectors.reject(shift[:, -1:] - shift[:, :1], self._up)
                tries = way * np.linspace(-0.75, 0.75, 25)
                drops = drop_to_reach(spans[:, None] + tries[..., None], longest, self._up)
                costs = np.maximum(drops, 0.0).max(axis=1) + 0.1 * vectors.length(tries)
                nudges[:, foot, frames] = tries[:, [costs.argmin()]]
            nudges[:, foot] = interpolate_gaps(nudges[:, foot], planted, self.clock)
        return shifts + nudges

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

        missed = vectors.length(wanted - goals) * self._contacts.planted
        falls_short = missed.max() > _SAME_PLACE * self._length
        return LockedFeet(self._motion.edited(solved), float(drop.max()), bool(falls_short))

    def _drop(self, goals: Floats) -> Floats:
        """(frames,): how far the pelvis sinks so that no leg over-reaches.

        In a gait it sinks as far for one foot as for the other, or the body would limp.
        """
        contacts, times = self._contacts, self.clock.times
        drops = drop_to_reach(goals - self._hips, self._longest, self._up)
        needed = (drops * (contacts.planted | contacts.still)).max(axis=0) / self._length
        needed = np.where(needed > 1e-6, np.minimum(needed, _MOST_DROP), 0.0) * self._length
        if not contacts.is_locomotion:
            return envelope(needed, _DROP_SECONDS, self.clock)
        if self.clock.seam is not None and np.ptp(times) < 2.0 * _STRIDE_SECONDS:
            return np.full(len(times), needed.max())
        goes_on = np.append(True, ~contacts.paused)
        moving = replace(self.clock, times=times[goes_on])
        most = np.maximum.reduceat(needed, np.flatnonzero(goes_on))
        drop: Floats = envelope(most, _STRIDE_SECONDS, moving)[goes_on.cumsum() - 1]
        return drop


def _seam_of(spans: Floats, times: Floats, contacts: Contacts) -> float | None:
    """The `Clock.seam` of a clip. `spans` (3, legs, frames) lead from each hip to its foot."""
    if len(times) < 3:
        return None
    before, across, after = vectors.length(np.diff(spans[..., [-2, -1, 0, 1]])).max(axis=0)
    nearly_closes = contacts.is_locomotion and across <= _ROUGH_SEAM * contacts.leg_length
    if not (contacts.is_cycle or nearly_closes):
        return None
    repeats_first_frame = across <= 0.5 * min(before, after) + 1e-6 * contacts.leg_length
    return 0.0 if repeats_first_frame else float(times[-1] - times[-2])


def foot_shifts(contacts: Contacts, clock: Clock, ends_as_it_starts: Sequence[bool]) -> Floats:
    """The offsets (3, feet, frames) that pin each planted foot, eased between contacts.

    A foot is pinned where it stands still for longest, or else at the middle of its slide.
    """
    shifts = np.zeros_like(contacts.drift)
    for foot, planted in enumerate(contacts.planted):
        groups = _contact_groups(contacts, foot, clock)
        for group in groups:
            frames, drift = _joined(group, contacts.drift[:, foot])
            if ends_as_it_starts[foot] and not _swings(frames, clock) and len(groups) == 1:
                # A foot that never lifts has no swing in which to close the loop.
                drift = drift - drift[:, -1:] * np.linspace(0.0, 1.0, len(frames))
            elif clock.seam:
                drift = _across_seam(drift, int(frames.argmin()))
            rests = batches.true_runs(contacts.still[foot, frames])
            rest = max(rests, key=lambda run: run.stop - run.start, default=slice(None))
            shifts[:, foot, frames] = drift[:, rest].mean(axis=1, keepdims=True) - drift
        shifts[:, foot] = interpolate_gaps(shifts[:, foot], planted | contacts.still[foot], clock)
    return shifts


def _contact_groups(contacts: Contacts, foot: int, clock: Clock) -> list[list[Footfall]]:
    """Group one foot's contacts that only a bounce separates. Pinned apart, the foot would jump."""
    groups: list[list[Footfall]] = []
    for contact in (it for it in contacts.footfalls if it.foot == foot):
        if groups and _is_bounce(groups[-1][-1].frames[-1], contact.frames[0], clock):
            groups[-1].append(contact)
        else:
            groups.append([contact])
    if len(groups) > 1 and _is_bounce(groups[-1][-1].frames[-1], groups[0][0].frames[0], clock):
        return [*groups[1:-1], groups[-1] + groups[0]]
    return groups


def _is_bounce(up: int, down: int, clock: Clock) -> bool:
    """Whether a foot that was last planted in frame `up` is back very soon, in frame `down`."""
    seconds = float(clock.times[down] - clock.times[up])
    if down <= up:
        seconds += np.inf if clock.seam is None else np.ptp(clock.times) + clock.seam
    return bool(seconds < _BRIEFEST_SWING)


def _swings(frames: Ints, clock: Clock) -> bool:
    return not _is_bounce(frames[-1], frames[0], clock)


def _joined(group: Sequence[Footfall], drift: Floats) -> tuple[Ints, Floats]:
    """The frames of a group of contacts, and the drift (3, frames) accumulated over all of them."""
    parts = [drift[:, group[0].frames]]
    for contact in group[1:]:
        parts.append(drift[:, contact.frames] + parts[-1][:, -1:])
    return np.concatenate([contact.frames for contact in group]), np.hstack(parts)


def _across_seam(drift: Floats, first_frame: int) -> Floats:
    """For a loop that omits its repeated frame, add the slip estimated across the seam."""
    if not first_frame:
        return drift
    slips = np.diff(drift[:, max(first_frame - 2, 0) : first_frame + 2])
    slip = slips.sum(axis=1, keepdims=True) / max(slips.shape[1] - 1, 1)
    carried: Floats = drift + slip * (np.arange(drift.shape[1]) >= first_frame)
    return carried
