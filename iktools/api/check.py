"""`iktools check`: every rule, on files and folders."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from iktools.api.checking import baseline as baselines
from iktools.api.checking.config import Config, Configs, Section, given_config
from iktools.api.checking.discovery import find_files, is_folder
from iktools.api.checking.files import check_file
from iktools.api.checking.outcomes import CheckedFile, Job, Outcome
from iktools.api.checking.paths import shown
from iktools.api.checking.pictures import Picture
from iktools.api.checking.workers import map_files
from iktools.api.reports import Report
from iktools.api.subjects import PathLike, read_roles
from iktools.diagnose.catalogue import RULES, rules_named
from iktools.diagnose.findings import SEVERITIES, Finding, Severity
from iktools.errors import InputError, located, unknown
from iktools.formats.files import beside
from iktools.records import NOT_IN_JSON, Record


@dataclass(frozen=True)
class Summary(Record):
    error: int
    warning: int
    note: int


@dataclass(frozen=True)
class BaselineUse(Record):
    path: str
    written: bool
    accepted: int  # findings that it kept out of the report
    stale: int  # its entries about the checked files that match no finding


@dataclass(frozen=True, kw_only=True)
class CheckReport(Report):
    command: str = "check"
    files: Sequence[CheckedFile]
    summary: Summary
    fail_on: Severity
    passed: bool  # every file was read, and no finding fails
    baseline: BaselineUse | None
    inputs: frozenset[Path] = field(metadata=NOT_IN_JSON)
    pictures: Mapping[Finding, Sequence[Picture]] = field(metadata=NOT_IN_JSON)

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
    baseline: PathLike | bool = True,
    write_baseline: PathLike | None = None,
    model: PathLike | None = None,
    roles: PathLike | Mapping[str, str] | None = None,
    jobs: int | None = 1,
    pictures: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> CheckReport:
    """Check rigs, scenes and folders of them. A file that cannot be read is listed with its error.

    `baseline` is a file, or whether to use the config's. `jobs` is the number of processes; with
    None, all cores are used if the work is long. `on_progress` gets the files done, and in all.
    """
    if not paths:
        raise InputError("name a file or a folder to check")
    flags = Section(select=_rules("--select", select) or None, ignore=_rules("--ignore", ignore))
    configs = Configs(given_config(config, isolated), flags)
    files = find_files([os.fspath(path) for path in paths], configs.excludes)
    first = _path(paths[0]) if is_folder(_path(paths[0])) else files[0].parent
    main = configs.in_folder(first)
    threshold = _severity(fail_on) if fail_on else main.fail_on
    ledger = _Ledger.open(main, baseline, write_baseline)
    for file in files:  # a broken config stops the run, rather than fail each file below it
        configs.in_folder(file.parent)

    job = Job(configs, _path(model) if model else None, read_roles(roles), pictures)
    outcomes = map_files(partial(check_file, job), files, jobs, on_progress)
    checked = [outcome.file for outcome in outcomes]
    if model and not any(file.kind in ("scene", None) for file in checked):
        raise InputError("--model swaps the rig of a scene, and no scene is among the paths")
    findings, use = _in_order(outcomes), None
    if ledger:
        findings, use = ledger.apply(findings, {file.path for file in checked if file.kind}, flags)
    counts = Counter(finding.severity for finding in findings)
    named = (
        _path(it) for it in (roles, ledger and ledger.path) if isinstance(it, str | os.PathLike)
    )
    return CheckReport(
        findings=findings,
        files=checked,
        summary=Summary(counts["error"], counts["warning"], counts["note"]),
        fail_on=threshold,
        passed=all(file.kind for file in checked)
        and not any(_is_at_least(severity, threshold) for severity in counts),
        baseline=use,
        inputs=frozenset(files).union(configs.paths, named, *(each.inputs for each in outcomes)),
        pictures={key: value for each in outcomes for key, value in each.pictures.items()},
    )


@dataclass(frozen=True)
class _Ledger:
    """The baseline of one run, which is read before any work is done."""

    path: Path
    known: baselines.Baseline
    is_written: bool

    @classmethod
    def open(
        cls, config: Config, read: PathLike | bool, write: PathLike | None
    ) -> "_Ledger | None":
        if write:
            # Reading it first also keeps a slip of the hand from overwriting another kind of file.
            exists = os.path.isfile(path := _path(write)) and path.stat().st_size > 0  # noqa: PTH113
            return cls(
                path, baselines.read_baseline(path) if exists else baselines.Baseline({}), True
            )
        chosen = (config.baseline if read else None) if isinstance(read, bool) else _path(read)
        if chosen and not os.path.lexists(chosen):
            raise InputError(f"{chosen}: no such file. Write it with --write-baseline.")
        return cls(chosen, baselines.read_baseline(chosen), False) if chosen else None

    def apply(
        self, found: list[Finding], files: set[str], flags: Section
    ) -> tuple[list[Finding], BaselineUse]:
        """The findings that are news. Entries of other files, or of rules not run, are let be."""
        rules = (flags.select or frozenset(RULES)) - flags.ignore

        def was_checked(key: baselines.Key) -> bool:
            return key.path in files and (key.rule in rules or key.rule not in RULES)

        known = self.known
        if self.is_written:
            known = known.updated(found, was_checked)
            baselines.write_baseline(self.path, known)
        news = [finding for finding in found if not known.accepts(finding)]
        stale = set(filter(was_checked, known.entries)) - set(map(baselines.key_of, found))
        return news, BaselineUse(
            shown(self.path), self.is_written, len(found) - len(news), len(stale)
        )


def _in_order(outcomes: Sequence[Outcome]) -> list[Finding]:
    """By file, the most severe first. A rig that scenes use has each finding once."""
    findings = dict.fromkeys(finding for outcome in outcomes for finding in outcome.findings)
    rank: dict[str | None, int] = {each.file.path: index for index, each in enumerate(outcomes)}
    return sorted(
        findings,
        key=lambda it: (rank.get(it.file, len(rank)), it.file, -SEVERITIES.index(it.severity)),
    )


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


def _path(written: PathLike) -> Path:
    return beside(Path(), os.fspath(written))
