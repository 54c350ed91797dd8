"""Contact detection in a clip, whose ground has to be inferred: its speed, and each foot's slide.

`check` and `bake --lock-feet` both go by this, so that they cannot disagree. Everything is in the
model's own space.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from iktools.feet import strides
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

ClipKind = Literal["locomotion", "standing", "airborne", "other"]

# Lengths are shares of the leg's.
_NEAR_FLOOR = 0.08
_RAISED = 0.15
_LEAST_STANDING, _LEAST_CROUCH = 0.5, 0.3  # of the hips' height at rest
_LEAST_FLIGHT = 0.2  # of the clip's time
_WIDEST_STANCE = 0.35  # from the hips to between the feet; a seat puts them further
_BRIEFEST_REST = 0.09  # seconds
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
    still: Bools  # (feet, frames): in spells of standing still, where no ground passes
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
    """None for a body with no legs."""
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
    """`tracks` are those of the character's legs. `times` (frames,) increase, evenly or not.

    With `locomotion` the ground may move under a clip in place even if no gait can be made out.
    """
    feet = _Feet(tracks, times, character, height)
    steps, gaps, lift, in_place = feet.steps, feet.gaps, feet.lift, feet.in_place
    heading = feet.heading()
    if heading is None and in_place and locomotion:
        heading = strides.support_heading(steps[:, 0], feet.heights[0])
    planted = lift <= height
    if len(gaps) and (heading is not None or not in_place):
        forwards = strides.hip_heading(feet.hip_steps, gaps) if heading is None else heading
        planted &= ~strides.overtaking(steps[:, 0] - feet.hip_steps[:, None], forwards, gaps)
    held, velocity = feet.held(planted, True), vectors.ZERO
    if in_place and heading is not None:
        witnesses = held if held.any() else planted[:, 1:] | planted[:, :-1]  # a sprint only taps
        velocity = _ground_velocity(steps, gaps, witnesses, heading)
    is_gait = locomotion or feet.walk(planted, heading, velocity)
    if not is_gait:
        planted, velocity = (
            (lift <= height if in_place else planted) & feet.on_floor(),
            vectors.ZERO,
        )
    slips = feet.slips(velocity) * feet.held(planted, bool(velocity.any())) * feet.length
    footfalls, drift = footfalls_of(planted, slips, feet.is_cycle)
    kind = (
        "locomotion" if is_gait else feet.kind(planted, vectors.length(drift).max() / feet.length)
    )
    return Contacts(
        planted,
        feet.still() & ~velocity.any(),
        drift,
        footfalls,
        velocity * feet.length,
        feet.up,
        feet.length,
        in_place,
        feet.is_cycle,
        kind,
    )


class _Feet:
    """A clip's feet. Lengths are in legs, and a step is the level way from a frame to the next."""

    def __init__(
        self, tracks: FootTracks, times: Floats, character: Character, height: float
    ) -> None:
        self.length, self.gaps, self._height = (
            float(tracks.leg_lengths.mean()) + TINY,
            np.diff(times),
            height,
        )
        markers, hips = tracks.markers / self.length, tracks.hips / self.length
        self._legs = markers - hips[:, None, None]
        self.up = up = strides.clip_up(self._legs, character.body.up)
        self.heights, self._hips = vectors.dot(up[:, 0], markers), vectors.dot(up, hips)
        rest, rest_up = track_feet(character.legs, character.rig.rest_world), character.body.up
        self._at_rest = vectors.dot(rest_up[:, 0], rest.markers) / self.length
        self._tall = float(
            vectors.dot(rest_up, rest.hips)[0] / self.length - self._at_rest[0].min()
        )
        self._levels = strides.stance_levels(self.heights, self._at_rest, height)
        self.lift = (self.heights - self._levels).min(axis=0)
        self.steps = vectors.reject(np.diff(markers), up[:, :, None, None])
        self.hip_steps = vectors.reject(np.diff(hips), up)
        self.is_cycle = strides.is_cycle(self._legs)
        self.in_place = strides.is_in_place(self.hip_steps, self.is_cycle)
        self._halts = strides.halts(self.steps, self.gaps)

    def heading(self) -> Floats | None:
        """(3, 1) of the strides. Where long toes trail on the ground, the ankles show the swing."""
        if not strides.alternates(self.lift, self._height):
            return None
        lifts = self.lift, self.heights[0] - self._levels[0]
        headings = (strides.stride_heading(self.steps[:, 0], lift) for lift in lifts)
        return next((it for it in headings if it is not None), None)

    def held(self, planted: Bools, ground_passes: bool) -> Bools:
        """(feet, steps) within a contact. Next to the air, a foot barely down is not yet."""
        around = np.pad(planted, ((0, 0), (1, 1)), "edge")
        settled = planted & ((self.lift <= 0.5 * self._height) | (around[:, :-2] & around[:, 2:]))
        # Legs hold still outside their keys, and that is not a foot dragging on the ground.
        held: Bools = settled[:, 1:] & settled[:, :-1] & self.steps.any(axis=(0, 1, 2))
        held[:, strides.pause(self._halts, len(self.gaps))] &= not ground_passes
        return held

    def still(self) -> Bools:
        """(feet, frames). A foot that only turns round is not still."""
        slow = vectors.length(self.steps).min(axis=0) < strides.STILL_SPEED * self.gaps
        still = np.zeros(self.lift.shape, bool)
        for foot, steps in enumerate(slow):
            for run in true_runs(steps):
                still[foot, run.start : run.stop + 1] = self.gaps[run].sum() > _BRIEFEST_REST
        return still

    def slips(self, velocity: Floats) -> Floats:
        """(3, feet, steps), over a ground that passes at `velocity`."""
        return slower(self.steps - velocity[:, :, None, None] * self.gaps)

    def walk(self, planted: Bools, heading: Floats | None, velocity: Floats) -> bool:
        """Whether they take turns under an upright body that travels, or over a steady ground."""
        least = (_LEAST_STANDING if heading is None else _LEAST_CROUCH) * min(self._tall, 1.0)
        upright = strides.standing(self._legs, self.up, least)[planted.any(axis=0)].all()
        if not (upright and strides.alternates(self.lift, self._height)):
            return False
        if not self.in_place:
            return True
        if not (velocity.any() and strides.keeps_stepping(self._halts, self.gaps)):
            return False
        # Under a start, a stop or a turn in place the ground has no steady velocity.
        held = self.held(planted, True)
        return self.is_cycle or _feet_agree(self.slips(velocity) * held, self.gaps, held, velocity)

    def on_floor(self) -> Bools:
        """(feet, 1): those that come down on a floor: the rest pose's, or one that they show."""
        soles = self.heights.min(axis=0) - self._at_rest.min()
        lowest, levels = soles.min(axis=0), soles.min(axis=1, keepdims=True)
        reaches: Bools = levels < max(lowest.min(), 0.0) + _RAISED
        is_flat = (abs(soles) < 0.5 * self._height).mean(axis=1).max() > 0.35
        if is_flat or abs(lowest.min()) < _NEAR_FLOOR:
            return reaches
        # On a floor of their own the feet are level, and keep their height while the hips do not.
        low, middle = np.quantile(lowest, (0.1, 0.6))
        is_steady = middle - low < min(self._height, 0.15 * np.ptp(self._hips) + 0.002)
        level: Bools = levels < lowest.min() + _RAISED
        level &= is_steady and level.mean() > 0.5
        return level

    def kind(self, planted: Bools, slide: float) -> ClipKind:
        """Of a clip that is no locomotion."""
        if not planted.any():
            lies = self._hips.mean() - self._at_rest.min() < 0.6 * self._tall
            return "other" if lies and self.heights.min() > -_RAISED else "airborne"
        hips = self._hips - self._levels.min()
        flies = (self.lift.min(axis=0) > _NEAR_FLOOR) & (hips > self._tall + _NEAR_FLOOR)
        if (flies[1:] * self.gaps).sum() > _LEAST_FLIGHT * self.gaps.sum():
            return "airborne"
        stance = vectors.reject(self._legs[:, 0, planted.any(axis=1)].mean(axis=1), self.up)
        is_over_feet = (
            np.median(vectors.length(stance)) < _WIDEST_STANCE
            and hips.min() > _LEAST_CROUCH * self._tall
        )
        stays = planted.all(axis=1)
        # A foot that drags while the other steps is a lunge whose root motion was taken out.
        moves = np.cumsum(self.steps[:, 1], axis=-1)
        spread = vectors.length(np.ptp(moves, axis=1)).max(initial=0.0)
        is_rooted = spread < _WIDEST_STANCE if stays.all() else stays.any() and slide < _RAISED
        return "standing" if self.in_place and is_over_feet and is_rooted else "other"


def slower(steps: Floats) -> Floats:
    """(3, ...) of (3, 2, ...): a foot that rolls keeps its ankle or toe still."""
    ankle, toe = vectors.dot(steps, steps)
    return np.where(ankle <= toe, steps[:, 0], steps[:, 1])


def _ground_velocity(steps: Floats, gaps: Floats, held: Bools, heading: Floats) -> Floats:
    """(3, 1): the steady velocity that leaves the planted feet with no slide on average."""
    feet, frames = np.nonzero(held)
    moves, seconds = steps[:, :, feet, frames], gaps[frames]
    velocity: Floats = moves.mean(axis=1).sum(axis=1, keepdims=True) / (seconds.sum() + TINY)
    for _ in range(_FITTING_PASSES):  # which marker is the slower depends on the answer
        slips = slower(moves - velocity[:, None] * seconds)
        velocity = velocity + slips.sum(axis=1, keepdims=True) / (seconds.sum() + TINY)
    # The ground passes the way that the legs stride, or a sideways skid would be explained away.
    aside = vectors.reject(velocity, heading)
    excess = vectors.length(aside) - _MOST_CRABBING * vectors.length(velocity - aside)
    return velocity - vectors.unit(aside) * max(float(excess[0]), 0.0)


def _feet_agree(slips: Floats, gaps: Floats, held: Bools, velocity: Floats) -> bool:
    """Whether the ground passes under each foot at `velocity`, taking its contacts together."""
    ground_covered = vectors.length(velocity) * (gaps * held).sum(axis=-1)
    excess = vectors.length(slips.sum(axis=-1)) / (ground_covered + TINY)
    if len(held) > 2:  # forelegs and hind legs are seldom keyed to quite one speed
        return bool(held.any() and (excess < 3.0 * _SAME_SPEED).all())
    return bool(ground_covered.all() and (excess < _SAME_SPEED).all())


def footfalls_of(planted: Bools, slips: Floats, is_cycle: bool) -> tuple[list[Footfall], Floats]:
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
