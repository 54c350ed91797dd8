"""All that is drawn over the meshes."""

from functools import lru_cache

import numpy as np

from iktools.ik.reaching import ChainSolve
from iktools.maths import transforms
from iktools.maths.arrays import Floats, Ints, column
from iktools.rig.skeleton import Skeleton
from iktools.scene.components.chain.component import ChainReading
from iktools.scene.model import Entity, Scene
from iktools.scene.survey import Surveyed
from iktools.viewer.drawing import inks
from iktools.viewer.drawing.components import ComponentArtist
from iktools.viewer.drawing.shapes import CUBE, Sketch
from iktools.viewer.editing.json_edits import Json, value_at
from iktools.viewer.editing.shot import Shot

_EARLIER_PASSES = 8
_CUBE_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def draw_overlay(shot: Shot, mark: float, dragged_part: str | None = None) -> Sketch:
    """`mark` is the radius of a target, in the world."""
    sketch = Sketch()
    for actor in shot.actors:
        if not shows_bones(shot.stage.scene, actor.entity):
            continue
        links = _links(actor.skeleton)
        bones = shot.world(actor.entity.name)[:, 3, :, 0][:, links]
        sketch.segments(inks.BONE, bones)
        if actor.pose is not actor.animated:
            before = actor.world(actor.animated)[:, 3, :, 0][:, links]
            moved = np.abs(before - bones).max(axis=(0, 2)) > 0.2 * mark
            sketch.segments(inks.BEFORE, before[:, moved])
    for each in shot.surveyed:
        if not each.context.component.error:
            ComponentArtist(sketch, shot, each, mark).draw(dragged_part)
    return sketch


def outline_ground(sketch: Sketch, shot: Shot, data: Json) -> None:
    """The edges of boxes, without which the treads of a staircase merge when seen from above."""
    stage = shot.stage
    for entity, described in zip(stage.scene.entities, data["entities"], strict=True):
        box = entity.is_ground and value_at(described, ("shape", "box"))
        if box and stage.has_spawned(entity.name)[0]:
            placement = stage.placement(entity.name)
            corners = transforms.apply_to_point(placement, CUBE.vertices * column(box))
            sketch.segments(inks.EDGE, corners[:, _CUBE_EDGES])


def shows_bones(scene: Scene, entity: Entity) -> bool:
    """The nodes of terrain and props would only be clutter."""
    return entity.is_rigged or len(scene.entities) == 1


def solver_passes(shot: Shot, surveyed: Surveyed) -> list[Floats]:
    """A chain's points (3, points) as it came in, and after each pass. Empty unless traced."""
    reading = surveyed.reading
    if not isinstance(reading, ChainReading) or reading.measure.trace is None:
        return []
    reached = shot.run_of(surveyed).solved
    assert isinstance(reached, ChainSolve)
    return [reached.view.world(reached.view.points)[..., 0], *reading.measure.trace[0]]


def draw_passes(sketch: Sketch, passes: list[Floats]) -> None:
    """The last of `passes`, and faintly those that led to it."""
    for points in passes[-1 - _EARLIER_PASSES : -1]:
        sketch.line(inks.EARLIER_PASS, points)
    sketch.line(inks.PASS, passes[-1])


@lru_cache(maxsize=64)
def _links(skeleton: Skeleton) -> Ints:
    """(links, 2): each bone that has a parent bone, after that parent."""
    pairs = ((skeleton.parent_bone(bone), bone) for bone in skeleton.bones)
    return np.array([pair for pair in pairs if pair[0] is not None], dtype=int).reshape(-1, 2)
