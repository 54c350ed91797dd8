"""The pieces that every table is made of. All text passes through `printable` here."""

from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from iktools.api.reports import PoseReport
from iktools.diagnose.findings import Finding
from iktools.render.text import printable, time_range

Piece = str | tuple[str, str]
"""Text, or text with its style."""

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold blue"}

_WIDEST = 120


def styled(*pieces: Piece) -> Text:
    pairs = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Text.assemble(*((printable(text), style) for text, style in pairs))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a failed check here


class Terminal:
    def __init__(self, stderr: bool = False) -> None:
        self.console = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
        self.width = self.console.width = max(min(self.console.width, _WIDEST), 20)

    def blank(self) -> None:
        self.console.line()

    def line(self, *pieces: Piece, indent: int = 0) -> None:
        """Wrapped to the terminal, with every line indented."""
        text = styled(*pieces)
        if indent + text.cell_len <= self.width:
            self.lines([Text(" " * indent) + text])
            return
        wrapped = text.wrap(self.console, self.width - indent, overflow="fold")
        for part in wrapped:
            part.rstrip()
        self.lines(Text(" " * indent) + part for part in wrapped)

    def lines(self, lines: Iterable[Text]) -> None:
        """Lines that are already laid out."""
        self.console.print(Text("\n").join(lines), soft_wrap=True)

    def heading(self, left: str, right: str = "") -> None:
        gap = self.width - cell_len(printable(left + right))
        if gap >= 2 or not right:
            self.line((left, "bold"), " " * gap if right else "", (right, "dim"))
        else:
            self.line((left, "bold"))
            self.line((right, "dim"))

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[Piece]], indent: int = 2
    ) -> None:
        """A header that starts with ">" is aligned right. Empty headers show no header row."""
        titles = [styled((header.removeprefix(">"), "dim")) for header in headers]
        cells = [[styled(cell) for cell in row] for row in rows]
        shown = [titles, *cells] if any(titles) else cells
        widths = [max(cell.cell_len for cell in column) for column in zip(*shown, strict=True)]
        if indent + sum(widths) + 2 * (len(widths) - 1) > self.width:
            lines = self._wrapped(headers, cells, indent)
        else:  # rich takes a tenth of a short command's time to find this out
            for row in shown:
                for cell, header, width in zip(row, headers, widths, strict=True):
                    cell.align("right" if header.startswith(">") else "left", width)
            lines = [Text(" " * indent) + Text("  ").join(row) for row in shown]
        for line in lines:
            line.rstrip()
        self.lines(lines)

    def sparse_table(self, rows: Sequence[Mapping[str, Piece]]) -> None:
        """Each row is {header: cell}. A column with nothing in it is left out."""
        headers = [header for header in rows[0] if any(row[header] for row in rows)]
        self.table(headers, ([row[header] for header in headers] for row in rows))

    def _wrapped(self, headers: Sequence[str], cells: list[list[Text]], indent: int) -> list[Text]:
        from rich.padding import Padding
        from rich.table import Table

        show_header = any(header.removeprefix(">") for header in headers)
        table = Table(box=None, pad_edge=False, header_style="dim", show_header=show_header)
        for index, header in enumerate(headers):
            widest = max((row[index].cell_len for row in cells), default=0)
            table.add_column(
                styled(header.removeprefix(">")),
                justify="right" if header.startswith(">") else "left",
                overflow="fold",
                # Short columns stay whole, and leave the wrapping to the long ones.
                no_wrap=max(widest, len(header)) <= self.width // (len(headers) + 1),
            )
        for row in cells:
            table.add_row(*row)
        rendered = self.console.render_lines(Padding.indent(table, indent), pad=False)
        return [Text.assemble(*((s.text, s.style or "") for s in line)) for line in rendered]

    def pose_heading(self, title: str, report: PoseReport, end: float | None = None) -> None:
        when = f"at {report.time:.2f} s" if end is None else time_range(report.time, end)
        pose = "rest pose" if report.mode == "edit" else report.playing
        space = "" if report.space == "gltf" else f", {report.space} axes"
        self.heading(title, f"{report.mode}, {f'{pose} ' if pose else ''}{when}{space}")

    def notes(self, notes: Sequence[str]) -> None:
        if notes:
            self.blank()
        for note in notes:
            self.line((note, "yellow"))

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            place = [finding.entity, finding.component or finding.bone]
            place.append(None if finding.component else finding.clip)
            if finding.from_ is not None and finding.to is not None:
                place.append(time_range(finding.from_, finding.to))
            self.blank()
            self.line(
                (finding.severity, SEVERITY_STYLES[finding.severity]),
                (f" {finding.rule}  ", "bold"),
                (" · ".join(filter(None, place)), "dim"),
            )
            self.line(finding.message, indent=2)
            self.line(("Fix: ", "dim"), finding.fix, indent=2)
