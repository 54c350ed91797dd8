"""What each kind of component shows and offers. One that is not in the table gets a plain view."""

from collections.abc import Iterator

from iktools.scene.model import Entity
from iktools.scene.survey import Surveyed
from iktools.viewer.components.body import BodyView, body_parts
from iktools.viewer.components.chain import HeldView, SolvedChainView
from iktools.viewer.components.plain import ComponentView
from iktools.viewer.components.turn import TurnView
from iktools.viewer.handles import Handle, HandleKey
from iktools.viewer.json_edits import Json, component_place
from iktools.viewer.knobs import HELD
from iktools.viewer.shot import SolvedFrame

_VIEWS: dict[str, type[ComponentView]] = {
    "IKLimb": SolvedChainView,
    "IKChain": SolvedChainView,
    "IKLookAt": TurnView,
    "IKAim": TurnView,
    "IKRig": BodyView,
    HELD: HeldView,
}


def views_of(shot: SolvedFrame) -> list[ComponentView]:
    def view(surveyed: Surveyed) -> ComponentView:
        component = surveyed.context.component
        known = None if component.error else _VIEWS.get(component.type)
        return (known or ComponentView)(shot, surveyed)

    return [view(each) for each in shot.surveyed]


def find_handles(
    views: list[ComponentView], data: Json, bare: Entity | None
) -> dict[HandleKey, Handle]:
    """The `bare` entity, which no scene has set up, also offers the ends of its limbs."""
    handles: dict[HandleKey, Handle] = {}
    props = set()
    for view in views:
        for handle in () if view.component.error else view.handles(data):
            if prop := handle.prop(view.shot.stage.scene):
                if prop in props:  # components that follow one prop share its handle
                    continue
                props.add(prop)
            key = handle.owner, handle.part, handle.kind
            while key in handles:
                key = key[0], f"{key[1]}+", key[2]
            handles[key] = handle
    for handle in _limb_ends(bare) if bare else ():
        handles.setdefault((handle.owner, handle.part, handle.kind), handle)
    return handles


def _limb_ends(entity: Entity) -> Iterator[Handle]:
    """A humanoid's become targets of one IKRig. Each leg of another body gets an IKLimb."""
    character, components = entity.character, entity.components
    assert character is not None
    new = component_place(0, len(components))
    if not character.body.is_humanoid:
        for name, limb in character.limbs.items():
            adds = {"type": "IKLimb", "name": name, "role": name}
            yield Handle(
                (*new, "target"), "target", entity.name, name, None, limb.chain.tip, adds=adds
            )
        return
    rig = {"type": "IKRig", "name": "handles"}
    made = [index for index, each in enumerate(components) if each.type == rig["type"]]
    for role, tip in body_parts(character).items():
        place = (*(component_place(0, made[0]) if made else new), "targets", role)
        yield Handle(place, "target", entity.name, role, None, tip, adds=None if made else rig)
