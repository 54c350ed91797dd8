"""Recognising a glTF by its content, and taking a GLB apart."""

import struct
from typing import Any

from iktools.errors import InputError
from iktools.formats.text import decode_text, parse_exported_json

GLB_MAGIC = b"glTF"
JSON_CHUNK = b"JSON"
BINARY_CHUNK = b"BIN\0"

_EXPORT_ADVICE = "Export it as glTF 2.0 (in Blender: File > Export > glTF 2.0)."
_OTHER_FORMATS = (
    (b"Kaydara FBX", "an FBX file"),
    (b"; FBX", "an FBX file"),
    (b"BLENDER", "a Blender file"),
    (b"HIERARCHY", "a BVH file"),
    (b"PXR-USDC", "a USD file"),
    (b"#usda", "a USD file"),
    (b"<?xml", "an XML file, such as COLLADA"),
    (b"PMX ", "an MMD file"),
)


def unpack(data: bytes) -> tuple[Any, memoryview | None]:
    """The JSON of a .gltf, .glb or .vrm, and its binary chunk if it has one."""
    if data.startswith(GLB_MAGIC):
        return _unpack_glb(data)
    refuse_other_formats(data)
    return parse_exported_json(decode_text(data)), None


def refuse_other_formats(data: bytes) -> None:
    """Raise, saying what the file is, unless it starts as JSON text does."""
    start = data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe\xc2\xa0 \t\r\n")
    for magic, description in _OTHER_FORMATS:
        if start.startswith(magic):
            raise InputError(f"this is {description}, which iktools cannot read. {_EXPORT_ADVICE}")
    if start.startswith((b"PK\3\4", b"\x1f\x8b")):
        raise InputError("this is a compressed archive. Unpack it first.")
    if start[:9].lower().startswith((b"<!doctype", b"<html")):
        raise InputError("this is a web page, not a model. Download the raw file.")
    if start and not start.startswith((b"{", b"[", b"/")):
        raise InputError("not a glTF, GLB, VRM or scene file: it is neither JSON nor binary glTF")


def _unpack_glb(data: bytes) -> tuple[Any, memoryview | None]:
    if len(data) < 20:
        raise InputError(f"the file is cut short: {len(data)} bytes are not even a GLB header")
    version, declared = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise InputError(f"this is GLB version {version}, not 2. {_EXPORT_ADVICE}")
    if declared > len(data):
        raise InputError(f"the file is cut short: it has {len(data):,} of {declared:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    offset = 12
    while offset + 8 <= declared:
        size, kind = struct.unpack_from("<I4s", data, offset)
        if offset + 8 + size > len(data):
            raise InputError(f"byte {offset}: a GLB chunk runs past the end. Is it cut short?")
        chunks.setdefault(kind, memoryview(data)[offset + 8 : offset + 8 + size])
        offset += 8 + size
    if JSON_CHUNK not in chunks:
        raise InputError("the GLB has no JSON chunk")
    text = decode_text(bytes(chunks[JSON_CHUNK]).rstrip(b"\0"))
    return parse_exported_json(text), chunks.get(BINARY_CHUNK)
