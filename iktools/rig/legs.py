"""A leg, with the points of its foot."""

from collections.abc import Sequence
from dataclasses import dataclass

from iktools.maths import vectors
from iktools.rig.chains import BoneChain, chain_between, marker_at
from iktools.rig.character import Character
from iktools.rig.pose import Marker
from iktools.rig.roles import SIDES


@dataclass(frozen=True, eq=False)
class Leg:
    bones: BoneChain
    ankle: Marker
    toe: Marker  # the ankle again, where there is no toe
    marker: Marker  # what a lock holds


def leg_of(character: Character, bones: BoneChain) -> Leg:
    """Its marker is its toe where the roles know one, else its ankle."""
    ankle = toe = bones.tip if bones.end is None else Marker(bones.end)
    for side in SIDES:
        foot, joint = (character.body.joint(side + part) for part in ("foot", "toebase"))
        if foot is not None and foot == bones.end and joint is not None:
            toe = Marker(joint)
    return Leg(bones, ankle, toe, toe)


def leg_between(character: Character, root: int, tip: int) -> BoneChain:
    """The chain from `root` to a foot, which may be a control bone that is not below it.

    The leg then ends in a virtual tip, on the bone below `root` that is nearest to the foot.
    """
    rig, skeleton = character.rig, character.skeleton
    below = [bone for bone in skeleton.bones if skeleton.is_below(bone, root)]
    is_limb = any((limb.joints[0], limb.end) == (root, tip) for limb in character.limbs.values())
    if below and not is_limb and tip not in (root, *below) and not skeleton.is_below(root, tip):
        at_rest = rig.rest_world[:, 3]
        distances = vectors.length(at_rest[:, [root, *below]] - at_rest[:, [tip]])[:, 0]
        if distances[1:].min() < 0.75 * distances[0]:  # else it is some other leg's foot
            last = below[int(distances[1:].argmin())]
            joints = skeleton.path(root, last)
            return BoneChain(tuple(joints), marker_at(rig, last, at_rest[:, tip]), tip)
    return chain_between(rig, character.limbs, root, tip)


def humanoid_legs(character: Character) -> list[Leg]:
    """The legs that the roles know, left first."""
    limbs = [character.limbs.get(f"{side}leg") for side in SIDES]
    return [leg_of(character, bones) for bones in limbs if bones]


def pelvis_joints(character: Character, legs: Sequence[BoneChain]) -> list[int]:
    """The lowest joint that carries the legs, the hips and the head; else the top of each.

    It is not always the hips, since some exports hang the spine or the legs from a control.
    """
    skeleton, roles = character.skeleton, character.role_joints
    lines = [skeleton.lineage(leg.joints[0]) for leg in legs]
    lines += [skeleton.lineage(roles[role]) for role in ("hips", "head") if role in roles]
    shared = set.intersection(*map(set, lines)) - {leg.joints[0] for leg in legs}
    return [max(shared)] if shared else sorted({line[0] for line in lines})
