"""A contact sheet: shots side by side, from the front and the side, all at one scale."""

import io
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.picture.panel import SEVERITY_COLOURS, WHITE, Camera, draw_badge, draw_panel, font
from iktools.picture.shots import Shot

VIEWS = {"front": np.eye(3), "side": np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])}
"""From the body's left, up and forward to the right, up and depth of the picture."""

_INK, _FAINT = (28, 33, 42), (104, 112, 126)
_MARGIN, _GAP, _TITLE, _CAPTION, _LINE = 16, 4, 34, 24, 19  # pixels
_LEAST_WIDTH = 560
_PADDING = 1.12
_FURTHEST_TARGET = 1.0  # sizes of the body from it; further ones would make it a speck
_FURTHEST_CLIMB = 2.0  # sizes of the body
_IN_FONT = str.maketrans("−–×→", "--x>")


@dataclass(frozen=True)
class Note:
    """A line under the pictures, with the label of its mark."""

    label: str
    severity: str
    text: str


class Framing:
    """Cameras that follow the body sideways but never up, so that its height shows."""

    def __init__(self, shots: Sequence[Shot], pixels: int) -> None:
        """A panel is at most `pixels` either way."""
        lefts: dict[object, Floats] = {}  # a body that turns is seen to turn
        self._axes, self._boxes = {}, {}
        for shot in shots:
            left = lefts.setdefault(shot.figures[0].character, shot.figures[0].left)
            self._axes[shot] = np.hstack((left, vectors.UP, vectors.cross(left, vectors.UP))).T
            self._boxes[shot] = _box(shot, self._axes[shot])
        boxes = np.array(list(self._boxes.values()))  # (shots, [least, most], axes)
        sizes = boxes[:, 1] - boxes[:, 0]
        bottom, top = boxes[:, 0, 1].min(), boxes[:, 1, 1].max()
        # One that climbs far would be a speck, and is followed upwards too.
        climbs = top - bottom > _FURTHEST_CLIMB * sizes.max()
        self._level = None if climbs else 0.5 * (bottom + top)
        wide, tall = sizes[:, ::2].max(), sizes[:, 1].max() if climbs else top - bottom
        size = max(wide, tall) if max(wide, tall) > 1e-30 else 1.0
        self._zoom = pixels / (_PADDING * size)
        self.width = round(pixels * max(wide / size, 0.6))
        self.height = round(pixels * max(tall / size, 0.5))

    def panel(self, shot: Shot, view: str) -> Image.Image:
        middle, axes = self._boxes[shot].mean(axis=0), self._axes[shot]
        middle[1] = middle[1] if self._level is None else self._level
        centre = axes.T @ middle[:, None]
        return draw_panel(
            shot, Camera(VIEWS[view] @ axes, centre, self._zoom, self.width, self.height)
        )

    def both_views(self, shot: Shot) -> Image.Image:
        image = Image.new("RGB", (2 * self.width + _GAP, self.height), WHITE)
        for index, view in enumerate(VIEWS):
            image.paste(self.panel(shot, view), (index * (self.width + _GAP), 0))
        return image


def _box(shot: Shot, axes: Floats) -> Floats:
    """([least, most], axes): round the body, with the ground, marks and targets that are near."""
    body = axes @ shot.figures[0].points
    low, high = body.min(axis=1), body.max(axis=1)
    others = [*shot.targets, *(mark.point for mark in shot.marks)]
    if shot.ground:
        under = axes.T @ (0.5 * (low + high))
        under[1] = shot.ground(under[:, None])[0]
        others.append(under)
    reach = _FURTHEST_TARGET * (high - low).max()
    seen = (axes @ point for point in others)
    near = [point for point in seen if (low - reach <= point).all() & (point <= high + reach).all()]
    return np.array((np.min([low, *near], axis=0), np.max([high, *near], axis=0)))


Strip = Mapping[str, Sequence[Shot]]
"""Rows of shots to compare, by name, such as "before" and "after"."""


@dataclass(frozen=True)
class Block:
    title: str
    strips: Sequence[Strip]
    framing: Framing

    @property
    def size(self) -> tuple[int, int]:
        columns = max(len(shots) for strip in self.strips for shots in strip.values())
        rows = len(VIEWS) * sum(map(len, self.strips))
        height = _TITLE + _CAPTION * len(self.strips) + rows * (self.framing.height + _GAP)
        return columns * (self.framing.width + _GAP) - _GAP, height


def draw_sheet(sections: Sequence[Block], notes: Sequence[Note] = ()) -> Image.Image:
    width = 2 * _MARGIN + max([_LEAST_WIDTH, *(section.size[0] for section in sections)])
    lines = [textwrap.wrap(note.text, (width - 60) // 7) for note in notes]
    legend = sum(_LINE * len(each) + _GAP for each in lines) + (10 if notes else 0)
    height = sum(section.size[1] for section in sections) + legend + _MARGIN
    image = Image.new("RGB", (width, height), WHITE)
    pen, top = ImageDraw.Draw(image), 0
    for section in sections:
        pen.text((_MARGIN, top + 12), _in_font(" ".join(section.title.split())), _INK, font(17))
        top += _TITLE
        for strip in section.strips:
            top = _draw_strip(image, top, strip, section.framing)
    top += 10
    for note, wrapped in zip(notes, lines, strict=True):
        draw_badge(pen, (_MARGIN + 8, top + 9), note.label, SEVERITY_COLOURS[note.severity], 1)
        for line in wrapped:
            pen.text((_MARGIN + 24, top), _in_font(line), _INK, font(14))
            top += _LINE
        top += _GAP
    return image


def _in_font(text: str) -> str:
    """Pillow's own font has no accents."""
    letters = unicodedata.normalize("NFD", text.translate(_IN_FONT))
    return "".join(it for it in letters if not unicodedata.combining(it))


def _draw_strip(image: Image.Image, top: int, strip: Strip, framing: Framing) -> int:
    """Returns where the next one starts."""
    pen, step, first = ImageDraw.Draw(image), framing.width + _GAP, next(iter(strip.values()))
    for index, shot in enumerate(first):
        colour = SEVERITY_COLOURS[shot.marks[0].severity] if shot.marks else _FAINT
        pen.text((_MARGIN + index * step + 2, top + 6), shot.caption, colour, font(13))
    top += _CAPTION
    for view in VIEWS:
        for name, shots in strip.items():
            with ThreadPoolExecutor(2) as pool:  # numpy lets go of the interpreter's lock
                for index, panel in enumerate(pool.map(partial(framing.panel, view=view), shots)):
                    image.paste(panel, (_MARGIN + index * step, top))
            words = f"{name}, {view}" if name else view
            pen.text((_MARGIN + 6, top + 4), words, _INK if name else _FAINT, font(12))
            top += framing.height + _GAP
    return top


def png(image: Image.Image) -> bytes:
    data = io.BytesIO()
    image.save(data, "PNG", compress_level=1)  # the default takes as long as all the drawing
    return data.getvalue()
