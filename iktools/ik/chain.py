"""A rigid chain with its root at the origin, as every solver sees it."""

from dataclasses import dataclass, replace

import numpy as np

from iktools.ik.limits import Hinge, Limit
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Floats, clamp


@dataclass(frozen=True, eq=False)
class Band:
    """A chain's reachable shell: the least and greatest distance (frames,) from root to tip."""

    near: Floats
    far: Floats

    def margin(self, distance: Floats) -> Floats:
        """How far inside the band `distance` lies; negative outside."""
        margin: Floats = np.minimum(self.far - distance, distance - self.near)
        return margin


def reachable_band(lengths: Floats) -> Band:
    """The band of a free chain. `lengths` is (segments, frames)."""
    far = lengths.sum(axis=0)
    # The longest segment sticks out by whatever the others cannot fold back.
    return Band(np.maximum(0.0, 2.0 * lengths.max(axis=0) - far), far)


def nearest_within(
    point: Floats, one: tuple[Floats, Floats], other: tuple[Floats, Floats]
) -> Floats:
    """The nearest point inside two spheres, each given as a centre (3, frames) and a radius.

    If they do not meet, it is a point in `other`.
    """
    (a, a_radius), (b, b_radius) = one, other
    in_a, in_b = a + vectors.cap(point - a, a_radius), b + vectors.cap(point - b, b_radius)
    # Else it lies on the circle in which the two spheres meet.
    apart, axis = vectors.length(b - a), vectors.unit(b - a)
    along = (apart**2 + a_radius**2 - b_radius**2) / (2.0 * apart + TINY)
    along = clamp(along, -a_radius, a_radius)
    outwards = vectors.unit(vectors.reject(point - a, axis)) * np.sqrt(a_radius**2 - along**2)
    on_rim = b + vectors.cap(a + axis * along + outwards - b, b_radius)
    nearest = np.where(vectors.length(in_b - a) <= a_radius * (1.0 + 1e-9), in_b, on_rim)
    return np.where(vectors.length(in_a - b) <= b_radius * (1.0 + 1e-9), in_a, nearest)


@dataclass(frozen=True, eq=False)
class Chain:
    """Joint j's frame is `frame[j − 1] × bases[j] × turns[j]`. A solver changes only the turns.

    An array may have one frame, which then stands for all.
    """

    bases: Floats  # (4, joints, frames)
    turns: Floats  # (4, joints, frames)
    offsets: Floats  # (3, joints, frames): to the next joint or the tip, in the joint's frame
    limits: tuple[Limit, ...]

    def __len__(self) -> int:
        return len(self.limits)

    @property
    def lengths(self) -> Floats:
        return vectors.length(self.offsets)

    @property
    def is_free(self) -> bool:
        return not any(self.limits)

    def turned(self, turns: Floats) -> "Chain":
        return replace(self, turns=turns)

    def frames(self) -> Floats:
        """(4, joints, frames)"""
        frames = quaternions.multiply(self.bases, self.turns)
        for joint in range(1, len(self)):
            frames[:, joint] = quaternions.multiply(frames[:, joint - 1], frames[:, joint])
        return frames

    def points(self, frames: Floats | None = None) -> Floats:
        """(3, joints + 1, frames): the root first and the tip last."""
        segments = quaternions.rotate(self.frames() if frames is None else frames, self.offsets)
        points = np.zeros((3, len(self) + 1, segments.shape[-1]))
        for joint in range(len(self)):
            np.add(points[:, joint], segments[:, joint], out=points[:, joint + 1])
        return points

    def legal(self) -> "Chain":
        """A copy with each turn clamped to its limit."""
        if self.is_free:
            return self
        turns = self.turns.copy()
        for joint, limit in enumerate(self.limits):
            if limit:
                turns[:, joint] = limit.project(turns[:, joint])
        return self.turned(turns)

    def following(self, points: Floats) -> "Chain":
        """A copy with each bone aimed at the next of `points`, as far as its limit allows.

        A limited joint also aims the tip, or a joint that turns about its own bone would never
        move.
        """
        if self.is_free:
            return self._swung_onto(points)
        turns = np.empty((4, len(self), points.shape[-1]))
        frame, position, tips = quaternions.IDENTITY, vectors.ZERO, self._tips_from_joints()
        for joint, limit in enumerate(self.limits):
            base = quaternions.multiply(frame, self.bases[:, joint])
            turn, offset = self.turns[:, joint], self.offsets[:, joint]
            lever, goal = offset, points[:, joint + 1] - position
            if limit:
                lever, goal = lever + tips[joint], goal + points[:, -1] - position
            current, wanted = quaternions.rotate(turn, lever), quaternions.unrotate(base, goal)
            turns[:, joint] = aimed(turn, current, wanted, limit)
            frame = quaternions.multiply(base, turns[:, joint])
            position = position + quaternions.rotate(frame, offset)
        return self.turned(turns)

    def _swung_onto(self, points: Floats) -> "Chain":
        """The fast path of `following` for free bones, which land exactly on their points."""
        turns, frame = np.empty((4, len(self), points.shape[-1])), quaternions.IDENTITY
        local = quaternions.multiply(self.bases, self.turns)
        for joint in range(len(self)):
            frame = quaternions.multiply(frame, local[:, joint])
            wanted = quaternions.unrotate(frame, points[:, joint + 1] - points[:, joint])
            swing = quaternions.between(self.offsets[:, joint], wanted)
            turns[:, joint] = quaternions.multiply(self.turns[:, joint], swing)
            frame = quaternions.multiply(frame, swing)
        return self.turned(turns)

    def _tips_from_joints(self) -> list[Floats]:
        """The tip (3, frames) in the frame of each joint."""
        tips = [self.offsets[:, -1]]
        for joint in range(len(self) - 1, 0, -1):
            local = quaternions.multiply(self.bases[:, joint], self.turns[:, joint])
            tips.append(self.offsets[:, joint - 1] + quaternions.rotate(local, tips[-1]))
        return tips[::-1]


def aimed(turn: Floats, current: Floats, wanted: Floats, limit: Limit) -> Floats:
    """`turn`, rotated so that `current` points along `wanted`. Both are in the joint's base."""
    if isinstance(limit, Hinge):
        angle = limit.angles(turn)[0] + vectors.angle_about(limit.axis, current, wanted)
        return limit.turn(limit.ranges[0].nearest(angle))
    turn = quaternions.multiply(quaternions.between(current, wanted), turn)
    return limit.project(turn) if limit else turn


def bulge(points: Floats) -> Floats:
    """(3, frames): how far, and which way, the inner joints stand off the line from root to tip."""
    inner = points[:, 1:-1].sum(axis=1) / max(points.shape[1] - 2, 1)
    return vectors.reject(inner - points[:, 0], vectors.unit(points[:, -1] - points[:, 0]))
