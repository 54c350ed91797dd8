"""Unit quaternions of shape (4, ...), in x, y, z, w order."""

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats, column, join, split

IDENTITY = column((0, 0, 0, 1))


def multiply(a: Floats, b: Floats) -> Floats:
    """The rotation that applies `b`, then `a`."""
    if a.shape == (4, 1) and _is_long(b):  # the product is linear in each, so it is one matrix
        return _times(multiply(a, np.eye(4)), b)
    if b.shape == (4, 1) and _is_long(a):
        return _times(multiply(np.eye(4), b), a)
    ax, ay, az, aw = split(a)
    bx, by, bz, bw = split(b)
    product = (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )
    return join(product, max(a.ndim, b.ndim))


def _is_long(track: Floats) -> bool:
    return track.ndim == 2 and track.shape[1] > 2000


def _times(matrix: Floats, track: Floats) -> Floats:
    product: Floats = matrix @ track
    return product


def inverse(rotation: Floats) -> Floats:
    conjugate = -rotation
    conjugate[3] = rotation[3]
    return conjugate


def relative(start: Floats, end: Floats) -> Floats:
    """The turn, in the frame of `start`, that leads to `end`."""
    return multiply(inverse(start), end)


def rotate(rotation: Floats, vector: Floats) -> Floats:
    x, y, z, w = split(rotation)
    vx, vy, vz = split(vector)
    tx, ty, tz = 2.0 * (y * vz - z * vy), 2.0 * (z * vx - x * vz), 2.0 * (x * vy - y * vx)
    turned = (
        vx + w * tx + y * tz - z * ty,
        vy + w * ty + z * tx - x * tz,
        vz + w * tz + x * ty - y * tx,
    )
    return join(turned, max(rotation.ndim, vector.ndim))


def unrotate(rotation: Floats, vector: Floats) -> Floats:
    return rotate(inverse(rotation), vector)


def normalise(rotation: Floats) -> Floats:
    """Scale to length 1. A zero quaternion becomes the identity."""
    size = vectors.length(rotation)
    result: Floats = rotation / (size + TINY)
    result[3] += size < 1e-100
    return result


def from_parts(vector: Floats, scalar: Floats) -> Floats:
    rotation = np.empty((4, *vector.shape[1:]))
    rotation[:3] = vector
    rotation[3] = scalar
    return rotation


def about(axis: Floats, angle: Floats) -> Floats:
    """A turn by `angle` about the unit `axis`."""
    half = 0.5 * angle
    return from_parts(axis * np.sin(half), np.cos(half))


def from_rotation_vector(vector: Floats) -> Floats:
    angle = vectors.length(vector)
    return about(vector / (angle + TINY), angle)


def to_rotation_vector(rotation: Floats) -> Floats:
    """The axis times the angle, the short way round."""
    scaled: Floats = vectors.unit(rotation[:3]) * np.copysign(angle(rotation), rotation[3])
    return scaled


def angle(rotation: Floats) -> Floats:
    """How far `rotation` turns, 0 to π."""
    turned: Floats = 2.0 * np.arctan2(vectors.length(rotation[:3]), np.abs(rotation[3]))
    return turned


def between(start: Floats, end: Floats, half_turn_axis: Floats | None = None) -> Floats:
    """The shortest arc from the direction `start` to `end`; the identity if either is zero.

    Opposite directions turn about `half_turn_axis`, or else about any perpendicular axis.
    """
    sizes = np.sqrt(vectors.dot(start, start) * vectors.dot(end, end))
    rotation = from_parts(vectors.cross(start, end), sizes + vectors.dot(start, end))
    opposite = rotation[3] < 1e-14 * sizes
    if opposite.any():
        direction = vectors.unit(start)
        axis = vectors.perpendicular(direction)
        if half_turn_axis is not None:
            axis = vectors.unit_or(vectors.reject(half_turn_axis, direction), axis, 1e-6)
        rotation = np.where(opposite, from_parts(axis, np.zeros(1)), rotation)
    return normalise(rotation)


def power(rotation: Floats, fraction: Floats | float) -> Floats:
    """That fraction of the turn, about the same axis."""
    return from_rotation_vector(to_rotation_vector(rotation) * fraction)


def slerp(start: Floats, end: Floats, fraction: Floats | float) -> Floats:
    return multiply(start, power(relative(start, end), fraction))


def twist_angle(rotation: Floats, axis: Floats) -> Floats:
    """How far `rotation` turns about the unit `axis`, −π to π."""
    sign = np.copysign(1.0, rotation[3])
    twist: Floats = 2.0 * np.arctan2(sign * vectors.dot(rotation[:3], axis), sign * rotation[3])
    return twist


def swing_twist(rotation: Floats, axis: Floats) -> tuple[Floats, Floats]:
    """(swing, twist angle), where `rotation = swing × about(axis, twist angle)`."""
    twist = twist_angle(rotation, axis)
    return multiply(rotation, about(axis, -twist)), twist


def from_euler(angles: Floats, order: str) -> Floats:
    """`angles` are about x, y and z. Order "YXZ" means `Ry × Rx × Rz`."""
    rotation = IDENTITY
    for letter in order:
        index = "XYZ".index(letter)
        rotation = multiply(rotation, about(np.eye(3)[:, [index]], angles[index]))
    return rotation


def to_euler(rotation: Floats, order: str, near: Floats = vectors.ZERO) -> Floats:
    """The reverse of `from_euler`, for a track (4, frames).

    Of all the angles (3, frames) that give a rotation, each frame takes those nearest to the frame
    before, and the first those nearest to `near` (3, 1), so that they interpolate well.
    """
    i, j, k = ("XYZ".index(letter) for letter in order)
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    matrix = to_matrix(rotation)
    angles = np.empty((3, rotation.shape[-1]))
    cosine = np.hypot(matrix[j, k], matrix[k, k])
    angles[i] = np.where(cosine > 1e-7, np.arctan2(-sign * matrix[j, k], matrix[k, k]), near[i])
    angles[j] = np.arctan2(sign * matrix[i, k], cosine)
    # The last angle is what the first leaves over, which stays exact in gimbal lock.
    row = np.cos(angles[i]) * matrix[j] + sign * np.sin(angles[i]) * matrix[k]
    angles[k] = np.arctan2(sign * row[i], row[j])
    twins = angles + np.pi
    twins[j] = np.pi - angles[j]
    before = np.hstack((near, angles[:, :-1]))
    same, other = (np.abs(vectors.wrap_angle(it - before)).sum(axis=0) for it in (angles, twins))
    chosen = np.where(np.cumsum(other < same) % 2 == 1, twins, angles)
    return np.unwrap(np.hstack((near, chosen)))[:, 1:]


def to_matrix(rotation: Floats, out: Floats | None = None) -> Floats:
    """(3, 3, ...)"""
    matrix = np.empty((3, 3, *rotation.shape[1:])) if out is None else out
    doubled = rotation[:3] + rotation[:3]
    squares, skew = doubled * rotation[:3], doubled * rotation[3]
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        mixed = rotation[i] * doubled[j]
        np.subtract(mixed, skew[k], out=matrix[i, j, ...])
        np.add(mixed, skew[k], out=matrix[j, i, ...])
        np.subtract(1.0, squares[i] + squares[j], out=matrix[k, k, ...])
    return matrix


def from_matrix(matrix: Floats) -> Floats:
    """The rotation of an orthonormal (3, 3, ...) matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix
    # Each row is the quaternion times one of its components; the largest is the most exact.
    rows = np.array(
        (
            (1.0 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1.0 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1.0 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1.0 + xx + yy + zz),
        )
    )
    largest = np.einsum("ii...->i...", rows).argmax(axis=0)
    return normalise(np.take_along_axis(rows, largest[None, None], axis=0)[0])


def unroll(track: Floats) -> Floats:
    """The same rotations, signed so that neighbours along the last axis never point apart."""
    flips = np.where(vectors.dot(track[..., 1:], track[..., :-1]) < 0.0, -1.0, 1.0)
    unrolled = track.copy()
    unrolled[..., 1:] *= np.cumprod(flips, axis=-1)
    return unrolled
