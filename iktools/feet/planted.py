"""When feet are planted, how fast the ground passes under a clip, and how far the feet slide.

`check` and `bake --lock-feet` both go by this, so that they cannot disagree. Everything is in the
model's own space.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Bools, Floats, Ints
from iktools.maths.batches import true_runs
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.pose import Marker, Pose
from iktools.rig.roles import SIDES

PLANTED_HEIGHT = 0.02
"""A foot is planted within this share of the leg's length of its lowest point."""

# These are shares of the leg's length too.
_LEAST_TRAVEL = 0.3  # by the hips, from the first frame to the last
_LEAST_CYCLE_TRAVEL = 0.1  # a cycle in place brings them back
_WIDEST_SWAY = 1.0  # hips that stray further travel, even if they return
_LEAST_STANDING = 0.5  # from the hips down to the lower foot
_LEAST_STRIDE = 0.15
_LEAST_SPEED = 0.3  # a second, for the hips to show a heading

_LEAST_COHERENCE = 0.7  # the share of all swinging that goes one way
_SAME_SPEED = 0.15


@dataclass(frozen=True)
class Foot:
    leg: BoneChain
    ankle: Marker
    toe: Marker  # the ankle again, where the rig has no toes


@dataclass(frozen=True, eq=False)
class FootTracks:
    markers: Floats  # (3, 2, feet, frames): the ankle and the toe
    hips: Floats  # (3, frames): midway between the thighs
    leg_lengths: Floats  # (feet, frames)


@dataclass(frozen=True, eq=False)
class Contact:
    """One foot's stay on the ground."""

    foot: int
    frames: Ints  # in order; in a cycle they may run off the end and on from frame 0
    slide: float  # the furthest apart that the foot is in any two of them


@dataclass(frozen=True, eq=False)
class Footing:
    planted: Bools  # (feet, frames)
    drift: Floats  # (3, feet, frames): the slide since the contact began, and 0 in the air
    contacts: Sequence[Contact]
    ground_velocity: Floats  # (3, 1) a second: backwards under an in-place gait, else 0
    up: Floats  # (3, 1)
    leg_length: float
    in_place: bool
    is_cycle: bool  # the feet end as they start, relative to the hips
    is_locomotion: bool

    @property
    def slide(self) -> float:
        """The longest slide of any contact."""
        return max((contact.slide for contact in self.contacts), default=0.0)


def find_feet(character: Character) -> list[Foot]:
    """The feet of the legs that the character has, left first."""
    feet = []
    for side in SIDES:
        if (leg := character.limbs.get(side + "leg")) is not None:
            ankle = leg.tip if leg.end is None else Marker(leg.end)
            toe = character.body.joint(side + "toebase")
            feet.append(Foot(leg, ankle, ankle if toe is None else Marker(toe)))
    return feet


def measure_footing(
    character: Character, pose: Pose, times: Floats, height: float = PLANTED_HEIGHT
) -> Footing | None:
    """The footing of a clip that was sampled at `times`, or None for a rig with no legs.

    Its feet are those of `find_feet`.
    """
    if not (feet := find_feet(character)):
        return None
    tracks = track_feet(feet, world_transforms(character.skeleton, pose))
    return find_footing(tracks, times, character.body.up, height)


def track_feet(feet: Sequence[Foot], world: Floats) -> FootTracks:
    """`world` is (3, 4, joints, frames). Tracks of successive chunks can be concatenated."""
    markers = [[it.position(world[:, :, it.joint]) for it in (f.ankle, f.toe)] for f in feet]
    legs = np.stack([foot.leg.points(world) for foot in feet], axis=2)
    lengths = segment_lengths(legs).sum(axis=0)
    return FootTracks(np.transpose(markers, (2, 1, 0, 3)), legs[:, 0].mean(axis=1), lengths)


def find_footing(
    tracks: FootTracks, times: Floats, rest_up: Floats = vectors.UP, height: float = PLANTED_HEIGHT
) -> Footing:
    """`times` (frames,) increase, evenly or not. `rest_up` is the body's up in its rest pose."""
    length = float(tracks.leg_lengths.mean()) + TINY
    legs = (tracks.markers - tracks.hips[:, None, None]) / length
    up = _clip_up(legs, rest_up)
    heights = vectors.dot(up[:, 0], tracks.markers) / length
    lift = (heights - heights.min(axis=-1, keepdims=True)).min(axis=0)
    steps = vectors.reject(np.diff(tracks.markers), up[:, :, None, None]) / length
    hip_steps, gaps = vectors.reject(np.diff(tracks.hips), up) / length, np.diff(times)
    is_cycle = _is_cycle(legs)
    in_place = _is_in_place(hip_steps, is_cycle)
    heading = _stride_heading(steps[:, 0], lift, height)
    planted = lift <= height
    if heading is not None or not in_place:
        forwards = _hip_heading(hip_steps, gaps) if heading is None else heading
        planted &= ~_overtaking(steps[:, 0] - hip_steps[:, None], forwards)
    # A clip holds still before its first key, and that is not a foot dragging on the ground.
    held = planted[:, 1:] & planted[:, :-1] & steps.any(axis=(0, 1, 2))
    treads = in_place and heading is not None
    velocity = _ground_velocity(steps, gaps, held) if treads else vectors.ZERO
    slips = _slower(steps - velocity[:, :, None, None] * gaps) * held
    contacts, drift = _contacts(planted, slips * length, is_cycle)
    standing = vectors.dot(up[:, 0], legs[:, 0]).min(axis=0) < -_LEAST_STANDING
    # Under a start, a stop or a turn in place the ground has no steady velocity.
    steady = treads and (is_cycle or _feet_agree(slips, gaps, held, velocity))
    steps_upright = _alternates(lift, height) and bool(standing[planted.any(axis=0)].all())
    is_locomotion = steps_upright and (steady or not in_place)
    return Footing(
        planted, drift, contacts, velocity * length, up, length, in_place, is_cycle, is_locomotion
    )


# From here on lengths are in legs, and a step is the level way from one frame to the next.


def _clip_up(legs: Floats, rest_up: Floats) -> Floats:
    """A body that lies on its back at rest is often stood up by its clips."""
    down = legs.mean(axis=(1, 2, 3))
    return rest_up if down @ rest_up[:, 0] < down[1] else vectors.UP


def _is_cycle(legs: Floats) -> bool:
    """Many loops leave out the frame that repeats the first, so a step's worth may be missing."""
    longest_step = vectors.length(np.diff(legs)).max(initial=0.0)
    seam = vectors.length(legs[..., -1] - legs[..., 0]).max()
    return bool(seam <= min(longest_step, _LEAST_TRAVEL) + PLANTED_HEIGHT)


def _is_in_place(hip_steps: Floats, is_cycle: bool) -> bool:
    travel = vectors.length(hip_steps.sum(axis=1))
    furthest = vectors.length(hip_steps.cumsum(axis=1)).max(initial=0.0)
    least = _LEAST_CYCLE_TRAVEL if is_cycle else _LEAST_TRAVEL
    return bool(travel <= least and furthest <= _WIDEST_SWAY)


def _alternates(lift: Floats, height: float) -> bool:
    """Whether each foot in its turn is in the air while the other is down."""
    return len(lift) == 2 and bool(((lift <= height) & (lift[::-1] > height)).any(axis=1).all())


def _stride_heading(steps: Floats, lift: Floats, height: float) -> Floats | None:
    """(3, 1): the way in which the higher foot passes the lower, if both feet keep to one.

    It compares one foot with the other, so no sliding of the whole body can hide a walk.
    """
    if not _alternates(lift, height):
        return None
    higher = lift[0] - lift[1]
    higher = higher[1:] + higher[:-1]
    passing = (steps[:, 0] - steps[:, 1]) * np.sign(higher)
    weighted = passing * np.abs(higher)
    total = weighted.sum(axis=1, keepdims=True)
    heading = vectors.unit(total)
    gained = vectors.dot(heading, passing)
    strides = min(gained[higher > 0.0].sum(), gained[higher < 0.0].sum())
    coherent = vectors.length(total)[0] > _LEAST_COHERENCE * vectors.length(weighted).sum()
    return heading if coherent and strides > _LEAST_STRIDE else None


def _hip_heading(hip_steps: Floats, gaps: Floats) -> Floats:
    """(3, steps), zero while the body stands."""
    return vectors.unit_or(hip_steps, vectors.ZERO, _LEAST_SPEED * gaps)


def _overtaking(steps_from_hips: Floats, forwards: Floats) -> Bools:
    """(feet, frames) in which a foot swings forwards under the body, however low it skims."""
    gains = vectors.dot(forwards[:, None], steps_from_hips)
    ahead = (gains > 0.0) & (gains >= gains.max(axis=0))
    swinging: Bools = np.hstack((ahead[:, :1], ahead)) & np.hstack((ahead, ahead[:, -1:]))
    return swinging


def _slower(steps: Floats) -> Floats:
    """(3, feet, steps) of (3, 2, feet, steps): a foot that rolls keeps its ankle or toe still."""
    ankle, toe = vectors.dot(steps, steps)
    return np.where(ankle <= toe, steps[:, 0], steps[:, 1])


def _ground_velocity(steps: Floats, gaps: Floats, held: Bools) -> Floats:
    """(3, 1): the steady velocity that leaves the planted feet with no slide on average."""
    seconds = float((gaps * held).sum()) + TINY
    velocity: Floats = (steps.mean(axis=1) * held).sum(axis=(1, 2)) / seconds
    for _ in range(4):  # which marker is the slower depends on the answer
        slips = _slower(steps - velocity[:, None, None, None] * gaps)
        velocity = velocity + (slips * held).sum(axis=(1, 2)) / seconds
    return velocity[:, None]


def _feet_agree(slips: Floats, gaps: Floats, held: Bools, velocity: Floats) -> bool:
    """Whether the ground passes under each foot at `velocity`, taking its contacts together."""
    ground_covered = vectors.length(velocity) * (gaps * held).sum(axis=-1)
    return bool((vectors.length(slips.sum(axis=-1)) < _SAME_SPEED * ground_covered).all())


def _contacts(planted: Bools, slips: Floats, is_cycle: bool) -> tuple[list[Contact], Floats]:
    contacts, drift = [], np.zeros((3, *planted.shape))
    arriving = np.concatenate((drift[..., :1], slips), axis=-1)
    for foot, down in enumerate(planted):
        stays = [np.arange(run.start, run.stop) for run in true_runs(down)]
        if is_cycle and len(stays) > 1 and down[0] and down[-1]:
            stays = [*stays[1:-1], np.concatenate((stays[-1], stays[0]))]
        for frames in stays:
            drift[:, foot, frames] = path = np.cumsum(arriving[:, foot, frames], axis=-1)
            furthest = path[:, [vectors.length(path).argmax()]]
            contacts.append(Contact(foot, frames, float(vectors.length(path - furthest).max())))
    return contacts, drift
