"""`iktools diff`: what a new export changes for IK."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from iktools.api.arguments import PathLike, Roles, stated_by
from iktools.api.reports import Report
from iktools.api.subjects import read_roles
from iktools.checking.config import Configs, given_config
from iktools.checking.discovery import files_under
from iktools.checking.rigs import has_bone, roles_for
from iktools.checking.settings import Section
from iktools.checking.workers import map_files
from iktools.diagnose.findings import Skipped
from iktools.diagnose.rig_diff import Change, comparable, diff_rigs
from iktools.diagnose.rig_rules import is_prop
from iktools.errors import InputError, located
from iktools.formats import RIG_SUFFIXES, load_rig_or_scene
from iktools.formats.files import digest_of, is_folder, shown, typed_path
from iktools.records import NOT_IN_JSON, Record
from iktools.rig.character import Character
from iktools.rig.model import Rig, Stated

_PROP = "a prop has changed or gone, and folders compare only rigs. Give the two files themselves"


@dataclass(frozen=True)
class ComparedFile(Record):
    path: str  # of the new file, or where it would be
    error: str | None = None
    left_out: str | None = field(default=None, metadata=NOT_IN_JSON)  # why it was not compared
    gaps: Sequence[str] = field(default=(), metadata=NOT_IN_JSON)  # why a part of it was not


@dataclass(frozen=True, kw_only=True)
class DiffReport(Report):
    command: str = "diff"
    old: str
    new: str
    breaking: bool
    changes: Sequence[Change]
    files: Sequence[ComparedFile]
    skipped: Sequence[Skipped]  # what differs, or may, and was not compared


def diff(
    old: PathLike,
    new: PathLike,
    *,
    roles: Roles = None,
    unit: str | float | None = None,
    up: str | None = None,
    config: PathLike | None = None,
    isolated: bool = False,
    jobs: int | None = 1,
    on_progress: Callable[[int, int], None] | None = None,
) -> DiffReport:
    """Compare two rigs, or the rigs that have the same place in two folders.

    In folders, a file that cannot be read is listed with its error. The rest is as for `check`.
    """
    before, after = (typed_path(path) for path in (old, new))
    stated = stated_by(unit, up)
    comparer = _Comparer(
        Configs(given_config(config, isolated), Section()), read_roles(roles), stated
    )
    if is_folder(before) != is_folder(after):
        odd = after if is_folder(before) else before
        cause = "this is a file, and the other a folder" if odd.exists() else "no such folder"
        raise InputError(f"{odd}: {cause}. Give two rigs, or two folders.")
    if is_folder(before):
        olds = _old_of_new(before, after, comparer.configs)
        results = map_files(partial(comparer.in_folders, olds), list(olds), jobs, on_progress)
    else:
        results = [comparer.rigs(_rig(before, stated), _rig(after, stated), after)]
    changes = [replace(change, file=file.path) for file, found in results for change in found]
    return DiffReport(
        old=shown(before),
        new=shown(after),
        breaking=any(change.breaking for change in changes),
        changes=changes,
        files=[file for file, _ in results],
        skipped=[
            Skipped(it.path, None, None, reason)
            for it, _ in results
            for reason in filter(None, (it.left_out, *it.gaps))
        ],
    )


@dataclass(frozen=True)
class _Comparer:
    configs: Configs
    roles: Mapping[str, str]
    stated: Stated

    def rigs(self, old: Rig, new: Rig, path: Path) -> tuple[ComparedFile, list[Change]]:
        roles = {**self.configs.settings(path).roles, **self.roles}
        old, new = comparable(old, new)
        with located(path):
            changes = diff_rigs(_character(old, roles, new), _character(new, roles, old))
        gaps = [
            f"in the {age} file, {reason}"
            for age, rig in (("old", old), ("new", new))
            for reason in filter(None, (rig.has_skin and rig.mesh_problem, *rig.unapplied))
        ]
        return ComparedFile(shown(path), gaps=gaps), changes

    def in_folders(
        self, olds: Mapping[Path, Path], path: Path
    ) -> tuple[ComparedFile, list[Change]]:
        file = ComparedFile(shown(path))
        try:
            old, new = (
                _rig(it, self.stated) if os.path.lexists(it) else None for it in (olds[path], path)
            )
            if all(is_prop(Character(rig)) for rig in (old, new) if rig):
                is_same = digest_of(olds[path]) == digest_of(path)
                return replace(file, left_out=None if is_same or not old else _PROP), []
            if old and new:
                return self.rigs(old, new, path)
        except InputError as error:
            return replace(file, error=str(error)), []
        if old:
            return file, [
                Change("file-removed", True, old=shown(olds[path]), message="The rig is gone.")
            ]
        return file, [Change("file-added", False, new=file.path, message="The rig is new.")]


def _old_of_new(old: Path, new: Path, configs: Configs) -> dict[Path, Path]:
    """Where each rig of either folder is, or would be, in both. The new side's config counts."""

    def rigs_in(folder: Path) -> set[Path]:
        files = files_under(folder, lambda it: configs.excludes(new / it.relative_to(folder)))
        return {it.relative_to(folder) for it in files if it.suffix.lower() in RIG_SUFFIXES}

    if not (places := sorted(rigs_in(old) | rigs_in(new))):
        raise InputError(f"{old} and {new}: neither has a rig ({', '.join(RIG_SUFFIXES)})")
    return {new / place: old / place for place in places}


def _rig(path: Path, stated: Stated) -> Rig:
    if isinstance(source := load_rig_or_scene(path, stated), Rig):
        return source
    raise InputError(
        f"{source.path}: this is no rig. To try a scene on a new export, use "
        "`iktools check SCENE --model NEW`."
    )


def _character(rig: Rig, roles: Mapping[str, str], other: Rig) -> Character:
    """An override whose bone only the `other` rig has is a change to report, not bad input."""
    kept = {
        role: bone
        for role, bone in roles.items()
        if has_bone(rig, bone) or not has_bone(other, bone)
    }
    with located("roles"):
        return Character(rig, roles_for(rig, kept))
