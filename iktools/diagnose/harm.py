"""Judging an edit: by the faults that it adds, and by what it moved."""

from collections.abc import Sequence

import numpy as np

from iktools.diagnose.clip_rules import check_motions
from iktools.diagnose.clip_rules.limb_meter import LimbMeter
from iktools.diagnose.clip_rules.measures import ClipSettings
from iktools.diagnose.findings import Finding, excess
from iktools.errors import InputError, quoted
from iktools.feet.clip_contacts import contacts_of, track_feet
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.limbs import Limb
from iktools.rig.matching import pair_by_name
from iktools.rig.model import Rig
from iktools.rig.motion import Motion

_WORSE = 1.5  # a fault that has grown this many times further past its limit is new
_ONE_A_CLIP = ("loop-seam", "sign-flip", "late-start")  # these name only their worst bone
_STILL = 0.05  # leg lengths a second
_BRIEFEST_REST = 0.09  # seconds
_SKATING = 0.015  # leg lengths: the least visible movement of a resting foot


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
    old, new = (_horizontal_feet(motion, contacts.leg_length) for motion in (before, after))
    speeds = vectors.length(np.diff(old)).min(axis=0) / np.diff(before.times)

    def skates(foot: int, steps: slice) -> bool:
        frames = slice(steps.start, steps.stop + 1)
        was, now = (vectors.length(np.ptp(it[:, :, foot, frames], axis=-1)) for it in (old, new))
        # A foot that only turns round is not still.
        return bool(
            np.ptp(before.times[frames]) >= _BRIEFEST_REST and now.min() > was.min() + _SKATING
        )

    stays = (batches.true_runs(speed < _STILL) for speed in speeds)
    return [legs[n] for n, runs in enumerate(stays) if any(skates(n, run) for run in runs)]


def steps_moved(before: Motion, after: Motion, frames: Bools) -> bool:
    """Whether an edit moved a foot along the ground, in most of those `frames`."""
    length = LimbMeter(before.character).leg_length
    moves = vectors.length(_horizontal_feet(after, length) - _horizontal_feet(before, length))[
        ..., frames
    ]
    return bool(moves.size and np.quantile(moves, 0.7, axis=-1).max() > _SKATING / 3.0)


def _horizontal_feet(motion: Motion, leg_length: float) -> Floats:
    """(3, [ankle, toe], legs, frames): as seen from above, in leg lengths."""
    markers = motion.measure(lambda world: track_feet(motion.character.legs, world).markers)
    return vectors.reject(markers, motion.character.body.up[:, :, None, None]) / (leg_length + TINY)


def largest_move(before: Motion, after: Motion) -> tuple[float, int]:
    """How far an edit moved a bone or a limb's tip, at most; and which bone that is."""
    tips = [limb.chain.tip for limb in before.character.limbs.values()]
    bones = [*before.skeleton.bones, *(tip.joint for tip in tips)]
    furthest = np.zeros(len(bones))
    for frames, pose in after.chunks():
        change = (world_transforms(after.skeleton, pose) - before.world(frames))[:, :, bones]
        for row, tip in enumerate(tips, start=len(bones) - len(tips)):
            change[:, 3, row] = tip.position(change[:, :, row])
        furthest = np.maximum(furthest, vectors.length(change[:, 3]).max(axis=1))
    return float(furthest.max()), bones[int(furthest.argmax())]


def replay_error(motion: Motion, written: Rig) -> float:
    """The round-trip error: how far any node in `written` is from its place in `motion`."""
    only = written.clips[0] if len(written.clips) == 1 else None  # a BVH names it after the file
    namesakes = [clip for clip in written.clips if clip.name == motion.name]
    in_its_place = [it for it in namesakes if motion.replaces and it.index == motion.replaces.index]
    clip = next(iter(in_its_place or namesakes), only)
    if clip is None:
        raise InputError(f"{written.path}: the clip {quoted(motion.name)} is not in the file")
    pairs, worst = pair_by_name(motion.skeleton, written.skeleton), 0.0
    replayed = Motion.sampling(Character(written), clip, motion.times)
    for frames, pose in motion.chunks():
        wanted = world_transforms(motion.skeleton, pose)[:, 3, list(pairs)]
        gaps = replayed.world(frames)[:, 3, list(pairs.values())] - wanted
        placement = batches.take(motion.placement, frames)[:, :, None]
        worst = max(worst, float(vectors.length(transforms.apply_to_vector(placement, gaps)).max()))
    return worst
