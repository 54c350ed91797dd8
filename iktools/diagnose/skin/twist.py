"""The twist of the skin at each joint, by swing-twist decomposition."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.skeleton import NO_PARENT

_LEAST_EDGES = 6
_END_OF_SEGMENT = 0.95
_WIDEST_SWING = np.cos(np.radians(120.0))  # past it, twist cannot be told from swing


@dataclass(frozen=True)
class Seam:
    """Two bones whose skins meet, or a joint of a limb."""

    upper: int
    lower: int
    limb: str | None  # None along the spine and the neck
    is_ball: bool  # a shoulder or a hip
    is_joined: bool  # else they carry separate pieces, or there is no mesh


class TwistMeter:
    """Twist is measured between skin neighbours, so twist bones that share it are no fault."""

    def __init__(self, character: Character) -> None:
        self._character = character
        self._directions = directions = _directions(character)
        self.seams = _seams(character, directions)
        self._joints = np.array([(it.upper, it.lower) for it in self.seams], dtype=int).T
        frames = [self._frames(seam, directions[seam.lower][0]) for seam in self.seams]
        self._axes = np.stack(frames, axis=-1) if frames else np.empty((3, 3, 2, 0))

    def _frames(self, seam: Seam, direction: Floats) -> Floats:
        """(3, 3, [upper, lower]): axes in each bone that agree when bound, x along the limb."""
        rig, joints = self._character.rig, [seam.upper, seam.lower]
        to_bones = transforms.inverse(rig.rest_world[:, :, joints, 0])
        along = transforms.apply_to_vector(to_bones[:, :, 1], direction)
        if (binds := rig.skin.inverse_binds(*joints)).size:
            to_bones = binds
        x = vectors.unit(transforms.apply_to_vector(transforms.inverse(to_bones[:, :, 1]), along))
        y = vectors.perpendicular(x)
        axes: Floats = np.einsum("ijb,kj->ikb", to_bones[:, :3], (x, y, vectors.cross(x, y)))
        return axes

    def measure(self, world: Floats) -> Floats:
        """(seams, frames): degrees either way, from `world` (3, 4, joints, frames)."""
        return np.abs(self.signed(world))

    def signed(self, world: Floats) -> Floats:
        """The same, positive about `roll_axis`."""
        if not self.seams:
            return np.zeros((0, world.shape[-1]))
        axes = vectors.unit(np.einsum("ijbsf,jkbs->ikbsf", world[:, :3, self._joints], self._axes))
        turn = np.einsum("ijsf,iksf->jksf", axes[:, :, 0], axes[:, :, 1])
        twist = np.arctan2(turn[2, 1] - turn[1, 2], turn[1, 1] + turn[2, 2])
        degrees: Floats = np.degrees(twist) * (turn[0, 0] > _WIDEST_SWING)
        return degrees

    def roll_axis(self, seam: Seam, joint: int) -> Floats | None:
        """The long axis (3, 1) of one bone of the seam, in that bone's space.

        It is None for a hand, a foot or the trunk, which cannot roll without swinging their skin.
        """
        limb = self._character.limbs.get(seam.limb or "")
        if (seam.is_ball and joint == seam.upper) or (limb and joint == limb.chain.end):
            return None
        axes = self._axes[:, :, int(joint == seam.lower), self.seams.index(seam)]
        along, handedness = axes[:, :1], np.sign(np.linalg.det(axes))
        if joint in self._directions:
            to_bone = transforms.inverse(self._character.rig.rest_world[:, :, joint])
            along = transforms.apply_to_vector(to_bone, self._directions[joint][0][:, None])
        axis: Floats = vectors.unit(along) * handedness
        return axis


def _directions(character: Character) -> dict[int, tuple[Floats, str | None]]:
    """For each bone of the trunk or a limb, twist bones too: its rest direction and its limb."""
    skeleton, world, roles = character.skeleton, character.rig.rest_world, character.role_joints
    found: dict[int, tuple[Floats, str | None]] = {}
    if "hips" in roles and "head" in roles and skeleton.is_below(roles["head"], roles["hips"]):
        trunk = skeleton.path(roles["hips"], roles["head"])[1:]
        found = dict.fromkeys(trunk, (character.body.up[:, 0], None))
    for name, limb in character.limbs.items():
        chain, points = limb.chain, limb.chain.points(world)[..., 0]
        segments = np.diff(points, axis=1).T
        index_of = {joint: index for index, joint in enumerate(chain.joints)}
        for bone in skeleton.bones:
            index = index_of.get(skeleton.parents[bone])
            if bone not in index_of and index is not None:
                way = (world[:, 3, bone, 0] - points[:, index]) @ segments[index]
                if way < _END_OF_SEGMENT * segments[index] @ segments[index]:  # else a finger
                    index_of[bone] = index
        # The control at the point of a creature's leg turns freely, and has no skin to twist.
        if chain.end is not None and (limb.is_humanoid or chain.tip_kind == "bone"):
            index_of[chain.end] = -1
        found |= {bone: (segments[at], name) for bone, at in index_of.items() if segments[at].any()}
    return found


def _seams(character: Character, directions: dict[int, tuple[Floats, str | None]]) -> list[Seam]:
    """The pairs of bones whose skins meet. With no connected skin, the limbs' joints are used."""
    skeleton, skin, seams = character.skeleton, character.rig.skin, []
    joined = [it for it, edges in skin.neighbours.items() if edges >= _LEAST_EDGES] if skin else []
    pairs, lowers = [*joined], {lower for _, lower in joined}
    for name, limb in character.limbs.items():
        bones = {bone for bone, (_, its_limb) in directions.items() if its_limb == name}
        if bones.isdisjoint(lowers):
            pairs += pairwise((skeleton.parents[limb.chain.joints[0]], *limb.chain.bones))
        elif bones <= set(limb.chain.bones):  # no twist bones, whose share would be missed
            apart = (it for it in pairwise(limb.chain.bones) if it[1] not in lowers)
            pairs += [it for it in apart if it[::-1] not in joined]
    ends = {limb.chain.end for limb in character.limbs.values()}
    for index, (upper, lower) in enumerate(pairs):
        if upper in ends and not skeleton.is_below(lower, upper):  # a foot that hangs from the root
            upper, lower = lower, upper
        if lower in directions and upper != NO_PARENT:
            own, above = directions[lower][1], directions.get(upper, (None, None))[1]
            if above in (own, None):
                seams.append(Seam(upper, lower, own, above != own, is_joined=index < len(joined)))
    return seams
