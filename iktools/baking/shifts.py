"""How far to move each foot in each frame, so that it stands still while it is planted."""

from collections.abc import Sequence

import numpy as np

from iktools.baking.easing import Clock, bridged
from iktools.feet.planted import Contact, Planting
from iktools.maths import vectors
from iktools.maths.arrays import Floats, Ints

_BRIEFEST_SWING = 0.11  # seconds: a foot that is up for less has only bounced
_ROUGH_SEAM = 0.3  # of the leg's length: a gait that ends this near its start is played as a loop


def clock_of(spans: Floats, times: Floats, planting: Planting) -> Clock:
    """`spans` (3, legs, frames) lead from each hip to its foot."""
    if len(times) < 3:
        return Clock(times, None)
    before, across, after = vectors.length(np.diff(spans[..., [-2, -1, 0, 1]])).max(axis=0)
    nearly_closes = planting.is_locomotion and across <= _ROUGH_SEAM * planting.leg_length
    if not (planting.is_cycle or nearly_closes):
        return Clock(times, None)
    repeats_first_frame = across <= 0.5 * min(before, after) + 1e-6 * planting.leg_length
    return Clock(times, 0.0 if repeats_first_frame else float(times[-1] - times[-2]))


def foot_shifts(planting: Planting, clock: Clock, ends_as_it_starts: Sequence[bool]) -> Floats:
    """(3, feet, frames): each planted foot to the middle of its slide, and eased in between."""
    shifts = np.zeros_like(planting.drift)
    for foot, planted in enumerate(planting.planted):
        stays = _stays([contact for contact in planting.contacts if contact.foot == foot], clock)
        for stay in stays:
            frames, drift = _joined(stay, planting.drift[:, foot])
            if ends_as_it_starts[foot] and not _swings(frames, clock) and len(stays) == 1:
                # A foot that never lifts has no swing in which to close the loop.
                drift = drift - drift[:, -1:] * np.linspace(0.0, 1.0, len(frames))
            elif clock.seam:
                drift = _across_seam(drift, int(frames.argmin()))
            shifts[:, foot, frames] = drift.mean(axis=1, keepdims=True) - drift
        shifts[:, foot] = bridged(shifts[:, foot], planted, clock)
    return shifts


def _stays(contacts: Sequence[Contact], clock: Clock) -> list[list[Contact]]:
    """One foot's contacts, grouped. Pinned apart, those round a bounce would make it jump."""
    stays: list[list[Contact]] = []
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


def _joined(stay: Sequence[Contact], drift: Floats) -> tuple[Ints, Floats]:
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
