"""Judging an edit: by the faults that it adds, and by what it moved."""

from collections.abc import Sequence

import numpy as np

from iktools.diagnose.clip_rules import check_motions
from iktools.diagnose.clip_rules.measures import ClipSettings
from iktools.diagnose.findings import Finding, excess
from iktools.feet.clip_contacts import contacts_of, track_feet
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.kinematics import world_transforms
from iktools.rig.limbs import Limb
from iktools.rig.motion import Motion

_WORSE = 1.5  # a fault that has grown this many times further past its limit is new
_ONE_A_CLIP = ("loop-seam", "sign-flip", "late-start")  # these name only their worst bone
_STILL = 0.05  # leg lengths a second
_SKATING = 0.15  # the same: a still foot that an edit moves faster than this is seen to skate


def new_faults(
    before: Motion, after: Motion, settings: ClipSettings | None = None
) -> list[Finding]:
    """The clip rules' findings in `after` that `before` lacks. The two may be on different rigs."""
    settings = settings or ClipSettings()
    if not (found := check_motions([(after, settings)])):
        return []
    same_rig = before.character is after.character
    return added_findings(check_motions([(before, settings)]), found, same_rig)


def added_findings(
    before: Sequence[Finding], after: Sequence[Finding], by_bone: bool = True
) -> list[Finding]:
    """Those of `after` that are new, or much worse than they were."""

    def was_there(new: Finding) -> bool:
        return any(
            old.unit != new.unit or excess(new) <= _WORSE * excess(old) + 0.1 * (new.limit or 0.0)
            for old in before
            if old.rule == new.rule
            and (old.node == new.node or not by_bone or new.rule in _ONE_A_CLIP)
        )

    return [finding for finding in after if not was_there(finding)]


def skating_feet(before: Motion, after: Motion) -> list[Limb]:
    """The legs whose feet stood still in `before`, and at those times move along the ground."""
    legs, contacts = before.character.legs, contacts_of(before)
    if contacts is None or contacts.ground_velocity.any():  # a passing ground takes feet along
        return []
    old, new = (_foot_speeds(motion, legs) for motion in (before, after))
    still = old < _STILL
    still[:, 1:-1] &= still[:, :-2] & still[:, 2:]  # a foot that only turns round is not still
    return [leg for leg, skates in zip(legs, still & (new > _SKATING), strict=True) if skates.any()]


def _foot_speeds(motion: Motion, legs: Sequence[Limb]) -> Floats:
    """(legs, frames − 1): the level speed of the slower of ankle and toe, in legs a second."""
    tracks = motion.measure(lambda world: track_feet(legs, world))
    steps = vectors.reject(np.diff(tracks.markers), motion.character.body.up[:, :, None, None])
    per_second = np.diff(motion.times) * tracks.leg_lengths.mean() + TINY
    speeds: Floats = vectors.length(steps).min(axis=0) / per_second
    return speeds


def largest_move(before: Motion, after: Motion) -> tuple[float, int]:
    """How far an edit moved a bone, at most, in the model's space; and which bone that is."""
    bones, furthest = list(before.skeleton.bones), np.zeros(len(before.skeleton.bones))
    for frames, pose in after.chunks():
        moves = world_transforms(after.skeleton, pose)[:, 3] - before.world(frames)[:, 3]
        furthest = np.maximum(furthest, vectors.length(moves[:, bones]).max(axis=1))
    return float(furthest.max()), bones[int(furthest.argmax())]
