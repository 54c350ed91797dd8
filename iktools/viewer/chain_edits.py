"""Adding a chain to a scene, and giving one another solver."""

from iktools.errors import InputError, quoted
from iktools.rig.character import Character
from iktools.scene.stage import Actor
from iktools.viewer.components.plain import ComponentView
from iktools.viewer.json_edits import Json, numbers


def with_solver(described: Json, view: ComponentView, solver: str) -> Json:
    """An IKLimb has no choice of solver, so it becomes the IKChain of its bones."""
    if "role" not in described:
        return described | {"solver": solver}
    character = view.actor.character
    limb = character.limb(described["role"]).chain
    if limb.end is None:
        raise InputError("this limb ends in no bone, so only the two-bone solver can take it")
    bones = [character.reference(bone) for bone in limb.bones]
    # A foot that is not below its shin is found only from the two ends.
    ends = {"rootBone": bones[0], "tipBone": bones[-1]}
    named = ends if limb.tip_kind == "detached" else {"bones": bones}
    kept = {key: value for key, value in described.items() if key != "role"}
    return kept | {"type": "IKChain", "name": view.component.name, **named, "solver": solver}


def new_chain(actor: Actor, root: int, tip: int) -> Json:
    """A chain between two joints, with its target where its tip is."""
    character = actor.character
    chain = character.chain_between(root, tip)
    for component in actor.entity.components:
        if list(component.chains) == [chain]:
            raise InputError(f"the chain {quoted(component.name)} already has these bones")
    first, last = (character.reference(joint) for joint in (root, tip))
    named = {"name": f"{first}..{last}", "rootBone": first, "tipBone": last}
    return {"type": "IKChain", **named, "target": numbers(actor.position(chain.tip))}


def likely_chain(character: Character) -> tuple[int, int]:
    """A root and a tip to suggest: a limb, or else the end of the longest line of bones."""
    for limb in (each.chain for each in character.limbs.values()):
        if limb.end is not None:
            return limb.joints[0], limb.end
    skeleton = character.skeleton
    tip = max(skeleton.bones)  # joints are sorted by depth
    return next(joint for joint in skeleton.lineage(tip)[-4:] if skeleton.is_bone[joint]), tip
