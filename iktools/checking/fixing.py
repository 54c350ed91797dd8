"""Mending one rig file. What would be written is read back and checked before it is trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from iktools import capacity
from iktools.checking.baseline import Baseline
from iktools.checking.rigs import FileResult, Job, character_of, check_rig_file
from iktools.checking.run import as_result
from iktools.diagnose.clip_rules.limb_meter import LimbMeter
from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.findings import Finding
from iktools.diagnose.harm import added_findings
from iktools.diagnose.mending import Attempt, Mended, mend, mend_weights
from iktools.errors import InputError, located
from iktools.formats import (
    Encoded,
    can_revise,
    decode,
    encode,
    load_rig_or_scene,
    output_format,
    revise,
)
from iktools.formats.files import read_bytes, shown
from iktools.records import Record
from iktools.rig.clip import Clip, matching_clips
from iktools.rig.model import Rig
from iktools.rig.motion import Motion


@dataclass(frozen=True)
class Fix(Record):
    """What was done about one rule in one clip, or why nothing was."""

    file: str
    clip: str | None
    rule: str
    applied: bool
    before: float | None  # the rule's own measure, at its worst
    after: float | None  # 0 under a tenth of the rule's limit
    unit: str | None
    reason: str
    bones: Sequence[str]
    moved: float  # the furthest that any joint went, in leg lengths


@dataclass(frozen=True)
class Repair:
    """The settings that every file of a `fix` run shares."""

    job: Job
    accepted: Baseline
    converts_to: Path | None = None  # an output in another format than the file's own

    @property
    def selected(self) -> frozenset[str]:
        return self.job.configs.flags.select or frozenset()

    def wants(self, path: Path, finding: Finding) -> bool:
        return any(
            (it.is_fault or it.rule in self.selected) and not self.accepted.accepts(it)
            for it in self.job.configs.judged(path, [finding])
        )

    def mend_clip(self, path: Path, meter: LimbMeter, clip: Clip) -> Mended:
        settings = self.job.configs.settings(path, clip.label).for_clip_rules
        measured = Measured(Motion.of_clip(meter.character, clip), settings, meter)
        return mend(measured, partial(self.wants, path), self.selected)


@dataclass(frozen=True)
class FileFix:
    result: FileResult  # of checking the mended file
    fixes: Sequence[Fix] = ()
    mended: Sequence[Finding] = ()
    output: Encoded | None = None  # None for what is no rig, or cannot be read
    side_files: Sequence[Path] = ()  # that the output still refers to


def fix_file(repair: Repair, path: Path) -> FileFix:
    fixed = as_result(path, lambda name: _fixed(repair, name))
    return fixed if isinstance(fixed, FileFix) else FileFix(fixed)


def _fixed(repair: Repair, path: Path) -> FileFix:
    if not isinstance(rig := load_rig_or_scene(path, repair.job.stated), Rig):
        raise InputError("this is a scene. Name its model, or write its solves with `bake`.")
    with located(path):
        file = _RigFile(repair, path, rig)
        attempts, motions, reweighted = file.attempts()
        while True:
            output, after = file.saved(reweighted, list(motions.values()))
            if not (harm := file.harm(after, motions)):
                break
            for index, finding in harm.items():
                del motions[index]
                reason = f"saved in this format, the clip would have a new {finding.rule}"
                attempts[index] = [_undone(it, reason) for it in attempts[index]]
    tried = [it for each in attempts.values() for it in each]
    sides = () if repair.converts_to or not rig.original else rig.original.side_files()
    return FileFix(
        replace(after, file=replace(after.file, notes=(*file.before.file.notes, *output.notes))),
        [_row(shown(path), it) for it in tried],
        [fault for it in tried if it.applied for fault in it.faults],
        output,
        list(dict.fromkeys(sides)),
    )


class _RigFile:
    def __init__(self, repair: Repair, path: Path, rig: Rig) -> None:
        self._repair, self._job, self._path, self._rig = repair, repair.job, path, rig
        self._is_wanted = partial(repair.wants, path)
        self.before = check_rig_file(self._job, path, rig)

    def attempts(self) -> tuple[dict[int | None, list[Attempt]], dict[int, Motion], Rig]:
        """By each clip's index: what was tried, and the new motion. And the rig to save."""
        rig, converts = self._rig, self._repair.converts_to
        wanted = [it for it in self.before.findings if it.fixable and self._is_wanted(it)]
        if not wanted:
            return {}, {}, rig
        if not (converts or can_revise(rig)):
            reason = "this kind of FBX cannot be written; -o FILE.glb converts and mends it"
            return {None: list(_refused(wanted, reason))}, {}, rig
        reweighted, on_weights = mend_weights(rig, [it for it in wanted if it.clip is None])
        attempts: dict[int | None, list[Attempt]] = {None: on_weights}
        meter, motions = LimbMeter(character_of(self._job, self._path, rig)), {}
        for clip in (it for it in rig.clips if any(it.label == fault.clip for fault in wanted)):
            mended = self._repair.mend_clip(self._path, meter, clip)
            attempts[clip.index] = list(mended.attempts)
            if any(it.applied for it in mended.attempts):
                motions[clip.index] = mended.motion
        return attempts, motions, reweighted

    def saved(self, rig: Rig, motions: Sequence[Motion]) -> tuple[Encoded, FileResult]:
        job = self._job
        if converted := self._repair.converts_to:
            if not output_format(converted).keeps_clips:  # nor the name of the one that it takes
                motions, job = motions or self._own_clips(), replace(job, clips=())
            output = encode(rig, motions, converted)
        elif motions or rig is not self._rig:
            output = revise(rig, motions)
        else:
            return Encoded(read_bytes(self._path, capacity.MODEL_BYTES)), self.before
        written = decode(self._path, output.data, output.stated)
        return output, check_rig_file(job, self._path, written)

    def harm(self, after: FileResult, motions: dict[int, Motion]) -> dict[int, Finding]:
        """For each mended clip, a finding that only saving it brought about."""
        found = {}
        for index, motion in motions.items():
            old, new = (
                [it for it in each.findings if it.clip == motion.label]
                for each in (self.before, after)
            )
            if added := next(filter(self._is_wanted, added_findings(old, new)), None):
                found[index] = added
        return found

    def _own_clips(self) -> list[Motion]:
        character = character_of(self._job, self._path, self._rig)
        picked = matching_clips(self._rig.clips, self._job.clips)
        return [Motion.of_clip(character, clip) for clip in picked]


def _refused(findings: Sequence[Finding], reason: str) -> Iterator[Attempt]:
    for place in dict.fromkeys((it.clip, it.rule) for it in findings):
        yield Attempt([it for it in findings if (it.clip, it.rule) == place], False, reason)


def _undone(attempt: Attempt, reason: str) -> Attempt:
    return Attempt(attempt.faults, False, reason) if attempt.applied else attempt


def _row(file: str, attempt: Attempt) -> Fix:
    worst = attempt.worst
    after = attempt.after if attempt.applied else worst.measured
    bones = list(dict.fromkeys(it.bone for it in attempt.faults if it.bone))
    measures = worst.measured, after, worst.unit
    return Fix(
        file,
        worst.clip,
        worst.rule,
        attempt.applied,
        *measures,
        attempt.reason,
        bones,
        attempt.moved,
    )
