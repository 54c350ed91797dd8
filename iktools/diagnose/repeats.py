"""Findings that are one fault, seen at several times or on several bones."""

from collections.abc import Iterable
from dataclasses import dataclass

from iktools.diagnose.findings import SEVERITIES, Finding


@dataclass(frozen=True)
class Repeats:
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
    """The most severe first. What a rule finds over time in one clip or solve is one fault."""
    groups: dict[object, list[Finding]] = {}
    for it in findings:
        place = it.file, it.severity, it.rule, it.entity, it.component, it.clip
        groups.setdefault(it if it.from_ is None else place, []).append(it)
    folded = (Repeats(tuple(group)) for group in groups.values())
    return sorted(folded, key=lambda each: -SEVERITIES.index(each.findings[0].severity))
