"""Writing a command's output without destroying what it read."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from iktools.errors import InputError
from iktools.formats.atomic import write_atomically
from iktools.formats.files import is_same_file

_MODEL_SUFFIXES = (".glb", ".gltf", ".vrm", ".vrma", ".bin")


def write_output(path: Path, text: str, inputs: Iterable[Path]) -> None:
    """Makes the folder if need be, as a report in CI often goes to one that is not there yet."""
    if any(is_same_file(path, each) for each in inputs):
        raise InputError(
            f"{path}: this is an input, and would be overwritten. Choose another name."
        )
    if path.suffix.lower() in _MODEL_SUFFIXES:
        raise InputError(f"{path}: this is a model's name, and the output is text. Choose another.")
    with suppress(OSError, ValueError):  # the write then fails, and says why
        path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode(errors="backslashreplace"))
