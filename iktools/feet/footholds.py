"""A locked foot's anchor on a support, and the record of what locks do to a foot over time."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from iktools.feet.ground import NO_SUPPORT, Ground
from iktools.feet.stance import MARKER, Stance, yaw_of
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints, spread


@dataclass(frozen=True, eq=False)
class Foothold:
    """An anchor, in its support's own space so that the foot rides a moving platform."""

    support: int
    anchor: Floats  # (3, 1)
    heading: Floats  # (3, 1)


@dataclass(frozen=True, eq=False)
class Steps:
    """The offsets that locking or the gait adds to feet.

    Arrays end in (frames,) or (legs, frames).
    """

    shift: Floats  # ([x, z, yaw], ...): from where the clip has the foot
    to_tread: Floats  # ([x, z], ...): the part of that which fits it to a stair
    lift: Floats
    support: Ints  # of the anchor; NO_SUPPORT while the foot is free
    anchor: Floats  # (3, ...)
    dragged: Floats  # how far off its anchor the foot was pulled, in the frame that it let go
    skid: Floats  # ([x, z], ...): the usual velocity of the animated foot over its support
    skating: Bools  # down, and for the most part too fast to lock

    @property
    def locked(self) -> Bools:
        locked: Bools = self.support != NO_SUPPORT
        return locked

    def of_leg(self, leg: int) -> "Steps":
        """One leg's arrays, as views that can be written to."""
        return Steps(*(getattr(self, it.name)[..., leg, :] for it in fields(self)))


def no_steps(*shape: int) -> Steps:
    return Steps(
        shift=np.zeros((3, *shape)),
        to_tread=np.zeros((2, *shape)),
        lift=np.zeros(shape),
        support=np.full(shape, NO_SUPPORT),
        anchor=np.zeros((3, *shape)),
        dragged=np.zeros(shape),
        skid=np.zeros((2, *shape)),
        skating=np.zeros(shape, dtype=bool),
    )


class Foot:
    """One foot over a whole simulation. Locking and the gait write their results to its `steps`."""

    def __init__(self, stance: Stance, ground: Ground, steps: Steps) -> None:
        """`stance` and `steps` hold this leg only."""
        self.stance = stance
        self.ground = ground
        self.marker = stance.points[:, MARKER, 0]
        self.length = stance.leg_length[0]
        self.frames = len(self.length)
        self.free = np.array((self.marker[0], self.marker[2], stance.heading))
        self.steps = steps

    def hold_at(self, frame: int, shift: Floats) -> Foothold:
        """The anchor under the foot, when it is offset by `shift` (3,) from its animated place."""
        now = np.array([frame])
        x, z, yaw = self.free[:, frame] + shift
        ground, point = self.ground.during(now), np.array([[x], [self.marker[1, frame]], [z]])
        hits = batches.take(self.stance, now).ground_under(ground, point[:, None])
        if hits.hit.item():
            point[1] = hits.height.item() + self.stance.rest_heights[MARKER, 0, frame]
        to_local = transforms.inverse(ground.transforms_of(hits.support[0]))
        heading = transforms.apply_to_vector(
            to_local, np.array([[np.cos(yaw)], [0], [-np.sin(yaw)]])
        )
        return Foothold(hits.support.item(), transforms.apply_to_point(to_local, point), heading)

    def held(self, hold: Foothold, frames: Ints) -> tuple[Floats, Floats]:
        """The shift (3, frames) that keeps the foot on `hold`, and the anchor in the world."""
        to_world = transforms.IDENTITY
        if hold.support != NO_SUPPORT:
            to_world = batches.take(self.ground.supports[hold.support].to_world, frames)
        anchor = transforms.apply_to_point(to_world, hold.anchor)
        yaw = yaw_of(transforms.apply_to_vector(to_world, hold.heading))
        shift = np.array((anchor[0], anchor[2], yaw)) - self.free[:, frames]
        shift[2] = vectors.wrap_angle(shift[2])
        return shift, spread(anchor, len(frames))

    def plant(self, hold: Foothold, frames: Ints) -> None:
        self.steps.shift[:, frames] = self.held(hold, frames)[0]
        self.steps.support[frames] = hold.support
        self.steps.anchor[:, frames] = hold.anchor


def first_frame(test: Callable[[Ints], Bools], start: int, stop: int) -> int:
    """The first frame from `start` that passes `test`, else `stop`. It looks in growing batches."""
    size = 64
    while start < stop:
        passed = test(np.arange(start, min(start + size, stop)))
        if passed.any():
            return start + int(passed.argmax())
        start, size = start + size, 2 * size
    return stop
