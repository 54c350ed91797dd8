"""Workflow commands, which GitHub Actions shows as annotations."""

from iktools.api.check import CheckReport
from iktools.diagnose.findings import fold_repeats
from iktools.render.check import wording
from iktools.render.text import printable

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def document(report: CheckReport) -> str:
    """GitHub shows only the first few of each level, so repeats are folded."""
    lines = [
        _command("error", file.path, 1, wording.UNREADABLE, file.error or "")
        for file in report.unreadable
    ]
    line_of = wording.line_finder(report)
    for repeats in fold_repeats(report.findings):
        worst, message = repeats.worst, wording.full_message(repeats)
        level = _LEVELS[worst.severity]
        lines.append(_command(level, worst.file or "", line_of(worst), worst.rule, message))
    return "".join(lines)


def _command(level: str, file: str, line: int, title: str, message: str) -> str:
    # The log shows the message alone, so it names the file too.
    text = _escaped(f"{file}: {message}")
    return f"::{level} file={_property(file)},line={line},title={_property(title)}::{text}\n"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
