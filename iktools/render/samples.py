"""`iktools samples` as text."""

from pathlib import Path
from shlex import quote

from iktools.api.samples import SamplesReport
from iktools.errors import counted
from iktools.formats import RIG_SUFFIXES
from iktools.render.terminal import Terminal

_SCRIPTS = (".js", ".py", ".gd", ".cs")


def print_samples(report: SamplesReport, terminal: Terminal) -> None:
    terminal.heading(f"{counted(len(report.files), 'sample')} in {report.folder}")
    kinds = (("rigs", RIG_SUFFIXES), ("scenes", ".json"), ("recorders", _SCRIPTS))
    rows = [
        ((kind, "dim"), "  ".join(name for name in report.files if name.endswith(suffix)))
        for kind, suffix in kinds
    ]
    terminal.table(["", ""], rows)
    terminal.blank()
    scene = Path(report.folder, "ik_doorknob.json")
    terminal.line(("Try: ", "dim"), f"iktools state {quote(scene.as_posix())}")
