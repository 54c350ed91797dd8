"""The right way for a knee or an elbow to fold, and how far it is bent that way."""

import numpy as np

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.hinges import rest_joint

_CLEAR_BEND = np.radians(20.0)
_TIGHTEST_FOLD = np.radians(210.0)  # a heel pressed into the thigh passes half a turn


def is_leg(character: Character, limb: BoneChain) -> bool:
    return limb.joints[1] in (character.body.joint("leftleg"), character.body.joint("rightleg"))


def natural_fold(character: Character, limb: BoneChain) -> Floats:
    """The direction (3, 1) in which anatomy swings the lower bone, in model space at rest."""
    body = character.body
    along = vectors.unit(_rest_segments(character, limb)[0])
    if not is_leg(character, limb):
        return vectors.unit_or(vectors.reject(body.forward, along), body.up, 0.1)
    # Turning about the line across the body holds for a raised thigh too.
    leftwards = body.left
    return vectors.unit_or(vectors.cross(leftwards, along), -body.forward, 0.3)


def expected_fold(character: Character, limb: BoneChain) -> Floats:
    """As `natural_fold`, but an elbow's plane is its hinge's, since arms rest at any roll."""
    natural = natural_fold(character, limb)
    if is_leg(character, limb) or (hinge := character.hinge(limb)) is None:
        return natural
    rest = rest_joint(character.rig, limb, 1)
    in_joint = vectors.cross(hinge.axis, vectors.unit(rest.upper))
    fold = vectors.unit(transforms.apply_to_vector(transforms.inverse(rest.from_model), in_joint))
    # The hinge may have been learnt from the very clip that bends it backwards.
    upper, lower = _rest_segments(character, limb)
    if vectors.angle_between(upper, lower)[0] > _CLEAR_BEND:
        natural = vectors.unit(vectors.reject(lower, vectors.unit(upper)))
    return -fold if vectors.dot(fold, natural)[0] < -0.5 else fold


def signed_bend(upper: Floats, lower: Floats, fold: Floats) -> Floats:
    """Radians from straight, negative against `fold`. All three are (3, ...), in one space.

    A joint that is bent mainly to the side has no wrong way, and gives 0.
    """
    along = vectors.unit(upper)
    aside = vectors.reject(lower, along)
    towards = vectors.dot(aside, vectors.unit(vectors.reject(fold, along)))
    bend = np.arctan2(towards, vectors.dot(lower, along))
    bend = np.where(bend < _TIGHTEST_FOLD - 2.0 * np.pi, bend + 2.0 * np.pi, bend)
    return np.where(np.abs(towards) > 0.5 * vectors.length(aside), bend, 0.0)


def rest_bend_degrees(character: Character, limb: BoneChain) -> float:
    """How far the limb is bent at rest: negative against its natural fold."""
    upper, lower = _rest_segments(character, limb)
    return float(np.degrees(signed_bend(upper, lower, natural_fold(character, limb)))[0])


def _rest_segments(character: Character, limb: BoneChain) -> tuple[Floats, Floats]:
    points = limb.points(character.rig.rest_world)
    return points[:, 1] - points[:, 0], points[:, 2] - points[:, 1]
