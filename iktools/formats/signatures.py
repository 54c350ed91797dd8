"""Recognising a file by its first bytes, including the formats that iktools cannot read."""

import re
from pathlib import Path

from iktools.errors import InputError, quoted

_EXPORT_ADVICE = "Export it as glTF 2.0 or FBX (in Blender: File > Export > glTF 2.0)."
_OTHER_FORMATS = (
    (b"BLENDER", "a Blender file"),
    (b"PXR-USDC", "a USD file"),
    (b"#usda", "a USD file"),
    (b"<?xml", "an XML file, such as COLLADA"),
    (b"PMX ", "an MMD file"),
)


def first_bytes(data: bytes) -> bytes:
    """The first bytes of a file, without a byte order mark, whitespace or UTF-16's zero bytes."""
    return data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe\xc2\xa0 \t\r\n")


def refuse_other_formats(data: bytes, path: Path) -> None:
    """Raise, saying what the file is, unless it starts as JSON text does."""
    start = first_bytes(data)
    is_compressed = data.startswith((b"PK\3\4", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"))
    if is_compressed and path.suffix.lower().startswith(".blend"):  # with gzip or Zstandard
        start = b"BLENDER"
    for magic, description in _OTHER_FORMATS:
        if start.startswith(magic):
            raise InputError(f"this is {description}, which iktools cannot read. {_EXPORT_ADVICE}")
    if is_compressed:
        raise InputError("this is a compressed archive. Unpack it first.")
    if start[:9].lower().startswith((b"<!doctype", b"<html")):
        raise InputError("this is a web page, not a model. Download the raw file.")
    if start and not start.startswith((b"{", b"[", b"/")):
        first = quoted(start.splitlines()[0][:20].decode(errors="replace"))
        raise InputError(f"not a glTF, GLB, VRM, FBX, BVH or scene file: it starts with {first}")


def is_gltf_text(text: str, path: Path) -> bool:
    """Tell glTF from a scene by its keys, which also works on a truncated file."""
    if re.search(r'"asset"\s*:\s*\{', text):
        return True
    if '"entities"' in text:
        return False
    return '"nodes"' in text or path.suffix.lower() == ".gltf"
