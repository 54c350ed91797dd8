"""Adding a chain to a scene, and giving one another solver."""

from collections.abc import Sequence

from iktools.errors import InputError
from iktools.rig.character import Character
from iktools.scene.survey import Surveyed
from iktools.viewer.editing.json_edits import Json, numbers, with_appended
from iktools.viewer.editing.shot import Shot


def with_solver(described: Json, surveyed: Surveyed, solver: str) -> Json:
    """An IKLimb has no choice of solver, so it becomes the IKChain of its bones."""
    component, character = surveyed.context.component, surveyed.context.entity.character
    if "role" not in described:
        return described | {"solver": solver}
    assert character is not None
    limb = component.setup.bones
    if limb.end is None:
        raise InputError("this limb ends in no bone, so only the two-bone solver can take it")
    bones = [character.reference(bone) for bone in limb.bones]
    named = naming(bones, limb.tip_kind == "detached")
    kept = {key: value for key, value in described.items() if key != "role"}
    return kept | {"type": "IKChain", "name": component.name, **named, "solver": solver}


def naming(bones: Sequence[str], ends_only: bool) -> Json:
    """The keys that name a chain. A foot that is not below its shin is found by `ends_only`."""
    return {"rootBone": bones[0], "tipBone": bones[-1]} if ends_only else {"bones": list(bones)}


def with_chain(data: Json, shot: Shot, entity: int, root: int, tip: int) -> Json:
    """A new chain between two joints, with its target where its tip is."""
    actor = shot.stage.actor(shot.stage.scene.entities[entity].name)
    character = actor.character
    chain = character.chain_between(root, tip)
    ends = [character.reference(joint) for joint in (root, tip)]
    added = {
        "type": "IKChain",
        "name": "..".join(ends),
        **naming(ends, ends_only=True),
        "target": numbers(actor.position(chain.tip)),
    }
    return with_appended(data, ("entities", entity, "components"), added)


def likely_chain(character: Character) -> tuple[int, int]:
    """A root and a tip to suggest: a limb, or else the end of the longest line of bones."""
    for limb in (each.chain for each in character.limbs.values()):
        if limb.end is not None:
            return limb.joints[0], limb.end
    skeleton = character.skeleton
    tip = max(skeleton.bones)  # joints are sorted by depth
    return next(joint for joint in skeleton.lineage(tip)[-4:] if skeleton.is_bone[joint]), tip
