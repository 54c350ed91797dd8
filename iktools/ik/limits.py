"""Joint limits. Each acts on a *turn*: the joint's rotation away from rest, in its own frame."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, clamp

LimitKind = Literal["hinge", "swing", "twist"]


@dataclass(frozen=True)
class Range:
    kind: LimitKind
    low: float
    high: float

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def centre(self) -> float:
        return 0.5 * (self.low + self.high) if self.is_bounded else 0.0

    def nearest(self, angle: Floats) -> Floats:
        """The angle in the range that is the shortest turn away."""
        return clamp(vectors.wrap_angle(angle, self.centre), self.low, self.high)

    def excess(self, angle: Floats) -> Floats:
        return np.maximum(np.maximum(self.low - angle, angle - self.high), 0.0)


@dataclass(frozen=True, eq=False)
class Hinge:
    axis: Floats  # (3, 1), unit
    low: float = -math.inf
    high: float = math.inf
    rest_angle: float = 0.0  # what the rest pose measures on the scale of `low` and `high`
    preferred: float | None = None

    @property
    def ranges(self) -> tuple[Range, ...]:
        return (Range("hinge", self.low, self.high),)

    def angles(self, turn: Floats) -> tuple[Floats, ...]:
        """One (frames,) angle for each of `ranges`."""
        angle = quaternions.twist_angle(turn, self.axis) + self.rest_angle
        return (vectors.wrap_angle(angle, self.ranges[0].centre),)

    def turn(self, angle: Floats) -> Floats:
        return quaternions.about(self.axis, angle - self.rest_angle)

    def project(self, turn: Floats) -> Floats:
        """The nearest legal turn."""
        return self.turn(clamp(self.angles(turn)[0], self.low, self.high))

    def opened(self) -> "Hinge":
        """The same hinge with an unlimited range."""
        return Hinge(self.axis, rest_angle=self.rest_angle)


@dataclass(frozen=True, eq=False)
class Ball:
    """A cone around the bone's rest direction, and a twist about the bone."""

    axis: Floats  # (3, 1), unit, along the bone
    swing: float = math.inf
    twist_low: float = -math.inf
    twist_high: float = math.inf

    @property
    def ranges(self) -> tuple[Range, ...]:
        return Range("swing", 0.0, self.swing), Range("twist", self.twist_low, self.twist_high)

    def angles(self, turn: Floats) -> tuple[Floats, ...]:
        swing, twist = quaternions.swing_twist(turn, self.axis)
        return quaternions.angle(swing), vectors.wrap_angle(twist, self.ranges[1].centre)

    def project(self, turn: Floats) -> Floats:
        swing, twist = quaternions.swing_twist(turn, self.axis)
        legal_swing = quaternions.from_rotation_vector(
            vectors.cap(quaternions.to_rotation_vector(swing), self.swing)
        )
        legal_twist = quaternions.about(self.axis, self.ranges[1].nearest(twist))
        return quaternions.multiply(legal_swing, legal_twist)

    def opened(self) -> "Ball":
        return Ball(self.axis)


Limit = Hinge | Ball | None
