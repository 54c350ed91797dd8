"""A limb's pole, hinge axes and ranges, from its rest pose and its clips."""

import math
from dataclasses import dataclass

import numpy as np

from iktools.ik.chain import bulge
from iktools.ik.limits import Hinge
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.character import Character
from iktools.rig.hinges import keyed_turns, rest_joint

_NO_LENGTH = 1e-4  # of the limb
_VISIBLE_BULGE = 0.004  # of the limb's length
_MEANT_BULGE = 0.03  # any less may be chance, in a longer limb that no clip bends
_SAME_SIDE = math.radians(60.0)
_LEAST_BEND = math.radians(0.5)  # a limb that is exactly straight gives a solver no way to go
_USUAL_FOLD = math.radians(150.0)


@dataclass(frozen=True, eq=False)
class JointRange:
    """A hinge. Its angles are in radians from straight, and a positive one bends it."""

    joint: int
    axis: Floats  # (3, 1), in the bone
    source: str
    at_rest: float
    in_clips: tuple[float, float] | None  # None if no clip turns it

    @property
    def limit(self) -> tuple[float, float]:
        """For a solver: it never bends backwards, and folds at least as far as the clips do."""
        return _LEAST_BEND, max(_USUAL_FOLD, self.at_rest, *(self.in_clips or ()))


@dataclass(frozen=True, eq=False)
class LimbSetup:
    """Points and directions are in the model's own space, at rest."""

    name: str
    chain: BoneChain
    points: Floats  # (3, joints + 1)
    hinges: tuple[JointRange, ...]
    normal: Floats | None  # (3, 1): of the plane that it bends in; None where no pole suits it
    note: str | None = None

    @property
    def length(self) -> float:
        return float(segment_lengths(self.points[..., None]).sum())

    @property
    def side(self) -> Floats | None:
        """(3, 1): the way that its knee or elbow points."""
        line = self.points[:, -1:] - self.points[:, :1]
        return None if self.normal is None else vectors.unit(vectors.cross(line, self.normal))

    @property
    def pole(self) -> Floats | None:
        """(3, 1): a limb's length out from its first inner joint, in the plane of the bend."""
        if (side := self.side) is None:
            return None
        root, line = self.points[:, :1], vectors.unit(self.points[:, -1:] - self.points[:, :1])
        pole: Floats = root + line * vectors.dot(self.points[:, 1:2] - root, line)
        return pole + side * self.length


def limb_setup(
    character: Character, name: str, chain: BoneChain, pole: Floats | None = None
) -> LimbSetup:
    """The pole lies in the plane of the rest pose, so that IK leaves that pose alone.

    Where the limb is straight, or the clips bend it another way, it goes by the hinge instead.
    If that says nothing either, it goes by the scene's own `pole` (3, 1).
    """
    points = chain.points(character.rig.rest_world)
    found = (_joint_range(character, chain, index) for index in range(1, len(chain.joints)))
    hinges = tuple(filter(None, found))
    line, out = vectors.unit(points[:, -1] - points[:, 0]), bulge(points)
    share = vectors.length(out)[0] / (segment_lengths(points).sum() + TINY)
    normal = vectors.unit(vectors.cross(out, line)) if share > _VISIBLE_BULGE else None
    note, is_chance = None, len(chain.joints) > 2 and share < _MEANT_BULGE
    if is_chance and not any(it.source == "clips" for it in hinges):
        normal = None
    if hinges and hinges[0].joint == chain.joints[1]:
        in_model = transforms.inverse(rest_joint(character.rig, chain, 1).from_model)
        axis = vectors.unit(transforms.apply_to_vector(in_model, hinges[0].axis))
        apart = 0.0 if normal is None else vectors.angle_between(out, vectors.cross(line, axis))[0]
        if len(chain.joints) > 2:
            normal = None if apart > _SAME_SIDE else normal  # a zigzag has no one side
        elif normal is None or apart > _SAME_SIDE:
            normal = axis
        if len(chain.joints) == 2 and apart > _SAME_SIDE:
            note = (
                f"{name} rests bent {math.degrees(apart):.0f}° round from the way that it hinges. "
                "Its pole goes by the hinge, so a solver may turn the limb a little even at rest."
            )
    if normal is None and pole is not None and len(chain.joints) > 1 and share < _MEANT_BULGE:
        across = vectors.unit(vectors.cross(pole - points[:, 0], line))
        normal = across if across.any() else None
    if (lengths := segment_lengths(points)).min() <= _NO_LENGTH * lengths.sum():
        note = f"A bone of {name} has no length, so no solver can aim it. See `iktools check`."
    return LimbSetup(name, chain, points[..., 0], hinges, normal, note)


def _joint_range(character: Character, chain: BoneChain, index: int) -> JointRange | None:
    if (found := character.hinge(chain, index)) is None:
        return None
    joint = chain.joints[index]
    at_rest = rest_joint(character.rig, chain, index).bend_about(found.axis)
    turns = [*keyed_turns(character.rig, joint)]
    in_clips = None
    if turns:
        angles = Hinge(found.axis, rest_angle=at_rest).angles(np.hstack(turns))[0]
        in_clips = float(angles.min()), float(angles.max())
    return JointRange(joint, found.axis, found.source, at_rest, in_clips)
