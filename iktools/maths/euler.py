"""Rotations as three angles, for formats that store them so."""

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats


def to_euler(rotation: Floats, order: str, near: Floats = vectors.ZERO) -> Floats:
    """The reverse of `quaternions.from_euler`, for a track (4, frames).

    Of all the angles (3, frames) that give a rotation, each frame takes those nearest to the frame
    before, and the first those nearest to `near` (3, 1), so that they interpolate well.
    """
    i, j, k = ("XYZ".index(letter) for letter in order)
    sign = 1.0 if (j - i) % 3 == 1 else -1.0
    matrix = quaternions.to_matrix(rotation)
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
