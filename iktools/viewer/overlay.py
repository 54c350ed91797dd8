"""All that is drawn over the meshes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from iktools.maths.arrays import Floats, Ints
from iktools.rig.skeleton import Skeleton
from iktools.scene.model import Entity, Scene
from iktools.viewer import inks
from iktools.viewer.session import Session
from iktools.viewer.sketch import Sketch

_EARLIER_PASSES = 8


def draw_overlay(session: Session, size: float) -> Sketch:
    """`size` is that of the largest rig, in the world."""
    sketch, shot = Sketch(size), session.shot
    for actor in shot.actors:
        if not shows_bones(shot.stage.scene, actor.entity):
            continue
        links = _links(actor.skeleton)
        bones = shot.world(actor.entity.name)[:, 3, :, 0][:, links]
        sketch.segments(inks.BONE, bones)
        if actor.pose is not actor.animated and not actor.entity.is_captured:  # that has a ghost
            before = actor.world(actor.animated)[:, 3, :, 0][:, links]
            moved = np.abs(before - bones).max(axis=(0, 2)) > 0.2 * sketch.mark
            sketch.segments(inks.BEFORE, before[:, moved])
    held = session.handles.get(session.held) if session.held else None
    for handle in session.handles.values():
        if handle.adds and "role" in handle.adds:  # a creature's leg, which has no component yet
            leg = shot.stage.actor(handle.owner).character.limbs[handle.part]
            sketch.line(inks.LEG, leg.chain.points(shot.world(handle.owner))[..., 0])
    for view in session.views:
        if not view.component.error:
            view.draw(sketch, held.part if held else None)
    for ghost, world in session.ghosts_now:
        links = _links(ghost.motion.skeleton)
        links = links[ghost.differing(world, shot)[links[:, 1]]]
        sketch.segments(inks.GHOST_BONE, world[:, 3][:, links])
    return sketch


def draw_passes(sketch: Sketch, passes: Sequence[Floats]) -> None:
    """The last of `passes`, and faintly those that led to it."""
    for points in passes[-1 - _EARLIER_PASSES : -1]:
        sketch.line(inks.EARLIER_PASS, points)
    sketch.line(inks.PASS, passes[-1])


def shows_bones(scene: Scene, entity: Entity) -> bool:
    """The nodes of terrain and props would only be clutter."""
    return entity.is_rigged or entity.is_captured or len(scene.entities) == 1


@lru_cache(maxsize=64)
def _links(skeleton: Skeleton) -> Ints:
    """(links, 2): each bone that has a parent bone, after that parent."""
    pairs = ((skeleton.parent_bone(bone), bone) for bone in skeleton.bones)
    return np.array([pair for pair in pairs if pair[0] is not None], dtype=int).reshape(-1, 2)
