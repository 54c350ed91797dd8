"""An IKRig spec as a component: its effectors, and its feet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from iktools.errors import InputError, located, quoted
from iktools.feet.gait import GaitSettings
from iktools.feet.locking import LockSettings
from iktools.feet.settings import FootSettings
from iktools.maths import vectors
from iktools.rig.chains import LIMB_ROLES, BoneChain
from iktools.rig.character import Character
from iktools.rig.legs import Leg, humanoid_legs, leg_between, leg_of, pelvis_joints
from iktools.rig.pose import Marker
from iktools.rig.references import fold
from iktools.scene.components.chain import ChainComponent
from iktools.scene.components.footing import Claim, Footing
from iktools.scene.components.full_body import Effector, FullBody, effector_for, full_body
from iktools.scene.components.legs import Soles
from iktools.scene.loading import values
from iktools.scene.model import Component, Scene, Target
from iktools.scene.reaching import free_reacher
from iktools.scene.schema.components import FootLock, Gait, IKRig


def bind_full_body(
    scene: Scene, character: Character, spec: IKRig, common: dict[str, Any], others: list[Component]
) -> FullBody:
    with located("poles"):
        poles = {character.limb(limb): values.target(scene, p) for limb, p in spec.poles.items()}
    with located("targets"):
        effectors = [
            effector_for(character, role, values.target(scene, target), poles)
            for role, target in spec.targets.items()
        ]
    footing = None
    if spec.grounding or spec.foot_lock or spec.gait:
        footing = _footing(character, spec, poles, _claims(effectors, others))
    return replace(full_body(character, effectors, footing), **common)


def _claims(effectors: Sequence[Effector], others: Sequence[Component]) -> dict[Marker, Claim]:
    """By the tip that each drives. The last to run has the last word."""
    claims = {e.reacher.bones.tip: Claim(e.target, None) for e in effectors if e.reacher}
    for other in others:
        if isinstance(other, ChainComponent) and other.target:
            claims[other.reacher.bones.tip] = Claim(other.target, other)
    return claims


def _footing(
    character: Character,
    spec: IKRig,
    poles: Mapping[BoneChain, Target],
    claims: dict[Marker, Claim],
) -> Footing:
    chains = _leg_chains(character, spec)
    legs = [leg_of(character, chain) for chain in chains]
    lock = FootLock() if spec.foot_lock is True else spec.foot_lock or None
    gait = Gait() if spec.gait is True else spec.gait or None
    if lock is None and gait is None:
        legs = [replace(leg, marker=leg.ankle) for leg in legs]
    elif lock and lock.markers:
        with located("footLock.markers"):
            legs = _with_markers(character, legs, lock.markers)
    settings = FootSettings(
        grounding=spec.grounding is not False,
        max_slope=math.radians(spec.grounding_max_slope),
        max_drop=spec.max_pelvis_drop,
        lock=_lock_settings(character, legs, lock) if lock else None,
        gait=_gait_settings(character, chains, gait) if gait else None,
    )
    with located("pelvis"):
        pelvis = character.find(spec.pelvis) if spec.pelvis else _pelvis(character, chains)
    return Footing(
        Soles(character, legs),
        tuple(free_reacher(character, chain) for chain in chains),
        tuple(poles.get(chain) for chain in chains),
        tuple(claims.get(chain.tip) for chain in chains),
        pelvis,
        settings,
    )


def _leg_chains(character: Character, spec: IKRig) -> list[BoneChain]:
    if spec.legs:
        with located("legs"):
            ends = [
                (character.find(leg.root_bone), character.find(leg.tip_bone)) for leg in spec.legs
            ]
            return [leg_between(character, *pair) for pair in ends]
    if legs := humanoid_legs(character):
        return [leg.bones for leg in legs]
    raise InputError(
        'the rig has no known legs. List them in "legs", each by rootBone and tipBone.'
    )


def _pelvis(character: Character, legs: Sequence[BoneChain]) -> int | None:
    """In a body of several roots, the one that carries every leg, if one does."""
    hips, below = [leg.joints[0] for leg in legs], character.skeleton.is_below
    carriers = pelvis_joints(character, legs)
    return next((joint for joint in carriers if all(below(hip, joint) for hip in hips)), None)


def _leg_index(character: Character, legs: Sequence[Leg], reference: str) -> int:
    """The leg that a limb's name, or any bone in or below it, stands for."""
    is_limb = fold(reference) in LIMB_ROLES
    joint = character.limb(reference).joints[0] if is_limb else character.find(reference)
    for index, leg in enumerate(legs):
        tops = (leg.bones.joints[0], leg.ankle.joint)
        if joint in tops or any(character.skeleton.is_below(joint, top) for top in tops):
            return index
    raise InputError(f"{quoted(reference)} belongs to none of the legs")


def _with_markers(
    character: Character, legs: list[Leg], markers: list[str] | dict[str, str]
) -> list[Leg]:
    named = markers if isinstance(markers, dict) else {bone: bone for bone in markers}
    for owner, bone in named.items():
        index = _leg_index(character, legs, owner)
        if _leg_index(character, legs, bone) != index:
            raise InputError(f"{quoted(bone)} is not on the leg {quoted(owner)}")
        legs[index] = replace(legs[index], marker=Marker(character.find(bone)))
    return legs


def _lock_settings(character: Character, legs: Sequence[Leg], lock: FootLock) -> LockSettings:
    with located("footLock.contacts"):
        authored = {
            _leg_index(character, legs, foot): [(start, end) for start, end in intervals]
            for foot, intervals in (lock.contacts or {}).items()
        }
    numbers = lock.model_dump(exclude_none=True, exclude={"markers", "contacts"})
    return LockSettings(**numbers, contacts=tuple(authored.get(leg) for leg in range(len(legs))))


def _gait_settings(character: Character, legs: Sequence[BoneChain], gait: Gait) -> GaitSettings:
    return GaitSettings(_groups(character, legs), **gait.model_dump(exclude_none=True))


def _groups(character: Character, legs: Sequence[BoneChain]) -> tuple[int, ...]:
    """Neighbours along one side alternate, and so do the two sides: a trot, or a tripod."""
    body = character.body
    hips = character.rig.rest_world[:, 3, [leg.joints[0] for leg in legs], 0]
    across = vectors.dot(hips, body.left)
    along, is_left = vectors.dot(hips, body.forward), across > across.mean()
    groups = np.zeros(len(legs), dtype=int)
    for side in (True, False):
        members = np.flatnonzero(is_left == side)
        groups[members[np.argsort(-along[members])]] = (np.arange(len(members)) + (not side)) % 2
    return tuple(groups.tolist())
