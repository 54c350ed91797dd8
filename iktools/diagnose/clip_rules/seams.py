"""The rule on where a loop joins up."""

from collections.abc import Iterator, Sequence

import numpy as np

from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.edits.lock_feet import lock_feet
from iktools.edits.stitching import stitched
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.pose import Pose
from iktools.rig.skeleton import NO_PARENT

_FAINT = 0.1  # of the limit: a smaller gap is left
_BRIEFEST_EASE, _EASE_SPEED = 0.3, 60.0  # seconds, and degrees a second

LOOP_SEAM = Rule(
    "loop-seam",
    "clip",
    "warning",
    summary="A clip that is declared as looping ends in another pose than it starts in.",
    explanation="The pose snaps once in every cycle, and IK on top of it snaps too. Level travel "
    "of the whole body is root motion, and no seam. Nor is a gap that just continues the motion "
    "by one frame, as in a loop that leaves out the repeat of its first frame.",
    fix="In Blender, copy the first frame's keys to the last frame, and make sure that the "
    "exported range includes both.",
    thresholds={
        "limit": Threshold(5.0, "deg", "the largest turn of a bone across the seam"),
        "shift": Threshold(0.02, "L", "the largest move of a bone across the seam"),
    },
)


def loop_seams(clip: Measured) -> Iterator[Finding]:
    bones = list(clip.character.skeleton.bones)
    if not clip.settings.loops or not bones:
        return
    times = clip.motion.times
    if len(times) < 2:
        return
    pose = clip.motion.pose(np.array([-2, -1, 0, 1]))
    gaps = {
        "limit": np.degrees(_discontinuity(_turns(pose))),
        "shift": _discontinuity(_shifts(clip.character, pose)) / clip.size,
    }
    for kind, gap in gaps.items():
        limit = LOOP_SEAM.threshold(clip.settings.thresholds, kind)
        if count := int((gap > limit).sum()):
            joint, worst = int(gap.argmax()), float(gap.max())
            amount = f"{worst:.0f}°" if kind == "limit" else f"{worst * clip.size:.3g} m"
            others = f", the most of {count} bones" if count > 1 else ""
            yield LOOP_SEAM.finding(
                f"The loop does not close: {clip.name(joint)} ends {amount} from where it "
                f"starts{others}.",
                measured=worst,
                limit=limit,
                unit=LOOP_SEAM.thresholds[kind].unit,
                **clip.at(joint, times[-1], times[-1], times[-1]),
            )
            return


def close_loop(clip: Measured, _: Sequence[Finding]) -> Iterator[Remedy]:
    pose, thresholds = clip.motion.pose(np.array([-2, -1, 0, 1])), clip.settings.thresholds
    turns, shifts = _turns(pose), _shifts(clip.character, pose)
    # A loop that leaves out the repeat of its first frame has to end one step short of it.
    speeds = vectors.length(turns[..., 2])
    if speeds @ ((_discontinuity(turns) == 0.0) & turns[..., 1].any(axis=0)) > 0.7 * speeds.sum():
        for steps in (turns, shifts):
            steps[..., 1] = (steps[..., 1] - steps[..., 2]) * (_discontinuity(steps) > 0.0)
    degrees, ways = np.degrees(vectors.length(turns[..., 1])), vectors.length(shifts[..., 1])
    turns[..., 1] *= degrees > _FAINT * LOOP_SEAM.threshold(thresholds)
    shifts[..., 1] *= ways > _FAINT * LOOP_SEAM.threshold(thresholds, "shift") * clip.size
    to_parents = transforms.inverse(_parents(clip.character, pose))[..., None]
    shifts = transforms.apply_to_vector(to_parents, shifts)
    max_move = 1.5 * (sum(map(clip.sweep, range(len(degrees)), degrees)) + float(ways.sum()))
    for seconds in (max(_BRIEFEST_EASE, degrees.max() / _EASE_SPEED), np.inf):
        closed = stitched(clip.motion, turns, shifts, seconds)
        yield Remedy("blending out the gap", closed, max_move)
    if clip.meter.legs:
        yield Remedy(
            "blending out the gap, with the feet pinned", lock_feet(closed).motion, max_move
        )


def _turns(pose: Pose) -> Floats:
    """(3, joints, 3): how each joint turns from frame to frame."""
    return quaternions.to_rotation_vector(
        quaternions.relative(pose.rotation[..., :-1], pose.rotation[..., 1:])
    )


def _parents(character: Character, pose: Pose) -> Floats:
    """(3, 4, joints): the world transform of each joint's parent, in the last frame."""
    parents = np.array(character.skeleton.parents)
    world = world_transforms(character.skeleton, pose)
    return np.where(parents == NO_PARENT, transforms.IDENTITY, world[:, :, parents, 1])


def _discontinuity(steps: Floats) -> Floats:
    """The size (joints,) of each step across the seam, or 0 if it continues the motion.

    `steps` (3, joints, 3) are into the last frame, across the seam and out of the first frame.
    """
    before, across, after = np.moveaxis(steps, -1, 0)
    usual = np.minimum(vectors.length(before), vectors.length(after))
    size = vectors.length(across)
    continues = vectors.length(across - 0.5 * (before + after)) < usual
    return np.where(continues, 0.0, size)


def _shifts(character: Character, pose: Pose) -> Floats:
    """(3, joints, 3): how far each joint moves on its parent, in the file's space."""
    world, above = world_transforms(character.skeleton, pose), _parents(character, pose)
    shifts = transforms.apply_to_vector(above[..., None], np.diff(pose.translation))
    # Whatever keeps its place relative to the body may travel with it, as IK controls do.
    moves = np.diff(world[:, 3])
    travel = vectors.reject(moves[:, _carrier(character, moves)], vectors.UP)[:, None]
    travels = vectors.length(shifts - travel)[:, 1:2] < vectors.length(shifts)[:, 1:2]
    return np.where(travels, shifts - travel, shifts)


def _carrier(character: Character, moves: Floats) -> int:
    """The bone that shows the body's travel: the hips, or else the median mover."""
    if (hips := character.body.joint("hips")) is not None:
        return hips
    bones = list(character.skeleton.bones)
    return bones[int(np.argsort(vectors.length(moves[:, bones, 1]))[len(bones) // 2])]
