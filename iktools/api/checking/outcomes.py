"""What checking one file needs, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from iktools.api.checking.config import Configs
from iktools.api.checking.pictures import Picture
from iktools.diagnose.findings import Finding
from iktools.records import NOT_IN_JSON, Record


@dataclass(frozen=True)
class CheckedFile(Record):
    path: str
    kind: Literal["rig", "prop", "scene"] | None  # None if it could not be read
    clips: int = 0  # how many were checked
    error: str | None = None
    entity_lines: Mapping[str, int] = field(default_factory=dict, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Job:
    """What is the same for every file of a run."""

    configs: Configs
    model: Path | None  # stands in for each scene's rig
    roles: Mapping[str, str]  # from the command line
    wants_pictures: bool


@dataclass(frozen=True)
class Outcome:
    file: CheckedFile
    findings: Sequence[Finding] = ()  # a scene's may be about its models
    pictures: Mapping[Finding, Sequence[Picture]] = field(default_factory=dict)
    inputs: frozenset[Path] = frozenset()  # the other files that were read
