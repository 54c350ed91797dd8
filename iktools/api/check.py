"""`iktools check`: every rule, on files and folders."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from iktools.api.arguments import PathLike, Roles, stated_by
from iktools.api.reports import Report
from iktools.api.subjects import read_roles
from iktools.checking.baseline import BaselineUse, RunBaseline
from iktools.checking.config import Configs, given_config
from iktools.checking.discovery import find_files
from iktools.checking.pictures import Picture
from iktools.checking.rigs import CheckedFile, FileResult, Job
from iktools.checking.run import check_files, findings_in_order, skipped_in_order
from iktools.checking.settings import Section
from iktools.diagnose.catalogue import rules_named
from iktools.diagnose.findings import SEVERITIES, Finding, Severity, Skipped
from iktools.errors import InputError, located, unknown
from iktools.formats import RIG_SUFFIXES, SCENE_SUFFIXES, load
from iktools.formats.files import is_folder, shown, typed_path
from iktools.records import NOT_IN_JSON, Record
from iktools.rig.clip import Clip, find_clips, matching_clips


@dataclass(frozen=True)
class Summary(Record):
    error: int
    warning: int
    note: int


@dataclass(frozen=True, kw_only=True)
class CheckReport(Report):
    command: str = "check"
    files: Sequence[CheckedFile]
    skipped: Sequence[Skipped]  # what could not be judged
    summary: Summary
    fail_on: Severity
    passed: bool  # every file was read, and no finding fails
    baseline: BaselineUse | None
    inputs: frozenset[Path] = field(metadata=NOT_IN_JSON)
    pictures: Mapping[Finding, Sequence[Picture]] = field(metadata=NOT_IN_JSON)
    fix_arguments: Sequence[str] = field(default=(), metadata=NOT_IN_JSON)  # for the same files

    @property
    def unreadable(self) -> list[CheckedFile]:
        return [file for file in self.files if file.error is not None]

    def fails(self, finding: Finding) -> bool:
        return _is_at_least(finding.severity, self.fail_on)


def check(
    *paths: PathLike,
    fail_on: str | None = None,
    config: PathLike | None = None,
    isolated: bool = False,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    clips: str | Sequence[str] | None = None,
    baseline: PathLike | bool = True,
    write_baseline: PathLike | None = None,
    model: PathLike | None = None,
    clip_file: PathLike | Sequence[PathLike] = (),
    retarget: bool = False,
    pose_file: PathLike | None = None,
    roles: Roles = None,
    unit: str | float | None = None,
    up: str | None = None,
    jobs: int | None = 1,
    cache: bool = False,
    pictures: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> CheckReport:
    """Check rigs, scenes and folders of them. A file that cannot be read is listed with its error.

    `baseline` is a file, or whether to use the config's. `jobs` is the number of processes; with
    None, all cores are used if the work is long. `on_progress` gets the files done, and in all.
    With `clips`, only those of a rig's clips are judged that match one of these patterns.
    The clips of each `clip_file`, or folder of them, are judged on the one rig in `paths`.
    A `pose_file` is judged on the one rig or scene there, in place of its own clips.
    With `cache`, results are kept in the user's cache folder, as the command line keeps them.
    """
    run = CheckRun.open(paths, fail_on, config, isolated, select, ignore, baseline, write_baseline)
    configs, files = run.configs, run.files
    stated = stated_by(unit, up)
    job = Job(configs, typed_path(model) if model else None, read_roles(roles), pictures, stated)
    if pose_file:
        if len(files) > 1 or clip_file:
            raise InputError("--pose-file is judged on one rig or scene, with no --clip-file")
        job = replace(job, pose=typed_path(pose_file))
    if borrowed := _clip_files(clip_file, files, configs):
        job = replace(job, played_by={shown(it): files[0] for it in borrowed}, retargets=retarget)
        files = list(dict.fromkeys((*files, *borrowed)))
    elif retarget:
        raise InputError('--retarget needs a --clip-file. In a scene, set "retarget": true.')
    job = with_clips(job, clips, borrowed or files)
    results = check_files(job, files, jobs, on_progress, cache)
    if model and not any(result.file.kind in ("scene", None) for result in results):
        raise InputError("--model swaps the rig of a scene, and no scene is among the paths")
    flags = {
        "--config": config,
        "--baseline": baseline,
        "--roles": roles,
        "--unit": unit,
        "--up": up,
    }
    given = [
        (flag, str(it)) for flag, it in flags.items() if isinstance(it, str | float | os.PathLike)
    ]
    given += [("--clips", it) for it in job.clips]
    rigs = [os.fspath(it) for it in paths if Path(it).suffix.lower() not in SCENE_SUFFIXES]
    folders = chain(["mended"], (f"mended-{number}" for number in count(2)))
    given.append(("-o", next(it for it in folders if not os.path.lexists(it))))
    switches = ["--isolated"] if isolated else []
    arguments = [*rigs, *switches, *chain.from_iterable(given)] if rigs else []
    return replace(run.report(results, roles, job.clips), fix_arguments=arguments)


@dataclass(frozen=True)
class CheckRun:
    """The files, configs and baseline that the arguments of `check` or `fix` mean."""

    configs: Configs
    files: Sequence[Path]
    fail_on: Severity
    ledger: RunBaseline | None

    @classmethod
    def open(
        cls,
        paths: Sequence[PathLike],
        fail_on: str | None,
        config: PathLike | None,
        isolated: bool,
        select: Sequence[str],
        ignore: Sequence[str],
        baseline: PathLike | bool,
        write_baseline: PathLike | None = None,
    ) -> "CheckRun":
        if not paths:
            raise InputError("name a file or a folder to check")
        flags = Section(
            select=_rules("--select", select) or None, ignore=_rules("--ignore", ignore)
        )
        configs = Configs(given_config(config, isolated), flags)
        files = find_files([os.fspath(path) for path in paths], configs.excludes)
        for file in files:  # a broken config stops the run, rather than fail each file below it
            configs.in_folder(file.parent)
        first = typed_path(paths[0]) if is_folder(typed_path(paths[0])) else files[0].parent
        main = configs.in_folder(first)
        threshold = _severity(fail_on) if fail_on else main.fail_on
        read = baseline if isinstance(baseline, bool) else typed_path(baseline)
        ledger = RunBaseline.open(
            main, read, typed_path(write_baseline) if write_baseline else None
        )
        return cls(configs, files, threshold, ledger)

    def inputs(self, roles: Roles) -> frozenset[Path]:
        given = (roles, self.ledger and self.ledger.path)
        named = (typed_path(it) for it in given if isinstance(it, str | os.PathLike))
        return frozenset(self.files).union(self.configs.paths, named)

    def report(
        self, results: Sequence[FileResult], roles: Roles, clips: Sequence[str]
    ) -> CheckReport:
        checked = [result.file for result in results]
        findings, use = findings_in_order(results), None
        if self.ledger:
            read = {file.path for file in checked if file.kind}
            findings, use = self.ledger.apply(findings, read, self.configs.flags, clips)
        counts = Counter(finding.severity for finding in findings)
        return CheckReport(
            findings=findings,
            files=checked,
            skipped=skipped_in_order(results, self.configs),
            summary=Summary(counts["error"], counts["warning"], counts["note"]),
            fail_on=self.fail_on,
            passed=all(file.kind for file in checked)
            and not any(_is_at_least(severity, self.fail_on) for severity in counts),
            baseline=use,
            inputs=self.inputs(roles).union(*(each.reads for each in results)),
            pictures={key: value for each in results for key, value in each.pictures.items()},
        )


def with_clips(job: Job, clips: str | Sequence[str] | None, files: Sequence[Path]) -> Job:
    """`job` for the clips that match. Each pattern must match in one of `files`."""
    patterns = (clips,) if isinstance(clips, str) else tuple(clips or ())
    unmatched, seen = list(patterns), list[Clip]()
    for path in files:
        if unmatched and path.suffix.lower() not in SCENE_SUFFIXES:
            try:
                own = load(path, job.stated).clips
            except InputError:  # it may hold the clip, and checking it says what is wrong
                return replace(job, clips=patterns)
            unmatched = [it for it in unmatched if not matching_clips(own, [it])]
            seen += [replace(it, read_tracks=tuple) for it in own]  # so that the file is let go
    with located("--clips"):
        if unmatched and all(it.suffix.lower() in SCENE_SUFFIXES for it in files):
            raise InputError('it picks among a rig\'s clips. A scene lists its own under "clips".')
        find_clips(seen, unmatched)
    return replace(job, clips=patterns)


def _clip_files(
    given: PathLike | Sequence[PathLike], models: Sequence[Path], configs: Configs
) -> list[Path]:
    names = [given] if isinstance(given, str | os.PathLike) else given
    if not names:
        return []
    if len(models) > 1 or models[0].suffix.lower() not in RIG_SUFFIXES:
        raise InputError("--clip-file plays clips on one model, so give one rig file as the PATH")
    found = find_files([os.fspath(name) for name in names], configs.excludes)
    return [path for path in found if path.suffix.lower() != ".json"]


def _rules(flag: str, names: Iterable[str]) -> frozenset[str]:
    with located(flag):
        listed = [names] if isinstance(names, str) else names
        return rules_named(name for each in listed for name in each.split(",") if name)


def _severity(name: str) -> Severity:
    for severity in SEVERITIES:
        if name.strip().casefold() == severity:
            return severity
    raise InputError(f"--fail-on: {unknown('severity', name, SEVERITIES)}")


def _is_at_least(severity: Severity, threshold: Severity) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(threshold)
