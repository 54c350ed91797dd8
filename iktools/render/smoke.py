"""`iktools smoke` as text."""

from iktools.api.smoke import SmokeReport, SmokeStep
from iktools.render.terminal import Piece, Terminal


def print_smoke(report: SmokeReport, terminal: Terminal) -> None:
    terminal.heading(report.rig)
    if report.passed:
        terminal.line(("PASSED", "bold green"))
    else:
        terminal.line(("FAILED", "bold red"), f" at {report.steps[-1].name}")
    terminal.table(["", "", ""], map(_row, report.steps))


def _row(step: SmokeStep) -> list[Piece]:
    message = step.message
    if step.measured is not None and step.limit is not None:
        message += f": off by {step.measured:.1e} m, limit {step.limit:.1e} m"
    return [("ok", "green") if step.passed else ("failed", "red"), step.name, message]
