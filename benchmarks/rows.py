"""A row of the table: what was measured, and whether that meets its target."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, replace

from benchmarks.needs import NotMeasured

_TITLES = ("Work", "iktools", "Beside", "Ratio", "Target", "Met")
_BEGIN, _END = "<!-- figures -->", "<!-- end of figures -->"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str = ""
    beside: str = ""
    ratio: str = ""
    target: str = ""
    met: str = ""
    is_minor: bool = False  # printed, but left out of the page unless it misses its target


def minor(row: Row) -> Row:
    return replace(row, is_minor=True)


@dataclass(frozen=True)
class Timing:
    seconds: float
    note: str = ""
    is_right: bool = True  # a quick wrong answer meets no target

    def __str__(self) -> str:
        return ", ".join(filter(None, (duration(self.seconds), self.note)))


def duration(seconds: float) -> str:
    size, unit = (1.0, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / size:.3g} {unit}"


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def unmeasured(work: str, reason: NotMeasured, ours: str = "", target: str = "") -> Row:
    return Row(work, ours, str(reason), "", target, "not measured")


def race(
    work: str, ours: Timing, peer: str, run_peer: Callable[[], Timing], times: float | None = None
) -> Row:
    """Us beside a peer, whom we should beat `times` over if there is a target."""
    target = f"{times:g}× faster" if times else ""
    try:
        theirs = run_peer()
    except NotMeasured as reason:
        return unmeasured(work, reason, str(ours), target)
    lead = theirs.seconds / ours.seconds
    ratio = f"{_figure(lead)}× faster" if lead >= 1.0 else f"{_figure(1.0 / lead)}× slower"
    met = verdict(ours.is_right and lead >= times) if times else ""
    return Row(work, str(ours), f"{peer}: {theirs}", ratio, target, met)


def multiple(work: str, ours: Timing, base_name: str, base: Timing, most: float) -> Row:
    """Us beside a yardstick, which we may take `most` times as long as."""
    ratio = ours.seconds / base.seconds
    figures = str(ours), f"{base_name}: {base}", f"{ratio:.2f}× as long"
    return Row(work, *figures, f"≤ {most:g}×", verdict(ratio <= most))


def time_budget(work: str, ours: Timing, most_seconds: float) -> Row:
    met = verdict(ours.is_right and ours.seconds <= most_seconds)
    return Row(work, str(ours), target=f"≤ {duration(most_seconds)}", met=met)


def memory_budget(work: str, megabytes: float, most: float) -> Row:
    return Row(work, f"{megabytes:.0f} MB", target=f"≤ {most:g} MB", met=verdict(megabytes <= most))


def memory_growth(work: str, megabytes: float, beside: str, ratio: float, most: float) -> Row:
    figures = f"{megabytes:.0f} MB", beside, f"{ratio:.2f}× as much"
    return Row(work, *figures, f"≤ {most:g}×", verdict(ratio <= most))


def line(row: Row) -> str:
    return _cells(astuple(row)[: len(_TITLES)])


def heading() -> str:
    return f"{_cells(_TITLES)}\n{'|---' * len(_TITLES)}|"


def table(rows: Sequence[Row]) -> str:
    """For the page. No miss is left out, and nothing that was not measured."""
    shown = [row for row in rows if not row.is_minor or row.met not in ("yes", "")]
    text = "\n".join((heading(), *map(line, shown)))
    if met := sum(row.met == "yes" for row in rows if row.is_minor):
        text += f"\n\nThe run also prints {met} lesser targets that it met."
    return text


def with_figures(page: str, figures: str) -> str:
    """`page`, with `figures` between its markers."""
    return f"{page[: page.index(_BEGIN)]}{_BEGIN}\n{figures}\n{page[page.index(_END) :]}"


def _cells(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _figure(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}"
