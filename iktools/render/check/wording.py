"""What every format says alike."""

from collections.abc import Callable, Sequence

from iktools.api.check import CheckReport
from iktools.diagnose.findings import Finding, Repeats
from iktools.errors import listed
from iktools.render.text import counted, time_range

UNREADABLE = "unreadable"
"""Stands where a rule's name would, for a file that could not be checked."""

_MOST_RANGES = 3


def by_file(report: CheckReport) -> dict[str, list[Finding]]:
    """Every file that was checked, and after them the scenes' models that have findings."""
    grouped: dict[str, list[Finding]] = {file.path: [] for file in report.files}
    for finding in report.findings:
        grouped.setdefault(finding.file or "", []).append(finding)
    return grouped


def place(repeats: Repeats) -> str:
    """Such as "hero · rightarm · 0.50–1.20 s". The message names the bone."""
    first, ranges = repeats.findings[0], repeats.ranges
    times = ", ".join(time_range(*each) for each in ranges[:_MOST_RANGES])
    if len(ranges) > _MOST_RANGES:
        times += f" and {len(ranges) - _MOST_RANGES} more"
    return " · ".join(filter(None, (first.entity, first.component or first.clip, times)))


def other_bones(repeats: Repeats) -> str:
    """A sentence on the bones that the worst finding's message leaves out, if there are any."""
    bones = dict.fromkeys(it.bone for it in repeats.findings if it.bone != repeats.worst.bone)
    return f" Also {listed(bones, 'and')}." if bones and None not in bones else ""


def full_message(repeats: Repeats) -> str:
    """Where, what and the fix, for a format that has one field for them all."""
    where, worst = place(repeats), repeats.worst
    return f"{where}{': ' * bool(where)}{worst.message}{other_bones(repeats)} Fix: {worst.fix}"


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
    sentences = [f"{_joined(found) or 'no findings'} in {_joined(read)}."] if read else []
    if report.unreadable:
        sentences.append(f"{counted(len(report.unreadable), 'file')} could not be read.")
    return " ".join(sentences)


def baseline_note(report: CheckReport) -> str:
    if (use := report.baseline) is None:
        return ""
    accepted = counted(use.accepted, "finding")
    if use.written:
        return f"Wrote {accepted} to the baseline {use.path}."
    stale = f" Of its entries, {use.stale} no longer fire: --write-baseline drops them."
    return f"The baseline {use.path} accepts {accepted}.{stale * bool(use.stale)}"


def _counts(*pairs: tuple[int, str]) -> list[str]:
    return [counted(count, noun) for count, noun in pairs if count]


def _joined(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def line_finder(report: CheckReport) -> Callable[[Finding], int]:
    """Gives the line of a finding's entity in its scene. A binary file has only line 1."""
    lines = {file.path: file.entity_lines for file in report.files}
    return lambda finding: lines.get(finding.file or "", {}).get(finding.entity or "", 1)
