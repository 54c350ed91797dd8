"""`iktools samples`: the rigs and scenes that come with iktools."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iktools.api.arguments import PathLike
from iktools.api.reports import Report
from iktools.errors import InputError, listed
from iktools.formats import RIG_SUFFIXES
from iktools.formats.files import write_atomically

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True, kw_only=True)
class SamplesReport(Report):
    command: str = "samples"
    folder: str
    files: Sequence[str]


def samples_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    for folder in (_PACKAGE / "sample_rigs", _PACKAGE.parent / "sample_rigs"):
        if folder.is_dir():
            return folder
    raise InputError("this installation of iktools has no samples. Install it again.")


def samples(folder: PathLike, *, force: bool = False) -> SamplesReport:
    """Copy the sample models, scenes and recorders to `folder`. One that differs needs `force`."""
    target = Path(folder)
    sources = sorted(
        it for it in samples_folder().iterdir() if it.suffix in (*RIG_SUFFIXES, ".json")
    )
    sources += samples_folder().glob("recorders/*ecorder.*")
    contents = {source.name: source.read_bytes() for source in sources}
    try:
        target.mkdir(parents=True, exist_ok=True)
        wanted = [name for name, data in contents.items() if not _holds(target / name, data)]
        changed = [name for name in wanted if (target / name).exists()]
    except FileExistsError:
        raise InputError(f"{target}: this is a file, not a folder") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{target}: cannot be written: {cause}") from None
    if changed and not force:
        raise InputError(
            f"{target}: the samples would replace your {listed(changed, 'and')}. "
            "Choose another folder, or pass --force."
        )
    for name in wanted:
        write_atomically(target / name, contents[name])
    return SamplesReport(folder=str(target), files=sorted(contents))


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
