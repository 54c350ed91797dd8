"""The keys of each component."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from iktools import capacity
from iktools.formats.validation import (
    WHOLE,
    Fraction,
    Name,
    NotNegative,
    Positive,
    StrictModel,
    any_case,
    branch,
    branch_by,
    spelt_as,
)
from iktools.scene.schema.values import Axis, Interval, KeyedWeight, Target, Vector
from iktools.solvers.problem import SOLVERS, SolverName

Degrees = Annotated[float, Field(ge=-360, le=360)]
HalfTurn = Annotated[float, Field(ge=0, le=180)]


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


class ComponentBase(StrictModel):
    name: Name | None = None
    description: str | None = None
    weight: KeyedWeight = 1.0


class Reaching(ComponentBase):
    target: Target
    pole: Target | None = None
    rotation_weight: KeyedWeight = 0.0
    soften: NotNegative = 0.0
    tolerance: Positive | None = None
    constraints: dict[str, Constraint] = Field(default_factory=dict)


class IKLimb(Reaching):
    """An arm or a leg of a humanoid, on the two-bone solver."""

    type: Literal["IKLimb"]
    role: Name


class IKChain(Reaching):
    """Any chain of bones: rootBone and tipBone, or bones."""

    type: Literal["IKChain"]
    root_bone: Name | None = None
    tip_bone: Name | None = None
    bones: Annotated[list[Name], Field(min_length=2)] | None = None
    solver: Annotated[SolverName, any_case("solver", SOLVERS)] = "auto"
    iterations: Annotated[int, Field(ge=0, le=capacity.ITERATIONS.most), WHOLE] | None = None
    plane: Annotated[Literal["xy", "xz", "yz"], any_case("plane", ("xy", "xz", "yz"))] | None = None

    @model_validator(mode="after")
    def _names_its_bones(self) -> Self:
        ends = [name for name in (self.root_bone, self.tip_bone) if name]
        if len(ends) != (0 if self.bones else 2):
            raise ValueError('give either "rootBone" and "tipBone", or "bones"')
        return self


class IKLookAt(ComponentBase):
    """One clamped turn towards a target, shared between body and head."""

    type: Literal["IKLookAt"]
    target: Target
    bones: Annotated[list[Name], Field(min_length=1)] | None = None
    forward: Axis | None = None
    max_angle: HalfTurn = 180.0
    body_weight: Fraction = 0.3


class IKAim(ComponentBase):
    """Points an axis of one bone at a target."""

    type: Literal["IKAim"]
    bone: Name
    target: Target
    axis: Axis | None = None
    up: Axis | None = None
    offset: Vector = Field(default_factory=lambda: [0.0, 0.0, 0.0])
    max_angle: HalfTurn = 180.0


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
    targets: dict[str, Target] = Field(default_factory=dict)
    poles: dict[str, Target] = Field(default_factory=dict)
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


_TYPES = ("IKLimb", "IKChain", "IKLookAt", "IKAim", "IKRig")


def _with_known_type(component: Any) -> Any:
    if not isinstance(component, dict):
        raise ValueError("expected an object")
    if "type" not in component:
        raise ValueError(f'"type" is missing. It is one of {", ".join(_TYPES)}.')
    return component | {"type": spelt_as("component type", component["type"], _TYPES)}


AnyComponent = Annotated[
    Annotated[IKLimb, branch("IKLimb")]
    | Annotated[IKChain, branch("IKChain")]
    | Annotated[IKLookAt, branch("IKLookAt")]
    | Annotated[IKAim, branch("IKAim")]
    | Annotated[IKRig, branch("IKRig")],
    branch_by(lambda component: component["type"]),
    BeforeValidator(_with_known_type),
]
