"""Which way a joint bends: learnt from the clips, the rest pose or the body's facing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain
from iktools.rig.model import Rig
from iktools.rig.roles import Body
from iktools.rig.skeleton import NO_PARENT

HingeSource = Literal["axis", "plane", "clips", "rest", "facing"]

_LEAST_CLEAR_TURN = np.radians(10.0)
_LEAST_REST_BEND = np.radians(1.0)
_RAISED_THIGH = 0.8  # the cosine of its angle to straight ahead
_ENOUGH_CLIPS = 12


@dataclass(frozen=True, eq=False)
class HingeAxis:
    """A unit (3, 1) axis in the joint's own frame. A positive turn about it bends the joint."""

    axis: Floats
    source: HingeSource


@dataclass(frozen=True, eq=False)
class RestJoint:
    """One joint of a chain at rest. Vectors are (3, 1), in the frame that the joint turns in."""

    joint: int
    from_model: Floats  # (3, 4, 1)
    upper: Floats  # from the joint before to this one
    lower: Floats  # from this joint to the next

    def direction(self, in_model: Floats) -> Floats:
        return vectors.unit(transforms.apply_to_vector(self.from_model, in_model))

    def bend_about(self, axis: Floats) -> float:
        return float(vectors.angle_about(axis, self.upper, self.lower)[0])


def rest_joint(rig: Rig, chain: BoneChain, index: int) -> RestJoint:
    """The chain's bone at `index`. For the tip bone, `lower` continues the last segment."""
    skeleton, world, joint = rig.skeleton, rig.rest_world, chain.bones[index]
    parent = skeleton.parents[joint]
    above = transforms.IDENTITY if parent == NO_PARENT else world[:, :, parent]
    rest = skeleton.rest
    unscaled = transforms.compose(
        rest.translation[:, joint], rest.rotation[:, joint], np.ones((3, 1))
    )
    from_model = transforms.inverse(transforms.multiply(above, unscaled))
    here = world[:, 3, joint]
    upper = here - (world[:, 3, chain.joints[index - 1]] if index else above[:, 3])
    if index + 1 < len(chain.joints):
        lower = world[:, 3, chain.joints[index + 1]] - here
    elif index + 1 == len(chain.joints):
        lower = chain.tip.position(world[:, :, chain.tip.joint]) - here
    else:
        lower = upper
    upper, lower = (transforms.apply_to_vector(from_model, side) for side in (upper, lower))
    return RestJoint(joint, from_model, upper, lower)


def find_hinge(rig: Rig, body: Body, rest: RestJoint, must_bend: bool) -> HingeAxis | None:
    """The hinge axis from the clips, else the rest bend, else the body's facing.

    With `must_bend`, a twist along the bone does not count as a hinge.
    """
    if (axis := axis_from_clips(rig, rest, must_bend)) is not None:
        return HingeAxis(axis, "clips")
    anatomical = axis_from_facing(body, rest)
    bend = vectors.angle_between(rest.upper, rest.lower)[0]
    at_rest = vectors.unit(vectors.cross(rest.upper, rest.lower))
    # A slight rest bend is often a modelling accident, so it may not contradict anatomy.
    trusted = (
        anatomical is None
        or bend > 2.0 * _LEAST_CLEAR_TURN
        or vectors.dot(at_rest, anatomical)[0] > 0.9
    )
    if _LEAST_REST_BEND < bend < np.pi - _LEAST_REST_BEND and trusted:
        return HingeAxis(at_rest, "rest")
    return None if anatomical is None else HingeAxis(anatomical, "facing")


def axis_from_facing(body: Body, rest: RestJoint) -> Floats | None:
    """Knees fold backwards and elbows forwards. Other joints give None."""
    if rest.joint in (body.joint("leftleg"), body.joint("rightleg")):
        folds_towards = -body.forward - 0.05 * body.up
        thigh = vectors.unit(
            transforms.apply_to_vector(transforms.inverse(rest.from_model), rest.upper)
        )
        if vectors.dot(thigh, body.forward)[0] > _RAISED_THIGH:  # the shin then folds under it
            fold = rest.direction(vectors.cross(body.left, thigh))
            return vectors.unit(vectors.cross(rest.upper, fold))
    elif rest.joint in (body.joint("leftforearm"), body.joint("rightforearm")):
        folds_towards = body.forward + 0.05 * body.up
    else:
        return None
    along = vectors.unit(rest.upper)
    # The slight lean up or down decides only for a limb that points forwards.
    leaning = vectors.cross(along, rest.direction(folds_towards))
    level = rest.direction(vectors.reject(folds_towards, body.up))
    axis = vectors.unit_or(vectors.cross(along, level), vectors.unit(leaning), 0.1)
    return axis if axis.any() else None


def axis_from_clips(rig: Rig, rest: RestJoint, must_bend: bool) -> Floats | None:
    """The axis that the clips turn the joint about, if they turn it enough to tell."""
    keyed = keyed_turns(rig, rest.joint)
    large = (it for it in keyed if quaternions.angle(it).max() > _LEAST_CLEAR_TURN)
    if not (samples := list(islice(large, _ENOUGH_CLIPS))):
        return None
    turns = np.concatenate(samples, axis=1)
    along = vectors.unit(rest.lower)
    swung = quaternions.rotate(turns, along)
    axis, purity = _main_axis(quaternions.to_rotation_vector(turns))
    if purity < 0.999 or (must_bend and abs(vectors.dot(axis, along)[0]) > 0.5):
        # A forearm also twists; only its swing says where the elbow's axis is.
        swings = quaternions.to_rotation_vector(quaternions.between(along, swung))
        if vectors.length(swings).max() > _LEAST_CLEAR_TURN:
            axis, _ = _main_axis(swings)
        elif must_bend:
            return None
    bends = vectors.dot(axis, vectors.cross(vectors.unit(rest.upper), swung))
    if np.abs(bends).max() < 0.05:  # a turntable has no bend to give its axis a sign
        bends = axis[np.abs(axis).argmax()]
    return axis if (bends * np.abs(bends)).sum() >= 0.0 else -axis


def keyed_turns(rig: Rig, joint: int) -> Iterator[Floats]:
    """(4, keys) for each clip that keys the joint's rotation: its turns away from rest."""
    rest = rig.skeleton.rest.rotation[:, joint]
    for clip in rig.clips:
        for track in clip.tracks:
            if track.joint == joint and track.property == "rotation":
                keys = track.key_values().T.astype(float)
                yield quaternions.relative(rest, quaternions.normalise(keys))


def _main_axis(rotation_vectors: Floats) -> tuple[Floats, float]:
    """The principal axis of the rotation vectors, and its share of their variance."""
    strengths, directions = np.linalg.eigh(rotation_vectors @ rotation_vectors.T)
    return directions[:, [-1]], float(strengths[-1] / strengths.sum())
