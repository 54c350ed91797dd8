"""Keeping users' text as text, on any terminal."""

import codecs
import io
import os
import re
import sys

# Controls that could move the cursor or recolour the terminal, marks that reorder text, and
# halves of surrogate pairs.
_UNSAFE = re.compile(
    "[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_ASCII = dict(zip("·→×–−├└│┤█░◆─", ".>x--+`||#-@-", strict=True)) | {"°": "deg", "…": "..."}


def printable(text: str) -> str:
    """`text` with each control character spelt out, as in `\\x1b`."""
    if text.isascii() and text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def prepare_streams() -> None:
    """Where the encoding lacks a character, print a plain stand-in rather than fail."""
    codecs.register_error("iktools", _stand_in)
    encoding = "ascii" if os.environ.get("IKTOOLS_ASCII", "0") not in ("", "0") else None
    # A stream that the shell has closed (>&-) is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding or stream.encoding, errors="iktools")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_ASCII.get(each) or ascii(each)[1:-1] for each in missing), error.end


def time_range(start: float, end: float) -> str:
    return f"{start:.2f} s" if start == end else f"{start:.2f}–{end:.2f} s"
