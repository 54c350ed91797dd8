"""Vectors of shape (3, ...)."""

import numpy as np

from iktools.maths.arrays import TINY, Floats, column, join, split

X, Y, Z = column((1, 0, 0)), column((0, 1, 0)), column((0, 0, 1))
ZERO = column((0, 0, 0))
UP = Y


def dot(a: Floats, b: Floats) -> Floats:
    product: Floats = np.einsum("i...,i...->...", a, b)
    return product


def cross(a: Floats, b: Floats) -> Floats:
    ax, ay, az = split(a)
    bx, by, bz = split(b)
    return join((ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx), max(a.ndim, b.ndim))


def length(vector: Floats) -> Floats:
    result: Floats = np.sqrt(dot(vector, vector))
    return result


def unit(vector: Floats) -> Floats:
    """`vector` at length 1. A zero vector stays zero."""
    return vector / (length(vector) + TINY)


def unit_or(vector: Floats, fallback: Floats, shortest: Floats | float = 1e-12) -> Floats:
    """`vector` at length 1, or `fallback` where it is too short to have a direction."""
    size = length(vector)
    return np.where(size > shortest, vector / (size + TINY), fallback)


def reject(vector: Floats, axis: Floats) -> Floats:
    """The part of `vector` that is perpendicular to the unit `axis`."""
    square: Floats = vector - axis * dot(vector, axis)
    return square


def perpendicular(direction: Floats) -> Floats:
    """Some unit vector that is perpendicular to the unit `direction`."""
    x, y, z = direction
    sign = np.copysign(1.0, z)
    shear = -x / (sign + z)
    return np.array((1.0 + sign * x * shear, sign * y * shear, -sign * x))


def angle_between(a: Floats, b: Floats) -> Floats:
    """0 to π, and 0 where either vector is zero."""
    angle: Floats = np.arctan2(length(cross(a, b)), dot(a, b) + 0.0)
    return angle


def angle_about(axis: Floats, a: Floats, b: Floats) -> Floats:
    """The signed turn about the unit `axis` that brings `a` nearest to `b`."""
    angle: Floats = np.arctan2(dot(axis, cross(a, b)), dot(a, b) - dot(a, axis) * dot(b, axis))
    return angle


def wrap_angle(angle: Floats, centre: Floats | float = 0.0) -> Floats:
    """The same angle, within half a turn of `centre`."""
    wrapped: Floats = angle - 2.0 * np.pi * np.rint((angle - centre) / (2.0 * np.pi))
    return wrapped


def cosine_and_sine(angle: Floats) -> tuple[Floats, Floats]:
    # One tangent of the half angle is several times quicker in numpy than a sine and a cosine.
    tangent = np.tan(0.5 * angle)
    scale = 2.0 / (1.0 + tangent * tangent)
    return scale - 1.0, scale * tangent


def smoothstep(fraction: Floats) -> Floats:
    """Eases from 0 to 1 as `fraction` does, and holds outside."""
    held = np.minimum(np.maximum(fraction, 0.0), 1.0)
    eased: Floats = held * held * (3.0 - 2.0 * held)
    return eased


def cap(vector: Floats, longest: Floats | float) -> Floats:
    """`vector`, shortened where it is longer than `longest`."""
    capped: Floats = vector * np.minimum(1.0, longest / (length(vector) + TINY))
    return capped


def extent(points: Floats) -> float:
    """The longest side of the box round `points` (3, points, ...)."""
    return float(np.ptp(points, axis=1).max())
