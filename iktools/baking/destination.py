"""Refusing an output that would destroy something."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from iktools.baking.model_file import side_files
from iktools.errors import InputError, quoted
from iktools.formats.files import is_same_file
from iktools.formats.gltf.document import open_document


def require_writable(output: Path, inputs: Iterable[Path], force: bool) -> None:
    """`inputs` are the files that were read. No `force` writes over those or their side files."""
    if os.path.isdir(output):  # noqa: PTH112 (never raises)
        raise InputError(f"{output}: this is a folder. Name a .glb file in it.")
    exists = os.path.isfile(output)  # noqa: PTH113 (never raises)
    if exists and any(is_same_file(output, path) for path in _with_side_files(inputs)):
        raise InputError(f"{output}: the bake reads this file, and never writes over its input")
    if output.suffix.lower() in (
        ".gltf",
        ".json",
        ".fbx",
        ".bvh",
        ".dae",
        ".obj",
        ".blend",
        ".usd",
    ):
        better = quoted(output.with_suffix(".glb").name)
        raise InputError(f"{output}: a bake writes binary glTF. Call it {better}.")
    if exists and not force:
        raise InputError(f"{output}: the file exists. Pass --force to replace it.")


def _with_side_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield path
        if os.path.isfile(path):  # noqa: PTH113 (a pipe cannot be read twice)
            with suppress(InputError):  # not a glTF
                yield from side_files(open_document(path))
