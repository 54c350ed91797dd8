"""Changes to the clips: which there are, how long they last and how they move."""

from collections.abc import Iterator, Sequence

import numpy as np

from iktools.diagnose.rig_diff.changes import Change
from iktools.diagnose.rig_diff.motion import motion_difference
from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.errors import quoted
from iktools.maths import quaternions
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip

_SAME_SECONDS = 1e-3
_FINGERPRINT_PHASES = np.array((0.13, 0.41, 0.77))
_MOST_TRIED = 3


def match_clips(pairing: Pairing) -> list[tuple[Clip, Clip]]:
    """Pair old clips with new ones: by unique name, then by motion, then by order."""
    olds, news = _by_name(pairing.old.rig.clips), _by_name(pairing.new.rig.clips)
    shared = [(clips, news[name]) for name, clips in olds.items() if name in news]
    pairs = {a[0]: b[0] for a, b in shared if a[0].name and len(a) == len(b) == 1}
    for group in [*shared, (pairing.old.rig.clips, pairing.new.rig.clips)]:
        pairs |= _by_motion(pairing, *_unpaired(*group, pairs))
    for group in shared:
        pairs.update(zip(*_unpaired(*group, pairs), strict=False))
    return sorted(pairs.items(), key=lambda pair: pair[0].index)


def _by_name(clips: Sequence[Clip]) -> dict[str, Sequence[Clip]]:
    groups: dict[str, list[Clip]] = {}
    for clip in clips:
        groups.setdefault(clip.name, []).append(clip)
    return dict(groups)


def _unpaired(
    olds: Sequence[Clip], news: Sequence[Clip], pairs: dict[Clip, Clip]
) -> tuple[list[Clip], list[Clip]]:
    olds = [clip for clip in olds if clip not in pairs]
    taken = set(pairs.values()) if olds else set(news)
    return olds, [clip for clip in news if clip not in taken]


def _by_motion(pairing: Pairing, olds: Sequence[Clip], news: Sequence[Clip]) -> dict[Clip, Clip]:
    """Only the few clips with the nearest fingerprints are compared in full."""
    pairs: dict[Clip, Clip] = {}
    if not (olds and news and pairing.bones):
        return pairs
    prints = np.array([_fingerprint(clip, list(pairing.bones.values())) for clip in news])
    durations = np.array([clip.duration for clip in news])
    for old in olds:
        rows = np.flatnonzero(np.abs(durations - old.duration) <= _SAME_SECONDS)
        misfits = np.abs(prints[rows] - _fingerprint(old, list(pairing.bones))).max(axis=1)
        for row in rows[misfits.argsort(kind="stable")[:_MOST_TRIED]]:
            if motion_difference(pairing, old, news[row]) is None:
                pairs[old], durations[row] = news[row], np.inf
                break
    return pairs


def _fingerprint(clip: Clip, joints: list[int]) -> Floats:
    """How far each joint is turned from rest at a few times, which new bone axes do not change."""
    pose = clip.sample(clip.duration * _FINGERPRINT_PHASES)
    turns = quaternions.relative(clip.rest.rotation[:, joints], pose.rotation[:, joints])
    return quaternions.angle(turns).ravel()


def clip_changes(pairing: Pairing, pairs: Sequence[tuple[Clip, Clip]]) -> Iterator[Change]:
    kept = {clip for pair in pairs for clip in pair}
    for label in (clip.label for clip in pairing.old.rig.clips if clip not in kept):
        message = f"The clip {quoted(label)} was removed."
        yield Change("clip-removed", True, clip=label, old=label, message=message)
    for label in (clip.label for clip in pairing.new.rig.clips if clip not in kept):
        message = f"The clip {quoted(label)} was added."
        yield Change("clip-added", False, clip=label, new=label, message=message)
    for old, new in pairs:
        if change := _change(pairing, old, new):
            yield change


def _change(pairing: Pairing, old: Clip, new: Clip) -> Change | None:
    subject = f"The clip {quoted(old.label)}"
    if old.name != new.name:
        message = f"{subject} is now called {quoted(new.label)}."
        return Change(
            "clip-renamed", bool(old.name), None, old.label, old.label, new.label, message
        )
    if abs(new.duration - old.duration) > _SAME_SECONDS:
        message = f"{subject} lasts {new.duration:.3f} s instead of {old.duration:.3f} s."
        return Change("clip-duration", False, None, old.label, old.duration, new.duration, message)
    if found := motion_difference(pairing, old, new):
        where = f"{pairing.name(found.joint)} {found.words} at {found.time:.2f} s"
        message = f"{subject} moves differently: {where}."
        return Change("clip-motion", False, pairing.label(found.joint), old.label, message=message)
    return None
