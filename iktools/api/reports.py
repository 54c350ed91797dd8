"""What every report has."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar, overload

from iktools.diagnose.findings import Finding
from iktools.records import NOT_IN_JSON, SCHEMA_VERSION, Record

Item = TypeVar("Item")
Mode = Literal["play", "edit"]


@dataclass(frozen=True, kw_only=True)
class Report(Record):
    schema_version: int = SCHEMA_VERSION
    command: str
    findings: Sequence[Finding] = ()


@dataclass(frozen=True, kw_only=True)
class PoseReport(Report):
    mode: Mode
    time: float  # of a sweep, its first
    space: str
    unit: str  # of every length but `reach`
    notes: Sequence[str]
    playing: str | None = field(default=None, metadata=NOT_IN_JSON)


class Frames(Sequence[Item]):
    """A sweep's frames. Each record is made when it is read, so a long sweep stays small."""

    def __init__(self, count: int, make: Callable[[int], Item]) -> None:
        self._frames = range(count)
        self._make = make

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, self._frames)

    @overload
    def __getitem__(self, index: int) -> Item: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...

    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        if isinstance(index, slice):
            return [self._make(frame) for frame in self._frames[index]]
        return self._make(self._frames[index])
