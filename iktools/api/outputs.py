"""Writing a command's output without destroying what it read."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from iktools.errors import InputError
from iktools.formats import MODEL_SUFFIXES, output_format
from iktools.formats.files import identity_of, is_file, is_folder, write_atomically

if TYPE_CHECKING:
    from PIL.Image import Image


def write_output(path: Path, text: str, inputs: Iterable[Path]) -> None:
    """Write a text file, and create its folder, which in CI often does not exist yet."""
    require_new([path], inputs, force=True)
    if path.suffix.lower() in (*MODEL_SUFFIXES, ".bin"):
        raise InputError(f"{path}: this is a model's name, and the output is text. Choose another.")
    make_folder(path)
    write_atomically(path, text.encode(errors="backslashreplace"))


def require_writable(output: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse a model's output before the work starts."""
    if is_folder(output):
        raise InputError(f"{output}: this is a folder. Name a .glb file in it.")
    require_new([output], inputs, force=True)
    output_format(output)
    require_new([output], (), force)


def require_new(outputs: Iterable[Path], inputs: Iterable[Path], force: bool) -> None:
    """Refuse outputs that exist, unless `force` is set. An input is refused even then."""
    existing = [path for path in outputs if is_file(path)]
    read = {identity_of(path) for path in inputs} if existing else set()
    for path in existing:
        if identity_of(path) in read:
            raise InputError(f"{path}: this is an input, and iktools never writes over its input")
    if existing and not force:
        raise InputError(f"{existing[0]}: the file exists. Pass --force to replace it.")


def make_folder(output: Path) -> None:
    with suppress(OSError, ValueError):  # the write then fails, and says why
        output.parent.mkdir(parents=True, exist_ok=True)


def require_picture(output: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse a sheet's output before the work starts."""
    if output.suffix.lower() != ".png" or is_folder(output):
        raise InputError(f"{output}: a sheet is written as a PNG. Name a .png file.")
    require_new([output], inputs, force)


def write_picture(path: Path, sheet: "Image") -> None:
    from iktools.picture.sheet import png

    make_folder(path)
    write_atomically(path, png(sheet))
