"""Rules on a limb's shape in each frame: its bend and its length."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold
from iktools.diagnose.ranges import ranges_over
from iktools.rig.limbs import LIMB_ROLES

HYPEREXTENSION = Rule(
    "hyperextension",
    "clip",
    "warning",
    summary="A knee or elbow bends the wrong way.",
    explanation="It looks broken, and a solver that keeps the incoming bend makes it worse. A "
    "knee's right way comes from the rig's facing, never from the clips under test. An elbow's "
    "plane is that of its hinge, and the facing says which way in that plane is right.",
    fix="In Blender, keep the IK pole in front of the knee or behind the elbow on these frames, "
    "or limit the joint's rotation, and bake the action again.",
    thresholds={"limit": Threshold(10.0, "deg", "the largest bend the wrong way")},
)


def reversed_joints(clip: Measured) -> Iterator[Finding]:
    if clip.readings is None:
        raise NotJudged("no limbs were found")
    if not any(limb.name in LIMB_ROLES for limb in clip.meter.limbs):
        raise NotJudged("only a humanoid's limbs are known to bend one way")
    limit = HYPEREXTENSION.threshold(clip.settings.thresholds)
    backwards = -np.degrees(clip.readings.bends)
    for limb, angles in zip(clip.meter.limbs, backwards, strict=True):
        for span in ranges_over(limit, angles, clip.times):
            yield HYPEREXTENSION.finding(
                f"The {limb.joint_words}, {clip.name(limb.chain.joints[1])}, bends the wrong way, "
                f"by {span.worst:.0f}° at {span.worst_time:.2f} s.",
                measured=span.worst,
                limit=limit,
                unit="deg",
                **clip.at(limb.chain.joints[1], span.start, span.end),
            )


BONE_STRETCH = Rule(
    "bone-stretch",
    "clip",
    "note",
    summary="A clip changes a limb's length.",
    explanation="Squash and stretch is often meant. But the limb's reach then differs from frame "
    "to frame, and a solver that measures its bones once will fall short or overshoot.",
    fix="Measure the reach in each frame. If the stretch is not meant, turn off IK stretching in "
    "Blender, or delete the limb's location and scale keys.",
    thresholds={"limit": Threshold(0.02, "L", "the largest change from the length at rest")},
)


def stretched_limbs(clip: Measured) -> Iterator[Finding]:
    if clip.readings is None:
        raise NotJudged("no limbs were found")
    limit = BONE_STRETCH.threshold(clip.settings.thresholds)
    at_rest = clip.meter.rest.lengths[:, 0].tolist()
    for limb, lengths, rest in zip(clip.meter.limbs, clip.readings.lengths, at_rest, strict=True):
        if rest == 0.0:
            continue
        for span in ranges_over(limit, np.abs(lengths / rest - 1.0), clip.times):
            length = lengths[span.worst_frame]
            yield BONE_STRETCH.finding(
                f"The {limb.words} is {'stretched' if length > rest else 'squashed'} by "
                f"{span.worst:.1%} at {span.worst_time:.2f} s: {length:.3g} m against {rest:.3g} m "
                "at rest.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **clip.at(limb.chain.joints[0], span.start, span.end),
            )
