"""Poles on chains of more than two segments."""

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.solvers.chain import Chain, bulge


def spun_to_pole(chain: Chain, pole: Floats) -> Floats:
    """The chain's turns, spun about its line from root to tip until it bulges towards `pole`."""
    points = chain.points()
    line, side = vectors.unit(points[:, -1]), bulge(points)
    has_side = vectors.length(side) > 1e-9 * chain.lengths.sum(axis=0)
    has_side &= vectors.length(vectors.cross(line, pole)) > 1e-9 * vectors.length(pole)
    spin = quaternions.about(line, vectors.angle_about(line, side, pole) * has_side)
    turns, base = chain.turns.copy(), chain.bases[:, 0]
    spun = quaternions.multiply(spin, quaternions.multiply(base, turns[:, 0]))
    turns[:, 0] = quaternions.relative(base, spun)
    return turns


def arch_towards(chain: Chain, target: Floats, pole: Floats) -> Floats:
    """(3, joints + 1, frames): an arch about as long as the chain, from its root to `target`."""
    travelled = np.cumsum(chain.lengths, axis=0)
    reach = travelled[-1]
    fractions = np.concatenate((np.zeros_like(travelled[:1]), travelled / (reach + TINY)))
    height = 0.45 * np.sqrt(np.maximum(reach**2 - vectors.dot(target, target), 0.0))
    rise = vectors.unit(vectors.reject(pole, vectors.unit(target))) * height
    arch: Floats = target[:, None] * fractions + rise[:, None] * np.sin(np.pi * fractions)
    return arch
