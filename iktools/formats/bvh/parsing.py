"""The text of a BVH file as joints and rows of numbers."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TextIO

import numpy as np

from iktools import capacity
from iktools.errors import InputError, located, quoted
from iktools.formats.text import decode_text
from iktools.maths.arrays import Floats
from iktools.rig.skeleton import NO_PARENT

_MOST_DOUBLES = 5_000_000  # a take with more numbers is held as float32, as a glTF's would be
_CHANNEL = re.compile(r"[xyz](position|rotation|scale)", re.IGNORECASE)
# A name is the rest of its line, less a brace that ends it.
_STATEMENT = re.compile(
    r"\s*(?:(?P<joint>ROOT|JOINT)\b[ \t]*(?P<name>[^\n]*?)(?=\{?[ \t]*$|\{\s*OFFSET)"
    r"|(?P<end>End[ \t]*Site)[^\n{]*|(?P<brace>[{}])"
    r"|(?P<key>OFFSET|CHANNELS)(?P<words>(?:\s+(?!OFFSET|CHANNELS|JOINT|End)[^\s{}]+)*)"
    r"|(?P<other>\S[^\n]*))",
    re.IGNORECASE | re.MULTILINE,
)
_TITLE = re.compile(r"^[ \t]*HIERARCHY", re.IGNORECASE | re.MULTILINE)
_MOTION = re.compile(r"^[ \t]*MOTION[ \t]*$", re.IGNORECASE | re.MULTILINE)
_TIMING = re.compile(r"\s*Frames\s*:?\s*(\d{1,15})\s+Frame\s*Time\s*:?[ \t]*(\S+)", re.IGNORECASE)


@dataclass(eq=False)
class Joint:
    name: str
    parent: int
    is_end_site: bool = False
    offset: list[float] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)  # such as "Xposition"


@dataclass(frozen=True, eq=False)
class ParsedBvh:
    joints: list[Joint]  # in the file's order, which is that of the columns
    frame_time: float
    rows: Floats  # (frames, channels)
    declared_frames: int


def parse(data: bytes) -> ParsedBvh:
    """Parse a BVH. The rows are streamed, since a long take is hundreds of megabytes of text."""
    if not data.isascii() or b"\0" in data or data.endswith(b"\x1a"):
        data = decode_text(data).rstrip("\x1a\0").encode()
    text = _text_from(data, 0).read(capacity.TEXT_BYTES.most)
    motion = _MOTION.search(text)
    if not motion:
        raise InputError("the file is cut short: it has no line that says MOTION")
    joints = _hierarchy(text[: motion.start()].rstrip())
    timing = _TIMING.match(text, motion.end())
    line = text.count("\n", 0, timing.end() if timing else motion.end()) + 1
    with located(f"line {line}"):
        if not timing:
            raise InputError(
                'expected "Frames:" and "Frame Time:" after it. Is the file cut short?'
            )
        declared, frame_time = int(timing[1]), _number(timing[2])
        if not 1e-6 <= frame_time <= 3600.0 and declared > 1:
            raise InputError(f"a frame cannot last {frame_time:g} seconds")
    width = sum(len(joint.channels) for joint in joints)
    lines = partial(_text_from, data, timing.end())
    del text, motion, timing
    frames = max(declared, sum(it != "\n" for it in lines()))
    capacity.FRAMES.require(frames)
    capacity.BVH_POSES.require(frames * len(joints))
    rows = _rows(lines, line, width, np.float32 if frames * width > _MOST_DOUBLES else np.float64)
    # Exporters miscount by one, but they do end their last line.
    if width and declared - len(rows) > (len(rows) > 0 and data.endswith((b"\n", b"\r"))):
        raise InputError(f"the file is cut short: it has {len(rows):,} of {declared:,} frames")
    return ParsedBvh(joints, frame_time, rows, declared)


def _text_from(data: bytes, start: int) -> TextIO:
    """With any line end as LF."""
    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    stream.read(start)
    return stream


def _hierarchy(text: str) -> list[Joint]:
    joints: list[Joint] = []
    blocks: list[int] = []  # the joints whose braces are open
    title = _TITLE.search(text)
    for found in _STATEMENT.finditer(text, title.end() if title else 0):
        try:
            _apply(found, joints, blocks)
        except InputError as error:
            line = text.count("\n", 0, found.end() - len(found[0].lstrip())) + 1
            raise InputError(f"line {line}: {error}") from None
    if blocks or not joints or not joints[-1].offset:
        cause = f'{quoted(joints[(blocks or [-1])[-1]].name)} has no "}}"' if joints else "no ROOT"
        raise InputError(f"the hierarchy is incomplete: {cause}")
    return joints


def _apply(found: re.Match[str], joints: list[Joint], blocks: list[int]) -> None:
    awaits_brace = bool(joints) and not joints[-1].offset and len(joints) - 1 not in blocks[-1:]
    if (
        awaits_brace != (found["brace"] == "{")
        or found["other"]
        or not (blocks or awaits_brace or found["joint"])
    ):
        raise InputError(f"did not expect {quoted(found[0].split()[0][:20])} here")
    if found["joint"] or found["end"]:
        parent = blocks[-1] if blocks else NO_PARENT
        name = found["name"].strip() if found["joint"] else f"{joints[parent].name}_End"
        joints.append(Joint(name, parent, is_end_site=not found["joint"]))
        capacity.NODES.require(len(joints))
    elif awaits_brace:
        blocks.append(len(joints) - 1)
    elif found["brace"]:
        if not (closed := joints[blocks.pop()]).offset:
            raise InputError(f"{quoted(closed.name)} has no OFFSET")
    elif found["key"].upper() == "OFFSET":
        joints[blocks[-1]].offset = [_number(word) for word in found["words"].split()]
        if len(joints[blocks[-1]].offset) != 3:
            raise InputError("an OFFSET is three numbers")
    else:
        joints[blocks[-1]].channels = _channels(found["words"].split())


def _channels(words: list[str]) -> list[str]:
    for word in words[1:]:
        if not _CHANNEL.fullmatch(word):
            raise InputError(f"{quoted(word)} is not a channel, such as Xposition or Zrotation")
    channels = [word.capitalize() for word in words[1:]]
    if words[:1] != [str(len(channels))]:
        raise InputError("CHANNELS is followed by their number, and then by that many names")
    return channels


def _number(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        raise InputError(f"{quoted(word)} is not a number") from None
    if not abs(number) <= capacity.LARGEST_NUMBER:
        raise InputError(f"{quoted(word)} is not a finite number of a sensible size")
    return number


def _rows(lines: Callable[[], TextIO], first_line: int, width: int, dtype: type) -> Floats:
    if not any(map(str.strip, lines())):
        return np.zeros((0, width))
    try:
        rows: Floats = np.loadtxt(lines(), dtype, ndmin=2, comments=None)
        if rows.shape[1] == width and max(rows.max(), -rows.min()) <= capacity.LARGEST_NUMBER:
            return rows
    except ValueError:
        pass
    for number, line in enumerate(lines(), first_line):  # slowly, to find the place
        with located(f"line {number:,}"):
            if (count := len([_number(word) for word in line.split()])) not in (0, width):
                cut = " Is the file cut short?" if count < width else ""
                raise InputError(f"{count} numbers, where the joints have {width} channels.{cut}")
    raise InputError("its frames are not rows of plain numbers")
