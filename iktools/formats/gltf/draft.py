"""A glTF in the making: its JSON, and the bytes of one buffer."""

import json
import struct
import sys
from base64 import b64encode
from typing import Any

from iktools import capacity
from iktools.formats.gltf.accessors import COMPONENT_TYPES, WIDTHS
from iktools.formats.gltf.document import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK
from iktools.maths.arrays import Floats

Json = dict[str, Any]

_CODE_OF_TYPE = {dtype: code for code, dtype in COMPONENT_TYPES.items()}
_TYPE_OF_WIDTH = {width: name for name, width in WIDTHS.items()}
_STAND_INS = {"NaN": None, "Infinity": sys.float_info.max, "-Infinity": -sys.float_info.max}


class Draft:
    """A copy of a glTF being edited. It shares `original`'s items: replace them, never mutate."""

    def __init__(self, original: Json, buffer: int = 0) -> None:
        self.json = {
            key: list(value) if isinstance(value, list) else value
            for key, value in original.items()
        }
        self._pieces: list[bytes | memoryview] = []
        self._buffer, self._size = buffer, 0

    def append(self, key: str, item: Json) -> int:
        """Add to a top-level list, and return the item's index."""
        items = self.json[key] = self.json.get(key) or []
        items.append(item)
        return len(items) - 1

    def add_bytes(self, data: bytes | memoryview) -> int:
        """Where `data` starts in the buffer: always a multiple of 4."""
        start, padding = self._size, -len(data) % 4
        self._size += len(data) + padding
        capacity.MODEL_BYTES.require(self._size)
        self._pieces += [data, bytes(padding)]
        return start

    def add_view(self, data: bytes | memoryview, target: int | None = None) -> int:
        view = {"buffer": self._buffer, "byteOffset": self.add_bytes(data), "byteLength": len(data)}
        return self.append("bufferViews", view | ({"target": target} if target else {}))

    def add_accessor(self, rows: Floats, *, bounds: bool = False, target: int | None = None) -> int:
        """`rows` is (count, width). Floats are stored as float32, and integers as they are."""
        dtype = "<f4" if rows.dtype.kind == "f" else rows.dtype.newbyteorder("<")
        stored = rows.astype(dtype, order="C", copy=False)
        accessor = {
            "bufferView": self.add_view(stored.ravel().view("u1").data, target),
            "componentType": _CODE_OF_TYPE[stored.dtype],
            "count": len(stored),
            "type": _TYPE_OF_WIDTH[stored.shape[1]],
        }
        if bounds:
            accessor |= {"min": stored.min(axis=0).tolist(), "max": stored.max(axis=0).tolist()}
        return self.append("accessors", accessor)

    def to_text(self) -> bytes:
        """As a .gltf, whose new buffer follows its others."""
        data = b64encode(b"".join(self._pieces)).decode()
        new = {"byteLength": self._size, "uri": f"data:application/octet-stream;base64,{data}"}
        return _encode(self.json | {"buffers": [*self.json.get("buffers", ()), new]})

    def to_glb(self) -> bytes:
        first, *others = self.json.get("buffers") or [{}]
        text = _encode(self.json | {"buffers": [first | {"byteLength": self._size}, *others]})
        text += b" " * (-len(text) % 4)
        return b"".join(
            [
                struct.pack("<4sII", GLB_MAGIC, 2, 28 + len(text) + self._size),
                struct.pack("<I4s", len(text), JSON_CHUNK),
                text,
                struct.pack("<I4s", self._size, BINARY_CHUNK),
                *self._pieces,
            ]
        )


def _encode(root: Json) -> bytes:
    try:
        return json.dumps(root, separators=(",", ":"), allow_nan=False).encode()
    except ValueError:
        # Some exporters leave NaN in extras or bounds, which a strict JSON parser refuses.
        return _encode(json.loads(json.dumps(root), parse_constant=_STAND_INS.get))
