"""Reduces an OBJ to what trimesh reads correctly.

trimesh skips lines that are indented or use tabs, counts negative indices from the end of the file
rather than from their line, and needs further packages for UVs and for text that is not UTF-8.
"""

import io
import re

from iktools.errors import InputError
from iktools.formats.text import decode_text

_COMMENT_OR_CONTINUATION = re.compile(r"#[^\n]*|\\\n")


def plain_obj(data: bytes) -> bytes:
    """Only the lines `v x y z` and `f a b c …`, with indices that count from the file's start."""
    text = _COMMENT_OR_CONTINUATION.sub(" ", decode_text(data))
    vertices, faces, vertex_count = io.BytesIO(), io.BytesIO(), 0
    for line in io.BytesIO(text.encode(errors="replace")):
        keyword, *words = line.split() or [b""]
        if keyword == b"v":
            vertex_count += 1
            if len(words) < 3:
                raise InputError(f"vertex {vertex_count:,} has fewer than three numbers")
            vertices.write(b"v %b %b %b\n" % tuple(words[:3]))
        elif keyword == b"f" and len(words) >= 3:
            if b"/" in line:
                words = [word.partition(b"/")[0] for word in words]
            faces.write(b"f %b\n" % b" ".join(_absolute(word, vertex_count) for word in words))
    return vertices.getvalue() + faces.getvalue()


def _absolute(word: bytes, vertex_count: int) -> bytes:
    index = int(word)
    if index == 0 or index < -vertex_count:
        raise InputError(f"a face refers to vertex {index}, which does not exist")
    return word if index > 0 else b"%d" % (vertex_count + 1 + index)
