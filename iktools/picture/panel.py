"""One shot from one side, without perspective, so that heights can be compared by eye."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from iktools.maths.arrays import Floats, clamp
from iktools.maths.batches import true_runs
from iktools.picture.raster import BACKGROUND, lighting, rasterise
from iktools.picture.shots import Figure, Mark, Shot

Colour = tuple[int, int, int]

SEVERITY_COLOURS: dict[str, Colour] = {
    "error": (200, 30, 45),
    "warning": (226, 98, 0),
    "note": (140, 70, 205),
}
WHITE: Colour = (255, 255, 255)

_SKY, _OUTLINE, _BONE, _TARGET = (243, 245, 248), (62, 70, 84), (16, 78, 200), (10, 150, 70)
_GROUND, _GROUND_LINE = (96, 122, 92, 46), (84, 108, 82)
_CLAY = np.array((0.86, 0.84, 0.81))
_OWN_COLOUR = 0.3  # of a material's, in the clay: enough to tell parts apart, too little to hide
_FINE = 2  # drawn this many times as large and then averaged, for smooth edges
_CREASE = 0.035  # of the frame's height: a step in depth that is outlined
_GROUND_SAMPLES = 97


@dataclass(frozen=True, eq=False)
class Camera:
    axes: Floats  # (3, 3): its rows are right, up and towards the viewer
    centre: Floats  # (3, 1), in the world
    zoom: float  # pixels to a unit of length
    width: int
    height: int

    def project(self, points: Floats) -> Floats:
        """([right, down, towards the viewer], ...) in fine pixels, of `points` (3, ...)."""
        to_pixels = self.axes * np.array([[1.0], [-1.0], [1.0]]) * (self.zoom * _FINE)
        seen: Floats = to_pixels @ (points.reshape(3, -1) - self.centre)
        seen[0] += 0.5 * _FINE * self.width
        seen[1] += 0.5 * _FINE * self.height
        return clamp(seen, -1e6, 1e6).reshape(points.shape)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def draw_panel(shot: Shot, camera: Camera) -> Image.Image:
    image = _shaded_meshes(shot, camera)
    pen = ImageDraw.Draw(image, "RGBA")
    _draw_ground(pen, shot, camera)
    for figure in shot.figures:
        _draw_skeleton(pen, figure, camera)
    for target in shot.targets:
        x, y, _ = camera.project(target).tolist()
        pen.regular_polygon((x, y, 7 * _FINE), 4, 45, _TARGET, WHITE, _FINE)
    for mark in shot.marks:
        _draw_mark(pen, mark, camera)
    return image.reduce(_FINE)


def _shaded_meshes(shot: Shot, camera: Camera) -> Image.Image:
    size = _FINE * camera.width, _FINE * camera.height
    surfaces = [surface for figure in shot.figures for surface in figure.surfaces]
    if not surfaces:
        return Image.new("RGB", size, _SKY)
    parts = [camera.project(vertices).take(mesh.triangles, axis=1) for mesh, vertices in surfaces]
    corners = np.concatenate(parts, axis=2)
    triangle, depth = rasterise(corners, *size)
    tints = np.array([_tint(mesh.colour) for mesh, _ in surfaces])
    palette = np.full((corners.shape[2] + 2, 4), 255, dtype=np.uint8)
    palette[:-2, :3] = tints.repeat([it.shape[2] for it in parts], 0) * lighting(corners)[:, None]
    palette[-2:, :3] = _OUTLINE, _SKY
    crease = _CREASE * size[1]
    depth[triangle == BACKGROUND] = -2.0 * crease
    triangle[1:][np.abs(depth[1:] - depth[:-1]) > crease] = -2
    triangle[:, 1:][np.abs(depth[:, 1:] - depth[:, :-1]) > crease] = -2
    return Image.frombytes("RGB", size, palette.view(np.uint32)[:, 0][triangle].data, "raw", "RGBX")


def _tint(linear: tuple[float, float, float] | None) -> Floats:
    own = _CLAY if linear is None else np.array(linear) ** (1.0 / 2.2)
    tint: Floats = 255.0 * (_CLAY + _OWN_COLOUR * (own - _CLAY))
    return tint


def _draw_ground(pen: ImageDraw.ImageDraw, shot: Shot, camera: Camera) -> None:
    """A cut through the ground under each foot. It is see-through, so that a sunk foot shows."""
    if shot.ground is None:
        return
    figure, right, towards = shot.figures[0], camera.axes[0, :, None], camera.axes[2, :, None]
    feet = [figure.world[:, 3, leg.chain.bones[-1], None] for leg in figure.character.legs]
    depths = [float((towards * (foot - camera.centre)).sum()) for foot in feet] or [0.0]
    across = np.linspace(-0.5, 0.5, _GROUND_SAMPLES) * (camera.width / camera.zoom)
    cuts = {}
    for depth in (min(depths), max(depths)):
        points = camera.centre + right * across + towards * depth
        points[1] = shot.ground(points)
        cuts[points[1].round(6).tobytes()] = points
    for points in cuts.values():
        x, y, _ = camera.project(points).tolist()
        for run in true_runs(np.isfinite(points[1])):
            line, bottom = list(zip(x[run], y[run], strict=True)), _FINE * camera.height
            pen.polygon([*line, (line[-1][0], bottom), (line[0][0], bottom)], _GROUND)
            pen.line(line, _GROUND_LINE, _FINE)
    _draw_ticks(pen, camera, points)


def _draw_ticks(pen: ImageDraw.ImageDraw, camera: Camera, ground: Floats) -> None:
    """Hatching that is fixed to the world, so that travel shows though the camera follows."""
    places, (x, y, _) = camera.axes[0, ::2] @ ground[::2], camera.project(ground)
    x = np.linspace(0.0, _FINE * camera.width, len(places))
    spacing = 0.125 * camera.height / camera.zoom
    ticks = spacing * np.arange(np.ceil(places[0] / spacing), places[-1] / spacing)
    for left, top in zip(np.interp(ticks, places, x), np.interp(ticks, places, y), strict=True):
        if np.isfinite(top):
            pen.line((left, top, left - 4 * _FINE, top + 5 * _FINE), _GROUND_LINE, _FINE)


def _draw_skeleton(pen: ImageDraw.ImageDraw, figure: Figure, camera: Camera) -> None:
    """Over the mesh, as in an X-ray. Short bones are thin, or a hand would be a blot."""
    (x0, x1), (y0, y1), _ = camera.project(figure.bones)
    is_long = np.hypot(x1 - x0, y1 - y0) > 11 * _FINE
    boldness = 0 if figure.surfaces else 2
    for *line, long in np.array((x0, y0, x1, y1, is_long)).T.tolist():
        pen.line(line, (*_BONE, 215 if long else 150), (3 if long else 2) + boldness)
    for x, y in np.array((x1, y1)).T[is_long].tolist():
        pen.circle((x, y), 2 * _FINE + boldness, WHITE, _BONE, _FINE)


def _draw_mark(pen: ImageDraw.ImageDraw, mark: Mark, camera: Camera) -> None:
    x, y, _ = camera.project(mark.point).tolist()
    colour, radius = SEVERITY_COLOURS[mark.severity], 15 * _FINE
    pen.circle((x, y), radius, (*colour, 28), colour, 2 * _FINE)
    if mark.label:
        outwards = 1.0 if x > 0.5 * _FINE * camera.width else -1.0
        draw_badge(pen, (x + outwards * radius, y - radius), mark.label, colour, _FINE)


def draw_badge(
    pen: ImageDraw.ImageDraw, centre: tuple[float, float], label: str, colour: Colour, scale: int
) -> None:
    pen.circle(centre, 8 * scale, colour)
    pen.text(centre, label, WHITE, font(11 * scale), "mm")
