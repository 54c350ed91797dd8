"""The page's text, as HTML. Users' names are always escaped by `text`."""

import html
from collections.abc import Sequence

from iktools.render.outcomes import code_style, verdict
from iktools.render.text import printable, time_range
from iktools.scene.codes import MISSES, Code
from iktools.scene.survey import Timeline
from iktools.viewer.components.plain import ComponentView
from iktools.viewer.findings import Checked, Fault, Mend
from iktools.viewer.session import Session

_COLOURS = {"green": "#16803c", "yellow": "#b26a00", "red": "#d21f1f", "blue": "#2864d2"}
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "blue"}
_MOST_SPANS = 40
_FEW = 2
_BUTTON = "all:unset;cursor:pointer;outline:revert"
_CARD = (
    "position:fixed;left:8px;z-index:9;box-sizing:border-box;overflow:auto;padding:6px 0 2px;"
    "background:#fffe;color:#222;border:1px solid #ddd;border-radius:6px;font:13px sans-serif"
)
TOP_CARD = f"{_CARD};top:8px;width:min(24em,38vw);max-height:70vh"
"""The style of a box in the corner of the picture, which no scrolling takes out of sight."""


def text(words: str) -> str:
    return html.escape(printable(words))


def block(kind: str, content: str, style: str = "", attributes: str = "") -> str:
    """`content` is HTML. The class names the block for whoever reads the page with a script."""
    common = "padding:2px 12px 6px;font-size:13px;line-height:1.35;overflow-wrap:anywhere"
    return f'<div class="iktools-{kind}" style="{common};{style}" {attributes}>{content}</div>'


def top_card(content: str) -> str:
    return f'<div style="{TOP_CARD}">{content}</div>' if content else ""


def error_card(message: str | None) -> str:
    red = _COLOURS["red"]
    style = f"{_CARD};bottom:8px;max-width:60vw;max-height:25vh;padding:8px 12px;z-index:10"
    style += f";color:{red};border:2px solid {red}"
    return block("error", text(message), style, 'role="alert"') if message else ""


def note_blocks(session: Session) -> str:
    """What each ghost is, and what there is to know about how the files were read."""
    notes: list[str] = []
    for entity in session.scene.entities:
        notes += entity.character.rig.notes if entity.character and not entity.is_ground else ()
        notes += entity.notes
    legend = '<b style="color:#e15f00">Orange</b>: '
    ghosts = "".join(block("ghost", legend + text(ghost.words)) for ghost in session.ghosts)
    listed = "".join(block("note", dim(note)) for note in dict.fromkeys(notes))
    if listed and session.views:  # or with the status, they would cover the rig
        summary = f'<summary style="padding:0 12px 4px">{dim("How the files were read")}</summary>'
        listed = f"<details>{summary}{listed}</details>"
    return ghosts + listed


def status_blocks(views: Sequence[ComponentView], size: float) -> str:
    """Each component in the words of `state`. Of many, only the first and misses get figures."""
    blocks = []
    for view in views:
        state = view.state
        matters = len(views) <= _FEW or view is views[0] or state.code in MISSES
        rows = (*view.rows(size), *view.clamp_rows()) if matters else ()
        lines = [
            _title(view.entity.name, state.name, state.type),
            _outcome(state.code, state.status),
            *(f"{dim(name)} {text(value)}" for name, value in rows),
        ]
        blocks.append(block("status", "<br>".join(lines)))
    return "".join(blocks)


def timeline_blocks(timelines: Sequence[Timeline]) -> str:
    """What `state --sweep` says. Only the verdict holds for a whole range."""
    blocks = []
    for each in timelines:
        lines = [_title(each.entity, each.component, each.type)]
        for span in each.spans[:_MOST_SPANS]:
            when = dim(time_range(span.from_, span.to))
            if span.from_ == span.to:
                lines.append(f"{when} {_outcome(span.code, span.status)}")
            else:
                lines.append(f"{when} {_verdict(span.code)}")
                worst = dim(f"At its worst, {span.worst_time:.2f} s:")
                lines.append(f"{worst} {text(span.status)}")
        if len(each.spans) > _MOST_SPANS:
            lines.append(dim(f"and {len(each.spans) - _MOST_SPANS} more"))
        blocks.append(block("status", "<br>".join(lines)))
    return "".join(blocks)


def findings_list(checked: Checked) -> str:
    """A button for each fault, with its index as `data-fault`."""
    look = f"{_BUTTON};display:block;width:100%"
    rows = [
        block("finding", f'<button data-fault="{index}" style="{look}">{_heading(it)}</button>')
        for index, it in enumerate(checked.faults)
    ] or [block("findings", "Nothing was found.")]
    rows += [block("skipped", dim(f"Not judged: {reason}")) for reason in checked.skipped]
    return f'<div style="max-height:16em;overflow-y:auto">{"".join(rows)}</div>'


def fault_blocks(fault: Fault, mend: Mend | None) -> str:
    finding = fault.repeats.worst
    close = f'<button data-fault="-1" aria-label="Close" style="{_BUTTON};float:right">✕</button>'
    lines = close + _heading(fault), text(finding.message), dim(finding.fix)
    return block("fault", "<br>".join(lines)) + (block("mend", text(mend.words)) if mend else "")


def dim(words: str) -> str:
    return f'<span style="opacity:.65">{text(words)}</span>'


def _heading(fault: Fault) -> str:
    finding, count = fault.repeats.worst, len(fault.repeats.findings)
    when = None
    if finding.from_ is not None and finding.to is not None:
        when = time_range(finding.from_, finding.to) + (
            f" and {count - 1} more" if count > 1 else ""
        )
    where = " · ".join(filter(None, (finding.component or finding.clip, finding.bone, when)))
    colour = _COLOURS[_SEVERITY_COLOURS[finding.severity]]
    return f'<b style="color:{colour}" title="{finding.severity}">{finding.rule}</b> {text(where)}'


def _title(entity: str, component: str, kind: str) -> str:
    return f"<b>{text(entity)} · {text(component)}</b> {dim(kind)}"


def _verdict(code: Code) -> str:
    return f'<b style="color:{_COLOURS[code_style(code)]}">{verdict(code)[0]}</b>'


def _outcome(code: Code, status: str) -> str:
    words = verdict(code)[0]
    rest = status[len(words) :] if status.upper().startswith(words) else f": {status}"
    return _verdict(code) + text(rest)
