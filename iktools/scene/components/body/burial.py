"""How far a body's skin is under the ground, which its feet alone do not show."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from iktools.feet.ground import NO_SUPPORT
from iktools.feet.soles import Soles, sole_points
from iktools.feet.stance import MARKER
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats, Ints
from iktools.rig.character import Character
from iktools.rig.limbs import limb_points
from iktools.scene.components.body.feet import FeetSolve
from iktools.scene.stage import Actor

_FOOT = 0.4  # of the leg: skin this near a sole is the foot, which may brush a riser


@dataclass(frozen=True, eq=False)
class Burial:
    """Of the deepest point of the skin. Each is (frames,)."""

    depth: Floats  # square to the ground
    added: Floats  # the part of that which the clip does not have under its own floor
    joint: Ints
    support: Ints


def no_burial(frames: int) -> Burial:
    none = np.zeros(frames)
    return Burial(none, none, np.zeros(frames, dtype=int), np.full(frames, NO_SUPPORT))


def measure_burial(actor: Actor, soles: Soles, solved: FeetSolve) -> Burial:
    """The point that is lowest under the feet's mean plane is tested against the real ground."""
    joints, probes = _probes(actor.character, soles)
    stance, frames = solved.placed.stance, np.arange(actor.pose.frames)
    if not len(joints):
        return no_burial(len(frames))
    points = transforms.apply_to_point(actor.world()[:, :, joints], probes[..., None])
    lowest = vectors.dot(points, solved.placed.hits.normal.mean(axis=1)[:, None]).argmin(axis=0)
    point = points[:, lowest, frames]
    top = np.maximum(stance.hips[1], stance.ray_top).max(axis=0)
    ground, knee = solved.ground, stance.ray_top.max(axis=0)
    hits = ground.cast_down(np.array((point[0], top, point[2])), top - point[1])
    if (over_knee := (hits.height - knee) * hits.hit).max() > 0.0:
        # What has an underside above the knees is a table or a beam, and buries nothing.
        knees = np.array((point[0], knee, point[2]))
        top = np.where(ground.cast_up(knees, 0.999 * np.maximum(over_knee, 0.0)).hit, knee, top)
        hits = ground.cast_down(np.array((point[0], top, point[2])), top - point[1])
    depth = added = (hits.height - point[1]) * hits.normal[1] * hits.hit
    if depth.any():
        carriers = actor.world(actor.animated)[:, :, joints[lowest], frames]
        animated = transforms.apply_to_point(carriers, probes[:, lowest])
        foot = stance.points[:, MARKER, 0] - stance.up * stance.heights[MARKER, 0]
        added = depth + np.minimum(vectors.dot(animated - foot, stance.up), 0.0)
    return Burial(depth, added, joints[lowest], hits.support)


@lru_cache(maxsize=8)
def _probes(character: Character, soles: Soles) -> tuple[Ints, Floats]:
    """The outermost points of each bone's flesh: its joint, and (3, points) in its own space."""
    rig = character.rig
    if not rig.skin:
        return np.zeros(0, dtype=int), np.zeros((3, 0))
    joints, points = [], []
    for joint in np.unique(rig.skin.flesh.joints).tolist():
        flesh = rig.skin.flesh.of(joint)
        outermost = np.unique([flesh.argmin(axis=1), flesh.argmax(axis=1)])
        joints += [joint] * len(outermost)
        points.append(flesh[:, outermost])
    probes = np.hstack(points)
    at_rest = transforms.apply_to_point(rig.rest_world[:, :, joints, 0], probes)
    feet = sole_points(soles.legs, rig.rest_world).reshape(3, -1, 1)
    length = limb_points(soles.legs, rig.rest_world)[2].max()
    is_body = vectors.length(at_rest[:, None] - feet).min(axis=0) > _FOOT * length
    return np.array(joints)[is_body], probes[:, is_body]
