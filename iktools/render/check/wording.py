"""What every format says alike."""

from collections.abc import Callable, Iterable, Sequence

from iktools.api.check import CheckReport
from iktools.diagnose.findings import Finding, Repeats, Skipped
from iktools.errors import counted, joined, listed, quoted
from iktools.render.text import time_range

UNREADABLE = "unreadable"
"""Stands where a rule's name would, for a file that could not be checked."""

NOT_JUDGED = "not judged"

_MOST_RANGES = 3


def by_file(report: CheckReport) -> dict[str, list[Finding]]:
    """Every file that was checked, and after them the scenes' models that have something to say."""
    grouped: dict[str, list[Finding]] = {file.path: [] for file in report.files}
    for finding in report.findings:
        grouped.setdefault(finding.file or "", []).append(finding)
    for skipped in report.skipped:
        grouped.setdefault(skipped.file or "", [])
    return grouped


def skipped_by_file(report: CheckReport) -> dict[str, list[str]]:
    """For the formats that tie each message to a file."""
    grouped: dict[str, list[Skipped]] = {}
    for it in left_out(report):
        grouped.setdefault(it.file or "", []).append(it)
    return {path: skip_sentences(skipped) for path, skipped in grouped.items()}


def place(repeats: Repeats) -> str:
    """Such as "hero · rightarm · walk · 0.50–1.20 s". The message names the bone."""
    first, ranges = repeats.findings[0], repeats.ranges
    times = ", ".join(time_range(*each) for each in ranges[:_MOST_RANGES])
    if len(ranges) > _MOST_RANGES:
        times += f" and {len(ranges) - _MOST_RANGES} more"
    return " · ".join(filter(None, (first.entity, first.component, first.clip, times)))


def other_bones(repeats: Repeats) -> str:
    """A sentence on the bones that the worst finding's message leaves out, if there are any."""
    bones = dict.fromkeys(it.bone for it in repeats.findings if it.bone != repeats.worst.bone)
    return f" Also {listed(bones, 'and')}." if bones and None not in bones else ""


def full_message(repeats: Repeats) -> str:
    """Where, what and the fix, for a format that has one field for them all."""
    where, worst = place(repeats), repeats.worst
    prefix = f"{where}: " if where else ""
    return f"{prefix}{worst.message}{other_bones(repeats)} Fix: {worst.fix}"


def tally(report: CheckReport) -> str:
    """Such as "1 error and 2 notes in 3 files (2 rigs with 9 clips, 1 scene)"."""
    summary, kinds = report.summary, [file.kind for file in report.files]
    found = _counts((summary.error, "error"), (summary.warning, "warning"), (summary.note, "note"))
    clips = sum(file.clips for file in report.files)
    read = _counts(
        (kinds.count("rig"), "rig"),
        (clips, "clip"),
        (kinds.count("scene"), "scene"),
        (kinds.count("prop"), "prop"),
    )
    none = "no new findings" if report.baseline and report.baseline.accepted else "no findings"
    sentences = [f"{joined(found) or none} in {joined(read)}."] if read else []
    if gaps := left_out(report):
        sentences.append(f"{_extent(gaps)} not fully judged.")
    if report.unreadable:
        sentences.append(f"{counted(len(report.unreadable), 'file')} could not be read.")
    return " ".join(sentences)


def left_out(report: CheckReport) -> list[Skipped]:
    """What was skipped in the files that could be read."""
    unreadable = {file.path for file in report.unreadable}
    return [it for it in report.skipped if it.file not in unreadable]


def skip_sentences(skipped: Sequence[Skipped], most: int | None = None) -> list[str]:
    """One for each reason: 'foot-slide in "walk" of fox.glb: no legs were found.'

    Only the first `most` rules, clips and files are named.
    """
    groups: dict[str, list[Skipped]] = {}
    for it in skipped:
        groups.setdefault(it.reason, []).append(it)
    sentences = []
    for reason, group in groups.items():
        rules = _named((it.rule for it in group), "rule", most and 2 * most)
        files = _named((it.file for it in group), "file", most)
        clips = {(it.file, it.clip): quoted(it.clip) for it in group if it.clip is not None}
        named = _named(clips.values(), "clip", most)
        if len({file for file, _ in clips}) > 1:
            named = counted(len(clips), "clip")
        where = " of ".join(filter(None, (named, files)))
        sentences.append(f"{' in '.join(filter(None, (rules, where)))}: {reason}.")
    return sentences


def _named(names: Iterable[str | None], noun: str, most: int | None) -> str:
    unique = list(dict.fromkeys(filter(None, names)))
    return counted(len(unique), noun) if most and len(unique) > most else joined(unique)


def _extent(skipped: Sequence[Skipped]) -> str:
    """Such as "3 clips and 1 file were"."""
    clips = len({(it.file, it.clip) for it in skipped if it.clip is not None})
    files = len({it.file for it in skipped if it.clip is None})
    verb = "was" if clips + files == 1 else "were"
    return f"{joined(_counts((files, 'file'), (clips, 'clip')))} {verb}"


def baseline_note(report: CheckReport) -> str:
    if (use := report.baseline) is None:
        return ""
    accepted = counted(use.accepted, "finding")
    if use.written:
        return f"Wrote {accepted} to the baseline {use.path}."
    stale = f" Of its entries, {use.stale} no longer fire: --write-baseline drops them."
    return f"The baseline {use.path} accepts {accepted}.{stale if use.stale else ''}"


def _counts(*pairs: tuple[int, str]) -> list[str]:
    return [counted(count, noun) for count, noun in pairs if count]


def line_finder(report: CheckReport) -> Callable[[Finding], int]:
    """Gives the line of a finding's entity in its scene. A binary file has only line 1."""
    lines = {file.path: file.entity_lines for file in report.files}
    return lambda finding: lines.get(finding.file or "", {}).get(finding.entity or "", 1)
