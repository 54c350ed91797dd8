"""What can be dragged, and what a drag does to the scene's JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.pose import Marker
from iktools.rig.references import fold
from iktools.scene.components.body.component import PART_OF_ROLE, FullBody
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.components.turn.component import TurnComponent
from iktools.scene.model import Attachment, Entity, Scene, Target
from iktools.scene.stage import Stage
from iktools.viewer.editing.json_edits import (
    Json,
    Place,
    component_place,
    numbers,
    value_at,
    with_appended,
    with_value,
)
from iktools.viewer.editing.shot import Shot


@dataclass(frozen=True, eq=False)
class Handle:
    """A target or a pole of one component."""

    place: Place  # where the JSON names it, or will once it is dragged
    kind: Literal["target", "pole"]
    owner: str  # the entity that is solved
    part: str  # the component's name, or the role of an IKRig's hand, foot, head or limb
    target: Target | None  # None for one that is only on offer
    resting: Marker | BoneChain | None = None  # what one on offer stays with
    plane_normal: int | None = None

    def position(self, shot: Shot) -> Floats:
        """(3,)"""
        if self.target:
            return shot.stage.position(self.target)[:, 0]
        world = shot.world(self.owner)
        if isinstance(self.resting, Marker):
            return self.resting.position(world[:, :, self.resting.joint])[:, 0]
        assert self.resting is not None
        return _beside_bend(self.resting.points(world))

    def prop(self, scene: Scene) -> Entity | None:
        """The entity that a drag moves. A bone or another character is let go of instead."""
        if not isinstance(self.target, Attachment) or self.target.joint is not None:
            return None
        entity = scene.by_name[self.target.entity]
        return None if entity.is_rigged or entity.captured else entity


def find_handles(scene: Scene, data: Json, offer_body: bool) -> dict[Place, Handle]:
    """With `offer_body`, an IKRig also offers the hands, feet and head that have no target."""
    found: dict[object, Handle] = {}
    for index, entity in enumerate(scene.entities):
        for number, component in enumerate(entity.components):
            place, handles = component_place(index, number), []
            if isinstance(component, ChainComponent):
                handles = list(_of_chain(place, entity, component))
            elif isinstance(component, TurnComponent):
                at = (*place, "target")
                handles = [Handle(at, "target", entity.name, component.name, component.target)]
            elif isinstance(component, FullBody):
                handles = list(_of_body(place, entity, component, data, offer_body))
            for handle in handles:
                # Components that follow one prop share its handle.
                found.setdefault(handle.prop(scene) or handle.place, handle)
    return {handle.place: handle for handle in found.values()}


def position_in_parent(prop: Entity, stage: Stage, point: Floats) -> list[float]:
    if prop.parent:
        to_parent = transforms.inverse(stage.transform(prop.parent))
        point = transforms.apply_to_point(to_parent, point[:, None])
    return numbers(point)


def with_handle_at(data: Json, handle: Handle, stage: Stage, point: Floats) -> Json:
    """The handle stays at `point` (3,) in every frame; in its parent's space, if it has one."""
    scene = stage.scene
    if prop := handle.prop(scene):
        place: Place = "entities", scene.entities.index(prop), "position"
        changed: Json = with_value(data, place, position_in_parent(prop, stage, point))
    elif handle.target:
        changed = with_value(data, handle.place, numbers(point))
    else:
        name = f"{handle.part} {handle.kind}"
        while name in scene.by_name:
            name += "+"
        changed = with_appended(data, ("entities",), {"name": name, "position": numbers(point)})
        changed = with_value(changed, handle.place, name)
    return changed


def _of_chain(place: Place, entity: Entity, chain: ChainComponent) -> Iterator[Handle]:
    bones, normal, names = (
        chain.setup.bones,
        chain.setup.plane_normal,
        (entity.name, chain.name),
    )
    yield Handle((*place, "target"), "target", *names, chain.target, bones.tip, normal)
    if chain.pole or (len(bones.joints) > 1 and normal is None):
        yield Handle((*place, "pole"), "pole", *names, chain.pole, bones, normal)


def _of_body(
    place: Place, entity: Entity, body: FullBody, data: Json, offer: bool
) -> Iterator[Handle]:
    character = entity.character
    assert character is not None
    targets, poles = (
        {fold(key): key for key in value_at(data, (*place, group)) or ()}
        for group in ("targets", "poles")
    )
    effectors = {effector.role: effector for effector in body.effectors}
    leg_poles = {}
    if body.foot_ik:
        legs = zip(body.foot_ik.setups, body.foot_ik.poles, strict=True)
        leg_poles = {setup.bones: pole for setup, pole in legs}
    for role, part in PART_OF_ROLE.items():
        limb = character.limbs[part].chain if part in character.limbs else None
        effector = effectors.get(role)
        joint = character.role_joints.get("head") if role == "head" else None
        tip = limb.tip if limb else None if joint is None else Marker(joint)
        if effector or (offer and tip):
            at = (*place, "targets", targets.get(role, role))
            yield Handle(
                at, "target", entity.name, role, effector.target if effector else None, tip
            )
        if limb and (effector or limb in leg_poles):
            pole = effector.pole if effector else leg_poles[limb]
            at = (*place, "poles", poles.get(part, part))
            yield Handle(at, "pole", entity.name, part, pole, limb)


def _beside_bend(points: Floats) -> Floats:
    """A pole that would leave the chain (3, points, 1) as it is."""
    root, middle, tip = (points[:, index] for index in (0, points.shape[1] // 2, -1))
    line = vectors.unit_or(tip - root, vectors.Y)
    outwards = vectors.unit_or(vectors.reject(middle - root, line), vectors.perpendicular(line))
    pole: Floats = middle + outwards * 0.5 * segment_lengths(points).sum()
    return pole[:, 0]
