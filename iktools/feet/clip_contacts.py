"""Contact detection in a clip, whose ground has to be inferred: its speed, and each foot's slide.

`check` and `bake --lock-feet` both go by this, so that they cannot disagree. Everything is in the
model's own space.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.feet import strides
from iktools.feet.soles import sole_points
from iktools.feet.stance import SOLE
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints
from iktools.maths.batches import true_runs
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.motion import Motion

PLANTED_HEIGHT = 0.02
"""A foot is planted within this share of the leg's length of its lowest point."""

_SAME_SPEED = 0.15  # of the ground's
_MOST_CRABBING = np.tan(np.radians(5.0))  # shipped gaits keep within half of this angle
_FITTING_PASSES = 6


@dataclass(frozen=True, eq=False)
class FootTracks:
    markers: Floats  # (3, 2, feet, frames): the ankle and the toe
    hips: Floats  # (3, frames): midway between the thighs
    leg_lengths: Floats  # (feet, frames)


@dataclass(frozen=True, eq=False)
class Footfall:
    """One foot's stay on the ground."""

    foot: int
    frames: Ints  # in order; in a cycle they may run off the end and on from frame 0
    slide: float  # the furthest apart that the foot is in any two of them


@dataclass(frozen=True, eq=False)
class Contacts:
    planted: Bools  # (feet, frames)
    drift: Floats  # (3, feet, frames): the slide since the contact began, and 0 in the air
    footfalls: Sequence[Footfall]
    ground_velocity: Floats  # (3, 1) a second: backwards under an in-place gait, else 0
    up: Floats  # (3, 1)
    leg_length: float
    in_place: bool
    is_cycle: bool  # the feet end as they start, relative to the hips
    is_locomotion: bool

    @property
    def slide(self) -> float:
        """The longest slide of any contact."""
        return max((contact.slide for contact in self.footfalls), default=0.0)


def track_feet(legs: Sequence[Limb], world: Floats) -> FootTracks:
    """`world` is (3, 4, joints, frames). Tracks of successive chunks can be concatenated."""
    hips, _, lengths = limb_points(legs, world)
    return FootTracks(sole_points(legs, world)[:, SOLE], hips.mean(axis=1), lengths)


def contacts_of(motion: Motion) -> Contacts | None:
    """None for a body with no legs."""
    if not (legs := motion.character.legs):
        return None
    tracks = motion.measure(lambda world: track_feet(legs, world))
    return find_contacts(tracks, motion.times, motion.character.body.up)


def find_contacts(
    tracks: FootTracks,
    times: Floats,
    rest_up: Floats = vectors.UP,
    height: float = PLANTED_HEIGHT,
    locomotion: bool = False,
) -> Contacts:
    """`times` (frames,) increase, evenly or not. `rest_up` is the body's up in its rest pose.

    With `locomotion` the ground may move under a clip in place even if no gait can be made out.
    """
    # Lengths are in legs from here on, and a step is the level way from one frame to the next.
    length = float(tracks.leg_lengths.mean()) + TINY
    legs = (tracks.markers - tracks.hips[:, None, None]) / length
    up = strides.clip_up(legs, rest_up)
    heights = vectors.dot(up[:, 0], tracks.markers) / length
    lift = (heights - heights.min(axis=-1, keepdims=True)).min(axis=0)
    steps = vectors.reject(np.diff(tracks.markers), up[:, :, None, None]) / length
    hip_steps, gaps = vectors.reject(np.diff(tracks.hips), up) / length, np.diff(times)
    is_cycle = strides.is_cycle(legs)
    in_place = strides.is_in_place(hip_steps, is_cycle)
    heading = strides.stride_heading(steps[:, 0], lift, height)
    if heading is None and in_place and locomotion:
        heading = strides.support_heading(steps[:, 0], heights[0])
    planted = lift <= height
    if len(gaps) and (heading is not None or not in_place):
        forwards = strides.hip_heading(hip_steps, gaps) if heading is None else heading
        planted &= ~strides.overtaking(steps[:, 0] - hip_steps[:, None], forwards)
    # A clip holds still before its first key, and that is not a foot dragging on the ground.
    held = _held_steps(planted, lift > 0.5 * height) & steps.any(axis=(0, 1, 2))
    velocity = vectors.ZERO
    if in_place and heading is not None:
        witnesses = held if held.any() else planted[:, 1:] | planted[:, :-1]  # a sprint only taps
        velocity = _ground_velocity(steps, gaps, witnesses, heading)
    slips = _slower(steps - velocity[:, :, None, None] * gaps) * held
    contacts, drift = _contacts(planted, slips * length, is_cycle)
    standing = strides.standing(legs, up)
    # Under a start, a stop or a turn in place the ground has no steady velocity.
    steady = heading is not None and (is_cycle or _feet_agree(slips, gaps, held, velocity))
    steps_upright = strides.alternates(lift, height) and bool(standing[planted.any(axis=0)].all())
    is_locomotion = locomotion or (steps_upright and (steady or not in_place))
    return Contacts(
        planted, drift, contacts, velocity * length, up, length, in_place, is_cycle, is_locomotion
    )


def _held_steps(planted: Bools, barely: Bools) -> Bools:
    """(feet, steps) within a contact. Next to the air, a foot that is `barely` down is not yet."""
    around = np.pad(planted, ((0, 0), (1, 1)), "edge")
    settled = planted & (~barely | (around[:, :-2] & around[:, 2:]))
    held: Bools = settled[:, 1:] & settled[:, :-1]
    return held


def _slower(steps: Floats) -> Floats:
    """(3, ...) of (3, 2, ...): a foot that rolls keeps its ankle or toe still."""
    ankle, toe = vectors.dot(steps, steps)
    return np.where(ankle <= toe, steps[:, 0], steps[:, 1])


def _ground_velocity(steps: Floats, gaps: Floats, held: Bools, heading: Floats) -> Floats:
    """(3, 1): the steady velocity that leaves the planted feet with no slide on average."""
    feet, frames = np.nonzero(held)
    moves, seconds = steps[:, :, feet, frames], gaps[frames]
    velocity: Floats = moves.mean(axis=1).sum(axis=1, keepdims=True) / (seconds.sum() + TINY)
    for _ in range(_FITTING_PASSES):  # which marker is the slower depends on the answer
        slips = _slower(moves - velocity[:, None] * seconds)
        velocity = velocity + slips.sum(axis=1, keepdims=True) / (seconds.sum() + TINY)
    # The ground passes the way that the legs stride, or a sideways skid would be explained away.
    aside = vectors.reject(velocity, heading)
    excess = vectors.length(aside) - _MOST_CRABBING * vectors.length(velocity - aside)
    return velocity - vectors.unit(aside) * max(float(excess[0]), 0.0)


def _feet_agree(slips: Floats, gaps: Floats, held: Bools, velocity: Floats) -> bool:
    """Whether the ground passes under each foot at `velocity`, taking its contacts together."""
    ground_covered = vectors.length(velocity) * (gaps * held).sum(axis=-1)
    return bool((vectors.length(slips.sum(axis=-1)) < _SAME_SPEED * ground_covered).all())


def _contacts(planted: Bools, slips: Floats, is_cycle: bool) -> tuple[list[Footfall], Floats]:
    contacts, drift = [], np.zeros((3, *planted.shape))
    arriving = np.concatenate((drift[..., :1], slips), axis=-1)
    for foot, down in enumerate(planted):
        stays = [np.arange(run.start, run.stop) for run in true_runs(down)]
        if is_cycle and len(stays) > 1 and down[0] and down[-1]:
            stays = [*stays[1:-1], np.concatenate((stays[-1], stays[0]))]
        for frames in stays:
            drift[:, foot, frames] = path = np.cumsum(arriving[:, foot, frames], axis=-1)
            furthest = path[:, [vectors.length(path).argmax()]]
            contacts.append(Footfall(foot, frames, float(vectors.length(path - furthest).max())))
    return contacts, drift
