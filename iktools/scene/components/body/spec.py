"""The keys of an IKRig."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from iktools.errors import InputError, located, quoted, unknown
from iktools.feet.gait import GaitSettings
from iktools.feet.locking import LockSettings
from iktools.feet.settings import FootSettings
from iktools.feet.soles import Soles
from iktools.formats.validation import (
    Fraction,
    Name,
    NotNegative,
    Positive,
    StrictModel,
    branch,
    branch_by,
)
from iktools.ik.reaching import free_setup
from iktools.maths import vectors
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.limbs import LIMB_ROLES, Limb
from iktools.rig.pose import Marker
from iktools.rig.references import fold
from iktools.scene.components.body.component import FullBody, full_body
from iktools.scene.components.body.feet import Claim, FootIK
from iktools.scene.components.body.hips import Hips, StandingLeg
from iktools.scene.components.body.setup import Effector, effector_for
from iktools.scene.components.body.trunk import find_lean
from iktools.scene.components.chain.component import chains_among
from iktools.scene.components.spec import Binding, ComponentBase
from iktools.scene.model import Attachment, Component, Target
from iktools.scene.values import Interval, KeyedWeight, TargetSpec, keyed_numbers


class FootLock(StrictModel):
    """Lengths are in world units, and speeds in world units a second."""

    markers: (
        Annotated[
            Annotated[list[Name], branch("list")] | Annotated[dict[str, Name], branch("by leg")],
            branch_by(lambda value: "by leg" if isinstance(value, dict) else "list"),
        ]
        | None
    ) = None
    enter_speed: NotNegative | None = None
    exit_speed: NotNegative | None = None
    enter_height: NotNegative | None = None
    exit_height: NotNegative | None = None
    debounce: Annotated[float, Field(ge=0, le=10)] | None = None
    release_distance: Positive | None = None
    half_life: Annotated[float, Field(ge=0, le=10)] | None = None
    contacts: dict[str, list[Interval]] | None = None

    @model_validator(mode="after")
    def _has_hysteresis(self) -> Self:
        for kind, enter, leave in (
            ("Speed", self.enter_speed, self.exit_speed),
            ("Height", self.enter_height, self.exit_height),
        ):
            if enter is not None and leave is not None and leave < enter:
                raise ValueError(f"exit{kind} ({leave:g}) is under enter{kind} ({enter:g})")
        return self


class Gait(StrictModel):
    step_length: Positive | None = None
    step_height: NotNegative | None = None
    step_duration: Annotated[float, Field(gt=0, le=10)] | None = None


class Leg(StrictModel):
    root_bone: Name
    tip_bone: Name


def _switch_or_settings(value: Any) -> str:
    return "settings" if isinstance(value, dict) else "switch"


class IKRig(ComponentBase):
    """The whole body: feet on the ground, and targets for hands, feet and head."""

    type: Literal["IKRig"]
    grounding: bool | None = None
    grounding_max_slope: Annotated[float, Field(ge=0, le=90)] = 45.0
    max_pelvis_drop: NotNegative | None = None
    align_body: Fraction = 0.0
    targets: dict[str, TargetSpec] = Field(default_factory=dict)
    poles: dict[str, TargetSpec] = Field(default_factory=dict)
    rotation_weights: dict[str, KeyedWeight] = Field(default_factory=dict)
    crouch: bool = False
    foot_lock: Annotated[
        Annotated[bool, branch("switch")] | Annotated[FootLock, branch("settings")],
        branch_by(_switch_or_settings),
    ] = False
    gait: Annotated[
        Annotated[bool, branch("switch")] | Annotated[Gait, branch("settings")],
        branch_by(_switch_or_settings),
    ] = False
    legs: Annotated[list[Leg], Field(min_length=1, max_length=256)] | None = None
    pelvis: Name | None = None

    binds_last: ClassVar[bool] = True  # it has to know which legs other components drive

    def bind(self, binding: Binding) -> FullBody:
        character = binding.character
        with located("poles"):
            poles = {
                character.limb(limb).chain: binding.target("poles", pole)
                for limb, pole in self.poles.items()
            }
        weights = {fold(role): it for role, it in self.rotation_weights.items()}
        with located("targets"):
            effectors = [
                effector_for(
                    character,
                    role,
                    binding.target("targets", target),
                    poles,
                    keyed_numbers(weights.get(fold(role), 0.0)),
                )
                for role, target in self.targets.items()
            ]
        with located("rotationWeights"):
            _require_rotations(effectors, weights)
        foot_ik, hips, claims = None, None, _claims(effectors, binding.others)
        if self.crouch or any(effector.role == "hips" for effector in effectors):
            hips = _hips(character, self, poles, claims)
        if self.grounding or self.foot_lock or self.gait or self.align_body:
            foot_ik = _foot_ik(character, self, poles, claims)
        chains = [it for it in chains_among(binding.others) if it.target]
        arms = {it.chain: name for name, it in character.limbs.items() if it.kind == "arm"}
        helped = {
            arms[it.setup.bones]: it for it in chains if it.setup.bones in arms and self.crouch
        }
        body = full_body(character, effectors, foot_ik)
        shoulders = {name: it.setup.bones.joints[0] for name, it in helped.items()}
        return replace(
            body,
            lean=find_lean(character, {**body.lean.carried, **shoulders}) if helped else body.lean,
            hips=hips,
            crouching=partial(_hips, character, self, poles, claims)
            if _has_hips(character)
            else None,
            helped=helped,
            grips=tuple(
                it
                for it in chains
                if isinstance(it.target, Attachment) and (it.target.grip or it.end.effector)
            ),
            arm_poles={
                name: poles[it.chain] for name, it in character.limbs.items() if it.chain in poles
            },
            **binding.common,
        )


def _require_rotations(effectors: Sequence[Effector], roles: Iterable[str]) -> None:
    targets = {effector.role: effector.target for effector in effectors}
    for role in roles:
        if role not in targets:
            raise unknown("target", role, targets, list_all=True)
        if not isinstance(targets[role], Attachment):
            raise InputError(f'the target of "{role}" is a position. Name an entity or a bone.')


def _has_hips(character: Character) -> bool:
    return "hips" in character.role_joints and len(character.legs) <= 2


def _hips(
    character: Character,
    spec: IKRig,
    poles: Mapping[BoneChain, Target],
    claims: dict[Marker, Claim],
) -> Hips:
    legs = character.legs
    if not _has_hips(character):
        raise InputError('"crouch" and a target for the hips need a humanoid. Override the roles.')
    with located("pelvis"):
        pelvis = [character.find(spec.pelvis)] if spec.pelvis else character.pelvis_joints(legs)
    standing = [
        StandingLeg(leg, free_setup(character, leg.chain), poles.get(leg.chain))
        for leg in legs
        if leg.chain.tip not in claims
    ]
    return Hips(character.role_joints["hips"], tuple(pelvis), tuple(standing))


def _claims(effectors: Sequence[Effector], others: Sequence[Component]) -> dict[Marker, Claim]:
    """The target for each tip. If several components drive one, the last to run wins."""
    claims = {e.setup.bones.tip: Claim(e.target, None) for e in effectors if e.setup}
    for other in chains_among(others):
        if other.target:
            claims[other.setup.bones.tip] = Claim(other.target, other)
    return claims


def _foot_ik(
    character: Character,
    spec: IKRig,
    poles: Mapping[BoneChain, Target],
    claims: dict[Marker, Claim],
) -> FootIK:
    legs = _legs(character, spec)
    chains = [leg.chain for leg in legs]
    lock = FootLock() if spec.foot_lock is True else spec.foot_lock or None
    gait = Gait() if spec.gait is True else spec.gait or None
    if lock is None and gait is None:
        legs = [leg.held_by(leg.sole.ankle) for leg in legs]
    elif lock and lock.markers:
        with located("footLock.markers"):
            legs = _with_markers(character, legs, lock.markers)
    settings = FootSettings(
        grounding=spec.grounding is not False,
        max_slope=math.radians(spec.grounding_max_slope),
        max_drop=spec.max_pelvis_drop,
        lock=_lock_settings(character, legs, lock) if lock else None,
        gait=_gait_settings(character, chains, gait) if gait else None,
        align_body=spec.align_body,
    )
    with located("pelvis"):
        pelvis = character.find(spec.pelvis) if spec.pelvis else _pelvis(character, legs)
    return FootIK(
        Soles(character, legs),
        tuple(free_setup(character, chain) for chain in chains),
        tuple(poles.get(chain) for chain in chains),
        tuple(claims.get(chain.tip) for chain in chains),
        pelvis,
        settings,
    )


def _legs(character: Character, spec: IKRig) -> list[Limb]:
    if spec.legs:
        with located("legs"):
            ends = [(character.find(it.root_bone), character.find(it.tip_bone)) for it in spec.legs]
            return [character.leg_between(*pair) for pair in ends]
    if not character.legs:
        raise InputError(
            'the rig has no known legs. List them in "legs", each by rootBone and tipBone.'
        )
    return list(character.legs)


def _pelvis(character: Character, legs: Sequence[Limb]) -> int | None:
    """In a body of several roots, the one that carries every leg, if one does."""
    hips, below = [leg.chain.joints[0] for leg in legs], character.skeleton.is_below
    carriers = character.pelvis_joints(legs)
    return next((joint for joint in carriers if all(below(hip, joint) for hip in hips)), None)


def _leg_index(character: Character, legs: Sequence[Limb], reference: str) -> int:
    """The leg that a limb's name, or any bone in or below it, stands for."""
    is_limb = fold(reference) in LIMB_ROLES
    joint = character.limb(reference).chain.joints[0] if is_limb else character.find(reference)
    for index, leg in enumerate(legs):
        tops = (leg.chain.joints[0], leg.sole.ankle.joint)
        if joint in tops or any(character.skeleton.is_below(joint, top) for top in tops):
            return index
    raise InputError(f"{quoted(reference)} belongs to none of the legs")


def _with_markers(
    character: Character, legs: list[Limb], markers: list[str] | dict[str, str]
) -> list[Limb]:
    named = markers if isinstance(markers, dict) else {bone: bone for bone in markers}
    for owner, bone in named.items():
        index = _leg_index(character, legs, owner)
        if _leg_index(character, legs, bone) != index:
            raise InputError(f"{quoted(bone)} is not on the leg {quoted(owner)}")
        legs[index] = legs[index].held_by(Marker(character.find(bone)))
    return legs


def _lock_settings(character: Character, legs: Sequence[Limb], lock: FootLock) -> LockSettings:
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
    """Two gait groups that alternate along and across the body: a trot, or a tripod gait."""
    body = character.body
    hips = character.rig.rest_world[:, 3, [leg.joints[0] for leg in legs], 0]
    across = vectors.dot(hips, body.left)
    along, is_left = vectors.dot(hips, body.forward), across > across.mean()
    groups = np.zeros(len(legs), dtype=int)
    for side in (True, False):
        members = np.flatnonzero(is_left == side)
        groups[members[np.argsort(-along[members])]] = (np.arange(len(members)) + (not side)) % 2
    return tuple(groups.tolist())
