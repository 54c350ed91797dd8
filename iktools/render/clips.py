"""The table of `clips`."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from iktools.api.clips import ClipFacts, ClipsReport
from iktools.diagnose.units import fixed
from iktools.errors import counted
from iktools.render.terminal import Terminal, styled
from iktools.render.text import printable
from iktools.rig.limbs import LIMB_NAME

_HEADERS = ("kind", "loops", "start", "end", "travel", "heading", "speed", "slide")
_STRIP = 14  # characters; two legs get twice as many


def print_clips(report: ClipsReport, terminal: Terminal) -> None:
    """No name is ever cut: one that is too long for its column gets a line of its own."""
    terminal.heading(report.entity, f"{counted(len(report.clips), 'clip')}; in s and {report.unit}")
    if report.clips:
        size = max(clip.ground_speed for clip in report.clips) or 1.0
        rows = [_HEADERS, *(_cells(clip, size) for clip in report.clips)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        names = ["clip", *(printable(clip.name) for clip in report.clips)]
        room = terminal.width - sum(widths) - len(widths) - 1
        name_width = max(min(max(map(cell_len, names)), room), 0)
        terminal.blank()
        for name, row, clip in zip(names, rows, (None, *report.clips), strict=True):
            if cell_len(name) > name_width:
                terminal.line((name, "cyan"))
                name = ""
            figures = "".join(it.rjust(n + 1) for it, n in zip(row[1:], widths[1:], strict=True))
            padded = name + " " * (name_width - cell_len(name) + 2)
            styles = ("cyan", "") if clip else ("dim", "dim")
            terminal.line((padded, styles[0]), (row[0].ljust(widths[0]) + figures, styles[1]))
            if clip and clip.contacts:
                terminal.lines(_strips(clip, terminal.width))
    terminal.notes(report.notes)


def _cells(clip: ClipFacts, size: float) -> Sequence[str]:
    heading = clip.stride_heading if clip.heading is None else clip.heading
    is_judged = clip.kind in ("locomotion", "standing")  # elsewhere a foot may be meant to drag
    return (
        clip.kind,
        "yes" if clip.loops else "no",
        f"{clip.start:.2f}",
        f"{clip.duration:.2f}",
        fixed(clip.travel, size) if clip.travel else "-",
        "-" if heading is None else f"{heading:z.0f}°",
        fixed(clip.ground_speed, size) if clip.ground_speed else "-",
        fixed(clip.slide, size / 3.0) if clip.slide is not None and is_judged else "-",
    )


def _strips(clip: ClipFacts, width: int) -> list[Text]:
    """Each foot's contacts from the clip's start to its end, as many to a line as fit."""
    if clip.slide is None:
        return [styled(("  no contacts: no foot comes down on a floor", "dim"))]
    length = min(_STRIP * (2 if len(clip.contacts) <= 2 else 1), width - 6)
    step = (clip.duration - clip.start) / length
    cells = []
    for leg, stays in clip.contacts.items():
        spans = [(clip.start + at * step, clip.start + (at + 1) * step) for at in range(length)]
        shares = [
            sum(min(b, end) - max(a, start) for a, b in stays if a <= end and b >= start)
            for start, end in spans
        ]
        taps = [any(start <= a <= b <= end for a, b in stays) for start, end in spans]
        strip = "".join(
            "█" if it >= 0.5 * step or tap else "░" for it, tap in zip(shares, taps, strict=True)
        )
        cells.append(styled((f"  {_initials(leg):>2} ", "dim"), strip))
    across = max(width // cells[0].cell_len // 2 * 2, 1)
    return [Text().join(cells[at : at + across]) for at in range(0, len(cells), across)]


def _initials(leg: str) -> str:
    """LF for leftfrontleg, and R3 for rightleg3."""
    parts = LIMB_NAME.fullmatch(leg)
    assert parts is not None
    return (parts[1][0] + (parts[2] or "")[:1]).upper() + parts[4]
