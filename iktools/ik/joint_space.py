"""A chain's freedoms as one column of angles a frame, with the tip's Jacobian.

Each joint is seen in a frame whose z is its hinge or its bone. A hinge is then one turn about z,
and any other joint a swing in x and y followed by that turn. The angles about z come first.
"""

import math
from dataclasses import dataclass

import numpy as np

from iktools.ik.chain import Chain
from iktools.ik.limits import Ball, Hinge
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Bools, Floats, clamp, column


@dataclass(frozen=True, eq=False)
class JointSpace:
    links: Floats  # (3, 3, joints, frames): from each joint's frame to the one before
    offsets: Floats  # (3, joints, frames)
    low: Floats  # (freedoms, 1)
    high: Floats
    swinging: tuple[int, ...]  # the joints that are no hinges
    cones: Floats  # (swinging, 1): how far each of those may swing

    def swings(self, rows: Floats) -> Floats:
        """A view (2, swinging, ...) of the rows of (freedoms, ...) that are swings in x and y."""
        swings = rows[self.offsets.shape[1] :]
        return swings.reshape(len(self.swinging), 2, *rows.shape[1:]).swapaxes(0, 1)

    @property
    def _has_cones(self) -> bool:
        return bool(self.swinging) and bool(np.isfinite(self.cones).any())

    def within_limits(self, angles: Floats) -> Floats:
        angles = clamp(angles, self.low, self.high)
        if self._has_cones:
            self.swings(angles)[:] = vectors.cap(self.swings(angles), self.cones)
        return angles

    def without_blocked(self, jacobian: Floats, angles: Floats, step: Floats) -> Floats:
        """`jacobian`, without the directions in which `step` would push a joint past its limit."""
        free: Bools = np.where(step > 0.0, angles < self.high, angles > self.low)
        jacobian = jacobian * free
        if self._has_cones:
            at_rim = vectors.length(self.swings(angles)) >= self.cones * (1.0 - 1e-9)
            outwards = vectors.unit(self.swings(angles))
            outwards *= at_rim & (vectors.dot(outwards, self.swings(step)) > 0.0)
            moves = self.swings(jacobian.swapaxes(0, 1))
            moves[:] = vectors.reject(moves, outwards[:, :, None])
        return jacobian

    def points_and_jacobian(self, angles: Floats) -> tuple[Floats, Floats]:
        """(3, joints + 1, frames), and how the tip moves with each angle (3, freedoms, frames)."""
        joints, frames = self.offsets.shape[1], angles.shape[-1]
        cosines, sines = vectors.cosine_and_sine(angles[:joints])
        points, axes = np.zeros((3, joints + 1, frames)), np.empty((3, len(angles), frames))
        swing_of = {joint: index for index, joint in enumerate(self.swinging)}
        if swing_of:
            swing_axes = _swing_axes(self.swings(angles))
            swung = quaternions.to_matrix(_swing(self.swings(angles)))
        frame = np.broadcast_to(self.links[:, :, 0], (3, 3, frames)).copy()
        for joint in range(joints):
            if joint:
                frame = _product(frame, self.links[:, :, joint])
            if (index := swing_of.get(joint)) is not None:
                row = joints + 2 * index
                axes[:, row : row + 2] = _product(frame, swing_axes[:, :, index])
                frame = _product(frame, swung[:, :, index])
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
        angles = np.empty((len(self.space.low), twists.shape[-1]))
        angles[: len(twists)] = vectors.wrap_angle(twists, centres)
        if swinging := list(self.space.swinging):
            self.space.swings(angles)[:] = quaternions.to_rotation_vector(swings[:, swinging])[:2]
        return self.space.within_limits(angles)

    def turns(self, angles: Floats) -> Floats:
        axes = quaternions.rotate(self.alignments, vectors.Z[:, None])
        turns = quaternions.about(axes, angles[: axes.shape[1]])
        if swinging := list(self.space.swinging):
            swing = _swing(self.space.swings(angles))
            swing[:3] = quaternions.rotate(self.alignments[:, swinging], swing[:3])
            swung = quaternions.multiply(swing, turns[:, swinging])
            turns[:, swinging] = quaternions.multiply(self.origins[:, swinging], swung)
        return turns


def coordinates_of(chain: Chain) -> Coordinates:
    """Joint coordinates for `chain`: from rest for a limited joint, else from its current turn."""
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
        quaternions.to_matrix(links), offsets, low, high, tuple(cones), column(cones.values())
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
    """(3, 2, ...): the axes that the bone turns about as each swing angle grows."""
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
