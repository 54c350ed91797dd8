"""What the HTML report draws beside a finding. These are plain numbers: `render` makes the SVG."""

from dataclasses import dataclass

from iktools.maths.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Figure:
    """A skeleton in one pose, in the body's own axes: to its left, up, and forwards."""

    caption: str
    points: Floats  # (3, bones)
    links: tuple[tuple[int, int], ...]  # parent and child
    marked: int | None
    target: Floats | None = None  # (3,)


@dataclass(frozen=True, eq=False)
class FootPaths:
    """The feet over the ground, which for a clip in place is taken to pass at a steady speed."""

    names: tuple[str, ...]
    points: Floats  # ([left, up, forwards], feet, frames)
    planted: Bools  # (feet, frames)
    faulty: Bools  # (feet, frames)


@dataclass(frozen=True, eq=False)
class Curve:
    caption: str
    unit: str
    times: Floats
    values: Floats
    faults: tuple[tuple[float, float], ...]  # ranges of time
    least_top: float  # of the axis, so that rounding noise is not drawn as a hill


Picture = Figure | FootPaths | Curve
