"""What can be dragged, and what a drag does to the scene's JSON."""

from dataclasses import dataclass
from typing import Literal

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.pose import Marker
from iktools.scene.model import Attachment, Entity, Scene, Target
from iktools.scene.stage import Stage
from iktools.viewer.json_edits import Json, Place, numbers, with_appended, with_value
from iktools.viewer.shot import SolvedFrame

HandleKind = Literal["target", "pole"]
HandleKey = tuple[str, str, HandleKind]
"""Owner, part and kind. It stays the same when a handle on offer becomes a real one."""


@dataclass(frozen=True, eq=False)
class Handle:
    """A target or a pole of one component."""

    place: Place  # where the JSON names it, or will once it is dragged
    kind: HandleKind
    owner: str  # the entity that is solved
    part: str  # the component's name, or the role of an IKRig's hand, foot, head or limb
    target: Target | None  # None for one that is only on offer
    resting: Marker | BoneChain | None = None  # what one on offer stays with
    plane_normal: int | None = None
    adds: Json | None = None  # the component that its first drag makes

    def position(self, shot: SolvedFrame) -> Floats:
        """(3,)"""
        if self.target:
            return shot.stage.position(self.target)[:, 0]
        world = shot.world(self.owner)
        if isinstance(self.resting, Marker):
            return self.resting.position(world[:, :, self.resting.joint])[:, 0]
        assert self.resting is not None
        return _beside_bend(self.resting.points(world))

    def prop(self, scene: Scene) -> Entity | None:
        """The entity that a drag moves. It is None if the drag replaces the target by a point."""
        target = self.target
        if not isinstance(target, Attachment) or target.joint is not None or target.grip:
            return None
        entity = scene.by_name[target.entity]
        is_recorded = any(it.capture and entity.name in it.capture.targets for it in scene.entities)
        return None if entity.is_rigged or entity.is_captured or is_recorded else entity


def position_in_parent(prop: Entity, stage: Stage, point: Floats) -> list[float]:
    if prop.parent:
        to_parent = transforms.inverse(stage.transform(prop.parent))
        point = transforms.apply_to_point(to_parent, point[:, None])
    return numbers(point)


def with_handle_at(data: Json, handle: Handle, stage: Stage, point: Floats) -> Json:
    """The scene's JSON, with the handle fixed at `point` (3,) in its parent's space if any."""
    scene = stage.scene
    if prop := handle.prop(scene):
        place: Place = "entities", scene.entities.index(prop), "position"
        changed: Json = with_value(data, place, position_in_parent(prop, stage, point))
    elif handle.target:
        changed = with_value(data, handle.place, numbers(point))
        if isinstance(handle.target, Attachment) and handle.target.grip:
            changed = with_value(changed, (*handle.place[:-1], "keepOffset"), None)
    else:
        name = f"{handle.part} {handle.kind}"
        while name in scene.by_name:
            name += "+"
        changed = with_appended(data, ("entities",), {"name": name, "position": numbers(point)})
        if handle.adds:
            changed = with_appended(changed, handle.place[:3], handle.adds)
        changed = with_value(changed, handle.place, name)
    return changed


def _beside_bend(points: Floats) -> Floats:
    """A pole that would leave the chain (3, points, 1) as it is."""
    root, middle, tip = (points[:, index] for index in (0, points.shape[1] // 2, -1))
    line = vectors.unit_or(tip - root, vectors.Y)
    outwards = vectors.unit_or(vectors.reject(middle - root, line), vectors.perpendicular(line))
    pole: Floats = middle + outwards * 0.5 * segment_lengths(points).sum()
    return pole[:, 0]
