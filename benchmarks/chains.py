"""The chains that every solver is given, and a judge that shares no code with any of them."""

from dataclasses import dataclass

import numpy as np

from iktools.maths.arrays import Floats

AXES = dict(zip("XYZ", np.eye(3), strict=True))

Hinge = tuple[str, float, float]
"""An axis, and the least and the most degrees."""


@dataclass(frozen=True)
class Linkage:
    """It is straight at rest. Either every joint is a hinge, or every joint is free."""

    lengths: tuple[float, ...]
    along: str = "Y"
    hinges: tuple[Hinge, ...] = ()

    @property
    def offsets(self) -> Floats:
        """(joints, 3)"""
        return np.outer(self.lengths, AXES[self.along])

    @property
    def tolerance(self) -> float:
        return 1e-3 * sum(self.lengths)

    @property
    def hinge_axes(self) -> Floats:
        """(joints, 3)"""
        return np.array([AXES[axis] for axis, _, _ in self.hinges])

    @property
    def bounds(self) -> Floats:
        """(2, joints), in radians."""
        return np.radians([hinge[1:] for hinge in self.hinges]).T

    def hinged(self, angles: Floats) -> Floats:
        """The rotations (solves, joints, 4) for `angles` (solves, joints)."""
        half = angles[..., None] / 2.0
        return np.concatenate((self.hinge_axes * np.sin(half), np.cos(half)), axis=-1)

    def tips(self, rotations: Floats) -> Floats:
        """(solves, 3), from the tip inwards, for local `rotations` (solves, joints, xyzw)."""
        unit = rotations / np.linalg.norm(rotations, axis=-1, keepdims=True)
        tip = np.zeros((len(rotations), 3))
        for rotation, offset in zip(unit.swapaxes(0, 1)[::-1], self.offsets[::-1], strict=True):
            axis, w, tip = rotation[:, :3], rotation[:, 3:], tip + offset
            tip = tip + 2.0 * np.cross(axis, np.cross(axis, tip) + w * tip)
        return tip

    def targets(self, count: int) -> Floats:
        """(count, 3): the tips of random legal poses, so that each one can be reached."""
        random, shape = np.random.default_rng(0), (count, len(self.lengths))
        if self.hinges:
            low, high = self.bounds
            return self.tips(self.hinged(random.uniform(low, high, shape)))
        return self.tips(random.normal(size=(*shape, 4)))

    def judge(self, rotations: Floats, targets: Floats) -> tuple[float, int]:
        """The share of solves that arrive within the limits, and how many break a limit."""
        arrived = np.linalg.norm(self.tips(rotations) - targets, axis=1) <= self.tolerance
        legal = np.ones(len(targets), dtype=bool)
        if self.hinges:
            signed = rotations * np.copysign(1.0, rotations[..., 3:])
            sines = (signed[..., :3] * self.hinge_axes).sum(axis=-1)
            allowed = np.clip(2.0 * np.arctan2(sines, signed[..., 3]), *self.bounds)
            legal = (np.abs(self.hinged(allowed) - signed) <= 1e-6).all(axis=(1, 2))
        return float((arrived & legal).mean()), int((~legal).sum())


TWO_BONE = Linkage((0.3, 0.25))
FREE = Linkage((0.3,) * 10)
ARM = Linkage(
    (0.1, 0.15, 0.2, 0.15, 0.2, 0.1, 0.1),
    hinges=(
        *(("Y", -160, 160), ("Z", -100, 100), ("Y", -160, 160), ("Z", 5, 145)),
        *(("Y", -160, 160), ("Z", -80, 80), ("X", -60, 60)),
    ),
)
PLANAR = Linkage((80.0,) * 6, "X", (("Z", -30, 45),) * 6)
