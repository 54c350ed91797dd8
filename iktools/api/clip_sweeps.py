"""`--clips`: a subject playing each of several clips, and one row about each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Unpack

import numpy as np

from iktools.api.arguments import PathLike
from iktools.api.pose_flags import PoseOptions, apply_pose_flags
from iktools.api.reports import PoseReport
from iktools.api.subjects import Opened, open_subject
from iktools.diagnose.findings import Finding
from iktools.errors import InputError, listed, located
from iktools.formats.files import typed_path
from iktools.maths import batches
from iktools.maths.arrays import Floats
from iktools.records import NOT_IN_JSON, OMIT_NONE, Record
from iktools.rig.clip import find_clips, matching_clips
from iktools.rig.motion import TransferredClip
from iktools.scene.codes import CODES, MISSES, Code
from iktools.scene.survey import Surveyed, Timeline

Patterns = str | Sequence[str]

_FAULTS = [CODES.index(code) for code in ("error", *MISSES)]


@dataclass(frozen=True, kw_only=True)
class ClipOutcome(Record):
    """One clip's row. The fields from `component` to `status` describe its worst frame."""

    clip: str
    duration: float
    component: str | None = None
    time: float | None = None
    code: Code | None = None
    status: str | None = None
    worst_residual: float = 0.0  # a length, at full weight
    worst_angle: float | None = None  # degrees, where something is asked for a rotation
    missed: Sequence[tuple[float, float]] = ()  # from and to
    timelines: Sequence[Timeline] = ()
    drawn_in: float | None = field(default=None, metadata=OMIT_NONE)  # the most, by an IKRig
    least_reach: float | None = field(default=None, metadata=OMIT_NONE)  # these two, of `reach`
    margin: float | None = field(default=None, metadata=OMIT_NONE)


@dataclass(frozen=True, kw_only=True)
class ClipSweeps(PoseReport):
    entity: str
    clips: Sequence[ClipOutcome]  # the worst first
    title: str = field(metadata=NOT_IN_JSON)

    @property
    def codes(self) -> set[Code]:
        timelines = (timeline for clip in self.clips for timeline in clip.timelines)
        return {span.code for timeline in timelines for span in timeline.spans}


def open_clips(
    subject: PathLike, patterns: Patterns, **options: Unpack[PoseOptions]
) -> Iterator[Opened]:
    """The subject once for each matching clip, played once through.

    They are the `clip_file`'s, else those of its animation's source if any match, else its own.
    """
    for flag in ("clip", "pose_file", "rest"):
        if options.get(flag):
            raise InputError(f"give either --clips or --{flag.replace('_', '-')}, not both")
    source = options.get("clip_file")
    # A file of several clips needs one to be named, before it can be opened.
    opened = open_subject(subject, **(options | {"clip": "@0" if source else None}))
    entity, library = opened.rigged(), opened.library
    assert entity.character is not None
    rig = library.rig(typed_path(source)) if source else entity.character.rig
    wanted = [patterns] if isinstance(patterns, str) else patterns
    played, borrowed = entity.layers[0].clip if entity.layers and not source else None, None
    if isinstance(played, TransferredClip):
        origin = played.origin.character.rig
        if matching_clips(origin.clips, wanted) or not rig.clips:
            rig, borrowed = origin, played
    with located(rig.path or opened.path), located("--clips"):
        clips = find_clips(rig.clips, wanted)
    for clip in clips:
        if borrowed:
            from iktools.edits.transfer import transfer_like

            with located(rig.path):
                moved = transfer_like(borrowed, clip, entity.character)
            scene = opened.scene.playing(entity, moved)
        else:
            chosen, bare = options | {"clip": f"@{clip.index}"}, replace(entity, notes=())
            playing, _ = apply_pose_flags(bare, library, opened.units.space, chosen)
            scene = opened.scene.playing(playing, playing.layers[0].clip)
        yield replace(opened, scene=scene, paused=False)


def clip_outcome(opened: Opened, surveyed: Sequence[Surveyed], times: Floats) -> ClipOutcome:
    clip = opened.rigged().layers[0].clip
    row = ClipOutcome(clip=clip.label, duration=clip.duration)
    if not surveyed:
        return row
    faulty = np.array([np.isin(it.reading.code, _FAULTS) for it in surveyed])
    lengths, degrees = (np.array(it) for it in zip(*map(_misses, surveyed), strict=True))
    # A miss before no miss, then by length, and by angle where no length is to blame.
    efforts = np.array([it.reading.effort + np.zeros(len(times)) for it in surveyed])
    is_on = np.array([it.context.at_full_weight for it in surveyed])
    keys = efforts, is_on, degrees * faulty, lengths.round(6) * faulty, faulty & is_on, faulty
    order = np.lexsort([it.ravel() for it in keys])
    index, frame = np.unravel_index(order[-1], faulty.shape)
    worst, is_turned = surveyed[index], any(map(_is_turned, surveyed))
    drawn = max(it.reading.most_drawn_in for it in surveyed)
    runs = batches.true_runs(np.logical_or.reduce(faulty))
    return replace(
        row,
        component=worst.context.component.name,
        time=float(times[frame]),
        code=worst.reading.code_at(int(frame)),
        status=worst.status(int(frame)),
        worst_residual=float(lengths.max()),
        worst_angle=float(degrees.max()) if is_turned else None,
        missed=[(float(times[run.start]), float(times[run.stop - 1])) for run in runs],
        timelines=[it.timeline() for it in surveyed],
        drawn_in=opened.units.length(drawn) if drawn else None,
    )


def _is_turned(solve: Surveyed) -> bool:
    return solve.residuals()[1] == "deg" or solve.reading.angles_left is not None


def _misses(solve: Surveyed) -> tuple[Floats, Floats]:
    """The residuals (frames,) as a length and in degrees. They are 0 during a fade."""
    (residual, unit), angles = solve.residuals(), solve.reading.angles_left
    counts = solve.context.at_full_weight & solve.reading.ready
    if unit == "deg":
        return np.zeros(len(residual)), residual * counts
    return residual * counts, np.degrees(0.0 if angles is None else angles) * counts


def merged_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Merge the notes of several clips or files. One that not all share names its owners."""
    said = dict.fromkeys(note for own in notes.values() for note in own)
    about = {note: [name for name, own in notes.items() if note in own] for note in said}
    return [
        note if len(names) == len(notes) else f"In {listed(names, 'and')}: {note}"
        for note, names in about.items()
    ]


def header_of(report: PoseReport) -> dict[str, Any]:
    """The fields that every report about a pose has."""
    return {it.name: getattr(report, it.name) for it in fields(PoseReport)}


def joined_sweeps(reports: Sequence[tuple[dict[str, Any], ClipOutcome]]) -> dict[str, Any]:
    """The fields of a ClipSweeps, from each clip's header and row."""

    def badness(row: ClipOutcome) -> tuple[bool, float, float, float]:
        room = row.least_reach if row.margin is None else row.margin
        if row.missed:
            return True, round(row.worst_residual, 6), row.worst_angle or 0.0, -(room or 0.0)
        return False, row.drawn_in or 0.0, -(room or 0.0), row.worst_residual

    headers, rows = zip(*sorted(reports, key=lambda it: badness(it[1]), reverse=True), strict=True)
    findings: list[Finding] = [finding for header in headers for finding in header["findings"]]
    notes = merged_notes({row.clip: header["notes"] for header, row in reports})
    joined: dict[str, Any] = headers[0]
    return joined | {"findings": findings, "notes": notes, "playing": None, "clips": rows}
