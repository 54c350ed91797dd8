"""The keys of a scene and of its entities."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from iktools import capacity
from iktools.errors import InputError
from iktools.formats.validation import (
    WHOLE,
    Name,
    NotNegative,
    Number,
    Positive,
    StrictModel,
    branch,
    branch_by,
)
from iktools.rig.model import Stated, metres_in
from iktools.scene.components.table import AnyComponent
from iktools.scene.values import KeyedPosition, KeyedRotation, Rotation, Scale, Vector, WeightKeys

FORMAT_VERSION = 1


def _origin() -> list[float]:
    return [0.0, 0.0, 0.0]


class InlineBone(StrictModel):
    """Local to its parent, which is a bone's name or its position in the list."""

    name: Name
    parent: (
        Annotated[
            Annotated[Name, branch("name")] | Annotated[int, Field(ge=0), branch("index")],
            branch_by(lambda value: "index" if isinstance(value, int) else "name"),
        ]
        | None
    ) = None
    position: Vector = Field(default_factory=_origin)
    rotation: Rotation = Field(default_factory=_origin)
    scale: Scale = Field(1.0, validate_default=True)


class Shape(StrictModel):
    box: Annotated[list[NotNegative], Field(min_length=3, max_length=3)] | None = None
    sphere: Positive | None = None

    @model_validator(mode="after")
    def _is_one_shape(self) -> Self:
        if (self.box is None) == (self.sphere is None):
            raise ValueError('give either "box" or "sphere"')
        return self


class Animation(StrictModel):
    clip: Name | None = None
    source: Name | None = None
    retarget: bool = False
    speed: Number = 1.0
    offset: Number = 0.0
    loop: bool = True
    weight: Annotated[
        Annotated[NotNegative, branch("plain")] | Annotated[WeightKeys, branch("keyed")],
        branch_by(lambda value: "keyed" if isinstance(value, dict) else "plain"),
    ] = 1.0

    @model_validator(mode="after")
    def _retargets_a_source(self) -> Self:
        if self.retarget and self.source is None:
            raise ValueError('"retarget" needs a "source": the file that the clip is in')
        return self


def _known_unit(unit: Any) -> Any:
    try:
        return metres_in(unit)
    except InputError as error:
        raise ValueError(error) from None


ModelUnit = Annotated[
    float,
    BeforeValidator(_known_unit, json_schema_input_type=Literal["m", "cm", "mm", "in"] | float),
]


class EntitySpec(StrictModel):
    name: Name
    description: str | None = None
    notes: list[str] = Field(default_factory=list)
    model: Name | None = None
    model_unit: ModelUnit | None = None
    model_up: Literal["y", "z"] | None = None
    bones: (
        Annotated[list[InlineBone], Field(min_length=1, max_length=capacity.NODES.most)] | None
    ) = None
    shape: Shape | None = None
    position: KeyedPosition = Field(default_factory=_origin)
    rotation: KeyedRotation = Field(default_factory=_origin)
    scale: Scale = Field(1.0, validate_default=True)
    parent: Name | None = None
    ground: bool = False
    animation: (
        Annotated[
            Annotated[Animation, branch("one")] | Annotated[list[Animation], branch("blend")],
            branch_by(lambda value: "blend" if isinstance(value, list) else "one"),
        ]
        | None
    ) = None
    clips: list[Name] = Field(default_factory=list)  # patterns of those that `check` also plays
    pose: Name | None = None
    roles: dict[str, Name] = Field(default_factory=dict)
    spawn_at: Number | None = None
    components: list[AnyComponent] = Field(default_factory=list)

    @property
    def stated(self) -> Stated:
        """About its model and the sources of its clips, where those are BVH files."""
        return Stated(self.model_unit, self.model_up)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if sum(body is not None for body in (self.model, self.bones, self.shape)) > 1:
            raise ValueError('give only one of "model", "bones" and "shape"')
        if self.animation and self.pose:
            raise ValueError('give either "animation" or "pose"')
        if (self.animation or self.pose or self.roles) and not (self.model or self.bones):
            raise ValueError('"animation", "pose" and "roles" need a "model" or "bones"')
        if self.clips and not self.model:
            raise ValueError('"clips" needs a "model"')
        if self.ground and not (self.model or self.shape):
            raise ValueError('"ground" needs a "model" or a "shape" to stand on')
        return self


def _readable_version(version: Any) -> Any:
    if version != FORMAT_VERSION:
        raise ValueError(f"this iktools reads version {FORMAT_VERSION} scenes, not {version}")
    return version


class SceneSpec(StrictModel):
    """An iktools scene."""

    json_schema: str | None = Field(None, alias="$schema")
    description: str | None = None
    version: Annotated[int, WHOLE, AfterValidator(_readable_version)] = FORMAT_VERSION
    fps: Annotated[float, Field(ge=0.001, le=10_000)] = 30.0
    duration: NotNegative | None = None
    unit: Annotated[str, Field(min_length=1, max_length=8)] = "m"
    entities: list[EntitySpec] = Field(max_length=capacity.ENTITIES.most)
