"""Sharing the roll of a hand or foot with the segment before it, so that the skin does not pinch.

The roll is the twist of a swing-twist decomposition about that segment, from the rest pose.
"""

from dataclasses import dataclass

from iktools.ik import posing
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.limbs import last_two_segments
from iktools.rig.pose import Marker, Pose


@dataclass(frozen=True, eq=False)
class TwistShare:
    """How an end bone's roll is spread over twist bones. It works in model space."""

    character: Character
    segment: int  # the forearm or the shin
    tip: Marker
    end: int
    shares: dict[int, float]  # joint: its share of the roll, from the root of the segment down

    def roll(self, pose: Pose) -> Floats:
        """The end bone's roll (frames,), from −π to π."""
        return self._roll_of(PosedCharacter(self.character, pose), self.end)

    def applied(self, pose: Pose, roll: Floats) -> Pose:
        """`pose` with `roll` shared out. The end bone keeps its world position and rotation."""
        model, skeleton = PosedCharacter(self.character, pose), self.character.skeleton
        held, tip = transforms.rotation_of(model.transform(self.end)), model.position(self.tip)
        for joint, share in self.shares.items():
            own = 0.0 if joint == self.segment else self._roll_of(model, joint)
            # A bone that carries the tip rolls about its own line to it, which leaves it in place.
            pivot = joint if skeleton.is_below(self.tip.joint, joint) else self.segment
            turn = vectors.unit(tip - model.transform(pivot)[:, 3]) * (share * roll - own)
            model.pose = posing.turned(model, model.pose, joint, turn)
        return posing.oriented(model, model.pose, self.end, held)

    def _roll_of(self, model: PosedCharacter, joint: int) -> Floats:
        pair, rest = (self.segment, joint), self.character.rig.rest_world
        segment, bone = (transforms.rotation_of(model.transform(it)) for it in pair)
        resting_segment, resting_bone = (transforms.rotation_of(rest[:, :, it]) for it in pair)
        line = model.position(self.tip) - model.transform(self.segment)[:, 3]
        turn = quaternions.multiply(
            quaternions.relative(segment, bone), quaternions.relative(resting_bone, resting_segment)
        )
        return quaternions.twist_angle(turn, vectors.unit(quaternions.unrotate(segment, line)))


def twist_share(character: Character, chain: BoneChain, share: float) -> TwistShare:
    """Spread `share` of the roll evenly over the twist bones, or else give it to the segment."""
    assert chain.end is not None
    body = character.body
    segment = last_two_segments(character.rig, body, chain).joints[-1]
    bones = [
        twist.joint
        for role, twists in body.twists.items()
        if body.joint(role) == segment
        for twist in twists
    ] or [segment]
    shares = {joint: share * step / len(bones) for step, joint in enumerate(bones, start=1)}
    return TwistShare(character, segment, chain.tip, chain.end, shares)
