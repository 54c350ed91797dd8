"""How codes, clamps and timelines look, in `reach` and in `state`."""

import re
from collections.abc import Sequence

from iktools.diagnose.units import fixed
from iktools.render.terminal import Piece, Terminal
from iktools.render.text import time_range
from iktools.scene.codes import MISSES, Code
from iktools.scene.reading import LENGTH_CLAMPS, Captured, Clamp
from iktools.scene.survey import Span

_MOST_SPANS = 40


def code_style(code: Code) -> str:
    if code in ("reached", "tracking", "grounded"):
        return "green"
    if code in ("clamped", "misaligned", "softened", "overridden", "noGround"):
        return "yellow"
    return "red" if code in MISSES or code == "error" else "blue"


def verdict(code: Code) -> tuple[str, str]:
    """`outOfReach` as OUT OF REACH, with its style."""
    return re.sub("([A-Z])", r" \1", code).upper(), f"bold {code_style(code)}"


def status_pieces(code: Code, status: str) -> list[Piece]:
    """The status, led by its verdict, which it often starts with anyway."""
    words, style = verdict(code)
    if status.upper().startswith(words):
        return [(words, style), status[len(words) :]]
    return [(words, style), f": {status}"]


def print_captured(
    captured: Captured | None, size: float, unit: str, terminal: Terminal, lead: str = ""
) -> None:
    """What the engine did, which comes before any verdict on our own solve."""
    if captured:
        miss = f"{fixed(captured.distance_to_target, size)} {unit}"
        terminal.line(("CAPTURED", "bold"), f" with the tip {lead}{miss} from the target")


def print_clamps(clamps: Sequence[Clamp], unit: str, terminal: Terminal) -> None:
    def row(clamp: Clamp) -> list[Piece]:
        values = (clamp.wanted, clamp.applied, clamp.min, clamp.max)
        if clamp.kind in LENGTH_CLAMPS:
            texts, suffix = [fixed(value, clamp.wanted) for value in values], f" {unit}"
        else:
            texts, suffix = [f"{value:z.1f}" for value in values], "°"
        wanted, applied, low, high = texts
        return [clamp.bone, clamp.kind, wanted + suffix, applied + suffix, f"{low}..{high}{suffix}"]

    if clamps:
        terminal.table(("clamped", "kind", ">wanted", ">applied", ">limit"), map(row, clamps))


def print_spans(spans: Sequence[Span], unit: str, terminal: Terminal) -> None:
    size = max(span.worst_residual for span in spans)
    rows = [
        (
            time_range(span.from_, span.to),
            (span.code, code_style(span.code)),
            f"{span.worst_residual:.1f}°"
            if unit == "deg"
            else f"{fixed(span.worst_residual, max(size, 0.5))} {unit}",
            span.status,
        )
        for span in spans[:_MOST_SPANS]
    ]
    terminal.table(("time", "outcome", ">residual", "at its worst"), rows)
    if len(spans) > _MOST_SPANS:
        terminal.line(
            (f"and {len(spans) - _MOST_SPANS} more; --json has them all", "dim"), indent=2
        )
