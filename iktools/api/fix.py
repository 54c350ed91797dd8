"""`iktools fix`: mending what `check` finds, in copies of the files."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path

from iktools import capacity
from iktools.api.arguments import PathLike, Roles, stated_by
from iktools.api.check import CheckReport, CheckRun, with_clips
from iktools.api.outputs import make_folder, require_new, require_picture, write_picture
from iktools.api.subjects import read_roles
from iktools.checking.baseline import Baseline
from iktools.checking.fixing import FileFix, Fix, Repair, fix_file
from iktools.checking.rigs import Job, character_of
from iktools.checking.workers import map_files
from iktools.diagnose.findings import Skipped
from iktools.errors import InputError, located, quoted
from iktools.formats import (
    MODEL_SUFFIXES,
    SCENE_SUFFIXES,
    decode,
    load,
    output_format,
    require_savable,
)
from iktools.formats.files import (
    absolute,
    digest_of,
    is_folder,
    read_bytes,
    shown,
    typed_path,
    write_atomically,
)
from iktools.records import NOT_IN_JSON
from iktools.rig.clip import matching_clips
from iktools.rig.motion import Motion

_NO_KEYS = "a scene holds no keys to mend, so it is left to `iktools check`"
_MOST_PREVIEWS = 8  # files


@dataclass(frozen=True, kw_only=True)
class FixReport(CheckReport):
    """Its findings are those that remain. Files go by the paths that they were read from."""

    command: str = "fix"
    output: str | None  # None in a dry run
    fixes: Sequence[Fix]
    preview: str | None = field(default=None, metadata=NOT_IN_JSON)


def fix(
    *paths: PathLike,
    output: PathLike | None = None,
    dry_run: bool = False,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    clips: str | Sequence[str] | None = None,
    force: bool = False,
    preview: PathLike | None = None,
    fail_on: str | None = None,
    config: PathLike | None = None,
    isolated: bool = False,
    baseline: PathLike | bool = True,
    roles: Roles = None,
    unit: str | float | None = None,
    up: str | None = None,
    jobs: int | None = 1,
    on_progress: Callable[[int, int], None] | None = None,
) -> FixReport:
    """Mend the warnings of rigs and folders of them, and write copies to the file or folder
    `output`. Notes, and what may be meant, are mended only for rules that `select` names.

    A file that cannot be read or written is listed with its error. The rest is as in `check`.
    """
    if not (output or dry_run):
        raise InputError("say where the copies go, with -o FOLDER or -o FILE; or pass --dry-run")
    run = CheckRun.open(paths, fail_on, config, isolated, select, ignore, baseline)
    copies = _Copies(paths, run.files, output, force)
    inputs = run.inputs(roles)
    if not dry_run:
        copies.require_free(inputs)
    if preview:
        require_picture(Path(preview), inputs, force)
    job = Job(run.configs, None, read_roles(roles), False, stated_by(unit, up))
    job = with_clips(job, clips, copies.files)
    if copies.converts_to:
        rig = load(copies.files[0], job.stated)
        count = len(matching_clips(rig.clips, job.clips))
        require_savable(rig, copies.converts_to, count, every_bone=True)
    repair = Repair(job, run.ledger.known if run.ledger else Baseline({}), copies.converts_to)
    pictured: dict[Path, FileFix] = {}

    def finish(path: Path, fixed: FileFix) -> FileFix:
        """Write in the main process, so that stopping a worker leaves nothing half written."""
        if preview and fixed.mended and len(pictured) < _MOST_PREVIEWS:
            pictured[path] = fixed
        return replace(fixed if dry_run else copies.written(path, fixed), output=None)

    done = map_files(partial(fix_file, repair), copies.files, jobs, on_progress, finish)
    if preview and pictured:
        _draw(
            Path(preview), job, {path: pictured[path] for path in copies.files if path in pictured}
        )
    report = run.report([it.result for it in done], roles, job.clips)
    scenes = [Skipped(shown(it), None, None, _NO_KEYS) for it in copies.scenes]
    report = replace(report, skipped=[*report.skipped, *scenes])
    return FixReport(
        **{it.name: getattr(report, it.name) for it in fields(report) if it.name != "command"},
        output=None if dry_run or not output else os.fspath(output),
        fixes=[row for it in done for row in it.fixes],
        preview=os.fspath(preview) if preview and pictured else None,
    )


class _Copies:
    """Where the copy of each file goes: its path from the folder that holds all the inputs."""

    def __init__(
        self, paths: Sequence[PathLike], files: Sequence[Path], output: PathLike | None, force: bool
    ) -> None:
        named = [absolute(typed_path(it)) for it in paths]
        folders = [it for it in named if is_folder(it)]
        self._output, self._force = Path(output or ""), force
        self._is_file = self._output.suffix.lower() in MODEL_SUFFIXES and not is_folder(
            self._output
        )
        self._folder = self._output.parent if self._is_file else self._output
        # The copies of an earlier run may lie among the inputs, and scenes hold no keys.
        earlier = absolute(self._output)
        is_nested = bool(output) and any(it in earlier.parents for it in folders)
        found = [it for it in files if absolute(it) not in named]
        self.scenes = [it for it in found if it.suffix.lower() in SCENE_SUFFIXES]
        copied = (it for it in found if is_nested and earlier in absolute(it).parents)
        left_out = {*self.scenes, *copied}
        self.files = [it for it in files if it not in left_out]
        if not self.files:
            raise InputError(f"{paths[0]}: there is no rig to mend here")
        if Path("-") in self.files:
            raise InputError("fix reads files, not standard input")
        if self._is_file and len(self.files) > 1:
            raise InputError(f"{output}: there are {len(self.files)} files, so name a folder")
        tops = [*folders, *(absolute(it).parent for it in self.files)]
        try:
            self._root = Path(os.path.commonpath(tops))
        except ValueError:
            raise InputError(
                "the files are on different drives. Mend those of each apart."
            ) from None

    @property
    def converts_to(self) -> Path | None:
        is_other = self._is_file and self._output.suffix.lower() != self.files[0].suffix.lower()
        return self._output if is_other and output_format(self._output) else None

    def of(self, path: Path) -> Path:
        return (
            self._output if self._is_file else self._output / absolute(path).relative_to(self._root)
        )

    def require_free(self, inputs: frozenset[Path]) -> None:
        if os.path.lexists(self._folder) and not is_folder(self._folder):
            raise InputError(f"{self._folder}: this is a file, not a folder")
        require_new([self.of(path) for path in self.files], inputs, self._force)

    def written(self, path: Path, fixed: FileFix) -> FileFix:
        """Write the copy. Returns `fixed`, or a result with the error if that fails."""
        if fixed.output is None:
            return fixed
        try:
            for side in fixed.side_files:
                self._copy_side_file(side, self.of(path).parent / shown(side, path.parent))
            make_folder(self.of(path))
            write_atomically(self.of(path), fixed.output.data)
        except InputError as error:
            file = replace(fixed.result.file, kind=None, clips=0, error=str(error))
            return FileFix(replace(fixed.result, file=file, findings=()))
        return fixed

    def _copy_side_file(self, side: Path, copy: Path) -> None:
        """Models often share a texture, so one that is already there is no clash."""
        if digest_of(side) in (None, digest_of(copy)):
            return
        if not absolute(copy).is_relative_to(absolute(self._folder)):
            raise InputError(f"it needs {quoted(shown(side))}, so name the folder that holds both")
        require_new([copy], [side], self._force)
        make_folder(copy)
        with located(side):
            data = read_bytes(side, capacity.MODEL_BYTES)
        write_atomically(copy, data)


def _draw(sheet: Path, job: Job, fixed: Mapping[Path, FileFix]) -> None:
    """Write the preview. The clips whose joints moved furthest come first."""
    from iktools.picture.strips import preview

    pairs = []
    for path, each in fixed.items():
        assert each.output is not None
        rigs = load(path, job.stated), decode(path, each.output.data, each.output.stated)
        old, new = (character_of(job, path, rig) for rig in rigs)
        has_all = len(new.rig.clips) >= len(old.rig.clips)  # a BVH has only the one picked
        kept = matching_clips(old.rig.clips, () if has_all else job.clips)
        for before, after in zip(kept, new.rig.clips, strict=False):
            if moves := [it.moved for it in each.fixes if it.applied and it.clip == before.label]:
                pairs.append((max(moves), Motion.of_clip(old, before), Motion.of_clip(new, after)))
    if pairs := sorted(pairs, key=lambda it: -it[0]):
        faults = [fault for each in fixed.values() for fault in each.mended]
        write_picture(sheet, preview([pair[1:] for pair in pairs], faults))
