"""The rule on which way a travelling clip faces."""

from collections.abc import Iterator, Sequence

import numpy as np

from iktools.diagnose.clip_rules.floor import is_upright
from iktools.diagnose.clip_rules.measures import Measured, Remedy
from iktools.diagnose.findings import Finding, Rule, Threshold
from iktools.edits.placing import carriers, turned
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats

_LEAST_TRAVEL = 0.5  # leg lengths
_PLAINLY_TURNED = np.radians(45.0)
_FIRST_SECONDS = 1.0  # about one cycle of a gait, over which the hips' sway cancels

ROOT_HEADING = Rule(
    "root-heading",
    "clip",
    "note",
    summary="A clip that travels, or walks in place, faces away from the rig's forward.",
    explanation="An engine turns the character's root to steer it, so it walks off at that angle, "
    "and swings round in a blend with other clips. Hips and chest must both be turned, from the "
    "first frame on: a strafe, or a turn that starts out forwards, is no fault.",
    fix="Turn the whole clip with `iktools fix --select root-heading`, or turn its root about the "
    "vertical in Blender.",
    thresholds={"limit": Threshold(20.0, "deg", "the largest turn from the rig's forward")},
)


def facing_offset(clip: Measured) -> float:
    """Degrees to the left of the rig's forward that a travelling clip sets out facing; else 0."""
    if (readings := clip.readings) is None or readings.feet is None:
        return 0.0
    way = readings.feet.hips[::2] - readings.feet.hips[::2, :1]
    travels = vectors.length(way).max() >= _LEAST_TRAVEL * clip.meter.leg_length
    if not ((travels or clip.contacts.is_locomotion) and is_upright(clip)):
        return 0.0
    start = slice(int(clip.times.searchsorted(clip.times[0] + _FIRST_SECONDS)))
    parts = [it for it in (_above(clip, "leg"), _above(clip, "arm")) if it is not None]
    yaws = _yaws(clip, clip.of_limbs.world(start), parts)
    means = np.angle(np.exp(1j * yaws).sum(axis=1))
    # A strafe turns the hips further than the chest, and a turn starts out nearer to forward.
    least = min((*means, *yaws[:, 0]), key=abs)
    if abs(least) > 0.6 * abs(means[0]):
        return float(np.degrees(means[0]))
    return float(np.degrees(least)) if abs(least) > _PLAINLY_TURNED else 0.0


def turned_clips(clip: Measured) -> Iterator[Finding]:
    limit, degrees = ROOT_HEADING.threshold(clip.settings.thresholds), facing_offset(clip)
    if abs(degrees) > limit:
        line = clip.character.skeleton.lineage(_above(clip, "leg") or 0)
        yaws = _yaws(clip, clip.of_limbs.world(slice(1)), line)[:, 0]
        joint = line[int(np.abs(vectors.wrap_angle(np.diff(yaws, prepend=0.0))).argmax())]
        yield ROOT_HEADING.finding(
            f"The clip travels with {clip.name(joint)} turned {abs(degrees):.0f}° to the "
            f"{'left' if degrees > 0.0 else 'right'} of the rig's forward.",
            measured=abs(degrees),
            limit=limit,
            unit="deg",
            **clip.at(joint, clip.times[0], clip.times[-1], clip.times[0]),
        )


def face_forward(clip: Measured, faults: Sequence[Finding]) -> Iterator[Remedy]:
    body, degrees = carriers(clip.character, clip.joint_of(faults[0])), facing_offset(clip)
    way = float(vectors.length(clip.feet.hips - clip.feet.hips[:, :1]).max())
    max_move = np.radians(abs(degrees)) * way + clip.sweep(body[0], abs(degrees))
    yield Remedy("turning the clip", turned(clip.motion, body, -np.radians(degrees)), max_move)


def _above(clip: Measured, kind: str) -> int | None:
    """The lowest bone that all the legs, or all the arms, hang from."""
    roots = [limb.chain.joints[0] for limb in clip.meter.limbs if limb.kind == kind]
    return clip.character.skeleton.common_ancestor(roots)


def _yaws(clip: Measured, world: Floats, joints: list[int]) -> Floats:
    """The yaw of each joint from its rest pose (joints, frames), in radians."""
    left, rest = clip.character.body.left[:, None], clip.character.rig.rest_world[:, :, joints]
    inside = transforms.apply_to_vector(transforms.inverse(rest), left)
    carried = transforms.apply_to_vector(world[:, :, joints], inside)
    return vectors.angle_about(vectors.UP[:, None], left, carried)
