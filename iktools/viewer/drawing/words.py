"""The panel's text, as HTML. Users' names get in through `text` only."""

import html
from collections.abc import Sequence

from iktools.diagnose.units import fixed
from iktools.render.outcomes import code_style, verdict
from iktools.render.text import printable, time_range
from iktools.scene.codes import Code
from iktools.scene.components.body.component import BodyState
from iktools.scene.components.chain.component import ChainState
from iktools.scene.components.turn.component import TurnState
from iktools.scene.model import Scene
from iktools.scene.reading import LENGTH_CLAMPS, Clamp, ComponentState
from iktools.scene.survey import Timeline
from iktools.viewer.editing.shot import Shot

_COLOURS = {"green": "#16803c", "yellow": "#b26a00", "red": "#d21f1f", "blue": "#2864d2"}
_MOST_SPANS = 40


def text(words: str) -> str:
    return html.escape(printable(words))


def block(kind: str, content: str, style: str = "") -> str:
    """`content` is HTML. The class names the block for whoever reads the page with a script."""
    common = "padding:2px 12px 6px;font-size:13px;line-height:1.35;overflow-wrap:anywhere"
    return f'<div class="iktools-{kind}" style="{common};{style}">{content}</div>'


def error_block(message: str | None) -> str:
    return block("error", text(message), f"color:{_COLOURS['red']}") if message else ""


def note_blocks(scene: Scene) -> str:
    notes = (note for entity in scene.entities for note in entity.notes)
    return "".join(block("note", _dim(note)) for note in notes)


def status_blocks(shot: Shot, size: float) -> str:
    """Each component in the words of `state`. Lengths of a body are rounded for `size`."""
    blocks = []
    for each, state in zip(shot.surveyed, shot.states, strict=True):
        units = each.context.units
        rows = [*_rows(state, units.name, 0.3 * units.length(size))]
        rows += [_clamp_row(clamp, units.name) for clamp in state.clamps]
        lines = [
            _title(each.context.entity.name, state.name, state.type),
            _outcome(state.code, state.status),
            *(f"{_dim(name)} {text(value)}" for name, value in rows),
        ]
        blocks.append(block("status", "<br>".join(lines)))
    return "".join(blocks)


def timeline_blocks(timelines: Sequence[Timeline]) -> str:
    """What `state --sweep` says."""
    blocks = []
    for each in timelines:
        lines = [_title(each.entity, each.component, each.type)]
        lines += [
            f"{_dim(time_range(span.from_, span.to))} {_outcome(span.code, span.status)}"
            for span in each.spans[:_MOST_SPANS]
        ]
        if len(each.spans) > _MOST_SPANS:
            lines.append(_dim(f"and {len(each.spans) - _MOST_SPANS} more"))
        blocks.append(block("status", "<br>".join(lines)))
    return "".join(blocks)


def _title(entity: str, component: str, kind: str) -> str:
    return f"<b>{text(entity)} · {text(component)}</b> {_dim(kind)}"


def _dim(words: str) -> str:
    return f'<span style="opacity:.65">{text(words)}</span>'


def _outcome(code: Code, status: str) -> str:
    words = verdict(code)[0]
    rest = status[len(words) :] if status.upper().startswith(words) else f": {status}"
    return f'<b style="color:{_COLOURS[code_style(code)]}">{words}</b>{text(rest)}'


def _rows(state: ComponentState, unit: str, body_size: float) -> list[tuple[str, str]]:
    def length(value: float) -> str:
        size = state.reach_world if isinstance(state, ChainState) else body_size
        return f"{fixed(value, size)} {unit}"

    if isinstance(state, ChainState):
        return [
            ("residual", length(state.distance_to_target)),
            ("root to target", f"{length(state.root_to_target)} of {length(state.reach_world)}"),
        ]
    if isinstance(state, TurnState):
        return [("residual", f"{state.angle_to_target:z.1f}°")]
    if not isinstance(state, BodyState):
        return []
    rows = [(f"{each.role} residual", length(each.distance_to_target)) for each in state.effectors]
    for foot in state.feet:
        stance = "locked on" if foot.locked else "over"
        where = f"{stance} {foot.support}" if foot.support else "no ground"
        rows.append((f"{foot.bone} residual", f"{length(foot.distance_to_target)}, {where}"))
    return [*rows, ("pelvis drop", length(state.pelvis_drop))] if state.feet else rows


def _clamp_row(clamp: Clamp, unit: str) -> tuple[str, str]:
    wanted, applied = (
        f"{fixed(value, clamp.wanted)} {unit}" if clamp.kind in LENGTH_CLAMPS else f"{value:z.1f}°"
        for value in (clamp.wanted, clamp.applied)
    )
    return f"{clamp.bone} {clamp.kind}", f"wanted {wanted}, applied {applied}"
