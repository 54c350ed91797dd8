"""What the keys of every component have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from iktools.errors import located
from iktools.formats.validation import Name, StrictModel
from iktools.rig.character import Character
from iktools.scene import values
from iktools.scene.model import Component, Entity, Scene, Target
from iktools.scene.values import KeyedWeight


@dataclass(frozen=True, eq=False)
class Binding:
    """What a spec needs to turn its names into joints and entities."""

    scene: Scene
    entity: Entity
    character: Character
    common: dict[str, Any]  # the fields of every Component
    others: Sequence[Component]  # those of the entity that are already bound

    def target(self, key: str, spec: str | list[float] | values.PositionKeys) -> Target:
        with located(key):
            return values.target(self.scene, spec)


class ComponentBase(StrictModel):
    name: Name | None = None
    description: str | None = None
    weight: KeyedWeight = 1.0
    inactive: Name | None = None

    binds_last: ClassVar[bool] = False

    @property
    def usual_name(self) -> str:
        """What it goes by if it has no name. With none, that is its type."""
        return ""

    @abstractmethod
    def bind(self, binding: Binding) -> Component:
        """Resolve its names. An InputError puts this component in error; the others still run."""
