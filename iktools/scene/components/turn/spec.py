"""The keys of an IKLookAt and an IKAim."""

import math
from typing import Annotated, Literal

from pydantic import Field

from iktools.errors import InputError, listed, located, quoted
from iktools.formats.validation import (
    Fraction,
    Name,
    Positive,
)
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import chain_through
from iktools.rig.character import Character
from iktools.rig.pose import Marker
from iktools.scene import values
from iktools.scene.components.body.trunk import spine_below
from iktools.scene.components.spec import Binding, ComponentBase
from iktools.scene.components.turn.solves import Aim, LookAt
from iktools.scene.values import Axis, HalfTurn, TargetSpec, Vector


class IKLookAt(ComponentBase):
    """One clamped turn towards a target, shared between body and head."""

    type: Literal["IKLookAt"]
    target: TargetSpec
    bones: Annotated[list[Name], Field(min_length=1)] | None = None
    forward: Axis | None = None
    max_angle: HalfTurn = 180.0
    max_speed: Positive | None = None
    body_weight: Fraction = 0.3

    def bind(self, binding: Binding) -> LookAt:
        character, target = binding.character, binding.target("target", self.target)
        if self.bones:
            *body, head = chain_through(
                character.skeleton, [*map(character.find, self.bones)]
            ).bones
        elif "head" in character.role_joints:
            head = character.role_joints["head"]
            body = spine_below(character, head)
        else:
            raise InputError('no bone has the role "head". List the "bones", from body to head.')
        return LookAt(
            **binding.common,
            target=target,
            eye=Marker(head),
            axis=values.direction(self.forward) if self.forward else _facing_in(character, head),
            max_angle=math.radians(self.max_angle),
            max_speed=self.max_speed and math.radians(self.max_speed),
            body=tuple(body),
            body_weight=self.body_weight,
        )


class IKAim(ComponentBase):
    """Points an axis of one bone at a target."""

    type: Literal["IKAim"]
    bone: Name
    target: TargetSpec
    axis: Axis | None = None
    up: Axis | None = None
    offset: Vector = Field(default_factory=lambda: [0.0, 0.0, 0.0])
    max_angle: HalfTurn = 180.0
    max_speed: Positive | None = None
    bones: Annotated[list[Name], Field(min_length=1)] | None = None

    def bind(self, binding: Binding) -> Aim:
        character, target = binding.character, binding.target("target", self.target)
        bone = character.find(self.bone)
        axis = values.direction(self.axis) if self.axis else _facing_in(character, bone)
        up = values.direction(self.up) if self.up else None
        if up is not None and vectors.length(vectors.cross(axis, up))[0] < 1e-3:
            raise InputError('"up" lies along "axis". Both are in the bone; choose one across it.')
        with located("bones"):
            bones = _one_line(character, [*map(character.find, self.bones or ())], bone)
        bones = _sparing_legs(character, bones)
        x, y, z = self.offset
        eye = Marker(bone, (x, y, z))
        return Aim(
            **binding.common,
            target=target,
            eye=eye,
            axis=axis,
            max_angle=math.radians(self.max_angle),
            max_speed=self.max_speed and math.radians(self.max_speed),
            up=up,
            bones=() if bones == [bone] else tuple(bones),
        )


def _one_line(character: Character, bones: list[int], last: int) -> list[int]:
    """`bones`, if they lead down to `last`. They may stop above it, which then only rides."""
    label, line = character.skeleton.label, character.skeleton.lineage(last)
    valid = [bone for bone in line if bone in bones]
    if bones == valid:
        return bones
    strays = [bone for bone in bones if bone not in line]
    cause = "they must be listed once each, from the top down"
    if strays:
        cause = f"{quoted(label(strays[0]))} does not carry {quoted(label(last))}"
    valid = [*(bone for bone in valid or spine_below(character, last) if bone != last), last]
    raise InputError(f"they are not one line: {cause}. Use {listed(map(label, valid), 'and')}.")


def _sparing_legs(character: Character, bones: list[int]) -> list[int]:
    """Without a spine bone that the thighs hang from, as in a Biped, unless the hips turn too."""
    roles, lineage = character.role_joints, character.skeleton.lineage
    if "hips" not in roles or set(bones) & set(lineage(roles["hips"])):
        return bones
    thighs = [roles[role] for role in ("leftupleg", "rightupleg") if role in roles]
    shared = {it for it in bones if sum(it in lineage(thigh) for thigh in thighs) == 2}
    return [it for it in bones if it not in shared] or bones


def _facing_in(character: Character, joint: int) -> Floats:
    """The rig's facing as an axis of `joint`, in the rest pose."""
    to_joint = transforms.inverse(character.rig.rest_world[:, :, joint])
    return vectors.unit_or(transforms.apply_to_vector(to_joint, character.body.forward), vectors.Z)
