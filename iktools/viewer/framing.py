"""The camera's viewpoint, and a display space in which any rig is about a person's size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats, spread
from iktools.rig.skin import posed_vertices
from iktools.scene.stage import Actor, Stage
from iktools.viewer.components.plain import ComponentView
from iktools.viewer.overlay import shows_bones
from iktools.viewer.session import Session
from iktools.viewer.sketch import arc

_DISPLAY_SIZE = 2.0
_LENS, _FLAT_LENS = math.radians(35.0), math.radians(2.0)  # a long lens has next to no perspective
_NARROWEST_WINDOW = 0.9  # width over height
_MARGIN = 1.2
_SIDES, _LIKING_FOR_SIDES = np.radians([35.0, -35.0, 65.0, -65.0]), np.array([1.0, 0.9, 0.85, 0.8])


@dataclass(frozen=True, eq=False)
class Display:
    """The normalised space sent to the browser, which has 32-bit floats and fixed clip planes."""

    origin: Floats  # (3,)
    size: float  # of the largest rig, in the world

    @property
    def scale(self) -> float:
        return _DISPLAY_SIZE / self.size

    def shown(self, points: Floats) -> Floats:
        """World points (3, ...) as (..., 3), which is viser's layout."""
        shown: Floats = (points.transpose(*range(1, points.ndim), 0) - self.origin) * self.scale
        return shown

    def in_world(self, shown: Floats) -> Floats:
        return shown / self.scale + self.origin

    def transforms(self, world: Floats) -> Floats:
        """World transforms (3, 4, count) as the display's."""
        moved = world * self.scale
        moved[:, 3] -= self.origin[:, None] * self.scale
        return moved

    def suits(self, other: "Display") -> bool:
        is_near = math.dist(self.origin, other.origin) < 2.0 * self.size
        return is_near and 0.5 < self.size / other.size < 2.0


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A camera pose, in world space."""

    position: Floats
    look_at: Floats
    up: Floats
    lens: float  # the vertical field of view, in radians
    is_flat: bool


def find_display(stage: Stage) -> Display:
    """From the first frame of `stage`."""
    bodies = [_body_points(actor)[..., 0] for actor in _actors(stage)] or [_targets(stage)[..., 0]]
    largest = max(bodies, key=vectors.extent)
    low, high = largest.min(axis=1), largest.max(axis=1)
    size = float((high - low).max() or vectors.extent(_points(stage)) or 1.0)
    return Display(np.array([0.5 * (low[0] + high[0]), low[1], 0.5 * (low[2] + high[2])]), size)


def find_viewpoint(session: Session, display: Display, this_pose: bool) -> Viewpoint:
    """One that shows the rigs, ghosts and targets: over the whole timeline, or in `this_pose`."""
    overview = session.overview()
    stage = session.shot.stage if this_pose else overview
    ghosts = (it.world(stage)[:, 3, list(it.motion.skeleton.bones)] for it in session.ghosts)
    points = np.hstack((_points(stage), *(bones.reshape(3, -1) for bones in ghosts)))
    flat, is_pair = _flat_axes(session.views), any(it.offset is not None for it in session.ghosts)
    back, up = flat or (_three_quarters(overview, is_pair), vectors.UP[:, 0])
    right = vectors.unit(np.cross(up, back))
    axes = np.array((right, np.cross(back, right), back))
    seen = axes @ points
    centre = 0.5 * (seen.min(axis=1) + seen.max(axis=1))
    across, high, near = seen - centre[:, None]
    lens = _FLAT_LENS if flat else _LENS
    half = np.maximum(
        np.maximum(np.abs(across) / _NARROWEST_WINDOW, np.abs(high)), 0.2 * display.size
    )
    distance = (near + _MARGIN * half / math.tan(0.5 * lens)).max()
    return Viewpoint(centre @ axes + back * distance, centre @ axes, up, lens, flat is not None)


def whereabouts(stage: Stage) -> Floats:
    """The first rig's position (3, frames), without the bobbing of its steps."""
    actors = _actors(stage)
    if not actors or (joint := actors[0].character.scale_joint) is None:
        return np.zeros((3, stage.frames))
    first = actors[0]
    up = vectors.unit(transforms.apply_to_vector(first.placement, first.character.body.up))
    away = first.transform(joint, first.animated)[:, 3] - first.placement[:, 3]
    return spread(first.placement[:, 3] + vectors.reject(away, up), stage.frames)


def travels(stage: Stage, display: Display) -> bool:
    """Whether a view of the whole way would leave the rig too small."""
    return vectors.extent(whereabouts(stage)) > 1.5 * display.size


def _actors(stage: Stage) -> list[Actor]:
    entities = [entity for entity in stage.scene.entities if entity.character]
    rigged = [entity for entity in entities if shows_bones(stage.scene, entity)]
    return [stage.actor(entity.name) for entity in rigged or entities]


def _body_points(actor: Actor) -> Floats:
    """(3, points, frames): the bones, and the corners of the mesh carried along with them."""
    world = actor.world()
    bones = world[:, 3, list(actor.skeleton.bones)]
    meshes = [posed_vertices(mesh, world[..., 0]) for mesh in actor.character.rig.readable_meshes]
    if not any(vertices.size for vertices in meshes):
        return bones if bones.size else world[:, 3]
    vertices = np.hstack(meshes)
    extremes = vertices[:, np.concatenate((vertices.argmin(axis=1), vertices.argmax(axis=1)))]
    travel = bones.mean(axis=1, keepdims=True) if bones.size else np.zeros((3, 1, world.shape[-1]))
    return np.concatenate((bones, extremes[..., None] + travel - travel[..., :1]), axis=1)


def _targets(stage: Stage) -> Floats:
    """(3, points, frames). With no target at all, where the entities are."""
    entities = stage.scene.entities
    points = [stage.position(t) for e in entities for c in e.components for t in c.targets]
    places = [stage.placement(entity.name)[:, 3] for entity in entities] or [vectors.ZERO]
    return np.stack(points or np.broadcast_arrays(*places), axis=1)


def _points(stage: Stage) -> Floats:
    """The points (3, points) to frame. A distant target must not shrink its rig to a dot."""
    targets = _targets(stage).reshape(3, -1)
    if not _actors(stage):
        return targets
    bodies = np.hstack([_body_points(actor).reshape(3, -1) for actor in _actors(stage)])
    away = vectors.length(targets - bodies.mean(axis=1, keepdims=True))
    has_targets = any(c.targets for e in stage.scene.entities for c in e.components)
    return np.hstack((bodies, targets[:, has_targets & (away <= 3.0 * vectors.extent(bodies))]))


def _flat_axes(views: Sequence[ComponentView]) -> tuple[Floats, Floats] | None:
    """Towards the camera, and up, if every component is a 2D chain."""
    planes = (view.setup.plane_normal for view in views if view.setup)
    normals = [normal for normal in planes if normal is not None]
    if not views or len(normals) < len(views):
        return None
    axes = quaternions.to_matrix(transforms.rotation_of(views[0].actor.placement))[..., 0]
    return axes[:, normals[0]], -axes[:, 2] if normals[0] == 1 else axes[:, 1]


def _three_quarters(stage: Stage, is_pair: bool) -> Floats:
    """From the front, a little above, and from the side that foreshortens the least."""
    ahead, spreads = vectors.Z, [_points(stage)]
    if actors := _actors(stage):
        first = actors[0]
        facing = transforms.apply_to_vector(first.placement[..., :1], first.character.body.forward)
        ahead = vectors.unit_or(vectors.reject(vectors.unit(facing), vectors.UP), vectors.Z, 1e-3)
        spreads.append(first.world()[:, 3, :, 0])
    sides = arc(vectors.UP[:, 0], ahead[:, 0], _SIDES)
    rights = vectors.cross(vectors.UP, sides).T
    widths = sum(np.ptp(rights @ each, axis=1) for each in spreads) * _LIKING_FOR_SIDES
    best = widths[: 2 if is_pair else None].argmax()  # from further round, one hides the other
    return vectors.unit(sides[:, best] + 0.3 * vectors.UP[:, 0])
