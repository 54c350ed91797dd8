"""The rule on a clip whose keys were copied from another rig."""

import shlex
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.limbs import limb_points
from iktools.rig.matching import pair_by_name
from iktools.rig.motion import Motion, TransferredClip

_SAME_POSE = 15.0  # degrees: roll is compared if a bone's rest directions are this close
_SAME_AXES = 10.0  # degrees
_STRAIGHT, _ANKLE = 0.97, 0.5  # leg lengths

REST_POSE_MISMATCH = Rule(
    "rest-pose-mismatch",
    "clip",
    "warning",
    summary="A clip from another file was made for another rest pose, bone axes or hip height.",
    explanation="Engines copy keys by bone name. A key is a rotation in the bone's own axes, so "
    "where the two rigs' bones lie differently in those axes, every pose is off by that angle: a "
    "T-pose clip on an A-pose rig crosses its arms. Hips that were keyed for other legs float or "
    "sink. Rest poses that differ only by their rotations play alike, and are no fault.",
    fix="Convert the clip with `iktools retarget MODEL CLIP_FILE -o OUT.glb`.",
    thresholds={
        "limit": Threshold(10.0, "deg", "the largest angle between a bone's ways in the two rigs"),
        "roll": Threshold(30.0, "deg", "the largest roll between their axes"),
        "height": Threshold(0.05, "ratio", "how far the hips' heights may differ"),
    },
)


def mismatched_rest(clip: Measured) -> Iterator[Finding]:
    borrowed = clip.motion.source
    if not isinstance(borrowed, TransferredClip) or borrowed.is_retargeted:
        return
    origin = borrowed.origin
    source, target = origin.character, clip.character
    of_source = {to: at for at, to in pair_by_name(source.skeleton, target.skeleton).items()}
    thresholds, times = clip.settings.thresholds, clip.motion.times
    found = [*_bones(clip, source, of_source), *_hips(clip, origin, of_source)]
    over = [it for it in found if it[0] > REST_POSE_MISMATCH.threshold(thresholds, it[1])]
    for kind in dict.fromkeys(it[1] for it in over):
        alike = [it for it in over if it[1] == kind]
        measured, _, joint, words = max(alike, key=lambda it: round(it[0], 1))
        yield REST_POSE_MISMATCH.finding(
            words + (f", one of {len(alike)} such bones." if len(alike) > 1 else "."),
            _advice(source, target),
            measured=measured,
            limit=REST_POSE_MISMATCH.threshold(thresholds, kind),
            unit=REST_POSE_MISMATCH.thresholds[kind].unit,
            **clip.at(joint, times[0], times[-1], times[0]),
        )


def copying_faults(character: Character, clip: Clip) -> list[Finding]:
    """This rule alone, for commands that play a clip without checking it."""
    if not isinstance(clip, TransferredClip):
        return []
    return list(mismatched_rest(Measured.of(Motion.of_clip(character, clip))))


Mismatch = tuple[float, str, int, str]
"""Its size, the threshold that it is held against, the target's joint, and a sentence."""


def _bones(clip: Measured, source: Character, of_source: Mapping[int, int]) -> Iterator[Mismatch]:
    target = clip.character
    turned = {track.joint for track in clip.motion.tracks if track.property == "rotation"}
    for bone, child, may_roll in _segments(target):
        if bone not in turned or bone not in of_source or child not in of_source:
            continue
        was_turn, was = _rest_segment(source, of_source[bone], of_source[child])
        turn, now = _rest_segment(target, bone, child)
        inside = quaternions.unrotate(was_turn, was), quaternions.unrotate(turn, now)
        off, apart = (_degrees(vectors.angle_between(*it)) for it in (inside, (was, now)))
        axes, name = (
            _degrees(quaternions.angle(quaternions.relative(was_turn, turn))),
            clip.name(bone),
        )
        if axes < _SAME_AXES or abs(off - apart) < 1.0:
            drop = _degrees(np.arcsin(was[1]) - np.arcsin(now[1]))
            if abs(drop) < 0.7 * off:
                way = "away from"
            else:
                way = "lower than" if drop > 0 else "higher than"
            yield off, "limit", bone, f"{name} rests {off:.0f}° {way} in the clip's own rig"
        else:
            yield (
                off,
                "limit",
                bone,
                f"The axes of {name} are {off:.0f}° from the clip's",
            )
        if apart < _SAME_POSE and off < _SAME_AXES and not may_roll:
            yield axes, "roll", bone, f"The axes of {name} are rolled {axes:.0f}° from the clip's"


def _segments(character: Character) -> Iterator[tuple[int, int, bool]]:
    """Bones, their children, and whether a rest pose may well roll them: palm down or forwards."""
    skeleton = character.skeleton
    for limb in character.limbs.values():
        bones = limb.chain.bones if limb.chain.tip_kind == "bone" else limb.chain.joints
        for index, (bone, child) in enumerate(pairwise(bones)):
            yield bone, child, limb.kind == "arm" and index > 0
    if not character.limbs:
        for bone in skeleton.bones:
            if len(children := skeleton.children[bone]) == 1:
                yield bone, children[0], False


def _rest_segment(character: Character, bone: int, child: int) -> tuple[Floats, Floats]:
    """The bone's rotation (4, 1) and its direction to `child`, in the body's own axes."""
    body, world = character.body, character.rig.rest_world
    axes = np.hstack((body.axes, vectors.ZERO))[..., None]
    own, other = (
        transforms.multiply(transforms.inverse(axes), world[:, :, it]) for it in (bone, child)
    )
    return transforms.rotation_of(own), vectors.unit(other[:, 3] - own[:, 3])


def _hips(clip: Measured, origin: Motion, of_source: Mapping[int, int]) -> Iterator[Mismatch]:
    """Compare the hip height that the keys were made for with the rig's, in the same unit."""
    source, target = origin.character, clip.character
    hips = target.skeleton.common_ancestor(leg.chain.joints[0] for leg in target.legs)
    if hips is None or hips not in of_source or len(source.legs) != len(target.legs):
        return
    moved = {track.joint for track in clip.motion.tracks if track.property == "translation"}
    if moved.isdisjoint(target.skeleton.lineage(hips)):
        return
    first, joints = slice(1), ((origin, of_source[hips]), (clip.motion, hips))
    keyed, played = (float(motion.world(first)[1, 3, joint, 0]) for motion, joint in joints)
    heights = [it.character.rig.rest_world[1, 3, joint, 0] for it, joint in joints]
    (their_legs, stands), (our_legs, also_stands) = _legs(source), _legs(target)
    theirs, ours = heights if stands and also_stands else (their_legs, our_legs)
    if min(theirs, ours, keyed, played) > 0.0:
        ratio = float(ours / theirs * keyed / played)
        words = f"{clip.name(hips)} rests at {ratio:.2f} times the height that it was keyed for"
        yield abs(ratio - 1.0), "height", hips, words


def _legs(character: Character) -> tuple[float, bool]:
    """The legs' length, and whether they stand on Y = 0. A clip's file may rest in mid-step."""
    roots, tips, lengths = limb_points(character.legs, character.rig.rest_world)
    stands = (roots[1] - tips[1] > _STRAIGHT * lengths) & (np.abs(tips[1]) < _ANKLE * lengths)
    return float(lengths.mean()), bool(stands.all())


def _advice(source: Character, target: Character) -> str | None:
    paths = target.rig.path, source.rig.path
    if None in paths:
        return None
    files = shlex.join(map(str, paths))
    return f"Convert the clip with `iktools retarget {files} -o retargeted.glb`."


def _degrees(radians: Floats) -> float:
    return float(np.degrees(radians)[0])
