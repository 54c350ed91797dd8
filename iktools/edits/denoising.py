"""Denoising a rotation curve while keeping its sharp turns.

It is shrinkage in a sliding cosine transform (Yaroslavsky, 1996): a hard threshold makes a first
estimate, which guides an empirical Wiener filter. Unlike a low-pass it has no cut-off. Where a
move is sharp, its high frequencies stand out of the noise, and are kept.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from iktools.maths import quaternions
from iktools.maths.arrays import TINY, Floats

_FIRST_WINDOW, _SECOND_WINDOW = 8, 16  # keys: longer ones blur a punch
_THRESHOLD = 2.3  # standard deviations of the noise
_SAME_END = 5.0  # of those: noise also parts the ends of a loop


def denoised_rotations(keys: Floats, radians: float) -> Floats:
    """Denoise evenly spaced `keys` (4, keys), whose noise is `radians` about each axis."""
    keys, noise = quaternions.unroll(quaternions.normalise(keys)), 0.5 * radians
    is_loop = bool(np.linalg.norm(keys[:, -1] - keys[:, 0]) < _SAME_END * noise)

    def above_noise(spectra: Floats, _: Floats) -> Floats:
        power = (spectra**2).sum(axis=0, keepdims=True) / 3.0
        return np.where(power > (_THRESHOLD * noise) ** 2, 1.0, 0.0)

    def wiener(_: Floats, estimate: Floats) -> Floats:
        gains: Floats = estimate**2 / (estimate**2 + noise**2 + TINY)
        return gains

    first = _dct_shrinkage(keys, keys, _FIRST_WINDOW, is_loop, above_noise)
    smooth = _dct_shrinkage(keys, first, _SECOND_WINDOW, is_loop, wiener)
    if is_loop:
        smooth[:, -1] = smooth[:, 0]
    return quaternions.normalise(smooth)


def _dct_shrinkage(
    curve: Floats, guide: Floats, size: int, is_loop: bool, gain: Callable[[Floats, Floats], Floats]
) -> Floats:
    """Scale each window's DCT by `gain`, and average the windows. Sparser ones count more."""
    count, basis = curve.shape[1], _cosines(size)
    length = size * (count // size + 2)
    total, weights = np.zeros((2, len(curve), count))
    both = np.stack((curve, guide))[..., : count - 1 if is_loop else count]
    for before in range(size):
        ends = (0, 0), (0, 0), (before, length - before - both.shape[-1])
        padded = np.pad(both, ends, "wrap" if is_loop else "reflect")
        spectra, guides = padded.reshape(2, len(curve), -1, size) @ basis.T
        gains = np.array(np.broadcast_to(gain(spectra, guides), spectra.shape))
        gains[..., 0] = 1.0
        weight = (1.0 / (gains**2).sum(axis=-1)).repeat(size, axis=-1)[:, before : before + count]
        blocks = ((spectra * gains) @ basis).reshape(len(curve), -1)
        total += weight * blocks[:, before : before + count]
        weights += weight
    mean: Floats = total / weights
    return mean


@cache
def _cosines(size: int) -> Floats:
    """The rows of an orthonormal DCT-II."""
    rows: Floats = np.cos(np.pi * np.arange(size)[:, None] * (np.arange(size) + 0.5) / size)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows
