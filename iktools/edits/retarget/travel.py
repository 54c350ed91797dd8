"""A body's travel over the ground, and the root motion that may carry it."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from iktools.edits.retarget.pairing import SAME_LENGTH, RolePairing
from iktools.edits.retarget.pose import Puppet, source_turns
from iktools.edits.retarget.space import CharacterSpace, subsampled
from iktools.maths import batches, quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats, spread
from iktools.maths.filters import moving_mean
from iktools.rig.humanoid import Humanoid
from iktools.rig.kinematics import world_rotations, world_transform, world_transforms
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose
from iktools.rig.skeleton import nearest_above

# In leg lengths.
_FAR_OFF_THE_FLOOR = 0.25
_LEAST_TRAVEL = 0.1
_WIDEST_SWAY = 0.3
_STRIDE_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class SourceClip:
    """A source motion, with its floor's height and any travel that is to be removed."""

    motion: Motion
    space: CharacterSpace
    floor: float  # how far it stands over the floor of its space
    in_place: bool
    travel: Floats  # (3, frames), or one frame of zeros

    @classmethod
    def of(
        cls, motion: Motion, space: CharacterSpace, in_place: bool, carrier: "Carrier"
    ) -> "SourceClip":
        """On the same build, a motion that is nearly on its floor stays just as it is.

        So does one on Y = 0, where both bodies rest equally far off that.
        """
        floor, leg = space.floor_of(motion), space.t_pose.body.length_of("leg")
        own, other = space.origin[1, 0], carrier.space.origin[1, 0] / carrier.pairing.scale
        gap = min(abs(floor), max(abs(floor + own), abs(own - other)))
        if carrier.pairing.is_same_build and gap <= _FAR_OFF_THE_FLOOR * leg:
            floor = 0.0
        travel = travel_of(motion, space) if in_place else vectors.ZERO
        return cls(motion, space, floor, in_place, travel)

    @property
    def wanders(self) -> bool:
        """Whether the travel that is taken off turns or halts, so that no one speed restores it."""
        times, leg = self.motion.times, self.space.t_pose.body.length_of("leg")
        start, end = self.travel[:, :1], self.travel[:, -1:]
        steady = start + (end - start) * ((times - times[0]) / (np.ptp(times) + TINY))
        return bool(vectors.length(self.travel - steady).max() > _LEAST_TRAVEL * leg + TINY)


class Carrier:
    """Puts source clips on the target, with travel and height scaled by the legs' ratio."""

    def __init__(self, pairing: RolePairing, space: CharacterSpace) -> None:
        self.pairing, self.space = pairing, space
        self._joints, turns = list(pairing.links), pairing.turns.copy()
        given, wanted = pairing.source.body.root, pairing.target.body.root
        self.roots = None if given is None or wanted is None else (given, wanted)
        if self.roots:
            turns[:, self.roots[1]] = quaternions.inverse(space.axes)
        driven = [*self._joints, *(self.roots or ())[1:]]
        self.puppet = Puppet(pairing.target.body, driven, turns, space.axes)

    def turn(self, take: SourceClip) -> Floats:
        """(4, 1): from the source's space to the target's."""
        return quaternions.multiply(self.space.axes, quaternions.inverse(take.space.axes))

    def carry(self, take: SourceClip) -> Motion:
        target, source = self.pairing.target.body.character, take.motion
        resting = Motion.of_poses(target, source.times, target.skeleton.rest, source.name)
        loose = self._translated(source) if self.pairing.is_same_build else {}
        return resting.edited(lambda _, frames: self._pose(take, frames, loose))

    def _translated(self, motion: Motion) -> dict[int, int]:
        """The partners of the joints that `motion` moves by more than their parents' turns."""
        pairing, skeleton = self.pairing, motion.skeleton
        partners = {joint: link.first for joint, link in pairing.links.items()}
        ends = list(partners.values())
        led = nearest_above(skeleton, {*ends, *(self.roots or ())[:1]})
        starts = [led[skeleton.parents[it]] for it in ends]

        def offsets(world: Floats) -> Floats:
            world = np.dstack((world, spread(transforms.IDENTITY[:, :, None], world.shape[-1])))
            ways = world[:, 3, ends] - world[:, 3, starts]
            return quaternions.unrotate(transforms.rotation_of(world[:, :, starts]), ways)

        moves = subsampled(motion).measure(offsets) - offsets(motion.character.rig.rest_world)
        is_moved = vectors.length(moves).max(axis=1) > SAME_LENGTH * pairing.size
        found = dict(compress(partners.items(), is_moved))
        found |= {it: partners[it] for it in self.puppet.riders if it in partners}
        pelvis = pairing.target.body.pelvis[0]
        return found | {pelvis: partners[pelvis]} if found.keys() - {pelvis} else {}

    def _pose(self, take: SourceClip, frames: Frames, loose: dict[int, int]) -> Pose:
        pairing, space, pose = self.pairing, take.space, take.motion.pose(frames)
        body, turn = pairing.source.body, self.turn(take)
        given = _centre(body, pose)
        local = quaternions.unrotate(space.axes, given - batches.take(take.travel, frames))
        local = (local - space.origin - vectors.UP * take.floor) * pairing.scale
        if pairing.is_same_build:
            # Two rests that stand equally high agree on the floor, whatever was guessed of each.
            at_rest, planted = space.ankle_heights * pairing.scale - self.space.ankle_heights
            local[1] += planted * (abs(at_rest) < SAME_LENGTH * pairing.size * pairing.scale)
        centre = quaternions.rotate(self.space.axes, self.space.origin + local)
        turns, places = source_turns(pairing, self._joints, pose, space.axes), {}
        if loose:
            ways = world_transforms(body.skeleton, pose)[:, 3] - given[:, None]
            ways = quaternions.rotate(turn[:, None], ways) * pairing.scale
            places = {joint: centre + ways[:, partner] for joint, partner in loose.items()}
        if self.roots:
            yaw, shift = _root_motion(body, self.roots[0], pose, space.up)
            shift = quaternions.rotate(turn, shift) * pairing.scale * (not take.in_place)
            places[self.roots[1]] = pairing.target.body.rest[:, self.roots[1]] + shift
            turns = np.hstack((turns, quaternions.about(vectors.UP, yaw)[:, None]))
        return self.puppet.posed(turns, centre, places)


def _centre(body: Humanoid, pose: Pose) -> Floats:
    """(3, frames): midway between the thighs."""
    joints = body.both("upleg") or [body.hips]
    places = [world_transform(body.skeleton, pose, it)[:, 3] for it in joints]
    middle: Floats = 0.5 * (places[0] + places[-1])
    return middle


def _root_motion(body: Humanoid, root: int, pose: Pose, up: Floats) -> tuple[Floats, Floats]:
    """How far the root has turned about the vertical, and moved."""
    skeleton = body.skeleton
    now, rest = (world_rotations(skeleton, it, [root])[:, 0] for it in (pose, skeleton.rest))
    yaw = quaternions.twist_angle(quaternions.multiply(now, quaternions.inverse(rest)), up)
    place = world_transform(skeleton, pose, root)[:, 3]
    return yaw, place - body.rest[:, root]


def travel_of(motion: Motion, space: CharacterSpace) -> Floats:
    """The horizontal travel (3, frames) to subtract to put the motion in place.

    Straight travel is removed at a steady speed, which keeps each step's surge and closes a loop.
    Travel that turns or halts is the path of the hips, averaged over a stride.
    """
    body, times = space.t_pose.body, motion.times
    parts = ((_centre(body, pose), pose.frames) for _, pose in motion.chunks())
    path = vectors.reject(batches.gather(parts, len(times)) - body.centre(body.rest), space.up)
    leg, seconds = body.length_of("leg") or body.length_of("arm"), float(np.ptp(times)) + TINY
    way = path[:, -1:] - path[:, :1]
    way *= vectors.length(way) > _LEAST_TRAVEL * leg
    travel: Floats = way * ((times - times[0]) / seconds)
    sway = path - travel
    if vectors.length(sway - sway.mean(axis=1, keepdims=True)).max() > _WIDEST_SWAY * leg:
        side = round(0.5 * _STRIDE_SECONDS * len(times) / seconds)
        padded = np.pad(sway, ((0, 0), (side, side)), "reflect", reflect_type="odd")
        travel += np.array([moving_mean(it, side)[side : side + len(times)] for it in padded])
    elif way.any() or vectors.length(sway).min() > _WIDEST_SWAY * leg:
        travel += sway.mean(axis=1, keepdims=True)
    return travel
