"""The rules that judge every frame of a motion."""

from collections.abc import Callable, Iterable
from functools import cache

from iktools.diagnose.clip_rules import (
    feet,
    floor,
    heading,
    joints,
    keys,
    origin,
    pops,
    seams,
    skin,
)
from iktools.diagnose.clip_rules.feet import FOOT_SLIDE
from iktools.diagnose.clip_rules.floor import FOOT_PENETRATION
from iktools.diagnose.clip_rules.limb_meter import LimbMeter
from iktools.diagnose.clip_rules.measures import ClipSettings, Fixer, Measured
from iktools.diagnose.findings import Finding, Rule, Skipped, run_rules
from iktools.diagnose.skin.rules import JOINT_TWIST, SELF_PENETRATION
from iktools.rig.motion import Motion

__all__ = ["CLIP_RULES", "FOOT_PENETRATION", "FOOT_SLIDE", "ClipSettings", "check_motions"]

_TESTS = (
    (origin.REST_POSE_MISMATCH, origin.mismatched_rest),
    (feet.FOOT_SLIDE, feet.sliding_feet),
    (floor.FOOT_PENETRATION, floor.sunken_feet),
    (floor.FOOT_FLOAT, floor.floating_feet),
    (joints.HYPEREXTENSION, joints.hyperextended_joints),
    (JOINT_TWIST, skin.twisted_joints),
    (pops.ROTATION_POP, pops.rotation_pops),
    (keys.JITTER, keys.jittering_bones),
    (seams.LOOP_SEAM, seams.loop_seams),
    (joints.BONE_STRETCH, joints.stretched_limbs),
    (SELF_PENETRATION, skin.penetrating_arms),
    (heading.ROOT_HEADING, heading.turned_clips),
    (keys.LATE_START, keys.late_starts),
    (keys.SIGN_FLIP, keys.flipped_signs),
)

CLIP_RULES: tuple[Rule, ...] = tuple(rule for rule, _ in _TESTS)


FIXERS = {
    keys.JITTER.name: Fixer(keys.filter_noise),
    pops.ROTATION_POP.name: Fixer(pops.redraw_pops, is_local=True, doubt=pops.may_be_a_snap),
    joints.HYPEREXTENSION.name: Fixer(joints.refold_joints, is_local=True),
    JOINT_TWIST.name: Fixer(skin.share_twist, is_local=True),
    heading.ROOT_HEADING.name: Fixer(heading.face_forward),
    floor.FOOT_FLOAT.name: Fixer(floor.lower_to_floor),
    floor.FOOT_PENETRATION.name: Fixer(floor.raise_to_floor),
    seams.LOOP_SEAM.name: Fixer(seams.close_loop),
    feet.FOOT_SLIDE.name: Fixer(feet.pin_feet),
    keys.SIGN_FLIP.name: Fixer(keys.unroll_signs),
    keys.LATE_START.name: Fixer(keys.start_at_zero),
}
"""The fixers, in the order that they run. A fault may be the cause of those listed after it."""


def check_motions(
    motions: Iterable[tuple[Motion, ClipSettings]], skipped: list[Skipped] | None = None
) -> list[Finding]:
    """Judge clips, solves or edits. A character's rest pose is measured once for all of them."""
    meter = cache(LimbMeter)
    clips = (Measured(motion, settings, meter(motion.character)) for motion, settings in motions)
    return [finding for clip in clips for finding in check_clip(clip, skipped)]


def check_clip(clip: Measured, skipped: list[Skipped] | None = None) -> list[Finding]:
    found = run_rules(_TESTS, clip, skipped, clip.motion.label)
    return [finding.at_rate(clip.motion.frame_rate) for finding in found]


def rule_test(name: str) -> tuple[Rule, Callable[[Measured], Iterable[Finding]]]:
    return next(row for row in _TESTS if row[0].name == name)
