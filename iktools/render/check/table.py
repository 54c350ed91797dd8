"""A check's report for a terminal: by file, then by rule, with each fix said once."""

import shlex
from collections.abc import Sequence

from rich.text import Text

from iktools.api.check import CheckReport
from iktools.diagnose.findings import Finding, Repeats, excess, fold_repeats
from iktools.errors import counted
from iktools.render.check import wording
from iktools.render.terminal import SEVERITY_STYLES, Terminal, styled

_FIXABLE = "[*]"
_MOST_PLACES = 5  # of one rule in one file
_MOST_NAMES = 3  # of the clips, and of the files, that were skipped for one reason


def print_check(
    report: CheckReport, terminal: Terminal, verbose: bool = False, folds_notes: bool = False
) -> None:
    """Unless `verbose`, notes that fail nothing are counted, and long lists are cut short."""
    errors = {file.path: file.error for file in report.unreadable}
    shows_notes = (
        verbose or report.fail_on == "note" or (len(report.files) == 1 and not folds_notes)
    )
    said_fixes: set[str] = set()
    for path, findings in wording.by_file(report).items():
        listed = [it for it in findings if shows_notes or it.is_fault]
        if listed or path in errors:
            terminal.line((path, "bold underline"))
            if path in errors:
                terminal.line(
                    ("error", SEVERITY_STYLES["error"]),
                    (f" {wording.UNREADABLE}", "bold"),
                    indent=2,
                )
                terminal.line(errors[path] or "", indent=4)
            for faults in _by_rule(listed):
                _print_rule(faults, terminal, verbose, said_fixes)
            terminal.blank()
    if not shows_notes:
        _print_folded_notes([it for it in report.findings if not it.is_fault], terminal)
    _print_reading_notes(report, terminal)
    _print_fix_command(report, terminal)
    print_summary(report, terminal, verbose)


def _print_reading_notes(report: CheckReport, terminal: Terminal) -> None:
    """Each is said once, for all the files that it is true of."""
    paths: dict[str, list[str]] = {}
    for file in report.files:
        for note in file.notes:
            paths.setdefault(note, []).append(file.path)
    for note, (first, *others) in paths.items():
        terminal.line((f"{first}{f' and {len(others)} more' if others else ''}: {note}", "dim"))
    if paths:
        terminal.blank()


def _print_fix_command(report: CheckReport, terminal: Terminal) -> None:
    """Notes are mended only by name, so theirs is shown where there is nothing worse."""
    fixable = [it for it in report.findings if it.fixable]
    if not (fixable and report.fix_arguments):
        return
    faults = [it for it in fixable if it.is_fault]
    rules = [] if faults else ["--select", ",".join(dict.fromkeys(it.rule for it in fixable))]
    kind = "warning" if faults else "note"
    terminal.line(
        (_FIXABLE, "green"), f" {counted(len(faults or fixable), kind)} may be mended with:"
    )
    command = shlex.join(["iktools", "fix", *report.fix_arguments, *rules])
    terminal.lines([styled((f"    {command}", "bold"))])
    terminal.blank()


def print_summary(report: CheckReport, terminal: Terminal, verbose: bool = False) -> None:
    if verbose:
        sentences = [it for each in wording.skipped_by_file(report).values() for it in each]
    else:
        sentences = wording.skip_sentences(wording.left_out(report), _MOST_NAMES)
    if sentences:
        terminal.line((wording.NOT_JUDGED, "bold yellow"))
        for sentence in sentences:
            terminal.line(sentence, indent=2)
        terminal.blank()
    if note := wording.baseline_note(report):
        terminal.line(note)
    verdict = ("PASSED", "bold green") if report.passed else ("FAILED", "bold red")
    terminal.line(verdict, ": ", wording.tally(report))


def _by_rule(findings: Sequence[Finding]) -> list[list[Repeats]]:
    groups: dict[tuple[str, str], list[Repeats]] = {}
    for repeats in fold_repeats(findings):
        groups.setdefault((repeats.worst.severity, repeats.worst.rule), []).append(repeats)
    return list(groups.values())


def _print_rule(
    faults: list[Repeats], terminal: Terminal, verbose: bool, said_fixes: set[str]
) -> None:
    first = faults[0].worst
    terminal.line(
        (first.severity, SEVERITY_STYLES[first.severity]),
        (f" {first.rule}", "bold"),
        (f" {_FIXABLE}" if first.fixable else "", "green"),
        indent=2,
    )
    shown = faults
    if not verbose and len(faults) > _MOST_PLACES + 1:
        shown = sorted(faults, key=lambda each: -excess(each.worst))[:_MOST_PLACES]
    for index, repeats in enumerate(shown, start=1):
        worst, place = repeats.worst, wording.place(repeats)
        if place:
            terminal.line((place, "cyan"), indent=4)
        terminal.line(worst.message, wording.other_bones(repeats), indent=6 if place else 4)
        if index == len(shown) < len(faults):
            terminal.line(
                (f"and {len(faults) - index} more; --verbose lists them", "dim"), indent=4
            )
        is_last_with_fix = index == len(shown) or shown[index].worst.fix != worst.fix
        if is_last_with_fix and (verbose or worst.fix not in said_fixes):
            said_fixes.add(worst.fix)
            terminal.line(("Fix: ", "dim"), worst.fix, indent=4)


def _print_folded_notes(notes: Sequence[Finding], terminal: Terminal) -> None:
    files: dict[str, set[str | None]] = {}
    for note in notes:
        files.setdefault(note.rule, set()).add(note.file)
    if files:
        rules = ", ".join(f"{rule} in {counted(len(each), 'file')}" for rule, each in files.items())
        terminal.line(
            ("notes", SEVERITY_STYLES["note"]), f" {rules}. ", ("--verbose lists them.", "dim")
        )


def document(report: CheckReport, verbose: bool) -> str:
    """The table as plain text, for a file."""
    terminal = Terminal()
    with terminal.console.capture() as capture:
        print_check(report, terminal, verbose)
    return "".join(f"{line.plain}\n" for line in Text.from_ansi(capture.get()).split())
