"""Affine transforms of shape (3, 4, ...): three axis columns, then the origin."""

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats

IDENTITY = np.eye(3, 4)[:, :, None]

# At these numbers of frames one einsum copies through its buffer, and takes twice as long.
_ROW_BY_ROW = range(500, 2400)


def compose(translation: Floats, rotation: Floats, scale: Floats) -> Floats:
    """`T × R × S`"""
    batch = np.broadcast(translation[0], rotation[0], scale[0]).shape
    transform = np.empty((3, 4, *batch))
    axes = quaternions.to_matrix(rotation, out=transform[:, :3])
    axes *= scale
    transform[:, 3] = translation
    return transform


def decompose(transform: Floats) -> tuple[Floats, Floats, Floats]:
    """(translation, rotation, scale). A mirror becomes a negative x scale; shear is lost."""
    scale = vectors.length(transform[:, :3])
    scale[0] *= handedness(transform)
    return transform[:, 3], rotation_of(transform), scale


def multiply(parent: Floats, child: Floats, out: Floats | None = None) -> Floats:
    if out is not None and out.ndim == 3 and out.shape[-1] in _ROW_BY_ROW:
        for row in range(3):
            np.einsum("j...,jk...->k...", parent[row, :3], child, out=out[row])
        product = out
    else:
        product = np.einsum("ij...,jk...->ik...", parent[:, :3], child, out=out)
    product[:, 3] += parent[:, 3]
    return product


def apply_to_vector(transform: Floats, vector: Floats) -> Floats:
    moved: Floats = np.einsum("ij...,j...->i...", transform[:, :3], vector)
    return moved


def apply_to_point(transform: Floats, point: Floats) -> Floats:
    moved: Floats = apply_to_vector(transform, point) + transform[:, 3]
    return moved


def determinant(transform: Floats) -> Floats:
    return vectors.dot(transform[:, 0], vectors.cross(transform[:, 1], transform[:, 2]))


def handedness(transform: Floats) -> Floats:
    """−1 where the transform mirrors, else 1."""
    return np.where(determinant(transform) < 0.0, -1.0, 1.0)


def mean_scale(transform: Floats) -> Floats:
    scale: Floats = np.cbrt(np.abs(determinant(transform)))
    return scale


def inverse(transform: Floats) -> Floats:
    """The inverse, or all zeros where a scale of zero leaves none."""
    x, y, z = transform[:, 0], transform[:, 1], transform[:, 2]
    result = np.empty(transform.shape)
    result[:, :3] = vectors.cross(y, z), vectors.cross(z, x), vectors.cross(x, y)
    volume = vectors.dot(x, result[0, :3])
    result[:, :3] /= np.where(np.abs(volume) > 1e-90, volume, np.inf)
    result[:, 3] = -apply_to_vector(result, transform[:, 3])
    return result


def rotation_of(transform: Floats) -> Floats:
    """The rotation that is left without scale, shear and a mirror in x.

    Under shear the y axis keeps its direction, because that is the way most bones point.
    """
    shape = (3, *(1,) * (transform.ndim - 2))
    x, y, z = (vectors.unit(transform[:, axis]) for axis in range(3))
    if not y.any(axis=0).all():  # a scale of zero: square to whichever axes are left
        left = vectors.unit(x + z)
        spare_y = vectors.cross(left, vectors.perpendicular(left))
        spare_y = vectors.unit_or(spare_y, vectors.Y.reshape(shape))
        y = vectors.unit_or(y, vectors.unit_or(vectors.cross(z, x), spare_y))
    spare_z = vectors.unit_or(vectors.cross(x, y), -vectors.cross(y, vectors.perpendicular(y)))
    z = vectors.unit_or(vectors.reject(z, y), spare_z)
    return quaternions.from_matrix(np.stack((vectors.cross(y, z), y, z), axis=1))


def nearest_rotation(matrix: Floats) -> Floats:
    """The rotation (3, 3) nearest to `matrix`. Of `wanted @ given.T` it is Kabsch's best fit."""
    left, _, right = np.linalg.svd(matrix)
    left[:, -1] *= np.linalg.det(left @ right)
    rotation: Floats = left @ right
    return rotation
