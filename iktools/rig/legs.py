"""A leg, with the points of its foot."""

from dataclasses import dataclass

from iktools.rig.chains import BoneChain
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


def humanoid_legs(character: Character) -> list[Leg]:
    """The legs that the roles know, left first."""
    limbs = [character.limbs.get(f"{side}leg") for side in SIDES]
    return [leg_of(character, bones) for bones in limbs if bones]
