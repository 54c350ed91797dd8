"""`reach` on several rigs: a row for each, and which of them limits the group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from iktools.api.arguments import PathLike
from iktools.api.clip_sweeps import merged_notes
from iktools.api.envelope import Envelope, EnvelopeRow, shared_envelope
from iktools.api.reports import PoseReport
from iktools.errors import InputError
from iktools.formats import RIG_SUFFIXES
from iktools.formats.files import is_folder, shown, typed_path
from iktools.records import NOT_IN_JSON, OMIT_NONE, Point, Record
from iktools.scene.codes import Code


@dataclass(frozen=True, kw_only=True)
class RigReach(Record):
    """One rig's row: for a sweep, its tightest frame. With an `error` it was not measured."""

    file: str
    entity: str | None = None
    error: str | None = None
    reach_world: float | None = None
    root_to_target: float | None = None
    margin: float | None = None
    reachable: bool | None = None
    code: Code | None = None
    status: str | None = None
    envelope: Sequence[EnvelopeRow] | None = field(default=None, metadata=OMIT_NONE)
    shape: Envelope | None = field(default=None, metadata=NOT_IN_JSON)
    facing: Point | None = field(default=None, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class ReachGroup(PoseReport):
    command: str = "reach"
    rigs: Sequence[RigReach]  # the one with the least room first
    limited_by: str  # its file
    envelope: Sequence[EnvelopeRow] | None = field(default=None, metadata=OMIT_NONE)
    title: str = field(metadata=NOT_IN_JSON)
    is_sweep: bool = field(default=False, metadata=NOT_IN_JSON)

    @property
    def codes(self) -> set[Code]:
        return {rig.code for rig in self.rigs if rig.code}


def rigs_in(subjects: Sequence[PathLike]) -> list[Path]:
    from iktools.checking.discovery import files_under

    paths = [typed_path(it) for it in subjects]
    files = []
    for path in paths:
        inside = files_under(path, lambda _: False) if is_folder(path) else None
        files += (
            [path] if inside is None else [it for it in inside if it.suffix.lower() in RIG_SUFFIXES]
        )
    if not files:
        raise InputError(f"{', '.join(map(str, paths)) or 'reach'}: there is no rig to measure")
    return list(dict.fromkeys(files))


def measure_group(
    files: Sequence[Path], measure: Callable[[Path], tuple[dict[str, Any], RigReach]], title: str
) -> ReachGroup:
    """A rig that cannot be measured gets a row that says why, unless none can."""
    headers, rows, failed = [], [], []
    for path in files:
        try:
            header, row = measure(path)
        except InputError as error:
            if not path.exists():
                raise
            failed.append(RigReach(file=shown(path), error=str(error).removeprefix(f"{path}: ")))
        else:
            headers.append(header)
            rows.append(row)
    if not rows:
        fullest = max(failed, key=lambda it: len(it.error or ""))  # a prop has no choices to list
        raise InputError(f"no rig could be measured. {fullest.file}: {fullest.error}")

    def room(row: RigReach) -> tuple[bool, float]:
        return row.code == "reached", (row.reach_world if row.margin is None else row.margin) or 0.0

    notes = merged_notes({row.file: it["notes"] for row, it in zip(rows, headers, strict=True)})
    rows.sort(key=room)
    shapes = {row.file: row.shape for row in rows if row.shape}
    envelope = shared_envelope(shapes) if shapes else None
    if envelope == []:
        short = min(shapes, key=lambda it: shapes[it].height + shapes[it].radius)
        tall = max(shapes, key=lambda it: shapes[it].height - shapes[it].radius)
        notes.append(f"No height suits them all: {short} is too short, or {tall} too tall.")
    if rows[0].code and len({tuple(round(x) for x in it.facing or ()) for it in rows}) > 1:
        notes.append(
            "These rigs face different ways, and the target is in the world. "
            "--envelope measures each in its own facing."
        )
    common = {key: headers[0][key] for key in ("mode", "time", "space", "unit", "playing")}
    return ReachGroup(
        **common,
        notes=notes,
        findings=[finding for header in headers for finding in header["findings"]],
        rigs=[*rows, *failed],
        limited_by=rows[0].file,
        envelope=envelope,
        title=title,
    )
