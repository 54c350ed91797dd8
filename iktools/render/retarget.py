"""`iktools retarget` as text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from iktools.api.retarget import RetargetReport, Unpaired
from iktools.diagnose.findings import fold_repeats
from iktools.diagnose.units import fixed
from iktools.errors import counted
from iktools.render.terminal import Terminal
from iktools.rig.roles import MAIN_ROLES

_NAMES_SHOWN = 6
_FAR_OFF = 10.0  # degrees


def print_retarget(report: RetargetReport, terminal: Terminal) -> None:
    terminal.heading(f"{report.model} → {report.output}")
    faults = len(fold_repeats([it for it in report.added if it.is_fault]))
    verdict = ("RETARGETED", "bold yellow" if faults else "bold green")
    harm = f", with {counted(faults, 'new fault')}" if faults else ""
    terminal.line(verdict, f" {counted(len(report.clips), 'clip')}{harm}")
    _print_clips(report, terminal)
    alike: dict[object, list[Unpaired]] = {}
    for left in report.unpaired:
        pairs = tuple((it.source, it.target) for it in report.pairs if it.file == left.file)
        alike.setdefault(pairs, []).append(left)
    for sources in alike.values():
        _print_pairing(report, sources, terminal)
    terminal.notes(report.notes)
    terminal.findings(it.worst for it in fold_repeats(report.added))
    if kept := Counter(it.rule for it in report.findings if it not in report.added):
        rules = ", ".join(f"{rule} ({count})" for rule, count in kept.items())
        terminal.blank()
        terminal.line(f"The sources have these findings too: {rules}. `iktools check` shows them.")


def _print_clips(report: RetargetReport, terminal: Terminal) -> None:
    def length(value: float | None) -> str:
        return "-" if value is None else f"{fixed(value, report.size)} m"

    rows = [
        [
            clip.name,
            f"×{clip.scale:.3g}",
            f"{length(clip.ground_speed)}/s" if clip.ground_speed else "",
            length(clip.slide),
            length(clip.source_slide),
            "" if clip.direction_error is None else f"{clip.direction_error:.1f}°",
        ]
        for clip in report.clips
    ]
    terminal.table(["clip", ">scale", ">speed", ">slide", ">in source", ">limbs off"], rows)
    if any((clip.direction_error or 0.0) > _FAR_OFF for clip in report.clips):
        terminal.line(
            "Limbs turn off the source's to keep arms out of the body, hands together and feet "
            "planted. See them with --preview SHEET.png.",
            indent=2,
        )


def _print_pairing(report: RetargetReport, sources: Sequence[Unpaired], terminal: Terminal) -> None:
    """Once for `sources` that are paired alike. The right side and the fingers are only counted."""
    pairs = [pair for pair in report.pairs if pair.file == sources[0].file]
    shown = [it for it in pairs if it.role in MAIN_ROLES and not str(it.role).startswith("right")]
    terminal.blank()
    terminal.heading(
        _some([Path(it.file).name for it in sources]), f"{counted(len(pairs), 'bone')} paired"
    )
    terminal.table(
        ["role", "source", "model"], ([it.role or "", it.source, it.target] for it in shown)
    )
    for whose, names in (("source", sources[0].source), ("model", sources[0].target)):
        if names:
            terminal.line((f"Unpaired in the {whose}: ", "dim"), _some(names), indent=2)


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
