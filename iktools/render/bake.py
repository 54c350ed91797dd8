"""`iktools bake` as text."""

from collections.abc import Callable

from iktools.api.bake_report import BakedClip, BakeReport
from iktools.diagnose.units import fixed
from iktools.errors import counted, quoted
from iktools.render.clip_sweeps import print_worst_of_each
from iktools.render.terminal import Piece, Terminal


def print_bake(report: BakeReport, terminal: Terminal) -> None:
    if report.output is None:
        terminal.heading(report.entity)
        terminal.line(("NOT BAKED", "bold red"), ": a component is in error")
    elif not report.frames:
        terminal.heading(f"{report.entity} → {report.output}")
        terminal.line(("CONVERTED", "bold green"), ", with no new clip")
    else:
        extent = f"{counted(report.frames, 'frame')}, {report.duration:.2f} s"
        terminal.heading(f"{report.entity} → {report.output}", "" if report.clips else extent)
        faults = f", with {counted(report.new_faults, 'new fault')}" if report.new_faults else ""
        tone = "bold yellow" if any(it.is_fault for it in report.findings) else "bold green"
        if report.clips:
            terminal.line(("BAKED", tone), f" {counted(len(report.clips), 'clip')}{faults}")
            terminal.sparse_table([_cells(report, clip) for clip in report.clips])
            terminal.notes(report.notes)
            print_worst_of_each(report.findings, terminal)
            return
        terminal.line(("BAKED", tone), f" as the clip {quoted(report.clip)}{faults}")
        _print_figures(report, terminal)
    terminal.notes(report.notes)
    terminal.findings(report.findings)


def _cells(report: BakeReport, clip: BakedClip) -> dict[str, Piece]:
    def change(old: float | None, new: float | None, size: float = report.size) -> str:
        return "" if new is None else f"{fixed(old or 0.0, size)} → {fixed(new, size)}"

    before, after = clip.before, clip.after
    shows_slide = report.after.residual is None or any(
        it.before.slide != it.after.slide for it in report.clips or ()
    )
    return {
        "clip": clip.clip,
        f">residual ({report.unit})": change(before.residual, after.residual),
        ">angle (°)": change(before.angle, after.angle, 100.0),
        ">rotation (°)": change(before.rotation, after.rotation, 100.0),
        f">slide ({report.unit})": change(before.slide, after.slide) * shows_slide,
    }


def _print_figures(report: BakeReport, terminal: Terminal) -> None:
    def length(value: float) -> str:
        return f"{fixed(value, report.size)} {report.unit}"

    before, after = report.before, report.after
    figures: list[tuple[str, float | None, float | None, Callable[[float], str]]] = [
        ("foot slide", before.slide, after.slide, length),
        ("residual", before.residual, after.residual, length),
        ("angle to target", before.angle, after.angle, "{:.1f}°".format),
        ("rotation", before.rotation, after.rotation, "{:.1f}°".format),
        ("ground speed", before.ground_speed, after.ground_speed, lambda it: f"{length(it)}/s"),
        ("pelvis drop", None, report.pelvis_drop, length),
        ("round-trip error", None, report.round_trip_error, lambda it: f"{it:.1e} {report.unit}"),
    ]
    rows = [
        [label, *("" if value is None else text(value) for value in (old, new))]
        for label, old, new, text in figures
        if new is not None
    ]
    terminal.table(["", ">before", ">after"], rows)
