"""The table of `state --clips` and `reach --clips`."""

from collections.abc import Iterable
from dataclasses import replace

from iktools.api.clip_sweeps import ClipOutcome, ClipSweeps
from iktools.diagnose.findings import SEVERITIES, Finding, excess
from iktools.diagnose.units import fixed
from iktools.errors import counted
from iktools.render.outcomes import code_style
from iktools.render.terminal import Piece, Terminal
from iktools.render.text import time_range

_MOST_RANGES = 3


def print_clip_sweeps(report: ClipSweeps, terminal: Terminal) -> None:
    rows, worst = report.clips, report.clips[0]
    size = max(0.5, *(row.worst_residual for row in rows), worst.least_reach or 0.0)
    has_lengths = any(it.residual_unit != "deg" for it in worst.timelines)
    terminal.heading(report.title, f"{counted(len(rows), 'clip')}, the worst first")

    def length(value: float | None) -> str:
        return "" if value is None else f"{fixed(value, size)} {report.unit}"

    def cells(row: ClipOutcome) -> dict[str, Piece]:
        ranges = [time_range(*each) for each in row.missed[:_MOST_RANGES]]
        return {
            "clip": row.clip,
            "outcome": (row.code, code_style(row.code)) if row.code else "",
            ">residual": length(row.worst_residual if has_lengths else None),
            ">angle": "" if row.worst_angle is None else f"{row.worst_angle:.1f}°",
            ">drawn in": length(row.drawn_in),
            ">margin": length(row.margin),
            ">least reach": length(None if row.code else row.least_reach),
            "missed": ", ".join(ranges) + (", …" if len(row.missed) > _MOST_RANGES else ""),
        }

    terminal.sparse_table([*map(cells, rows)])
    if worst.status:
        terminal.blank()
        terminal.line((f"{worst.clip} at {worst.time:.2f} s", "bold"), f"  {worst.status}")
    elif worst.least_reach is None:
        terminal.line("There are no IK components here.")
    print_worst_of_each(report.findings, terminal)
    terminal.notes(report.notes)


def print_worst_of_each(findings: Iterable[Finding], terminal: Terminal) -> None:
    """One finding for each rule and component, however many clips it is in."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.rule, finding.entity, finding.component), []).append(finding)
    for group in sorted(groups.values(), key=lambda it: -SEVERITIES.index(it[0].severity)):
        worst, others = max(group, key=excess), len({it.clip for it in group}) - 1
        place = " · ".join(filter(None, (worst.component or worst.bone, worst.clip)))
        more = f" It is also in {counted(others, 'other clip')}." if others else ""
        terminal.findings([replace(worst, component=place, message=worst.message + more)])
