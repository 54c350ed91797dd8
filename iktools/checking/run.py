"""Checking many files, and putting their findings in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from iktools.checking.config import Configs
from iktools.checking.rigs import IS_PROP, CheckedFile, FileResult, Job, check_rig_file
from iktools.checking.workers import map_files
from iktools.diagnose.catalogue import RULES
from iktools.diagnose.clip_rules.seams import LOOP_SEAM
from iktools.diagnose.findings import SEVERITIES, Finding, Skipped
from iktools.errors import InputError, located
from iktools.formats import SceneFile, load_rig_or_scene
from iktools.formats.files import recorded_reads, shown
from iktools.rig.model import Rig

Outcome = TypeVar("Outcome")


def check_files(
    job: Job,
    files: Sequence[Path],
    jobs: int | None,
    on_progress: Callable[[int, int], None] | None,
    use_cache: bool = False,
) -> list[FileResult]:
    if not use_cache or job.wants_pictures:
        return map_files(partial(check_file, job), files, jobs, on_progress)
    from iktools.checking.cache import Cache

    cache = Cache(job)
    results = {path: result for path in files if (result := cache.get(path))}
    changed = [path for path in files if path not in results]
    fresh = map_files(partial(check_file, job), changed, jobs, on_progress)
    for path, result in zip(changed, fresh, strict=True):
        cache.put(path, result)
        results[path] = result
    if changed:
        cache.drop_old_entries()
    return [results[path] for path in files]


def check_file(job: Job, path: Path) -> FileResult:
    with recorded_reads() as reads:
        return replace(as_result(path, partial(_checked, job)), reads=reads)


def _checked(job: Job, path: Path) -> FileResult:
    source = load_rig_or_scene(path, job.stated, job.model)
    if isinstance(source, Rig) and job.pose:
        source = SceneFile(path, {"entities": [{"name": path.stem, "model": path.name}]})
    if isinstance(source, Rig):
        with located(path):
            return check_rig_file(job, path, source)
    from iktools.checking.scenes import check_scene_file

    return check_scene_file(job, source)


def as_result(path: Path, work: Callable[[Path], Outcome]) -> Outcome | FileResult:
    """Run `work` on a file. An input error becomes its result, so the other files still run."""
    name = shown(path)
    try:
        return work(Path(name))
    except InputError as error:
        cause = str(error).removeprefix(f"{Path(name)}: ")
    except MemoryError:
        cause = "there is not enough memory to check it"
    unread = Skipped(name, None, None, cause)
    return FileResult(CheckedFile(name, None, error=cause), skipped=[unread])


def findings_in_order(results: Sequence[FileResult]) -> list[Finding]:
    """By file, the most severe first. A rig that scenes use has each finding once."""
    findings = dict.fromkeys(finding for result in results for finding in result.findings)
    rank: dict[str | None, int] = {each.file.path: index for index, each in enumerate(results)}
    return sorted(
        findings,
        key=lambda it: (rank.get(it.file, len(rank)), it.file, -SEVERITIES.index(it.severity)),
    )


def skipped_in_order(results: Sequence[FileResult], configs: Configs) -> list[Skipped]:
    own = (it for result in results for it in result.skipped)
    files = [result.file for result in results if result.file.kind]
    reason = _why_idle(files, configs)
    silent = (it.file for it in results if it.file.kind and not it.skipped)
    idle = (Skipped(file.path, None, None, reason) for file in silent if reason)
    return list(dict.fromkeys((*own, *idle)))


def _why_idle(files: Sequence[CheckedFile], configs: Configs) -> str:
    """Why the run as a whole had nothing to judge, if so."""
    kinds, selected = {file.kind for file in files}, configs.flags.select or frozenset(RULES)
    groups = {RULES[rule].group for rule in selected}
    if selected <= configs.flags.ignore:
        return "--ignore leaves no rule to run"
    if kinds == {"prop"}:
        return IS_PROP
    if groups == {"solve"} and "scene" not in kinds:
        return "the selected rules judge scenes"
    if groups == {"clip"} and not any(file.clips for file in files):
        return "the selected rules judge the clips of a rig's own file"
    if selected == {LOOP_SEAM.name}:
        sections = (
            it for file in files for it in configs.in_folder(Path(file.path).parent).sections
        )
        return "" if any(it.loops for it in sections) else 'no config names any "loops"'
    return ""
