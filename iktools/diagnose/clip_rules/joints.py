"""Rules on a limb's shape in each frame: its bend and its length."""

from collections.abc import Iterator, Sequence

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, NotJudged, Rule, Threshold
from iktools.diagnose.ranges import ranges_over
from iktools.edits.blending import Clock, envelope
from iktools.edits.limb_turns import swivelled, unbent
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY
from iktools.maths.batches import runs_through
from iktools.rig.chains import BoneChain
from iktools.rig.limbs import LIMB_ROLES

_EASE_SECONDS = 0.1

HYPEREXTENSION = Rule(
    "hyperextension",
    "clip",
    "warning",
    summary="A knee or elbow bends the wrong way.",
    explanation="It looks broken, and a solver that keeps the incoming bend makes it worse. A "
    "knee's right way comes from the rig's facing, never from the clips under test. An elbow's "
    "plane is that of its hinge, and the facing says which way in that plane is right. Its "
    "fold must also be one that no roll of the shoulder allows: over 125° from forwards.",
    fix="In Blender, keep the IK pole in front of the knee or behind the elbow on these frames, "
    "or limit the joint's rotation, and bake the action again.",
    thresholds={"limit": Threshold(10.0, "deg", "the largest bend the wrong way")},
)


def hyperextended_joints(clip: Measured) -> Iterator[Finding]:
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
                **clip.during(limb.chain.joints[1], span),
            )


def refold_joints(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    """Remedies that keep the hand or foot in place.

    They mirror the bend, as IK with a good pole would; or swivel the limb half a turn; or
    straighten the joint.
    """
    wrong, max_move = {}, 0.0
    for limb, bends in zip(clip.meter.limbs, clip.limb_readings.bends, strict=True):
        if own := [it for it in faults if clip.joint_of(it) == limb.chain.joints[1]]:
            during = clip.frames_of(own)
            wrong[limb.chain] = 1.0 * runs_through(clip.in_frames(bends) < 0.0, during)
            worst = max(it.measured or 0.0 for it in own)
            max_move = max(max_move, clip.sweep(limb.chain.joints[0], worst))
    clock = Clock(clip.motion.times, None)
    for method, edit, amount, seconds in (
        ("bending it the right way", unbent, 2.0, 0.0),
        ("rolling the limb round", swivelled, np.pi, 0.0),
        ("straightening it", unbent, 1.0, 0.0),
        ("straightening it", unbent, 1.0, _EASE_SECONDS),
    ):
        motion = clip.motion
        for chain, frames in wrong.items():
            motion = edit(
                motion, chain, amount * (envelope(frames, seconds, clock) if seconds else frames)
            )
        yield Remedy(method, motion, max_move)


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
            culprit, part = _cause_of_stretch(clip, limb.chain, span.worst_frame)
            yield BONE_STRETCH.finding(
                f"The {limb.words} is {'stretched' if length > rest else 'squashed'} by "
                f"{span.worst:.1%} at {span.worst_time:.2f} s: {length:.3g} m against {rest:.3g} m "
                f"at rest. It comes from the {part} keys of {clip.name(culprit)}.",
                measured=span.worst,
                limit=limit,
                unit="L",
                **clip.during(culprit, span),
            )


def _cause_of_stretch(clip: Measured, chain: BoneChain, frame: int) -> tuple[int, str]:
    """The bone whose own keys change the chain's length most, and which of its keys."""
    skeleton, world = clip.character.skeleton, clip.character.rig.rest_world[..., 0]
    line = skeleton.lineage(chain.tip.joint)
    inside = skeleton.path(chain.joints[0], chain.tip.joint)[1:]
    pose, rest = clip.of_limbs.pose(np.array([frame])), skeleton.rest
    tip = chain.tip.position(world[:, :, chain.tip.joint, None])
    below = vectors.length(tip - world[:, 3, np.maximum(line, chain.joints[0])])
    growth = np.abs(pose.scale[:, line, 0] / (rest.scale[:, line, 0] + TINY) - 1.0).max(axis=0)
    now, before = (vectors.length(it.translation[:, inside, 0]) for it in (pose, rest))
    units = transforms.mean_scale(world[:, :, [skeleton.parents[joint] for joint in inside]])
    causes = [*((it, "scale") for it in line), *((it, "position") for it in inside)]
    return causes[int(np.argmax([*(growth * below), *(np.abs(now - before) * units)]))]
