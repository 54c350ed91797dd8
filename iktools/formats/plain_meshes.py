"""Reduces OBJ, PLY and STL files to what trimesh reads correctly with no optional package."""

import io
import re

from iktools.errors import InputError
from iktools.formats.text import decode_text

_COMMENT, _UV_AND_NORMAL = re.compile(rb"#[^\n]*"), re.compile(rb"/\S*")
_STL_NAME_OR_NORMAL = re.compile(rb"(?<=solid).+|normal.*")
_PLY_REMARK = re.compile(rb"\s*(comment|obj_info|$)")


def plain_obj(data: bytes) -> bytes:
    """Only the lines `v x y z` and `f a b c …`, with indices that count from the file's start.

    trimesh skips lines that are indented or use tabs, and counts negative indices from the end of
    the file rather than from their line.
    """
    text = _COMMENT.sub(b"", decode_text(data).encode(errors="replace"))
    text = _UV_AND_NORMAL.sub(b"", text.replace(b"\\\n", b" "))
    vertices, faces, vertex_count = io.BytesIO(), io.BytesIO(), 0
    for line in io.BytesIO(text):
        keyword, *words = line.split() or [b""]
        if keyword == b"v":
            vertex_count += 1
            if len(words) < 3:
                raise InputError(f"vertex {vertex_count:,} has fewer than three numbers")
            vertices.write(b"v %b\n" % b" ".join(words[:3]))
        elif keyword == b"f" and len(words) >= 3:
            face = b"f %b\n" % b" ".join(words)
            if b"-" in face or b" 0" in face:
                face = b"f %b\n" % b" ".join(_absolute(word, vertex_count) for word in words)
            faces.write(face)
    return vertices.getvalue() + faces.getvalue()


def plain_ply(data: bytes) -> bytes:
    """Without comments, which may not be UTF-8. trimesh would also take half a text file."""
    header, end, body = data.partition(b"end_header")
    lines = [line for line in header.splitlines() if not _PLY_REMARK.match(line)]
    declared = sum(int(line.split()[2]) for line in lines if line.startswith(b"element"))
    if b"format ascii" in header and (found := body.rstrip().count(b"\n")) < declared:
        raise InputError(f"the file is cut short: it has {found:,} of {declared:,} lines of data")
    return b"\n".join([*lines, end]) + body


def plain_stl(data: bytes) -> bytes:
    """A text STL without names and normals, which trimesh prints a traceback about if odd."""
    return _STL_NAME_OR_NORMAL.sub(b"", decode_text(data).encode(errors="replace").lower())


def _absolute(word: bytes, vertex_count: int) -> bytes:
    index = int(word)
    if index == 0 or index < -vertex_count:
        raise InputError(f"a face refers to vertex {index}, which does not exist")
    return word if index > 0 else b"%d" % (vertex_count + 1 + index)
