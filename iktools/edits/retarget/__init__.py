"""Retargeting: any humanoid's motion on any other.

Each bone copies its partner's world rotation, relative to a T-pose. Then the errors from different
proportions are corrected: arms are swung out of the body, hands that belong together are joined,
and foot IK restores the contacts.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from iktools.edits.blending import Clock
from iktools.edits.retarget.arms import ArmCollider, plan_swings, swung
from iktools.edits.retarget.feet import keep_footing
from iktools.edits.retarget.hands import Hands
from iktools.edits.retarget.pairing import RolePairing, rest_alike
from iktools.edits.retarget.space import CharacterSpace, subsampled
from iktools.edits.retarget.travel import Carrier, SourceClip
from iktools.edits.retarget.twist import TwistBones
from iktools.errors import located
from iktools.ik.posing import PosedCharacter
from iktools.maths import quaternions, transforms, vectors
from iktools.rig.character import Character
from iktools.rig.humanoid import Humanoid, require_humanoid
from iktools.rig.motion import Frames, Motion
from iktools.rig.pose import Pose
from iktools.rig.t_pose import TPose

_LOOKS_A_SECOND = 10  # at the arms, whose corrections are eased over much longer
_FEWEST_LOOKS = 64
_SAME_POSE = np.radians(2.0)


@dataclass(frozen=True, eq=False)
class Retargeted:
    motion: Motion  # of the target
    take: SourceClip  # of the source
    carrier: Carrier

    @property
    def source_beside(self) -> Motion:
        """The source's motion, placed with the target's leg length, up axis and facing."""
        scale = np.full((3, 1), self.carrier.pairing.scale)
        placement = transforms.compose(vectors.ZERO, self.carrier.turn(self.take), scale)
        return replace(self.take.motion, placement=placement)


class Retargeter:
    """Retargets clips from one source to one target. Their T-poses are computed once."""

    def __init__(self, source: Character, target: Character) -> None:
        with located("the model"):
            require_humanoid(target)
        require_humanoid(source, "`iktools retarget --source-roles`")
        self._model = target
        # A copy of a body may lack its skin, and with it the bind pose.
        read = Humanoid if rest_alike(source, target) else Humanoid.neutral
        self._source, self._target = read(source), read(target)
        self.pairing = RolePairing(TPose(self._source), TPose(self._target))
        clips = target.rig.clips if target.body.up[1, 0] < 1.0 else ()
        own = Motion.of_clip(self._target.character, clips[0]) if clips else None
        self._carrier = Carrier(self.pairing, CharacterSpace.of(self.pairing.target, own))
        self._twists = TwistBones(self._target, self.pairing.links)
        self._spaces: dict[bytes, CharacterSpace] = {}

    def retarget(
        self, motion: Motion, lock_feet: bool = True, in_place: bool = False
    ) -> Retargeted:
        motion = replace(motion, character=self._source.character)
        space = CharacterSpace.of(self.pairing.source, motion)
        space = self._spaces.setdefault(space.axes.tobytes(), space)
        take = SourceClip.of(motion, space, in_place, self._carrier)
        carried, puppet = self._carrier.carry(take), self._carrier.puppet
        result = self._with_arms_mended(carried, take)
        if lock_feet and not self.pairing.is_same_build:  # whose feet are the source's own
            result = keep_footing(result, self._carrier, take)
        if puppet.riders and result is not carried:
            result = result.edited(lambda it, frames: puppet.attached(it, carried.pose(frames)))
        if self._twists.leaders:
            result = result.edited(lambda it, _: self._twists.shared(it))
        return Retargeted(replace(result, character=self._model), take, self._carrier)

    @cached_property
    def partners(self) -> dict[int, int]:
        """For each joint of the target that moves, the source's that moves it most."""
        partners = {joint: link.nearest for joint, link in self.pairing.links.items()}
        shared = self._twists.leaders.items()
        partners |= {joint: partners[leader] for joint, leader in shared if leader in partners}
        if roots := self._carrier.roots:
            partners[roots[1]] = roots[0]
        return {
            it: partners[it] for it in (*self._target.roles.values(), *partners) if it in partners
        }

    @cached_property
    def sources(self) -> set[int]:
        """The source joints that affect the result, including those between two paired ones."""
        links = self.pairing.links.values()
        ends = {*self.partners.values(), *(link.second for link in links)}
        return {it for end in ends for it in self._source.skeleton.lineage(end)}

    @cached_property
    def _colliders(self) -> tuple[ArmCollider, ArmCollider]:
        # On the same build, all of the source's depth is meant, wherever its arms rest.
        return ArmCollider(self._source, not self.pairing.is_same_build), ArmCollider(self._target)

    def _with_arms_mended(self, motion: Motion, take: SourceClip) -> Motion:
        source, times = take.motion, motion.times
        looks = max(round(float(np.ptp(times)) * _LOOKS_A_SECOND), _FEWEST_LOOKS)
        given, own = subsampled(source, looks), subsampled(motion, looks)
        clock = Clock(own.times, 0.0 if len(own.times) > 2 and _ends_as_it_starts(motion) else None)
        swings = plan_swings(self._colliders[1], own, self._colliders[0], given, clock)
        given_hands, hands = Hands.of(self._source), Hands.of(self._target)
        holding = given_hands.holding(given, clock) if given_hands and hands else np.zeros(1)
        if swings is None and not holding.any():
            return motion

        def mended(carried: Pose, frames: Frames) -> Pose:
            pose = carried
            if swings is not None:
                now = [np.interp(times[frames], own.times, it) for it in swings.reshape(12, -1)]
                pose = swung(self._target, pose, np.reshape(now, (3, 2, 2, -1)))
            if (
                given_hands
                and hands
                and (weight := np.interp(times[frames], own.times, holding)).any()
            ):
                left, right = given_hands.places(
                    PosedCharacter(source.character, source.pose(frames))
                ).swapaxes(0, 1)
                reach = self._target.length_of("arm") / self._source.length_of("arm")
                gap = quaternions.rotate(self._carrier.turn(take), left - right) * reach
                pose = hands.joined(carried, pose, gap, weight, self._colliders[1])
            return pose

        return motion.edited(mended)


def _ends_as_it_starts(motion: Motion) -> bool:
    """Whether it loops, to within one frame's move: many loops omit the repeated frame."""
    turns = motion.pose(np.array([-2, -1, 0, 1])).rotation
    before, across, after = quaternions.angle(
        quaternions.relative(turns[..., :-1], turns[..., 1:])
    ).max(axis=0)
    return bool(across <= 1.5 * max(before, after) + _SAME_POSE)
