"""A component's `constraints` as joint limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from iktools.errors import InputError, located, quoted
from iktools.formats.validation import (
    StrictModel,
    any_case,
)
from iktools.ik.limits import Ball, Hinge, Limit
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain
from iktools.rig.character import Character
from iktools.rig.hinges import RestJoint, rest_joint
from iktools.scene.values import Axis, Degrees, HalfTurn, Interval, direction


class Constraint(StrictModel):
    """A hinge (min, max, axis, preferredAngle, from) or a ball joint (swing, twist), in degrees."""

    min: Degrees | None = None
    max: Degrees | None = None
    min_angle: Degrees | None = None
    max_angle: Degrees | None = None
    axis: Axis | None = None
    preferred_angle: Degrees | None = None
    zero: (
        Annotated[Literal["rest", "straight"], any_case("origin", ("rest", "straight"))] | None
    ) = Field(None, alias="from")
    swing: HalfTurn | None = None
    twist: Interval | None = None

    @property
    def is_ball(self) -> bool:
        return self.swing is not None or self.twist is not None

    @property
    def bounds(self) -> tuple[float, float] | None:
        """A hinge's end stops. One that is left out is half a turn away."""
        low = self.min if self.min_angle is None else self.min_angle
        high = self.max if self.max_angle is None else self.max_angle
        if low is None and high is None:
            return None
        return -180.0 if low is None else low, 180.0 if high is None else high

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if None not in (self.min, self.min_angle) or None not in (self.max, self.max_angle):
            raise ValueError("minAngle and maxAngle are other names for min and max: give one")
        hinge_keys = (self.bounds, self.axis, self.preferred_angle, self.zero)
        if self.is_ball and any(value is not None for value in hinge_keys):
            raise ValueError(
                "a limit is a hinge (min, max, axis) or a ball (swing, twist), not both"
            )
        low, high = self.bounds or (-360.0, 360.0)
        if low > high:
            raise ValueError(f"min ({low:g}) is over max ({high:g})")
        if self.preferred_angle is not None and not low <= self.preferred_angle <= high:
            raise ValueError(f"preferredAngle lies outside {low:g}..{high:g}")
        return self


@dataclass(frozen=True, eq=False)
class BoundLimit:
    limit: Limit = None
    source: str | None = None  # where a hinge's axis came from


def constraints_by_joint(
    character: Character, chain: BoneChain, constraints: Mapping[str, Constraint]
) -> dict[int, Constraint]:
    on_path = set(character.skeleton.path(chain.joints[0], chain.tip.joint)) | {chain.end}
    found = {}
    with located("constraints"):
        for reference, constraint in constraints.items():
            joint = character.find(reference)
            if joint not in on_path:
                raise InputError(f"the bone {quoted(reference)} is not in this chain")
            found[joint] = constraint
    return found


def bind_limit(
    character: Character, chain: BoneChain, index: int, spec: Constraint | None, normal: int | None
) -> BoundLimit:
    """The limit of the chain's bone at `index`. In a plane with that `normal`, each is a hinge."""
    if spec is None and normal is None:
        return BoundLimit()
    spec, rest = spec or Constraint.model_validate({}), rest_joint(character.rig, chain, index)
    if spec.is_ball and normal is None:
        twist = np.radians(spec.twist or (-math.inf, math.inf))
        swing = math.inf if spec.swing is None else math.radians(spec.swing)
        return BoundLimit(Ball(vectors.unit_or(rest.lower, vectors.Y), swing, *twist.tolist()))
    is_elbow = index == 1 and len(chain.joints) == 2
    axis, source = _hinge_axis(character, chain, index, rest, spec, normal)
    bounds = spec.bounds if spec.swing is None else (-spec.swing, spec.swing)
    low, high = np.radians(bounds or (-math.inf, math.inf)).tolist()
    from_straight = spec.zero == "straight" or (spec.zero is None and is_elbow)
    preferred = None if spec.preferred_angle is None else math.radians(spec.preferred_angle)
    rest_angle = rest.bend_about(axis) if from_straight else 0.0
    return BoundLimit(Hinge(axis, low, high, rest_angle, preferred), source)


def _hinge_axis(
    character: Character,
    chain: BoneChain,
    index: int,
    rest: RestJoint,
    spec: Constraint,
    normal: int | None,
) -> tuple[Floats, str]:
    if spec.axis is not None:
        return direction(spec.axis), "axis"
    if normal is not None:
        return rest.direction(np.eye(3)[:, [normal]]), "plane"
    if hinge := character.hinge(chain, index):
        return hinge.axis, hinge.source
    if index == 1 and len(chain.joints) == 2:
        # Under a root that turns freely, any axis across the limb reaches the same points.
        return vectors.perpendicular(vectors.unit_or(rest.upper, vectors.Y)), "guess"
    bone = quoted(character.skeleton.label(rest.joint))
    raise InputError(f'no clip and no rest bend shows how {bone} hinges. Give it an "axis".')
