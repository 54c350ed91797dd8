"""Rules on a limb's shape in each frame: its bend and its length."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.clip_rules.motion import Motion
from iktools.diagnose.clip_rules.ranges import ranges_over
from iktools.diagnose.findings import Finding, Rule, Threshold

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


def reversed_joints(motion: Motion) -> Iterator[Finding]:
    if motion.readings is None:
        return
    limit = HYPEREXTENSION.threshold(motion.settings.thresholds)
    backwards = -np.degrees(motion.readings.bends)
    for (name, limb), angles in zip(motion.gauge.limbs.items(), backwards, strict=True):
        joint = f"{name[:-3]} {'knee' if name.endswith('leg') else 'elbow'}"
        for span in ranges_over(limit, angles, motion.times):
            yield HYPEREXTENSION.finding(
                f"The {joint}, {motion.name(limb.joints[1])}, bends the wrong way, by "
                f"{span.worst:.0f}° at {span.worst_time:.2f} s.",
                measured=span.worst,
                limit=limit,
                unit="deg",
                **motion.at(limb.joints[1], span.start, span.end),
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


def stretched_limbs(motion: Motion) -> Iterator[Finding]:
    if motion.readings is None:
        return
    limit = BONE_STRETCH.threshold(motion.settings.thresholds)
    at_rest = motion.gauge.rest.lengths[:, 0].tolist()
    limbs = motion.gauge.limbs.items()
    for (name, limb), lengths, rest in zip(limbs, motion.readings.lengths, at_rest, strict=True):
        if rest == 0.0:
            continue
        for span in ranges_over(limit, np.abs(lengths / rest - 1.0), motion.times):
            length = lengths[motion.times.searchsorted(span.worst_time)]
            yield BONE_STRETCH.finding(
                f"The {name[:-3]} {name[-3:]} is {'stretched' if length > rest else 'squashed'} by "
                f"{span.worst:.1%} at {span.worst_time:.2f} s: {length:.3g} m against {rest:.3g} m "
                "at rest.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **motion.at(limb.joints[0], span.start, span.end),
            )
