"""A chain's freedoms as one column of angles a frame, with the tip's Jacobian.

Each joint is seen in a frame whose z is its hinge or its bone. A hinge is then one turn about z,
and any other joint a swing in x and y followed by that turn. The angles about z come first.
"""

import math
from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, clamp
from iktools.solvers.chain import Chain
from iktools.solvers.limits import Ball, Hinge


@dataclass(frozen=True, eq=False)
class JointSpace:
    links: Floats  # (3, 3, joints, frames): from each joint's frame to the one before
    offsets: Floats  # (3, joints, frames)
    low: Floats  # (freedoms, 1)
    high: Floats
    swinging: tuple[int, ...]  # the joints that are no hinges
    cones: tuple[float, ...]  # how far each of those may swing

    def swing_rows(self, index: int) -> slice:
        first = self.offsets.shape[1] + 2 * index
        return slice(first, first + 2)

    def within_limits(self, angles: Floats) -> Floats:
        angles = clamp(angles, self.low, self.high)
        for index, cone in enumerate(self.cones):
            if math.isfinite(cone):
                angles[self.swing_rows(index)] = vectors.cap(angles[self.swing_rows(index)], cone)
        return angles

    def without_blocked(self, jacobian: Floats, angles: Floats, step: Floats) -> Floats:
        """`jacobian` less the ways in which `step` would push a joint through its limit."""
        free: Bools = np.where(step > 0.0, angles < self.high, angles > self.low)
        jacobian = jacobian * free
        for index, cone in enumerate(self.cones):
            if math.isfinite(cone):
                rows = self.swing_rows(index)
                at_rim = vectors.length(angles[rows]) >= cone * (1.0 - 1e-9)
                outwards = vectors.unit(angles[rows])
                outwards *= at_rim & (vectors.dot(outwards, step[rows]) > 0.0)
                jacobian[:, rows] -= (jacobian[:, rows] * outwards).sum(axis=1)[:, None] * outwards
        return jacobian

    def points_and_jacobian(self, angles: Floats) -> tuple[Floats, Floats]:
        """(3, joints + 1, frames), and how the tip moves with each angle (3, freedoms, frames)."""
        joints, frames = self.offsets.shape[1], angles.shape[-1]
        cosines, sines = vectors.cosine_and_sine(angles[:joints])
        points, axes = np.zeros((3, joints + 1, frames)), np.empty((3, len(angles), frames))
        swing_of = {joint: self.swing_rows(index) for index, joint in enumerate(self.swinging)}
        frame = np.broadcast_to(self.links[:, :, 0], (3, 3, frames)).copy()
        for joint in range(joints):
            if joint:
                frame = _product(frame, self.links[:, :, joint])
            if rows := swing_of.get(joint):
                axes[:, rows] = _product(frame, _swing_axes(angles[rows]))
                frame = _product(frame, quaternions.to_matrix(_swing(angles[rows])))
            x, y, axes[:, joint] = frame[:, 0], frame[:, 1], frame[:, 2]
            x_sine = x * sines[joint]
            x *= cosines[joint]
            x += y * sines[joint]
            y *= cosines[joint]
            y -= x_sine
            np.einsum("ijf,jf->if", frame, self.offsets[:, joint], out=points[:, joint + 1])
            points[:, joint + 1] += points[:, joint]
        pivots = points[:, :-1]
        if self.swinging:
            pivots = points[:, [*range(joints), *np.repeat(self.swinging, 2)]]
        return points, vectors.cross(axes, points[:, -1:] - pivots)


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Converts between a chain's turns and its angles in `space`."""

    space: JointSpace
    alignments: Floats  # (4, joints, frames): from z to each joint's axis
    origins: Floats  # (4, joints, frames): the turn at which a joint's angles are zero

    def angles(self, turns: Floats) -> Floats:
        start = quaternions.multiply(self.origins, self.alignments)
        aligned = quaternions.relative(start, quaternions.multiply(turns, self.alignments))
        swings, twists = quaternions.swing_twist(aligned, vectors.Z[:, None])
        low, high = self.space.low[: len(twists)], self.space.high[: len(twists)]
        centres = 0.5 * (np.nan_to_num(low) + np.nan_to_num(high))
        rows = [quaternions.to_rotation_vector(swings[:, j])[:2] for j in self.space.swinging]
        return self.space.within_limits(
            np.concatenate([vectors.wrap_angle(twists, centres), *rows])
        )

    def turns(self, angles: Floats) -> Floats:
        turns = np.empty((4, self.origins.shape[1], angles.shape[-1]))
        swing_of = {joint: index for index, joint in enumerate(self.space.swinging)}
        for joint in range(turns.shape[1]):
            alignment = self.alignments[:, joint]
            turn = quaternions.about(quaternions.rotate(alignment, vectors.Z), angles[joint])
            if joint in swing_of:
                swing = _swing(angles[self.space.swing_rows(swing_of[joint])])
                swing[:3] = quaternions.rotate(alignment, swing[:3])
                turn = quaternions.multiply(
                    self.origins[:, joint], quaternions.multiply(swing, turn)
                )
            turns[:, joint] = turn
        return turns


def coordinates_of(chain: Chain) -> Coordinates:
    """A limited joint counts from rest, and a free one from the turn that it has in `chain`."""
    axes, origins, bounds, cones = [], [], [], {}
    for joint, limit in enumerate(chain.limits):
        axes.append(limit.axis if limit else vectors.unit_or(chain.offsets[:, joint], vectors.Y))
        origins.append(quaternions.IDENTITY if limit else chain.turns[:, joint])
        if isinstance(limit, Hinge):
            bounds.append((limit.low - limit.rest_angle, limit.high - limit.rest_angle))
        else:
            ball = limit or Ball(vectors.Y)
            bounds.append((ball.twist_low, ball.twist_high))
            cones[joint] = ball.swing
    low, high = np.array(bounds + [(-math.inf, math.inf)] * 2 * len(cones)).T[:, :, None]
    alignments = quaternions.between(vectors.Z[:, None], _stacked(axes))
    links = quaternions.multiply(chain.bases, quaternions.multiply(_stacked(origins), alignments))
    links[:, 1:] = quaternions.relative(alignments[:, :-1], links[:, 1:])
    offsets = quaternions.unrotate(alignments, chain.offsets)
    space = JointSpace(
        quaternions.to_matrix(links), offsets, low, high, tuple(cones), tuple(cones.values())
    )
    return Coordinates(space, alignments, _stacked(origins))


def _stacked(per_joint: list[Floats]) -> Floats:
    return np.stack(np.broadcast_arrays(*per_joint), axis=1)


def _product(a: Floats, b: Floats) -> Floats:
    product: Floats = np.einsum("ijf,jkf->ikf", a, b)
    return product


def _swing(swing_xy: Floats) -> Floats:
    return quaternions.from_rotation_vector(np.concatenate((swing_xy, np.zeros_like(swing_xy[:1]))))


def _swing_axes(swing_xy: Floats) -> Floats:
    """(3, 2, frames): the axes that the bone turns about as each swing angle grows."""
    angle = vectors.length(swing_xy) + TINY
    x, y = swing_xy / angle
    cosine, sine = vectors.cosine_and_sine(angle)
    across, along = sine / angle, (1.0 - cosine) / angle
    rest = 1.0 - across
    return np.array(
        (
            (across + rest * x * x, rest * x * y),
            (rest * x * y, across + rest * y * y),
            (-along * y, along * x),
        )
    )
