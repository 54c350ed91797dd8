"""The tables of `state`."""

from iktools.api.state import EntityState, StateReport, StateSweep
from iktools.diagnose.units import fixed, point_text
from iktools.errors import counted
from iktools.render.bones import print_tree
from iktools.render.outcomes import print_captured, print_clamps, print_spans, status_pieces
from iktools.render.terminal import Terminal
from iktools.scene.components.body.component import BodyState
from iktools.scene.components.body.feet_findings import FootState
from iktools.scene.components.chain.component import ChainState
from iktools.scene.components.turn.component import TurnState
from iktools.scene.reading import ComponentState, FootTimeline
from iktools.scene.survey import Timeline

_BODY_SIZE = 0.5  # what lengths of a whole body are rounded for, unless they are larger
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
            _print_component(component, report.unit, terminal)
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
        print_captured(timeline.captured, _BODY_SIZE, timeline.residual_unit, terminal, "up to ")
        print_spans(timeline.spans, timeline.residual_unit, terminal)
        if timeline.feet:
            _print_contacts(timeline, report, end, terminal)
    terminal.findings(report.findings)
    terminal.notes(report.notes)


def _print_component(component: ComponentState, unit: str, terminal: Terminal) -> None:
    if isinstance(component, ChainState):
        print_captured(component.captured, component.reach_world, unit, terminal)
    terminal.line(*status_pieces(component.code, component.status))
    if component.code == "waiting":
        return
    if isinstance(component, ChainState):
        _print_chain(component, unit, terminal)
    elif isinstance(component, TurnState):
        _print_turn(component, terminal)
    elif isinstance(component, BodyState):
        _print_body(component, unit, terminal)
    print_clamps(component.clamps, unit, terminal)


def _print_chain(chain: ChainState, unit: str, terminal: Terminal) -> None:
    def length(value: float) -> str:
        return f"{fixed(value, chain.reach_world)} {unit}"

    passes = [] if chain.solver == "twoBone" else [counted(chain.iterations, "iteration")]
    solver = [chain.solver, *passes, counted(chain.bone_count, "bone")]
    solver.append("a pole" if chain.has_pole else "no pole")
    rows = [
        ("residual", f"{length(chain.distance_to_target)}  (tip to target, in the final pose)"),
        ("root to target", length(chain.root_to_target)),
        ("reach", f"{length(chain.reach_world)}  ({fixed(chain.reach, chain.reach)} model units)"),
        ("solver", ", ".join(solver)),
    ]
    if chain.target is None:
        del rows[:2]
    if chain.angle_to_target is not None:
        rows.insert(1, ("rotation", f"{chain.angle_to_target:.1f}° off the target's"))
    if chain.type == "IKChain":  # a limb's name says what it is
        rows.append(("chain", " → ".join(chain.bones)))
        if chain.pole:
            place = f"{point_text(chain.pole, chain.reach_world)} {unit}"
            rows.append(("pole", f"{chain.pole_name}, at {place}" if chain.pole_name else place))
    for hinge in chain.hinges:
        if hinge.source not in ("axis", "plane"):
            axis = point_text(hinge.axis, 5.0)
            rows.append(("hinge", f"{hinge.bone} about {axis}, from {hinge.source}"))
    terminal.table(("", ""), rows)
    if chain.trace:
        terminal.table(
            (">pass", ">residual", f"joints, root to tip ({unit})"),
            (
                (
                    str(step.iteration),
                    f"{fixed(step.residual, chain.reach_world / 10.0)} {unit}",
                    " ".join(
                        point_text(p, 5.0 * chain.reach_world).replace(" ", "")
                        for p in step.positions
                    ),
                )
                for step in chain.trace
            ),
        )


def _print_turn(turn: TurnState, terminal: Terminal) -> None:
    rows = [
        ("residual", f"{turn.angle_to_target:.1f}°  (left to turn, in the final pose)"),
        ("turn", f"{turn.angle_applied:.1f}° applied, {turn.angle_wanted:.1f}° wanted"),
    ]
    if turn.shares and len(turn.shares) > 1:
        rows.append(("shares", ", ".join(f"{s.bone} {s.angle:.1f}°" for s in turn.shares)))
    else:
        rows.append(("bone", " → ".join(turn.bones)))
    terminal.table(("", ""), rows)


def _print_body(body: BodyState, unit: str, terminal: Terminal) -> None:
    def length(value: float) -> str:
        return f"{fixed(value, max(value, _BODY_SIZE))} {unit}"

    def foot_row(foot: FootState) -> tuple[str, ...]:
        stands_on = "(target)" if foot.source == "target" else foot.support or "(nothing)"
        slope = "" if foot.slope is None else f"{foot.slope:.0f}°"
        lock = length(foot.lock_error) if foot.locked else "free"
        return (
            foot.bone,
            stands_on,
            slope,
            f"{foot.tilt:.0f}°",
            lock,
            length(foot.distance_to_target),
        )

    if body.effectors:
        rows = [(e.role, e.code, length(e.distance_to_target)) for e in body.effectors]
        angles = [effector.angle_to_target for effector in body.effectors]
        turned = ["" if angle is None else f"{angle:.1f}°" for angle in angles]
        headers = "effector", "outcome", ">residual", ">rotation" * any(turned)
        terminal.table(headers, [(*row, it) for row, it in zip(rows, turned, strict=True)])
    if body.feet:
        columns = ("foot", "support", ">slope", ">tilt", ">lock error", ">residual")
        terminal.table(columns, map(foot_row, body.feet))
    for foot in body.feet:
        if foot.anchor:
            anchor = f"{point_text(foot.anchor, _BODY_SIZE)} {unit}"
            terminal.line(
                (f"{foot.marker} is anchored at {anchor} of {foot.support}", "dim"), indent=2
            )


def _print_pose(entity: EntityState, unit: str, terminal: Terminal) -> None:
    if entity.position is not None:
        terminal.blank()
        terminal.heading(entity.name, f"at {point_text(entity.position, _BODY_SIZE)} {unit}")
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
        return f"{fixed(value, max(value, _BODY_SIZE))} {report.unit}"

    for foot in timeline.feet:
        contacts, worst = counted(len(foot.contacts), "contact"), length(foot.worst_lock_error)
        terminal.line(foot.bone, (f"  {contacts}, worst lock error {worst}", "dim"), indent=2)
        terminal.line(strip(foot), indent=4)
    terminal.line(f"worst pelvis drop {length(timeline.worst_pelvis_drop or 0.0)}", indent=2)
