"""The tables of `reach`."""

from iktools.api.reach import ReachFrame, ReachReport, ReachSweep
from iktools.diagnose.units import fixed, point_text
from iktools.render.outcomes import print_captured, print_clamps, print_spans, status_pieces
from iktools.render.reach_groups import print_envelope
from iktools.render.terminal import Piece, Terminal

_SAID_BY_THE_VERDICT = ("out-of-reach", "too-close", "rest-pose-differs")
_GAUGE_CELLS = 40


def print_reach(report: ReachReport, terminal: Terminal) -> None:
    def length(value: float) -> str:
        return f"{fixed(value, report.reach_world)} {report.unit}"

    terminal.pose_heading(report.title, report)
    rows = [("reachable band", _band(report, report.unit)), ("chain", " → ".join(report.chain))]
    if report.root_to_target is None or report.margin is None or report.distance_to_target is None:
        rows.append(("root", f"{point_text(report.root, report.reach_world)} {report.unit}"))
        terminal.table(("", ""), rows)
    else:
        print_captured(report.captured, report.reach_world, report.unit, terminal)
        terminal.line(*_verdict(report, length(abs(report.margin))))
        rows[0:0] = [("root to target", length(report.root_to_target))]
        rows[2:2] = [("residual", f"{length(report.distance_to_target)}  (tip to target, solved)")]
        if rest := report.at_rest:
            outcome = "in reach" if rest.reachable else "out of reach"
            rows[3:3] = [("at rest", f"{outcome}, {length(rest.root_to_target)} from the root")]
        if report.angle_to_target is not None:
            rows[3:3] = [("rotation", f"{report.angle_to_target:.1f}° off the target's")]
        terminal.table(("", ""), rows)
        terminal.line(*_gauge(report, report.root_to_target, terminal.width - 5), indent=2)
        print_clamps(report.clamps or (), report.unit, terminal)
    if report.envelope:
        print_envelope(report.envelope, report.reach_world, report.unit, terminal)
    for finding in report.findings:
        if finding.rule in _SAID_BY_THE_VERDICT[:2]:
            terminal.line(finding.fix, indent=2)
    terminal.findings(f for f in report.findings if f.rule not in _SAID_BY_THE_VERDICT)
    terminal.notes(report.notes)


def print_reach_sweep(report: ReachSweep, terminal: Terminal) -> None:
    terminal.pose_heading(report.title, report, report.frames[-1].time)
    shortest = longest = tightest = report.frames[0]
    for frame in report.frames:
        shortest = min(shortest, frame, key=lambda each: each.band.max)
        longest = max(longest, frame, key=lambda each: each.band.max)
        tightest = min(tightest, frame, key=lambda each: each.margin or 0.0)
    rows = [("reachable band", _band(shortest, report.unit))]
    if longest.band.max > 1.001 * shortest.band.max:
        rows.append((f"and at {longest.time:.2f} s", _band(longest, report.unit)))
    if tightest.margin is not None:
        margin = fixed(tightest.margin, tightest.reach_world)
        rows.append(("least margin", f"{margin} {report.unit}, at {tightest.time:.2f} s"))
    terminal.table(("", ""), [*rows, ("chain", " → ".join(report.chain))])
    if report.spans:
        terminal.blank()
        print_captured(report.captured, shortest.reach_world, report.unit, terminal, "up to ")
        print_spans(report.spans, report.unit, terminal)
    terminal.findings(report.findings)
    terminal.notes(report.notes)


def _band(frame: ReachFrame, unit: str) -> str:
    near, far = (fixed(edge, frame.reach_world) for edge in (frame.band.min, frame.band.max))
    in_model = f"{fixed(frame.reach, frame.reach)} model units × {frame.model_to_world:.4g}"
    return f"{near} – {far} {unit}  ({in_model})"


def _verdict(report: ReachReport, margin: str) -> list[Piece]:
    assert report.code is not None and report.status is not None
    if report.code == "reached":
        return [("IN REACH", "bold green"), f" with {margin} to spare"]
    if report.code in ("outOfReach", "tooClose"):
        return status_pieces(report.code, report.status.partition(":")[0])
    return status_pieces(report.code, report.status)


def _gauge(frame: ReachFrame, distance: float, room: int) -> list[Piece]:
    """From the root outwards: too close, the band, too far, and a diamond for the target."""
    cells = min(_GAUGE_CELLS, room)
    scale = cells / (max(frame.band.max, distance) or 1.0)
    near, far = round(frame.band.min * scale), round(frame.band.max * scale)
    bar = "░" * near + "█" * (far - near) + "┤" + "·" * (cells - far)
    mark = round(distance * scale)
    if frame.reachable:
        mark = max(min(mark, far - 1), 0)
    elif distance > frame.band.max:
        mark = max(mark, far + 1)
    style = "bold green" if frame.reachable else "bold red"
    return ["├" + bar[:mark], ("◆", style), bar[mark + 1 :]]
