"""Telling a rig from a scene by what the file holds."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iktools import capacity
from iktools.errors import InputError, located
from iktools.formats.files import read_bytes
from iktools.formats.gltf.container import GLB_MAGIC, refuse_other_formats, unpack
from iktools.formats.gltf.document import Document
from iktools.formats.gltf.reading import read_rig
from iktools.formats.text import decode_text, parse_typed_json
from iktools.rig.model import Rig

STANDARD_INPUT = Path("<stdin>")


@dataclass(frozen=True)
class SceneFile:
    path: Path
    data: Any  # its JSON, not yet validated


def read_rig_or_scene(path: Path) -> Rig | SceneFile:
    """`-` is standard input, whose relative paths start from the working folder."""
    path = STANDARD_INPUT if str(path) == "-" else path
    with located(path):
        data = (
            _standard_input() if path is STANDARD_INPUT else read_bytes(path, capacity.MODEL_BYTES)
        )
        if not data.startswith(GLB_MAGIC):
            refuse_other_formats(data)
            text = decode_text(data)
            if not _is_gltf(text, path):
                capacity.TEXT_BYTES.require(len(data))
                return SceneFile(path, parse_typed_json(text))
        return read_rig(Document(path, *unpack(data)))


def _is_gltf(text: str, path: Path) -> bool:
    """By its keys, which also works on a file that is cut short."""
    if re.search(r'"asset"\s*:\s*\{', text):
        return True
    if '"entities"' in text:
        return False
    return '"nodes"' in text or path.suffix.lower() == ".gltf"


def _standard_input() -> bytes:
    data = sys.stdin.buffer.read(capacity.MODEL_BYTES.most + 1) if sys.stdin else b""
    capacity.MODEL_BYTES.require(len(data))
    if not data:
        raise InputError("nothing was piped in")
    return data
