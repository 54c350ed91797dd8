"""A knuckle-boom crane of rigid nodes, in metres.

No node is turned at rest. The Turret slews about y; the Boom, the Jib and the Hook hinge about x,
where a positive angle lowers them.
"""

from itertools import pairwise

import numpy as np

from .figure import Bone, Figure
from .shapes import Paint, Part, Point, Ring, box, rod, tube

_FOOT, _KNUCKLE, _HEAD = (0, 1.0, 0), (0, 3.4, 1.8), (0, 2.8, 3.55)

_YELLOW, _STEEL = Paint("Yellow", "f2b71d"), Paint("Steel", "454b54")
_GLASS, _RED = Paint("Glass", "8fc7e0"), Paint("Red", "c9392c")


def crane() -> Figure:
    bones = [
        Bone("Base", None, (0, 0, 0)),
        Bone("Turret", "Base", (0, 0.5, 0)),
        Bone("Boom", "Turret", _FOOT),
        Bone("Jib", "Boom", _KNUCKLE),
        Bone("Hook", "Jib", _HEAD),
    ]
    booms = [
        *_lattice("Boom", _FOOT, _KNUCKLE, 0.17, 8),
        *_lattice("Jib", _KNUCKLE, _HEAD, 0.12, 6),
    ]
    return Figure(bones, [*_base(), *_turret(), *booms, *_hook()])


def _base() -> list[Part]:
    corners = [(x, z) for x in (-1.0, 1.0) for z in (-1.0, 1.0)]
    return [
        box(_STEEL, "Base", (0, 0.27, 0), (1.3, 0.26, 1.3)),
        rod(_STEEL, "Base", (0, 0.4, 0), (0, 0.5, 0), 0.5, sides=20),
        *(rod(_YELLOW, "Base", (x / 2, 0.28, z / 2), (x, 0.12, z), 0.08) for x, z in corners),
        *(box(_STEEL, "Base", (x, 0.06, z), (0.34, 0.12, 0.34)) for x, z in corners),
    ]


def _turret() -> list[Part]:
    return [
        box(_YELLOW, "Turret", (0, 0.6, -0.25), (1.5, 0.2, 1.6)),
        box(_YELLOW, "Turret", (0, 0.92, -0.6), (1.3, 0.44, 0.6)),
        box(_STEEL, "Turret", (0, 0.85, -1.1), (1.54, 0.74, 0.4)),
        box(_YELLOW, "Turret", (0.53, 0.83, 0.2), (0.44, 0.26, 0.7)),
        box(_GLASS, "Turret", (0.53, 1.17, 0.2), (0.41, 0.42, 0.66)),
        box(_YELLOW, "Turret", (0.53, 1.41, 0.2), (0.46, 0.06, 0.74)),
        *(box(_STEEL, "Turret", (x, 0.9, 0), (0.05, 0.5, 0.36)) for x in (-0.22, 0.22)),
    ]


def _lattice(bone: str, start: Point, end: Point, half_width: float, bays: int) -> list[Part]:
    """Four chords that taper to a pin at each end, with zigzag braces between them."""
    line = np.subtract(end, start)
    sideways = np.array((half_width, 0, 0))
    upwards = np.cross(line / np.linalg.norm(line), sideways)
    stations = np.linspace(start, end, bays + 1)
    depths = np.array([0.2, *[1.0] * (bays - 1), 0.2])[:, None]
    corners = ((1, 1), (1, -1), (-1, -1), (-1, 1))
    chords = [stations + side * sideways + up * depths * upwards for side, up in corners]
    parts = [_pin(bone, start, half_width + 0.1)]
    for chord, neighbour in pairwise([*chords, chords[0]]):
        zigzag = [(chord, neighbour)[bay % 2][bay] for bay in range(bays + 1)]
        rings = [Ring(bone, point, 0.03, 0.03) for point in chord]
        parts.append(tube(_YELLOW, rings, sides=6))
        parts += [rod(_YELLOW, bone, a, b, 0.018, sides=4) for a, b in pairwise(zigzag)]
    return parts


def _pin(bone: str, centre: Point, half_length: float) -> Part:
    reach = (half_length, 0, 0)
    return rod(_STEEL, bone, np.subtract(centre, reach), np.add(centre, reach), 0.09, sides=12)


def _hook() -> list[Part]:
    def below(drop: float, ahead: float = 0.0) -> Point:
        return np.add(_HEAD, (0, -drop, ahead))

    curl = [
        Ring("Hook", below(0.8 - 0.12 * np.cos(angle), -0.12 * np.sin(angle)), radius, radius)
        for angle, radius in np.linspace((0.0, 0.04), (4.9, 0.018), 10)
    ]
    return [
        _pin("Hook", _HEAD, 0.18),
        rod(_STEEL, "Hook", _HEAD, below(0.71), 0.022),
        box(_RED, "Hook", below(0.48), (0.16, 0.24, 0.2)),
        tube(_STEEL, curl, sides=8),
    ]
