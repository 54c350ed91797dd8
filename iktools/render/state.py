"""The tables of `state`."""

from iktools.api.state import EntityState, StateReport, StateSweep
from iktools.diagnose.units import fixed, point_text
from iktools.errors import counted
from iktools.render.bones import print_tree
from iktools.render.components import BODY_SIZE, print_component
from iktools.render.outcomes import print_captured, print_spans
from iktools.render.terminal import Terminal
from iktools.scene.reading import FootTimeline
from iktools.scene.survey import Timeline

_NOTHING_TO_SOLVE = "There are no IK components here. `iktools init RIG` writes a scene with some."


def print_state(report: StateReport, terminal: Terminal) -> None:
    shown = [entity for entity in report.entities if entity.components or entity.position]
    titled = [entity for entity in shown if entity.components] or report.entities
    terminal.pose_heading(", ".join(e.name for e in titled), report)
    if not report.codes:
        terminal.line(_NOTHING_TO_SOLVE)
    for entity in shown:
        for component in entity.components:
            terminal.blank()
            title = f"{entity.name} · {component.name}"
            terminal.heading(title, f"{component.type}, weight {component.weight:.2f}")
            print_component(component, report.unit, terminal)
    for entity in shown:
        _print_pose(entity, report.unit, terminal)
    terminal.findings(report.findings)
    terminal.notes(report.notes)


def print_state_sweep(report: StateSweep, terminal: Terminal) -> None:
    end = report.frames[-1].time
    terminal.pose_heading(counted(len(report.frames), "frame"), report, end)
    if not report.timelines:
        terminal.line(_NOTHING_TO_SOLVE)
    for timeline in report.timelines:
        terminal.blank()
        terminal.heading(f"{timeline.entity} · {timeline.component}", timeline.type)
        print_captured(timeline.captured, BODY_SIZE, timeline.residual_unit, terminal, "up to ")
        print_spans(timeline.spans, timeline.residual_unit, terminal)
        if timeline.feet:
            _print_contacts(timeline, report, end, terminal)
    terminal.findings(report.findings)
    terminal.notes(report.notes)


def _print_pose(entity: EntityState, unit: str, terminal: Terminal) -> None:
    if entity.position is not None:
        terminal.blank()
        terminal.heading(entity.name, f"at {point_text(entity.position, BODY_SIZE)} {unit}")
    if entity.bones:
        print_tree(entity.bones, unit, terminal)


def _print_contacts(timeline: Timeline, report: StateSweep, end: float, terminal: Terminal) -> None:
    cells, start = min(max(terminal.width - 8, 8), len(report.frames)), report.time

    def strip(foot: FootTimeline) -> str:
        marks = ["·"] * cells
        for contact in foot.contacts:
            first, last = (
                round((t - start) / ((end - start) or 1.0) * (cells - 1)) for t in contact
            )
            marks[first : last + 1] = "█" * (last + 1 - first)
        return "".join(marks)

    def length(value: float) -> str:
        return f"{fixed(value, max(value, BODY_SIZE))} {report.unit}"

    for foot in timeline.feet:
        contacts, worst = counted(len(foot.contacts), "contact"), length(foot.worst_lock_error)
        terminal.line(foot.bone, (f"  {contacts}, worst lock error {worst}", "dim"), indent=2)
        terminal.line(strip(foot), indent=4)
    terminal.line(f"worst pelvis drop {length(timeline.worst_pelvis_drop or 0.0)}", indent=2)
