"""Whether two clips move their rigs alike.

A new rest pose or new bone axes are reported once, and not again for every clip. So a bone counts
as unchanged if it matches in any one space: local or world, absolute or relative to rest.
"""

from dataclasses import dataclass

import numpy as np

from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.errors import located, quoted
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms
from iktools.rig.motion import DEFAULT_FPS, Motion, times_of_keys
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES

_AFTER_KEY = 1e-4  # seconds, so that both clips have taken a STEP that is keyed a hair apart
_SAME_DEGREES = 1.0  # compressed keys are off by a tenth of this
_SAME_PLACE = 0.002  # of the rig's size
_SAME_SCALE = 0.01
_WORDING = ("is turned by {:.0f}°", "is moved by {:.3g} m", "is scaled by {:.0%}")  # as in `_gaps`
_NO_SCALE = 1e-4  # a bone that is hidden by scaling it away


@dataclass(frozen=True)
class Difference:
    joint: int  # of the old rig
    time: float
    words: str


def motion_difference(pairing: Pairing, old: Clip, new: Clip) -> Difference | None:
    """The largest difference that is more than noise."""
    if not pairing.bones:
        return None
    with located(f"clip {quoted(old.label)}"):
        times = times_of_keys([*old.tracks, *new.tracks], DEFAULT_FPS) + _AFTER_KEY
    olds, news = list(pairing.bones), list(pairing.bones.values())
    noise = np.array((_SAME_DEGREES, _SAME_PLACE * pairing.size, _SAME_SCALE))
    largest, found = 1.0, None
    motions = Motion.sampling(pairing.old, old, times), Motion.sampling(pairing.new, new, times)
    for part, pose in motions[0].chunks():
        poses = pose, motions[1].pose(part)
        if _have_same_keys(poses, olds, news):
            continue
        before = _in_spaces(pairing.old.skeleton, poses[0], olds, transforms.IDENTITY)
        after = _in_spaces(pairing.new.skeleton, poses[1], news, pairing.overlay)
        gaps = _gaps(before, after)
        excess = gaps / noise[:, None, None]
        worst = kind, row, frame = np.unravel_index(excess.argmax(), excess.shape)
        if excess[worst] > largest:
            wording = _WORDING[kind]
            largest = excess[worst]
            found = Difference(olds[row], float(times[part][frame]), wording.format(gaps[worst]))
    return found


def _have_same_keys(poses: tuple[Pose, Pose], olds: list[int], news: list[int]) -> bool:
    """Most clips of a new export are untouched, and this is the quick way to tell."""
    parts = (
        (getattr(poses[0], part)[:, olds], getattr(poses[1], part)[:, news]) for part in PROPERTIES
    )
    return all(np.array_equal(before, after) for before, after in parts)


@dataclass(frozen=True, eq=False)
class _InSpaces:
    """A pose in each of those spaces. Arrays are (components, spaces, bones, frames)."""

    rotations: Floats
    places: Floats  # in world units
    scales: Floats


def _in_spaces(skeleton: Skeleton, pose: Pose, bones: list[int], placement: Floats) -> _InSpaces:
    rest = skeleton.rest
    world, rest_world = (world_transforms(skeleton, it, placement) for it in (pose, rest))
    parents = [skeleton.parents[bone] for bone in bones]  # NO_PARENT, the last, is the placement
    above = np.concatenate((rest_world, placement[:, :, None]), axis=2)[:, :, parents]
    world, rest_world = world[:, :, bones], rest_world[:, :, bones]
    local, translation = pose.rotation[:, bones], pose.translation[:, bones]
    rotations = (
        local,
        quaternions.relative(rest.rotation[:, bones], local),
        turned := transforms.rotation_of(world),
        quaternions.multiply(turned, quaternions.inverse(transforms.rotation_of(rest_world))),
    )
    places = (
        translation * transforms.mean_scale(above),
        transforms.apply_to_vector(above, translation - rest.translation[:, bones]),
        world[:, 3],
    )
    scale = np.abs(pose.scale[:, bones])
    scales = (scale, np.sort(scale / (np.abs(rest.scale[:, bones]) + 1e-30), axis=0))
    return _InSpaces(*(np.stack(spaces, axis=1) for spaces in (rotations, places, scales)))


def _gaps(before: _InSpaces, after: _InSpaces) -> Floats:
    """Differences (3, bones, frames) in degrees, length and ratio, each in its best space."""
    turns = np.degrees(quaternions.angle(quaternions.relative(before.rotations, after.rotations)))
    moves = vectors.length(after.places - before.places)
    scalings = np.abs(after.scales - before.scales) / (
        np.maximum(before.scales, after.scales) + _NO_SCALE
    )
    rows = np.arange(turns.shape[1])
    gaps = (turns, moves, scalings.max(axis=0))
    return np.array([gap[gap.max(axis=-1).argmin(axis=0), rows] for gap in gaps])
