"""The vertices and polygons of OBJ, PLY and STL files.

Polygons are kept whole, because the fan that mesh libraries make of one fills a concave gap.
"""

import re
import struct
from array import array
from dataclasses import dataclass

import numpy as np

from iktools.errors import InputError
from iktools.formats.text import decode_text
from iktools.maths.arrays import Floats, Ints

_STL_HEADER_BYTES = 84
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_PLY_NAMES = "char uchar short ushort int uint float double"
_PLY_SIZED_NAMES = "int8 uint8 int16 uint16 int32 uint32 float32 float64"
_PLY_TYPES = dict(zip(f"{_PLY_NAMES} {_PLY_SIZED_NAMES}".split(), "bBhHiIfd" * 2, strict=True))
_PLY_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass(frozen=True, eq=False)
class Polygons:
    vertices: Floats  # (vertices, 3)
    sizes: Ints  # (faces,): how many corners each has
    corners: Ints  # every face's vertex indices, one face after another


def read_obj(data: bytes) -> Polygons:
    text = re.sub(r"#[^\n]*", "", decode_text(data)).replace("\\\n", " ")
    points, sizes, corners = array("d"), array("q"), array("q")
    for line in re.finditer(r"^[ \t]*([vf])[ \t](.*)", re.sub(r"/\S*", "", text), re.M):
        words, count = line[2].split(), len(points) // 3
        if line[1] == "v":
            if len(words) < 3:
                raise InputError(f"vertex {count + 1:,} has fewer than three numbers")
            points.extend(map(float, words[:3]))
        elif 0 in (face := list(map(int, words))):
            raise InputError("a face refers to vertex 0, and OBJ counts from 1")
        else:  # a negative index counts back from its own line
            corners.extend([index - 1 if index > 0 else count + index for index in face])
            sizes.append(len(face))
    return Polygons(np.array(points).reshape(-1, 3), np.array(sizes), np.array(corners))


def read_stl(data: bytes) -> Polygons:
    """Read an STL. A binary one is known by its length, since it too may start with "solid"."""
    count = int.from_bytes(data[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    if 0 < count * _STL_TRIANGLE.itemsize <= len(data) - _STL_HEADER_BYTES:
        points = np.frombuffer(data, _STL_TRIANGLE, count, _STL_HEADER_BYTES)["corners"]
    else:
        text = re.sub(r"(?<=solid).+", "", decode_text(data).lower())
        if not text.rstrip("\0 \t\n").endswith("endsolid"):
            raise InputError("it holds no triangles, or is cut short")
        points = np.array(re.findall(r"vertex\s+(\S+)\s+(\S+)\s+(\S+)", text), dtype=float)
    count = len(points.reshape(-1, 9))
    return Polygons(points.reshape(-1, 3), np.full(count, 3), np.arange(3 * count))


@dataclass(frozen=True)
class _Property:
    name: str
    item: str  # as `struct` spells a type
    length: str | None  # the type of a list's length


def read_ply(data: bytes) -> Polygons:
    header, body = re.split(rb"end_header[ \t]*(?:\r\n|\n|\r)", data, maxsplit=1)
    lines = [line.split() for line in header.decode("latin-1").split("\n") if line.strip()]
    encoding = {words[0]: words for words in lines}["format"][1]
    order, types = _PLY_BYTE_ORDERS[encoding], _PLY_TYPES
    if encoding == "ascii":  # then it reads as a binary file of nothing but doubles
        body, types = array("d", map(float, body.split())).tobytes(), dict.fromkeys(types, "d")
    elements: list[tuple[str, int, list[_Property]]] = []
    for keyword, *words in lines:
        if keyword == "element":
            elements.append((words[0], int(words[1]), []))
        elif keyword == "property":
            length = order + types[words[1]] if words[0] == "list" else None
            elements[-1][2].append(_Property(words[-1], order + types[words[-2]], length))
    found: dict[str, dict[str, Floats]] = {}
    offset = 0
    for name, count, properties in elements:
        try:
            found[name], offset = _ply_element(body, offset, count, properties)
        except (struct.error, EOFError):
            raise InputError(f'the file is cut short, in its element "{name}"') from None
    vertices = np.column_stack([found["vertex"][axis] for axis in "xyz"])
    faces = found.get("face", {})
    name = "vertex_index" if "vertex_index" in faces else "vertex_indices"
    sizes, corners = (faces.get(key, np.zeros(0)).astype(int) for key in (f"#{name}", name))
    return Polygons(vertices, sizes, corners)


def _ply_element(
    body: bytes, offset: int, count: int, properties: list[_Property]
) -> tuple[dict[str, Floats], int]:
    """Each property's values, with a list's lengths under `#name`, and where the element ends."""
    if not any(it.length for it in properties):
        row = np.dtype([(it.name, it.item) for it in properties])
        if (end := offset + count * row.itemsize) > len(body):
            raise EOFError
        rows = np.frombuffer(body[offset:end], row) if end > offset else np.zeros(0, row)
        return {it.name: rows[it.name] for it in properties}, end
    columns = [(it, struct.calcsize(it.item), bytearray(), array("Q")) for it in properties]
    for _ in range(count):
        for it, item_bytes, items, lengths in columns:
            length = 1
            if it.length:
                length = int(struct.unpack_from(it.length, body, offset)[0])
                offset += struct.calcsize(it.length)
            lengths.append(length)
            items += body[offset : (offset := offset + length * item_bytes)]
    if offset > len(body):
        raise EOFError
    values = {it.name: np.frombuffer(items, it.item) for it, _, items, _ in columns}
    return values | {f"#{it.name}": np.array(lengths) for it, *_, lengths in columns}, offset
