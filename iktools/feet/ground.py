"""Everything that feet may stand on, over a batch of frames."""

from dataclasses import dataclass

import numpy as np

from iktools.feet.rays import Surface
from iktools.maths import batches, transforms, vectors
from iktools.maths.arrays import Bools, Floats, Ints, spread

NO_SUPPORT = -1


@dataclass(frozen=True, eq=False)
class GroundHits:
    """Each array is (..., frames), as the rays were. A miss has height 0 and the normal +Y."""

    support: Ints
    height: Floats  # world Y
    normal: Floats  # (3, ..., frames)

    @property
    def hit(self) -> Bools:
        hit: Bools = self.support != NO_SUPPORT
        return hit


@dataclass(frozen=True, eq=False)
class Support:
    surface: Surface
    to_world: Floats  # (3, 4, frames), or one frame if it never moves
    present: Bools  # (frames,)


@dataclass(frozen=True, eq=False)
class Ground:
    supports: tuple[Support, ...]

    def during(self, frames: Ints) -> "Ground":
        return batches.take(self, frames)

    def cast_down(self, origins: Floats, depth: Floats) -> GroundHits:
        """The highest surface within `depth` (..., frames) below `origins` (3, ..., frames)."""
        return self._cast(origins, depth, -1.0)

    def cast_up(self, origins: Floats, height: Floats) -> GroundHits:
        return self._cast(origins, height, 1.0)

    def _cast(self, origins: Floats, furthest: Floats, sign: float) -> GroundHits:
        shape = origins.shape[1:]
        nearest, limit = np.full(shape, np.inf), np.broadcast_to(furthest, shape)
        support, normal = np.full(shape, NO_SUPPORT), np.zeros(origins.shape)
        normal[1] = 1.0
        for index, each in enumerate(self.supports):
            # Rays go to the support's space, so that a moving mesh keeps its index.
            to_local = transforms.inverse(each.to_world)
            starts = transforms.apply_to_point(to_local.reshape(_like(to_local, shape)), origins)
            way = np.broadcast_to(
                sign * to_local.reshape(_like(to_local, shape))[:, 1], origins.shape
            )
            hits = each.surface.cast(starts.reshape(3, -1), way.reshape(3, -1), limit.ravel())
            closer = (hits.distance.reshape(shape) < nearest) & each.present
            if closer.any():
                turned = np.einsum(
                    "ji...,j...->i...", to_local[:, :3], hits.normal.reshape(3, *shape)
                )
                nearest = np.where(closer, hits.distance.reshape(shape), nearest)
                normal = np.where(closer, vectors.unit(turned), normal)
                support[closer] = index
        return GroundHits(
            support, np.where(np.isfinite(nearest), origins[1] + sign * nearest, 0.0), normal
        )

    def transforms_of(self, support: Ints) -> Floats:
        """(3, 4, ..., frames) for `support` (..., frames). NO_SUPPORT stands for the world."""
        found = np.zeros((3, 4, *support.shape))
        found[0, 0] = found[1, 1] = found[2, 2] = 1.0
        for index in np.unique(support[support != NO_SUPPORT]):
            to_world = spread(self.supports[index].to_world, support.shape[-1])
            found = np.where(
                support == index, to_world.reshape(_like(to_world, support.shape)), found
            )
        return found

    def carried(self, points: Floats, support: Ints) -> Floats:
        """Where each frame's `points` (3, ..., frames) would be one frame on, riding `support`."""
        if all(each.to_world.shape[-1] == 1 for each in self.supports):
            return points
        frames = support.shape[-1]
        following = self.during(np.minimum(np.arange(frames) + 1, frames - 1))
        local = transforms.apply_to_point(transforms.inverse(self.transforms_of(support)), points)
        return transforms.apply_to_point(following.transforms_of(support), local)


def _like(transform: Floats, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which a (3, 4, frames) transform broadcasts over `shape`."""
    return (3, 4, *(1,) * (len(shape) - 1), transform.shape[-1])
