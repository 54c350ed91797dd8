"""An open glTF file: its JSON, and its buffers, each read when first needed."""

import binascii
import os
import re
from pathlib import Path
from typing import Any

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.files import beside, read_bytes
from iktools.formats.gltf.container import unpack
from iktools.formats.gltf.fields import Fields

ALLOW_OUTSIDE_VARIABLE = "IKTOOLS_ALLOW_OUTSIDE"
MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")


class Document:
    def __init__(self, path: Path, json: Any, binary_chunk: memoryview | None) -> None:
        self.path = path
        self.root = Fields(json, "")
        self._binary_chunk = binary_chunk
        self._buffers: dict[int, memoryview] = {}
        self._counts: dict[str, tuple[int, str]] = {}  # and what one item is called
        self._views: dict[int, tuple[memoryview, int]] = {}
        if "asset" not in self.root and "nodes" not in self.root:
            raise InputError('this JSON is not a glTF: it has no "asset" and no "nodes"')
        if str(self.root.child("asset").data.get("version")).startswith("1"):
            raise InputError("this is glTF 1.0. Export it again as glTF 2.0.")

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
        import meshopt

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


def open_document(path: Path) -> Document:
    with located(path):
        return Document(path, *unpack(read_bytes(path, capacity.MODEL_BYTES)))
