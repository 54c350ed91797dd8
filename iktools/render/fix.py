"""The report of `fix`: a row a fix, and then what is left for a person."""

from dataclasses import replace
from itertools import groupby

from iktools.api.fix import FixReport
from iktools.checking.fixing import Fix
from iktools.errors import counted
from iktools.render.check.table import print_check
from iktools.render.terminal import Terminal

_FIGURES = {"L": "{:.1%} L", "deg": "{:.3g}°", "keys": "{:,.0f} keys", "frames": "{:.0f} frames"}


def print_fix(report: FixReport, terminal: Terminal, verbose: bool = False) -> None:
    for file, group in groupby(report.fixes, key=lambda it: it.file):
        fixes = list(group)
        terminal.line((file, "bold underline"))
        if applied := [it for it in fixes if it.applied]:
            terminal.table(("clip", "mended", ">before", ">after", ">moved"), map(_row, applied))
        for it in (it for it in fixes if not it.applied):
            place = " · ".join(filter(None, (it.clip, it.rule, ", ".join(it.bones[:2]))))
            terminal.line(("not mended ", "yellow"), (place, "cyan"), indent=2)
            terminal.line(f"{it.reason[:1].upper()}{it.reason[1:]}.", indent=4)
        terminal.blank()
    if report.fixes:
        terminal.line(("L is the leg's length. Moved is the furthest that a joint went.", "dim"))
    terminal.line((_outcome(report), "bold"))
    if report.preview:
        terminal.line(f"Before and after: {report.preview}")
    terminal.blank()
    if any(it.is_fault for it in report.findings):
        terminal.line(("What is left", "bold"))
    left = [replace(it, fixable=None) for it in report.findings]
    print_check(replace(report, findings=left), terminal, verbose, folds_notes=True)


def _row(fix: Fix) -> tuple[tuple[str, str] | str, ...]:
    figure = _FIGURES.get(fix.unit or "", "{:.3g}").format
    before, after = (figure(it) for it in (fix.before, fix.after))
    return (fix.clip or "-", "cyan"), fix.rule, before, (after, "green"), f"{fix.moved:.0%} L"


def _outcome(report: FixReport) -> str:
    applied = [it for it in report.fixes if it.applied]
    files = len({it.file for it in applied})
    mended = (
        f"{counted(len(applied), 'fault')} in {counted(files, 'file')}" if applied else "nothing"
    )
    if report.output is None:
        return f"A dry run: it would mend {mended}."
    written = counted(len(report.files) - len(report.unreadable), "file")
    return f"Mended {mended}, and wrote {written} to {report.output}."
