"""The tree of records that a binary FBX file is, read and written back byte for byte."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from iktools import capacity
from iktools.errors import InputError

MAGIC = b"Kaydara FBX Binary"
_HEADER_BYTES = 27
FOOTER_END = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_FOOTER_ID_BYTES, _FOOTER_TAIL_BYTES, _LONGEST_FOOTER = 16, 140, 176
_SCALARS = {b"B": "<?", b"C": "<B", b"Y": "<h", b"I": "<i", b"L": "<q", b"F": "<f", b"D": "<d"}
_ARRAYS = {"int32": b"i", "int64": b"l", "float32": b"f", "float64": b"d"}


@dataclass(eq=False)
class NodeRecord:
    """Its fields stay encoded, each with its type's letter first."""

    name: bytes
    fields: list[bytes] = field(default_factory=list)
    children: list["NodeRecord"] = field(default_factory=list)
    is_block: bool = False  # it ends in a null record, which exporters differ about

    def value(self, index: int) -> Any:
        """A field that is a number or a string. None where there is no such field."""
        data = self.fields[index] if index < len(self.fields) else b""
        if data[:1] in _SCALARS:
            return struct.unpack(_SCALARS[data[:1]], data[1:])[0]
        return data[5:] if data[:1] in (b"S", b"R") else None

    def all(self, name: bytes) -> list["NodeRecord"]:
        return [child for child in self.children if child.name == name]

    def child(self, name: bytes) -> "NodeRecord":
        """The first of that name, which is added if there is none."""
        if not self.all(name):
            self.children.append(NodeRecord(name, is_block=True))
            self.is_block = True
        return self.all(name)[0]


def record(name: bytes, *values: Any, children: list[NodeRecord] | None = None) -> NodeRecord:
    return NodeRecord(
        name, [encode(value) for value in values], children or [], children is not None
    )


def encode(value: Any) -> bytes:
    """Encode one field. An `int` takes 32 bits, and an `np.int64` 64."""
    if isinstance(value, bytes):
        return b"S" + struct.pack("<I", len(value)) + value
    if isinstance(value, np.ndarray):
        data = zlib.compress(value.astype(value.dtype.newbyteorder("<")).tobytes(), 1)
        return _ARRAYS[value.dtype.name] + struct.pack("<III", value.size, 1, len(data)) + data
    kind = b"L" if isinstance(value, np.int64) else b"I" if isinstance(value, int) else b"D"
    return kind + struct.pack(_SCALARS[kind], value)


@dataclass(eq=False)
class Tree:
    header: bytes
    root: NodeRecord
    footer: bytes
    size: int  # of the file that was read

    def to_bytes(self) -> bytes:
        out, head = bytearray(self.header), _head_of(self.header)
        for child in self.root.children:
            _write(out, child, head)
        out += bytes(head.size)
        capacity.MODEL_BYTES.require(len(out))
        if not self.footer.endswith(FOOTER_END) or len(self.footer) > _LONGEST_FOOTER:
            return bytes(out + self.footer)
        # 5 to 20 zeros align the footer's tail to 16 bytes, each exporter in its own way.
        out += self.footer[:_FOOTER_ID_BYTES]
        zeros = 5 + (self.size - _FOOTER_TAIL_BYTES - len(out) - 5) % 16
        return bytes(out + bytes(zeros) + self.footer[-_FOOTER_TAIL_BYTES:])


def read_tree(data: bytes) -> Tree:
    root, head = NodeRecord(b""), _head_of(data)
    try:
        end = _read_children(data, _HEADER_BYTES, len(data), root, head)
    except (struct.error, RecursionError):
        raise InputError("its records are damaged. Export it again.") from None
    return Tree(data[:_HEADER_BYTES], root, data[end:], len(data))


def require_whole(data: bytes) -> None:
    """Steps from section to section, and looks for the footer after the last."""
    head, offset = _head_of(data), _HEADER_BYTES
    while offset + head.size <= len(data) and (end := head.unpack_from(data, offset)[0]):
        if end <= offset:
            raise InputError(f"byte {offset:,}: a section ends before it starts. Is it damaged?")
        offset = end
    footer = data[offset + head.size :]
    if FOOTER_END not in footer and len(footer) < _LONGEST_FOOTER:
        raise InputError(f"the file is cut short: it stops at byte {len(data):,}, before its end")


def _head_of(data: bytes) -> struct.Struct:
    """A record's end, its number of fields, their length, and the length of its name."""
    return struct.Struct("<QQQB" if int.from_bytes(data[23:27], "little") >= 7500 else "<IIIB")


def _read_children(
    data: bytes, offset: int, end: int, parent: NodeRecord, head: struct.Struct
) -> int:
    while offset < end:
        stop, _, size, name_size = head.unpack_from(data, offset)
        offset += head.size
        if not stop:
            parent.is_block = True
            break
        start = offset + name_size
        if not start + size <= stop <= end:
            raise struct.error
        child = NodeRecord(data[offset:start], list(_fields(data, start, start + size)))
        _read_children(data, start + size, stop, child, head)
        parent.children.append(child)
        offset = stop
    return offset


def _fields(data: bytes, offset: int, end: int) -> Iterator[bytes]:
    while offset < end:
        kind = data[offset : offset + 1]
        if kind in _SCALARS:
            size = 1 + struct.calcsize(_SCALARS[kind])
        else:
            before = 1 if kind in b"SR" else 9  # an array also has a count and an encoding
            size = before + 4 + struct.unpack_from("<I", data, offset + before)[0]
        if offset + size > end:
            raise struct.error
        yield data[offset : offset + size]
        offset += size


def _write(out: bytearray, item: NodeRecord, head: struct.Struct) -> None:
    start, fields = len(out), b"".join(item.fields)
    out += bytes(head.size) + item.name + fields
    for child in item.children:
        _write(out, child, head)
    if item.is_block:
        out += bytes(head.size)
    head.pack_into(out, start, len(out), len(item.fields), len(fields), len(item.name))
