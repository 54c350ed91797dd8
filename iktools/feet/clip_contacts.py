"""Contact detection in a clip, whose ground has to be inferred: its speed, and each foot's slide.

`check` and `bake --lock-feet` both use this, so that they cannot disagree. Everything is in the
model's own space.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.feet import strides
from iktools.feet.clip_feet import ClipFeet, ClipKind
from iktools.feet.soles import sole_points
from iktools.feet.stance import SOLE
from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints
from iktools.maths.batches import true_runs
from iktools.rig.character import Character
from iktools.rig.limbs import Limb, limb_points
from iktools.rig.motion import Motion

PLANTED_HEIGHT = 0.02
"""A foot is planted within this share of the leg's length of its lowest point."""

_MOST_CRABBING = np.tan(np.radians(5.0))  # shipped gaits keep within half of this angle
_FITTING_PASSES = 6


@dataclass(frozen=True, eq=False)
class FootTracks:
    markers: Floats  # (3, 2, feet, frames): the ankle and the toe
    hips: Floats  # (3, frames): midway between the thighs
    leg_lengths: Floats  # (feet, frames)


@dataclass(frozen=True, eq=False)
class Footfall:
    """One contact of one foot with the ground."""

    foot: int
    frames: Ints  # in order; in a cycle they may run off the end and on from frame 0
    slide: float  # the furthest apart that the foot is in any two of them


@dataclass(frozen=True, eq=False)
class Contacts:
    """The foot contacts of a whole clip."""

    planted: Bools  # (feet, frames)
    still: Bools  # (feet, frames): in spells of standing still, where no ground passes
    paused: Bools  # (frames − 1,): the frame intervals in which a gait and its ground pause
    drift: Floats  # (3, feet, frames): the slide since the contact began, and 0 in the air
    footfalls: Sequence[Footfall]
    ground_velocity: Floats  # (3, 1) a second: backwards under an in-place gait, else 0
    up: Floats  # (3, 1)
    leg_length: float
    in_place: bool
    is_cycle: bool  # the feet end as they start, relative to the hips
    kind: ClipKind

    @property
    def is_locomotion(self) -> bool:
        return self.kind == "locomotion"

    @property
    def slide(self) -> float:
        """The longest slide of any contact."""
        return max((contact.slide for contact in self.footfalls), default=0.0)


def track_feet(legs: Sequence[Limb], world: Floats) -> FootTracks:
    """`world` is (3, 4, joints, frames). Tracks of successive chunks can be concatenated."""
    hips, _, lengths = limb_points(legs, world)
    return FootTracks(sole_points(legs, world)[:, SOLE], hips.mean(axis=1), lengths)


def contacts_of(motion: Motion, locomotion: bool = False) -> Contacts | None:
    """Detect a motion's contacts. Returns None for a body with no legs."""
    if not (legs := motion.character.legs):
        return None
    tracks = motion.measure(lambda world: track_feet(legs, world))
    return find_contacts(tracks, motion.times, motion.character, locomotion=locomotion)


def find_contacts(
    tracks: FootTracks,
    times: Floats,
    character: Character,
    height: float = PLANTED_HEIGHT,
    locomotion: bool = False,
) -> Contacts:
    """Detect contacts from the `tracks` of the character's legs. `times` need not be even.

    With `locomotion`, an in-place clip has a moving ground even if no gait is detected.
    """
    length, rest_up = float(tracks.leg_lengths.mean()) + TINY, character.body.up
    rest = track_feet(character.legs, character.neutral_rig.rest_world)
    at_rest = vectors.dot(rest_up[:, 0], rest.markers) / length
    tall = float(vectors.dot(rest_up, rest.hips)[0] / length - at_rest[0].min())
    markers, hips = tracks.markers / length, tracks.hips / length
    feet = ClipFeet(markers, hips, times, rest_up, at_rest, tall, height)
    planted, velocity, is_gait = _planted_feet(feet, feet.lift <= height, locomotion)
    slips = feet.slips(velocity) * feet.held(planted, bool(velocity.any()))
    footfalls, drift = footfalls_of(planted, slips * length, feet.is_cycle)
    slide = float(vectors.length(drift).max()) / length
    return Contacts(
        planted=planted,
        still=feet.still() & ~velocity.any(),
        paused=feet.paused(bool(velocity.any())) & is_gait,
        drift=drift,
        footfalls=footfalls,
        ground_velocity=velocity * length,
        up=feet.up,
        leg_length=length,
        in_place=feet.in_place,
        is_cycle=feet.is_cycle,
        kind="locomotion" if is_gait else feet.kind(planted, slide),
    )


def _planted_feet(feet: ClipFeet, low: Bools, locomotion: bool) -> tuple[Bools, Floats, bool]:
    """Which of the `low` feet are planted, the ground's velocity, and whether this is a gait."""
    steps, gaps, in_place, heading = feet.steps, feet.gaps, feet.in_place, feet.heading()
    if heading is None and in_place and locomotion:
        heading = strides.support_heading(steps[:, 0], feet.heights[0], low)
    planted, velocity = low, vectors.ZERO
    if len(gaps) and (heading is not None or not in_place):
        forwards = strides.hip_heading(feet.hip_steps, gaps) if heading is None else heading
        planted = low & ~strides.overtaking(steps[:, 0] - feet.hip_steps[:, None], forwards, gaps)
    if in_place and heading is not None:
        held = feet.held(planted, True)
        samples = held if held.any() else planted[:, 1:] | planted[:, :-1]  # a sprint only taps
        velocity = _ground_velocity(steps, gaps, samples, heading)
    if locomotion or feet.is_gait(planted, heading, velocity):
        return planted, velocity, True
    return (low if in_place else planted) & feet.on_floor(), vectors.ZERO, False


def _ground_velocity(steps: Floats, gaps: Floats, held: Bools, heading: Floats) -> Floats:
    """(3, 1): the steady velocity that leaves the planted feet with no slide on average."""
    feet, frames = np.nonzero(held)
    moves, seconds = steps[:, :, feet, frames], gaps[frames]
    velocity: Floats = moves.mean(axis=1).sum(axis=1, keepdims=True) / (seconds.sum() + TINY)
    for _ in range(_FITTING_PASSES):  # which marker is the slower depends on the answer
        slips = strides.slower(moves - velocity[:, None] * seconds)
        velocity = velocity + slips.sum(axis=1, keepdims=True) / (seconds.sum() + TINY)
    # Keep the velocity near the stride's heading, or it would absorb a sideways skid.
    aside = vectors.reject(velocity, heading)
    excess = vectors.length(aside) - _MOST_CRABBING * vectors.length(velocity - aside)
    return velocity - vectors.unit(aside) * max(float(excess[0]), 0.0)


def footfalls_of(planted: Bools, slips: Floats, is_cycle: bool) -> tuple[list[Footfall], Floats]:
    """Split `planted` into contacts, and sum `slips` into the drift (3, feet, frames) of each."""
    contacts, drift = [], np.zeros((3, *planted.shape))
    arriving = np.concatenate((drift[..., :1], slips), axis=-1)
    for foot, down in enumerate(planted):
        runs = [np.arange(run.start, run.stop) for run in true_runs(down)]
        if is_cycle and len(runs) > 1 and down[0] and down[-1]:
            runs = [*runs[1:-1], np.concatenate((runs[-1], runs[0]))]
        for frames in runs:
            drift[:, foot, frames] = path = np.cumsum(arriving[:, foot, frames], axis=-1)
            furthest = path[:, [vectors.length(path).argmax()]]
            contacts.append(Footfall(foot, frames, float(vectors.length(path - furthest).max())))
    return contacts, drift
