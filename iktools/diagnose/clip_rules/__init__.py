"""The rules that judge every frame of a clip."""

from collections.abc import Sequence

from iktools.diagnose.clip_rules import feet, joints, pops, seams
from iktools.diagnose.clip_rules.feet import FOOT_PENETRATION, FOOT_SLIDE
from iktools.diagnose.clip_rules.gauge import Gauge
from iktools.diagnose.clip_rules.motion import ClipSettings, Motion
from iktools.diagnose.findings import Finding, Rule
from iktools.rig.character import Character
from iktools.rig.clip import Clip

__all__ = ["CLIP_RULES", "FOOT_PENETRATION", "FOOT_SLIDE", "ClipSettings", "check_clips"]

_TESTS = (
    (feet.FOOT_SLIDE, feet.sliding_feet),
    (feet.FOOT_PENETRATION, feet.sunken_feet),
    (joints.HYPEREXTENSION, joints.reversed_joints),
    (pops.ROTATION_POP, pops.rotation_pops),
    (seams.LOOP_SEAM, seams.loop_seams),
    (joints.BONE_STRETCH, joints.stretched_limbs),
)

CLIP_RULES: tuple[Rule, ...] = tuple(rule for rule, _ in _TESTS)


def check_clips(
    character: Character, clips: Sequence[tuple[Clip, ClipSettings]], fps: float = 30
) -> list[Finding]:
    """Each clip is judged on its own keys, and at `fps` where those lie far apart."""
    gauge = Gauge(character)
    motions = (Motion(gauge, clip, settings, fps) for clip, settings in clips)
    return [finding for motion in motions for _, test in _TESTS for finding in test(motion)]
