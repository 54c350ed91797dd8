"""A rule, and one place where it fired."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from iktools.records import Record

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")


@dataclass(frozen=True)
class Finding(Record):
    """Keys that do not apply are None. `from_` and `to` are times, both included."""

    rule: str
    severity: Severity
    message: str
    fix: str
    file: str | None = None
    entity: str | None = None
    component: str | None = None
    bone: str | None = None
    node: int | None = None
    clip: str | None = None
    from_: float | None = None
    to: float | None = None
    measured: float | None = None
    limit: float | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Threshold:
    default: float
    unit: str  # "L" is the length of the limb or chain
    meaning: str


@dataclass(frozen=True)
class Rule:
    """`iktools rules`, the docs page and the SARIF output all show this text."""

    name: str
    group: Literal["rig", "clip", "solve"]
    severity: Severity
    summary: str  # one line: when it fires
    explanation: str  # why that matters
    fix: str  # what to do, where a finding knows nothing more exact
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)

    def threshold(self, overrides: "Thresholds", name: str = "limit") -> float:
        return overrides.get(self.name, {}).get(name, self.thresholds[name].default)

    def finding(self, message: str, fix: str | None = None, **place: Any) -> Finding:
        return Finding(self.name, self.severity, message, fix or self.fix, **place)


Thresholds = Mapping[str, Mapping[str, float]]
"""A user's own thresholds: {rule: {threshold: value}}."""
