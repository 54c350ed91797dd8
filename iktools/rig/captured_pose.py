"""Poses from the transforms that an engine reported, which may leave out any bone or part."""

from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.model import Rig
from iktools.rig.pose import Pose
from iktools.rig.skeleton import Skeleton
from iktools.rig.tracks import PROPERTIES

_CLOSE_FIT = 1e-3


def nothing_given(joints: int, frames: int) -> Pose:
    """A pose of NaN. In this module NaN marks a value that the engine did not report."""
    return Pose(*(np.full((size, joints, frames), np.nan) for size in (3, 4, 3)))


def overlaid(pose: Pose, given: Pose, joints: slice = slice(None)) -> Pose:
    """`pose`, with every value replaced that is `given` for those `joints`."""
    pairs = ((getattr(pose, part), getattr(given, part)[:, joints]) for part in PROPERTIES)
    return Pose(*(np.where(np.isnan(new), old, new) for old, new in pairs))


def from_world(skeleton: Skeleton, given: Pose, placement: Floats) -> Pose:
    """The local pose in which joints have the `given` world parts, and are otherwise at rest."""
    is_moved = ~np.isnan(given.translation[0])
    is_turned = ~np.isnan(given.rotation[0]) | ~np.isnan(given.scale[0])
    local = skeleton.rest.transforms().repeat(given.frames, axis=-1)
    world = np.empty_like(local)
    for depth, (level, parents) in enumerate(skeleton.levels):
        above = world.take(parents, axis=2) if depth else placement[:, :, None]
        resting = Pose(*transforms.decompose(transforms.multiply(above, local[:, :, level])))
        moved = transforms.multiply(
            transforms.inverse(above), overlaid(resting, given, level).transforms()
        )
        local[:, :, level] = np.where((is_moved | is_turned)[level], moved, local[:, :, level])
        world[:, :, level] = transforms.multiply(above, local[:, :, level])
    # A mirror may pass from the scale to the rotation, so those two go together.
    masks = is_moved, is_turned, is_turned
    parts = zip(masks, transforms.decompose(local), strict=True)
    return overlaid(skeleton.rest, Pose(*(np.where(mask, it, np.nan) for mask, it in parts)))


@dataclass(frozen=True, eq=False)
class EngineRest:
    """How an engine's rest pose relates to the file's. Importers give bones other axes."""

    placement: Floats  # (3, 4, 1): the similarity that best lays the file's on the engine's
    axes: Floats  # (4, joints, 1): the turn from each of the engine's bones to the file's
    misfit: float  # the furthest that a bone is then off, as a share of the skeleton's size

    def with_file_axes(self, given: Pose) -> Pose:
        return Pose(given.translation, quaternions.multiply(given.rotation, self.axes), given.scale)


def fit_rest(rig: Rig, rest: Pose) -> EngineRest:
    """An importer rests in the file's rest pose, or else in its bind pose."""
    fit = _fit(rig.rest_world, rest)
    if fit.misfit < _CLOSE_FIT:
        return fit
    return min(fit, _fit(rig.bind_world, rest), key=lambda it: it.misfit)


def _fit(world: Floats, rest: Pose) -> EngineRest:
    """Fit a similarity transform to the joints' world positions, by Kabsch's method."""
    known = ~np.isnan(rest.translation[0, :, 0])
    own, theirs = world[:, 3, known, 0], rest.translation[:, known, 0]
    centres = own.mean(axis=1, keepdims=True), theirs.mean(axis=1, keepdims=True)
    own, theirs = own - centres[0], theirs - centres[1]
    sizes = float(np.linalg.norm(own)), float(np.linalg.norm(theirs))
    # The small pull towards no turn decides the roll of bones that lie on one line.
    covariance = theirs @ own.T / (sizes[0] * sizes[1] + TINY)
    turn = transforms.nearest_rotation(covariance + 1e-6 * np.eye(3))
    axes = turn * (sizes[1] / sizes[0] if min(sizes) > 0.0 else 1.0)
    misfit = vectors.length(theirs - axes @ own).max() / (vectors.extent(theirs) + TINY)
    placement = np.hstack((axes, centres[1] - axes @ centres[0]))[:, :, None]
    placed = transforms.rotation_of(transforms.multiply(placement[:, :, None], world))
    offsets = quaternions.relative(rest.rotation, placed)
    offsets = np.where(np.isnan(offsets), quaternions.IDENTITY[:, None], offsets)
    return EngineRest(placement, offsets, float(misfit))
