"""The table of `iktools diff`."""

from collections.abc import Sequence
from itertools import groupby

from iktools.api.diff import DiffReport
from iktools.diagnose.rig_diff import Change
from iktools.errors import counted
from iktools.render.terminal import Piece, Terminal

_MOST_OF_A_KIND = 8


def print_diff(report: DiffReport, terminal: Terminal, verbose: bool = False) -> None:
    for file, group in groupby(report.changes, key=lambda change: change.file):
        terminal.line((f"{report.old} → {file}" if file == report.new else f"{file}", "bold"))
        changes = sorted(group, key=lambda change: not change.breaking)
        kinds = groupby(changes, key=lambda change: (change.breaking, change.kind))
        terminal.table(("", "", ""), [row for _, it in kinds for row in _rows(list(it), verbose)])
        terminal.blank()
    breaking = sum(change.breaking for change in report.changes)
    unread = sum(file.error is not None for file in report.files)
    compared = len(report.files) - unread - sum(bool(it.left_out) for it in report.files)
    where = f" in {counted(compared, 'file')}" if len(report.files) > 1 else ""
    for skipped in report.skipped:
        terminal.line(("not compared", "bold yellow"), f" {skipped.file}: {skipped.reason}.")
    changes_text = counted(len(report.changes), "change")
    if breaking:
        terminal.line(("BREAKING", "bold red"), f": {breaking:,} of {changes_text}{where}.")
    elif report.changes:
        terminal.line(("COMPATIBLE", "bold green"), f": {changes_text}{where}, none breaking.")
    elif compared:
        terminal.line(("NO CHANGE", "bold green"), f" that matters to IK{where}.")
    if unread:
        terminal.line((f"{counted(unread, 'file')} could not be read.", "bold red"))


def _rows(changes: Sequence[Change], verbose: bool) -> list[Sequence[Piece]]:
    """Changes of one kind and verdict, which only the first row names."""
    is_cut = not verbose and len(changes) > _MOST_OF_A_KIND + 1
    texts: list[Piece] = [it.message for it in (changes[:_MOST_OF_A_KIND] if is_cut else changes)]
    if is_cut:
        texts.append((f"and {len(changes) - _MOST_OF_A_KIND} more; --verbose lists them", "dim"))
    verdict = ("breaking", "bold red") if changes[0].breaking else ("safe", "green")
    return [(verdict, changes[0].kind, texts[0]), *(("", "", text) for text in texts[1:])]
