"""Rules, their findings, and the grouping of findings that repeat one fault."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from iktools.records import NOT_IN_JSON, OMIT_NONE, Record
from iktools.rig.model import Rig
from iktools.rig.skeleton import Skeleton

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Finding(Record):
    """One place where a rule fired. Keys that do not apply are None.

    `from_` and `to` are times in seconds, both included.
    """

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
    frame: int | None = None  # of its worst moment, at the clip's or the scene's frame rate
    time: float | None = field(default=None, metadata=NOT_IN_JSON)  # that moment
    shown_in: str | None = field(default=None, metadata=NOT_IN_JSON)  # a rig's fault, at `time`
    fixable: bool | None = field(default=None, compare=False, metadata=OMIT_NONE)  # by `fix`

    @property
    def is_fault(self) -> bool:
        """Whether it is a warning or an error."""
        return self.severity != "note"

    def at_rate(self, frame_rate: float) -> "Finding":
        """A copy with `frame` set from its worst moment, or else from the start of its range."""
        time = self.from_ if self.time is None else self.time
        return self if time is None else replace(self, time=time, frame=round(time * frame_rate))


def bone_keys(skeleton: Skeleton, joint: int) -> dict[str, Any]:
    """The keys of a finding that say which bone it is about."""
    return {"bone": skeleton.label(joint), "node": skeleton.nodes[joint]}


def most_severe_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))


@dataclass(frozen=True)
class Threshold:
    default: float
    unit: str  # "L" is the length of the limb or chain
    meaning: str


@dataclass(frozen=True)
class Rule:
    """A rule's name, thresholds and text. `iktools rules`, the docs and SARIF all show this."""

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


class NotJudged(Exception):
    """A rule applies, but lacks what it needs. The message is a clause: "the rig has no legs"."""


def require_skin(rig: Rig) -> Rig:
    if not rig.skin:
        raise NotJudged((rig.has_skin and rig.mesh_problem) or "the rig has no skinned mesh")
    return rig


@dataclass(frozen=True)
class Skipped(Record):
    """Something that could not be judged. With no `rule`, that holds for all of them."""

    file: str | None
    clip: str | None
    rule: str | None
    reason: str


def run_rules(
    tests: Iterable[tuple[Rule, Callable[[Subject], Iterable[Finding]]]],
    subject: Subject,
    skipped: list[Skipped] | None,
    clip: str | None = None,
) -> list[Finding]:
    """Run each test. One that raises NotJudged keeps what it found, and is added to `skipped`."""
    findings: list[Finding] = []
    for rule, test in tests:
        try:
            findings.extend(test(subject))
        except NotJudged as reason:
            if skipped is not None:
                skipped.append(Skipped(None, clip, rule.name, str(reason)))
    return findings


@dataclass(frozen=True)
class Repeats:
    """The findings of one rule in one clip or solve, which are shown as one fault."""

    findings: tuple[Finding, ...]

    @property
    def worst(self) -> Finding:
        return max(self.findings, key=excess)

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        """When the fault shows, in order. Ranges that overlap are joined."""
        joined: list[tuple[float, float]] = []
        for start, end in sorted(
            (it.from_, it.to) for it in self.findings if it.from_ is not None and it.to is not None
        ):
            if joined and start <= joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            else:
                joined.append((start, end))
        return tuple(joined)


def excess(finding: Finding) -> float:
    """How far the measure is past its limit, on whichever side that is."""
    if finding.measured is None:
        return 0.0
    return abs(finding.measured - (finding.limit or 0.0))


def fold_repeats(findings: Iterable[Finding]) -> list[Repeats]:
    """Group each rule's findings within one clip or solve. The most severe come first."""
    groups: dict[object, list[Finding]] = {}
    for it in most_severe_first(findings):
        place = it.file, it.severity, it.rule, it.entity, it.component, it.clip
        groups.setdefault(it if it.from_ is None else place, []).append(it)
    return [Repeats(tuple(group)) for group in groups.values()]
