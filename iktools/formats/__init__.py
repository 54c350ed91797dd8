"""Reading and writing rigs. Other packages call `load` and `save`; `FORMATS` lists the formats."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.files import read_bytes, write_atomically
from iktools.formats.signatures import first_bytes, is_gltf_text, refuse_other_formats
from iktools.formats.text import decode_text, parse_typed_json
from iktools.rig.model import UNSTATED, Rig, Stated
from iktools.rig.motion import Motion

STANDARD_INPUT = Path("<stdin>")


@dataclass(frozen=True)
class Format:
    """One file format. Its reader and writer are imported on first use."""

    suffixes: tuple[str, ...]
    signature: bytes | None  # a regex for the first bytes; with None, the suffix decides
    reader: str  # the module with `read(path, data) -> Rig`
    writer: str = ""  # the module with `write(rig, motions, suffix) -> Encoded`, and `refusal`
    writes: tuple[str, ...] = ()  # the suffixes that the writer can produce
    keeps_clips: bool = True  # its writer adds to the rig's own clips
    has_no_unit: bool = False  # no unit or up axis in the file, so `read` takes a `Stated`


GLTF = Format(
    (".glb", ".gltf", ".vrm", ".vrma"),
    rb"glTF",
    "gltf.reading",
    "gltf.writing",
    (".glb", ".vrm", ".vrma"),
)
FORMATS = (
    GLTF,
    Format(
        (".fbx",),
        rb"Kaydara FBX|; FBX|(?:;[^\r\n]*+\s*+)*+FBXHeaderExtension",
        "fbx.reading",
        "fbx.writing",
        (".fbx",),
    ),
    Format(
        (".bvh",),
        rb"(?i)(?:#[^\r\n]*+\s*+)*+HIERARCHY",
        "bvh.reading",
        "bvh.writing",
        (".bvh",),
        keeps_clips=False,
        has_no_unit=True,
    ),
    Format((".obj", ".stl", ".ply"), None, "terrain"),
)

RIG_SUFFIXES = tuple(suffix for it in FORMATS if it.writer for suffix in it.suffixes)
SCENE_SUFFIXES = (".json", ".tscn")
MODEL_SUFFIXES = tuple(suffix for it in FORMATS for suffix in it.suffixes)

_FOREIGN_SUFFIXES = (".json", ".dae", ".blend", ".usd")


@dataclass(frozen=True)
class SceneFile:
    path: Path
    data: Any  # its JSON, not yet validated
    translated_from: frozenset[Path] = frozenset()  # an engine's files, which we never write to


@dataclass(frozen=True)
class Encoded:
    """The bytes of a file that is ready to be written."""

    data: bytes
    notes: tuple[str, ...] = ()  # what the file could not hold
    stated: Stated = UNSTATED  # the unit and up axis needed to read it back


def load(path: Path, stated: Stated = UNSTATED) -> Rig:
    """Read a rig from a file in any format."""
    with located(path):
        return decode(path, read_bytes(path, capacity.MODEL_BYTES), stated)


def load_rig_or_scene(
    path: Path, stated: Stated = UNSTATED, model: Path | None = None
) -> Rig | SceneFile:
    """Read a rig or a scene, telling them apart by content.

    The path `-` is standard input, whose relative paths start from the working folder. A Godot
    scene is translated into an iktools scene, with `model` replacing its own model.
    """
    path = STANDARD_INPUT if str(path) == "-" else path
    with located(path):
        is_piped = path is STANDARD_INPUT
        data = _standard_input() if is_piped else read_bytes(path, capacity.MODEL_BYTES)
        if _format_by_signature(data) is None:
            refuse_other_formats(data, path)
            text = decode_text(data)
            if re.match(r"\s*\[gd_", text) or is_engine_scene(path):
                from iktools.formats.godot.reading import translate

                capacity.TEXT_BYTES.require(len(data))
                return SceneFile(path, *translate(path, text, partial(load, stated=stated), model))
            if not is_gltf_text(text, path):
                capacity.TEXT_BYTES.require(len(data))
                return SceneFile(path, parse_typed_json(text))
        return decode(path, data, stated)


def is_engine_scene(path: Path) -> bool:
    return path.suffix.lower() == ".tscn"


def may_have_ik(engine_scene: Path) -> bool:
    """Whether an engine's scene has IK nodes to check, or is too broken to tell."""
    from iktools.formats.godot import reading

    return reading.may_have_ik(engine_scene)


def decode(path: Path, data: bytes, stated: Stated = UNSTATED) -> Rig:
    """The rig in `data`, which is the content of `path`."""
    suffix = path.suffix.lower()
    unsigned = (it for it in FORMATS if it.signature is None and suffix in it.suffixes)
    found = _format_by_signature(data) or next(unsigned, None)
    if found is None:
        refuse_other_formats(data, path)
        if first_bytes(data).startswith(b"[gd_"):
            raise InputError("this is a Godot file, and a rig is needed here. Give its model.")
    found = found or GLTF
    read = import_module(f"{__name__}.{found.reader}").read
    with located(path):
        rig: Rig = read(path, data, stated) if found.has_no_unit else read(path, data)
    return replace(rig, format=found.suffixes[0])


def save(rig: Rig, motions: Sequence[Motion], path: Path) -> Encoded:
    """Write a copy of `rig` with `motions` as clips. Each replaces any clip of its name."""
    encoded = encode(rig, motions, path)
    write_atomically(path, encoded.data)
    return encoded


def encode(rig: Rig, motions: Sequence[Motion], path: Path) -> Encoded:
    """The bytes that `save` would write."""
    require_savable(rig, path, len(motions))
    with located(rig.path):
        if not len(rig.skeleton):
            raise InputError("there is no node to animate")
        encoded: Encoded = _writer(output_format(path)).write(rig, motions, path.suffix.lower())
    return encoded


def revise(rig: Rig, motions: Sequence[Motion]) -> Encoded:
    """The rig's own file with `motions` as clips, in the same container and with its side files."""
    with located(rig.path):
        encoded: Encoded = _writer(output_format(Path(f"_{rig.format}"))).write(rig, motions, "")
    return encoded


def can_revise(rig: Rig) -> bool:
    """Whether `revise` can write this rig back in its own format."""
    return rig.format in GLTF.suffixes or output_suffix(rig) not in GLTF.suffixes


def require_savable(rig: Rig, path: Path, clips: int = 1, every_bone: bool = False) -> None:
    """Refuse, before the work starts, an output that cannot hold `rig` with that many new clips."""
    is_vrma = path.suffix.lower() == ".vrma"
    if every_bone and is_vrma and not rig.declared.clips_by_role:
        cause = "a .vrma would not keep this rig's own bones, so only `retarget` makes a new one"
    else:
        cause = _writer(output_format(path)).refusal(rig, clips)
    if cause:
        better = path.with_suffix(GLTF.writes[0]).name
        raise InputError(f"{path}: {cause}. A GLB can be written: call it {quoted(better)}.")


def output_suffix(rig: Rig) -> str:
    """The suffix of the rig's own file if that format can hold the result, or else ".glb"."""
    suffix = rig.path.suffix if rig.path else ""
    found = next((it for it in FORMATS if suffix.lower() in it.writes), None)
    return suffix if found and not _writer(found).refusal(rig, 1) else GLTF.writes[0]


def converts(rig: Rig, path: Path) -> bool:
    """Whether `path` is of another format than the file that `rig` came from."""
    return rig.format not in ("", output_format(path).suffixes[0])


def output_format(path: Path) -> Format:
    """The format that the suffix names. An unknown suffix, such as a pipe's, means GLB."""
    suffix = path.suffix.lower()
    found = next((it for it in FORMATS if suffix in it.writes), None)
    if found is None and suffix in (*MODEL_SUFFIXES, *_FOREIGN_SUFFIXES):
        better = quoted(path.with_suffix(".glb").name)
        raise InputError(f"{path}: iktools writes binary glTF, FBX and BVH. Call it {better}.")
    return found or GLTF


def _writer(found: Format) -> Any:
    return import_module(f"{__name__}.{found.writer}")


def _format_by_signature(data: bytes) -> Format | None:
    start = first_bytes(data)
    return next((it for it in FORMATS if it.signature and re.match(it.signature, start)), None)


def _standard_input() -> bytes:
    data = sys.stdin.buffer.read(capacity.MODEL_BYTES.most + 1) if sys.stdin else b""
    capacity.MODEL_BYTES.require(len(data))
    if not data:
        raise InputError("nothing was piped in")
    return data
