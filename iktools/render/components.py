"""What `state` prints for each kind of component."""

from functools import singledispatch

from iktools.diagnose.units import fixed, point_text
from iktools.errors import counted
from iktools.render.outcomes import print_captured, print_clamps, status_pieces
from iktools.render.terminal import Terminal
from iktools.scene.components.body.feet_findings import FootState
from iktools.scene.components.body.reading import BodyState
from iktools.scene.components.chain.component import ChainState
from iktools.scene.components.turn.component import TurnState
from iktools.scene.reading import ComponentState

BODY_SIZE = 0.5  # what lengths of a whole body are rounded for, unless they are larger


def print_component(state: ComponentState, unit: str, terminal: Terminal) -> None:
    _print_captured(state, unit, terminal)
    terminal.line(*status_pieces(state.code, state.status))
    if state.code != "waiting":
        _print_figures(state, unit, terminal)
        print_clamps(state.clamps, unit, terminal)


@singledispatch
def _print_captured(state: ComponentState, unit: str, terminal: Terminal) -> None:
    """Print what a captured pose shows before any solve, for a kind that measures that."""


@singledispatch
def _print_figures(state: ComponentState, unit: str, terminal: Terminal) -> None:
    """Print the figures below the status line. A kind that registers nothing has none."""


@_print_captured.register
def _print_captured_chain(chain: ChainState, unit: str, terminal: Terminal) -> None:
    print_captured(chain.captured, chain.reach_world, unit, terminal)


@_print_figures.register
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


@_print_figures.register
def _print_turn(turn: TurnState, unit: str, terminal: Terminal) -> None:
    rows = [
        ("residual", f"{turn.angle_to_target:.1f}°  (left to turn, in the final pose)"),
        ("turn", f"{turn.angle_applied:.1f}° applied, {turn.angle_wanted:.1f}° wanted"),
    ]
    if turn.shares and len(turn.shares) > 1:
        rows.append(("shares", ", ".join(f"{s.bone} {s.angle:.1f}°" for s in turn.shares)))
    else:
        rows.append(("bone", " → ".join(turn.bones)))
    terminal.table(("", ""), rows)


@_print_figures.register
def _print_body(body: BodyState, unit: str, terminal: Terminal) -> None:
    def length(value: float) -> str:
        return f"{fixed(value, max(value, BODY_SIZE))} {unit}"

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
        headers = "effector", "outcome", ">residual", ">rotation" if any(turned) else ""
        terminal.table(headers, [(*row, it) for row, it in zip(rows, turned, strict=True)])
    if body.feet:
        columns = ("foot", "support", ">slope", ">tilt", ">lock error", ">residual")
        terminal.table(columns, map(foot_row, body.feet))
    for foot in body.feet:
        if foot.anchor:
            anchor = f"{point_text(foot.anchor, BODY_SIZE)} {unit}"
            terminal.line(
                (f"{foot.marker} is anchored at {anchor} of {foot.support}", "dim"), indent=2
            )
