"""The pictures of the HTML report, as inline SVG. The page's style sheet colours them."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

import numpy as np

from iktools.checking.pictures import Curve, FootPaths, Photo, Picture
from iktools.maths.arrays import Bools, Floats
from iktools.maths.batches import true_runs
from iktools.render.text import printable

LEFT, UP, FORWARDS = range(3)

_HEIGHT = 180
_MARGIN = 14
_PHOTO_SCALE = 0.8
_PLOT_WIDTH = 330
_MOST_POINTS = 600  # of one line


def text(value: object) -> str:
    """Users' text, safe inside an element or an attribute."""
    return escape(printable(str(value)))


def draw(picture: Picture) -> str:
    if isinstance(picture, Photo):
        return _photo(picture)
    return _foot_paths(picture) if isinstance(picture, FootPaths) else _curve(picture)


def _framed(width: int, shapes: Iterable[str], caption: str, height: int = _HEIGHT) -> str:
    size = f'viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
    image = f'<svg {size} role="img" aria-label="{text(caption)}">{"".join(shapes)}</svg>'
    return f"<figure>{image}<figcaption>{text(caption)}</figcaption></figure>"


def _photo(photo: Photo) -> str:
    width = round(photo.size[0] * _PHOTO_SCALE)
    height, data = round(photo.size[1] * _PHOTO_SCALE), b64encode(photo.png).decode()
    image = f'<image width="{width}" height="{height}" href="data:image/png;base64,{data}"/>'
    return _framed(width, [image], photo.caption, height)


def _foot_paths(paths: FootPaths) -> str:
    """From the side, a foot a row. One that holds still while planted is a dot."""
    level = paths.points[[LEFT, FORWARDS]]
    along = level[np.ptp(level, axis=(1, 2)).argmax()]
    heights, row = paths.points[UP] - paths.points[UP].min(), _HEIGHT / len(paths.names)
    scale = min(
        (_PLOT_WIDTH - 2 * _MARGIN) / (np.ptp(along) + 1e-30),
        (row - 2 * _MARGIN - 6) / (heights.max() + 1e-30),
    )
    shapes = []
    for foot, name in enumerate(paths.names):
        floor = (foot + 1) * row - _MARGIN
        x = 0.5 * _PLOT_WIDTH + (along[foot] - 0.5 * (along.min() + along.max())) * scale
        y = floor - heights[foot] * scale
        shapes += [_rule(0, _PLOT_WIDTH, floor), _label(8, foot * row + 14, name[-48:])]
        shapes += [_line(x, y, "bone"), *_stretches(x, y, paths.planted[foot], "planted")]
        shapes += _stretches(x, y, paths.faulty[foot], "fault wide")
    return _framed(_PLOT_WIDTH, shapes, "foot tracks from the side: thick where planted")


def _stretches(x: Floats, y: Floats, mask: Bools, style: str) -> list[str]:
    return [_line(x[run], y[run], style) for run in true_runs(mask)[:_MOST_POINTS]]


def _curve(curve: Curve) -> str:
    right, top, bottom = _PLOT_WIDTH - _MARGIN, 26, _HEIGHT - 22
    start, end, peak = curve.times[0], curve.times[-1], float(curve.values.max())
    shapes = []
    for first, last in np.interp(curve.faults[:_MOST_POINTS], (start, end), (_MARGIN, right)):
        size = f'width="{max(last - first, 2.0):.1f}" height="{bottom - top}"'
        shapes.append(f'<rect class="during" x="{first:.1f}" y="{top}" {size}/>')
    # Each point stands for the worst of its frames, so that no spike is lost.
    firsts = np.arange(0, len(curve.times), -(-len(curve.times) // _MOST_POINTS))
    x = np.interp(curve.times[firsts], (start, end), (_MARGIN, right))
    ceiling = max(peak, curve.least_top)
    y = bottom - np.maximum.reduceat(curve.values, firsts) / ceiling * (bottom - top)
    shapes += [_rule(_MARGIN, right, top), _rule(_MARGIN, right, bottom), _line(x, y, "curve")]
    shapes += [
        _label(_MARGIN, top - 6, f"{ceiling:.3g} {curve.unit}"),
        _label(_MARGIN, _HEIGHT - 7, f"{start:g} s"),
        _label(right, _HEIGHT - 7, f"{end:.3g} s", "end"),
    ]
    return _framed(_PLOT_WIDTH, shapes, f"{curve.caption} over time")


def _line(x: Floats, y: Floats, style: str) -> str:
    kept = np.linspace(0, len(x) - 1, min(max(len(x), 2), _MOST_POINTS)).round().astype(int)
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x[kept], y[kept], strict=True))
    return f'<polyline class="{style}" points="{points}"/>'


def _rule(left: float, right: float, y: float) -> str:
    return f'<path class="axis" d="M{left} {y:.0f}H{right}"/>'


def _label(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text(words)}</text>'
