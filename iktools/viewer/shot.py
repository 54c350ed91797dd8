"""One frame of a scene, solved and read as `state` does it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from iktools.diagnose.units import Units
from iktools.maths.arrays import Floats
from iktools.scene.stage import Actor, Playback, Stage
from iktools.scene.survey import Surveyed, survey


@dataclass(frozen=True, eq=False)
class SolvedFrame:
    stage: Stage
    surveyed: Sequence[Surveyed]
    _worlds: dict[str, Floats] = field(default_factory=dict)

    @property
    def time(self) -> float:
        return float(self.stage.times[0])

    @cached_property
    def actors(self) -> list[Actor]:
        """Every entity that has a model or bones."""
        entities = self.stage.scene.entities
        return [self.stage.actor(entity.name) for entity in entities if entity.character]

    def world(self, name: str) -> Floats:
        """(3, 4, joints, 1): the entity's final pose."""
        if name not in self._worlds:
            self._worlds[name] = self.stage.actor(name).world()
        return self._worlds[name]


class Viewing(Playback):
    """A playback that leaves a single frame solved, since it is drawn after it has been read."""

    def in_chunks(self, times: Floats, unsolved: frozenset[str] = frozenset()) -> Iterator[Stage]:
        if len(times) > 1:
            return super().in_chunks(times, unsolved)
        return iter([self.at(times, unsolved)])


def take_shot(playback: Viewing, time: float, units: Units, search: bool) -> SolvedFrame:
    stages: list[Stage] = []
    surveyed = survey(playback, np.array([time]), units, search=search, on_stage=stages.append)
    return SolvedFrame(stages[0], surveyed)
