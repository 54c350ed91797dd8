"""An open glTF file: its JSON, and its buffers, each read when first needed."""

import binascii
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from iktools import capacity
from iktools.errors import InputError, located, optional_module, quoted
from iktools.formats.fields import Fields
from iktools.formats.files import beside, read_bytes
from iktools.formats.gltf.extensions import MESHOPT_EXTENSIONS, require_readable
from iktools.formats.text import decode_text, parse_exported_json

ALLOW_OUTSIDE_VARIABLE = "IKTOOLS_ALLOW_OUTSIDE"
GLB_MAGIC = b"glTF"
JSON_CHUNK = b"JSON"
BINARY_CHUNK = b"BIN\0"


class Document:
    def __init__(self, path: Path, json: Any, binary_chunk: memoryview | None) -> None:
        self.path = path
        self.root = Fields(json, "")
        self._binary_chunk, self.is_binary = binary_chunk, binary_chunk is not None
        self._buffers: dict[int, memoryview] = {}
        self._counts: dict[str, tuple[int, str]] = {}  # and what one item is called
        self._views: dict[int, tuple[memoryview, int]] = {}
        if "asset" not in self.root and "nodes" not in self.root:
            raise InputError('this JSON is not a glTF: it has no "asset" and no "nodes"')
        require_readable(self.root)

    def count(self, collection: str) -> int:
        return len(self.root.array(collection))

    def item(self, collection: str, index: int) -> Fields:
        return Fields(self.root.data[collection][index], f"{collection}[{index}]")

    def index(self, owner: Fields, key: str, collection: str) -> int:
        """The checked index into a top-level `collection` that `owner[key]` holds."""
        if collection not in self._counts:
            self._counts[collection] = self.count(collection), collection.removesuffix("s")
        return owner.index(key, *self._counts[collection])

    def view(self, index: int) -> tuple[memoryview, int]:
        """A buffer view's bytes, decompressed, and its stride (0 when tightly packed)."""
        if index not in self._views:
            view = self.item("bufferViews", index)
            data = self._unpacked(view) if "extensions" in view else self._span(view)
            self._views[index] = data, view.integer("byteStride", 0)
        return self._views[index]

    def buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self.item("buffers", index)
            if "uri" in buffer:
                self._buffers[index] = memoryview(self.read_uri(buffer))
            elif index == 0 and self._binary_chunk is not None:
                self._buffers[index] = self._binary_chunk
            else:
                raise buffer.error("uri", "is missing, and there is no binary chunk to stand in")
        return self._buffers[index]

    def read_uri(self, owner: Fields) -> bytes:
        """The bytes behind the `uri` of a buffer or an image."""
        uri = owner.text("uri")
        with located(owner.place_of("uri")):
            if uri.startswith("data:"):
                try:
                    return binascii.a2b_base64(uri.partition(",")[2] + "==")
                except ValueError:
                    raise InputError("the embedded data is not valid base64") from None
            with located(quoted(uri)):
                return read_bytes(self.side_file(uri), capacity.MODEL_BYTES)

    def side_file(self, uri: str) -> Path:
        """The file that `uri` names. A model is not trusted to point outside its own folder."""
        from urllib.parse import unquote

        if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:|//|\\\\", uri):
            raise InputError("iktools opens no URL. Save the file beside the model.")
        folder = self.path.parent
        if "\0" in unquote(uri):
            raise InputError("is not a file name")
        path = beside(folder, uri if os.path.lexists(folder / uri) else unquote(uri))
        inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
        if not inside and os.environ.get(ALLOW_OUTSIDE_VARIABLE, "0") in ("", "0"):
            raise InputError(
                "lies outside the model's folder. If you trust the model, pass --allow-outside."
            )
        return path

    def side_files(self) -> Iterator[Path]:
        """The buffers and images that it keeps beside it."""
        for owner in (*self.root.children("buffers"), *self.root.children("images")):
            if not owner.text("uri", "data:").startswith("data:"):
                with suppress(InputError):  # a URL, or a file that we may not read
                    yield self.side_file(owner.text("uri"))

    def _span(self, owner: Fields) -> memoryview:
        buffer = self.buffer(self.index(owner, "buffer", "buffers"))
        start = owner.integer("byteOffset", 0)
        end = start + owner.integer("byteLength")
        if end > len(buffer):
            cause = f"needs {end:,} bytes, but its buffer has {len(buffer):,}. Is it cut short?"
            raise InputError(f"{owner.place}: {cause}")
        return buffer[start:end]

    def _unpacked(self, view: Fields) -> memoryview:
        extensions = view.child("extensions")
        packed = next((name for name in MESHOPT_EXTENSIONS if name in extensions), None)
        return self._decompress(extensions.child(packed)) if packed else self._span(view)

    def _decompress(self, packed: Fields) -> memoryview:
        meshopt = optional_module("meshopt", "meshopt compression")
        count, stride = packed.integer("count"), packed.integer("byteStride")
        data = bytes(self._span(packed))
        mode, filter_name = packed.text("mode"), packed.text("filter", "NONE")
        with located(packed.place):
            capacity.MODEL_BYTES.require(count * stride)
            try:
                rows = meshopt.decode_gltf_buffer(data, count, stride, mode, filter_name)
            except (ValueError, OverflowError) as error:
                raise InputError(f"the meshopt data is damaged ({error})") from None
        return memoryview(rows.tobytes())


def unpack(data: bytes) -> tuple[Any, memoryview | None]:
    """The JSON of a .gltf, .glb or .vrm, and its binary chunk if it has one."""
    if data.startswith(GLB_MAGIC):
        return _unpack_glb(data)
    return parse_exported_json(decode_text(data)), None


def _unpack_glb(data: bytes) -> tuple[Any, memoryview | None]:
    if len(data) < 20:
        raise InputError(f"the file is cut short: {len(data)} bytes are not even a GLB header")
    version, declared = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise InputError(f"this is GLB version {version}, not 2. Export it again as glTF 2.0.")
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
