"""`iktools draw` as text."""

from iktools.api.draw import DrawReport
from iktools.diagnose.findings import fold_repeats
from iktools.errors import counted
from iktools.render.terminal import Terminal


def print_draw(report: DrawReport, terminal: Terminal) -> None:
    last = report.times[-1] if len(report.times) > 1 else None
    terminal.pose_heading(f"{report.entity} → {report.output}", report, last)
    size = f"{report.width} × {report.height} pixels"
    terminal.line(("DRAWN", "bold green"), f": {counted(len(report.times), 'pose')}, {size}")
    terminal.notes(report.notes)
    terminal.findings(fault.worst for fault in fold_repeats(report.findings))
