"""The rules that judge every frame of a motion."""

from collections.abc import Iterable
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
from iktools.diagnose.clip_rules.measures import ClipSettings, LimbMeter, Measured
from iktools.diagnose.findings import Finding, Rule, Skipped, run_rules
from iktools.diagnose.skin.rules import JOINT_TWIST, SELF_PENETRATION
from iktools.rig.motion import Motion

__all__ = ["CLIP_RULES", "FOOT_PENETRATION", "FOOT_SLIDE", "ClipSettings", "check_motions"]

_TESTS = (
    (origin.REST_POSE_MISMATCH, origin.mismatched_rest),
    (feet.FOOT_SLIDE, feet.sliding_feet),
    (floor.FOOT_PENETRATION, floor.sunken_feet),
    (floor.FOOT_FLOAT, floor.floating_feet),
    (joints.HYPEREXTENSION, joints.reversed_joints),
    (JOINT_TWIST, skin.wrung_joints),
    (pops.ROTATION_POP, pops.rotation_pops),
    (keys.JITTER, keys.trembling_bones),
    (seams.LOOP_SEAM, seams.loop_seams),
    (joints.BONE_STRETCH, joints.stretched_limbs),
    (SELF_PENETRATION, skin.buried_arms),
    (heading.ROOT_HEADING, heading.turned_clips),
    (keys.LATE_START, keys.late_starts),
    (keys.SIGN_FLIP, keys.flipped_signs),
)

CLIP_RULES: tuple[Rule, ...] = tuple(rule for rule, _ in _TESTS)


def check_motions(
    motions: Iterable[tuple[Motion, ClipSettings]], skipped: list[Skipped] | None = None
) -> list[Finding]:
    """Judge clips, solves or edits. A character's rest pose is measured once for all of them."""
    meter = cache(LimbMeter)
    clips = (Measured(motion, settings, meter(motion.character)) for motion, settings in motions)
    return [
        finding.at_rate(clip.motion.frame_rate)
        for clip in clips
        for finding in run_rules(_TESTS, clip, skipped, clip.motion.label)
    ]
