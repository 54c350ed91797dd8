"""Changes to the limbs: how far they reach and how they bend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from iktools.diagnose.folds import rest_bend_degrees
from iktools.diagnose.rig_diff.changes import Change
from iktools.diagnose.rig_diff.pairing import Pairing
from iktools.diagnose.rig_diff.rest import (
    BREAKING_RATIO,
    SAME_RATIO,
    direction_words,
    model_to_world,
)
from iktools.maths import transforms, vectors
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.hinges import HingeAxis, find_hinge, rest_joint
from iktools.rig.limbs import Limb
from iktools.rig.pose import Marker

_STRAIGHT_DEGREES = 1.0
_LEAST_BEND_CHANGE = 2.0  # degrees: noise may carry a joint across the line, but not this far
_SAME_HINGE, _OPPOSITE_HINGE = 10.0, 120.0  # degrees


def limb_changes(pairing: Pairing, clips: Sequence[tuple[Clip, Clip]]) -> Iterator[Change]:
    """`clips` are those that both rigs have."""
    for name, limb in pairing.old.limbs.items():
        if not limb.is_humanoid:
            yield from _leg_changes(pairing, limb, clips)
            continue
        if (now := pairing.new.limbs.get(pairing.role_now(name))) is None or not now.is_humanoid:
            continue
        old, new, joint = limb.chain, now.chain, limb.joint_words
        if (old.end is None) == (new.end is None):  # else a role came or went, which is reported
            yield from _reach(pairing, limb.words, old, new)
        side = _bend_side(pairing, joint, old, new)
        if change := side or _hinge(pairing, joint, old, new, clips):
            yield change


def _leg_changes(
    pairing: Pairing, leg: Limb, clips: Sequence[tuple[Clip, Clip]]
) -> Iterator[Change]:
    """A creature's leg is followed by its bones, since its name depends on the other legs."""
    old, root = leg.chain, pairing.label(leg.chain.joints[0])
    bones = {pairing.bones.get(joint) for joint in old.joints}
    now = next((it for it in pairing.new.legs if bones.intersection(it.chain.joints)), None)
    if now is None:
        yield Change(
            "role", True, root, None, leg.name, None, f"The {leg.words} is no leg any more."
        )
        return
    if now.name != leg.name:
        message = f"The {leg.words} is now the {now.words}."
        yield Change("role", True, root, None, leg.name, now.name, message)
    if len(now.chain.joints) != len(old.joints):  # a bone came or went, which is reported
        return
    chains = [old, now.chain]
    if None in (old.end, now.chain.end):  # such a tip is read from the skin, which may be left out
        chains = [BoneChain(it.joints[:-1], Marker(it.joints[-1]), it.joints[-1]) for it in chains]
    yield from _reach(pairing, leg.words, *chains)
    if flips := list(_flipped_joints(pairing, leg, now.chain)):
        yield from flips
    elif change := _hinge(pairing, leg.joint_words, old, now.chain, clips):
        yield change


def _flipped_joints(pairing: Pairing, leg: Limb, new: BoneChain) -> Iterator[Change]:
    """Anatomy does not say which way a creature's joints fold, but the old rig does."""
    poses = leg.chain.points(pairing.old.rig.rest_world), new.points(pairing.new_rest_world)
    before, after = (vectors.unit(np.diff(points[..., 0])) for points in poses)
    axes = [vectors.cross(it[:, :-1], it[:, 1:]) for it in (before, after)]
    is_bent = np.minimum(*map(vectors.length, axes)) > np.sin(np.radians(_LEAST_BEND_CHANGE))
    turned = np.degrees(vectors.angle_between(*axes))
    for at in np.flatnonzero(is_bent & (turned > _OPPOSITE_HINGE)).tolist():
        joint = leg.chain.joints[at + 1]
        message = f"At rest the {leg.words} bends the other way at {pairing.name(joint)}."
        yield Change("bend-side", True, pairing.label(joint), message=message)


def _reach(pairing: Pairing, words: str, old: BoneChain, new: BoneChain) -> Iterator[Change]:
    before = segment_lengths(old.points(pairing.old.rig.rest_world))[:, 0]
    after = segment_lengths(new.points(pairing.new.rig.rest_world))[:, 0]
    scales = abs(model_to_world(pairing.old)), abs(model_to_world(pairing.new))
    was, now = float(before.sum()), float(after.sum())
    same_in_model = abs(now * scales[0] - was * scales[1]) <= SAME_RATIO * was * scales[1]
    if abs(now - was) > SAME_RATIO * was and not same_in_model:
        bone = pairing.label(old.joints[int(np.abs(after - before).argmax())])
        share = f" ({now / was - 1.0:+.1%})" if was else ""
        message = f"The {words} reaches {now:.4g} m instead of {was:.4g} m{share}."
        yield Change("reach", abs(now - was) > BREAKING_RATIO * was, bone, None, was, now, message)


def _bend_side(pairing: Pairing, joint: str, old: BoneChain, new: BoneChain) -> Change | None:
    was, now = rest_bend_degrees(pairing.old, old), rest_bend_degrees(pairing.new, new)
    before, after = _side_words(was), _side_words(now)
    if before == after or abs(now - was) < _LEAST_BEND_CHANGE:
        return None
    mended = before == _side_words(0.0) and now > 0.0
    message = f"At rest the {joint} is {after} ({now:z.1f}°); it was {before} ({was:z.1f}°)."
    return Change("bend-side", not mended, pairing.label(old.joints[1]), None, was, now, message)


def _side_words(bend_degrees: float) -> str:
    if abs(bend_degrees) < _STRAIGHT_DEGREES:
        return "not bent either way"
    return "bent the natural way" if bend_degrees > 0.0 else "bent the wrong way"


def _hinge(
    pairing: Pairing, joint: str, old: BoneChain, new: BoneChain, clips: Sequence[tuple[Clip, Clip]]
) -> Change | None:
    # Both hinges come from the same clips, so that adding or reordering clips is no change.
    before = _hinge_from(pairing.old, old, [pair[0] for pair in clips])
    after = _hinge_from(pairing.new, new, [pair[1] for pair in clips])
    if before is None or after is None:
        return None
    degrees = float(np.degrees(vectors.angle_between(before.axis, after.axis))[0])
    if degrees <= _SAME_HINGE:
        return None
    was, now, bone = direction_words(before.axis), direction_words(after.axis), old.joints[1]
    old_axis = transforms.apply_to_vector(pairing.old.rig.rest_world[:, :, bone], before.axis)
    new_axis = transforms.apply_to_vector(pairing.new_rest_world[:, :, new.joints[1]], after.axis)
    in_body = float(np.degrees(vectors.angle_between(old_axis, new_axis))[0])
    if min(degrees, in_body) > _OPPOSITE_HINGE:
        kind, message = "bend-side", f"The {joint} bends the other way: about {now}, not {was}."
    else:
        kind, message = "hinge", f"The {joint} bends about its own {now} instead of {was}."
    axes = tuple(before.axis[:, 0].tolist()), tuple(after.axis[:, 0].tolist())
    return Change(kind, True, pairing.label(bone), None, *axes, message)


def _hinge_from(character: Character, limb: BoneChain, clips: Sequence[Clip]) -> HingeAxis | None:
    rig = character.rig
    return find_hinge(replace(rig, clips=clips), character.body, rest_joint(rig, limb, 1), True)
