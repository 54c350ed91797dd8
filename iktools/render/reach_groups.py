"""The tables of `reach --envelope`, and of `reach` on several rigs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from iktools.api.envelope import COMFORTABLE, EnvelopeRow
from iktools.api.reach_groups import ReachGroup, RigReach
from iktools.diagnose.units import fixed
from iktools.render.outcomes import code_style
from iktools.render.terminal import Piece, Terminal

_CHART_CELLS = 24


def print_reach_group(report: ReachGroup, terminal: Terminal) -> None:
    measured = [rig for rig in report.rigs if not rig.error]
    failed = [rig for rig in report.rigs if rig.error]
    size, least = min(rig.reach_world or 1.0 for rig in measured), measured[0]
    names = [PurePath(rig.file).name for rig in report.rigs]
    is_unique = len(set(names)) == len(names)

    def name(file: str) -> str:
        return PurePath(file).name if is_unique else file

    def length(value: float | None) -> str:
        return "" if value is None else f"{fixed(value, size)} {report.unit}"

    def cells(rig: RigReach) -> dict[str, Piece]:
        return {
            "rig": name(rig.file),
            "outcome": (rig.code, code_style(rig.code)) if rig.code else "",
            ">reach": length(rig.reach_world),
            ">root to target": length(rig.root_to_target),
            ">margin": length(rig.margin),
        }

    if report.is_sweep:
        terminal.heading(report.title, "each in its tightest frame")
    else:
        terminal.pose_heading(report.title, report)
    if least.code:
        reached = sum(rig.code == "reached" for rig in measured)
        tone = "bold green" if reached == len(report.rigs) else "bold red"
        count = f"{reached} OF {len(measured)} REACH IT", tone
        left_out = f"; {len(failed)} not measured" if failed else ""
        terminal.line(count, f"; {name(least.file)} limits the group{left_out}")
    else:
        terminal.line(f"{name(least.file)} has the shortest reach")
    terminal.sparse_table([*map(cells, measured)])
    if report.envelope:
        named = [replace(it, limited_by=name(it.limited_by or "")) for it in report.envelope]
        print_envelope(named, size, report.unit, terminal)
    causes: dict[str, list[str]] = {}
    for rig in failed:
        causes.setdefault((rig.error or "").partition(". ")[0], []).append(name(rig.file))
    terminal.notes([f"Not measured: {', '.join(it)}: {cause}" for cause, it in causes.items()])
    terminal.notes(report.notes)


def print_envelope(rows: Sequence[EnvelopeRow], size: float, unit: str, terminal: Terminal) -> None:
    longest = max((row.max or 0.0 for row in rows), default=0.0)
    room = min(_CHART_CELLS, terminal.width // 4)

    def length(value: float | None) -> str:
        return "–" if value is None else f"{fixed(value, 10.0 * size)} {unit}"

    def cells(row: EnvelopeRow) -> dict[str, Piece]:
        easy, most = (
            round(max(it or 0.0, 0.0) / (longest or 1.0) * room)
            for it in (row.comfortable, row.max)
        )
        return {
            ">height": length(row.height),
            ">comfortable": length(row.comfortable),
            ">at most": length(row.max),
            " ": "█" * easy + "░" * (most - easy),
            "limited by": row.limited_by or "",
        }

    terminal.blank()
    terminal.line(
        f"In front of the ankles, with {COMFORTABLE:.0%} of the reach and with all of it:"
    )
    terminal.sparse_table([*map(cells, rows)])
