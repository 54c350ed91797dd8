"""A fox of 25 bones, in metres. No bone is turned at rest, so every leg joint hinges about x."""

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.motion import Motion

from .figure import Bone, Figure
from .puppet import Puppet, turn, vector, wave
from .shapes import Paint, Part, Ring, ball, mirrored, tube

WALK_SECONDS = 0.8
WALK_SPEED = 0.4  # at which a planted paw moves backwards

_STANCE = 0.625
_PAW_LIFT = 0.035
# When each paw lands, as a share of the cycle: a hind paw, then the front paw on its side.
_FOOTFALLS = {("Hind", "L"): 0.0, ("Front", "L"): 0.25, ("Hind", "R"): 0.5, ("Front", "R"): 0.75}
_TAIL = [(0, 0.35, -0.24), (0, 0.33, -0.33), (0, 0.3, -0.42), (0, 0.28, -0.51), (0, 0.28, -0.6)]
_LEGS = {
    "Front": ("Chest", [(0.055, 0.3, 0.15), (0.055, 0.17, 0.105), (0.055, 0.03, 0.15)]),
    "Hind": ("Hips", [(0.055, 0.32, -0.18), (0.055, 0.19, -0.125), (0.055, 0.05, -0.2)]),
}

_FUR, _CREAM, _DARK = Paint("Fur", "dd7326"), Paint("Cream", "f6eee0"), Paint("Dark", "33261f")


def fox() -> Figure:
    left = [*_leg("Front", 0.04), *_leg("Hind", 0.056), *_side_of_head()]
    parts = [*_body(), *_head(), *_tail(), *left, *(mirrored(part, "_L", "_R") for part in left)]
    return Figure(_bones(), parts, [_idle(), _walk()], skinned=True)


def _leg_bones(end: str, side: str) -> list[str]:
    return [f"{end}{segment}_{side}" for segment in ("UpperLeg", "LowerLeg", "Paw")]


def _bones() -> list[Bone]:
    bones = [
        Bone("Hips", None, (0, 0.34, -0.17)),
        Bone("Spine", "Hips", (0, 0.34, -0.02)),
        Bone("Chest", "Spine", (0, 0.34, 0.13)),
        Bone("Neck", "Chest", (0, 0.37, 0.2)),
        Bone("Head", "Neck", (0, 0.46, 0.28)),
        Bone("Nose", "Head", (0, 0.46, 0.45)),
        Bone("Ear_L", "Head", (0.042, 0.52, 0.285)),
        Bone("Ear_R", "Head", (-0.042, 0.52, 0.285)),
    ]
    for index, position in enumerate(_TAIL):
        bones.append(Bone(f"Tail{index + 1}", f"Tail{index}" if index else "Hips", position))
    for end, side in sorted(_FOOTFALLS):
        parent, joints = _LEGS[end]
        for name, (x, y, z) in zip(_leg_bones(end, side), joints, strict=True):
            bones.append(Bone(name, parent, (x if side == "L" else -x, y, z)))
            parent = name
    return bones


def _body() -> list[Part]:
    trunk = [
        Ring("Hips", (0, 0.335, -0.26), 0.025, 0.025),
        Ring("Hips", (0, 0.325, -0.23), 0.058, 0.06),
        Ring("Hips", (0, 0.32, -0.16), 0.074, 0.076),
        Ring("Hips+Spine", (0, 0.32, -0.05), 0.07, 0.072),
        Ring("Spine+Chest", (0, 0.31, 0.06), 0.077, 0.086),
        Ring("Chest", (0, 0.32, 0.15), 0.076, 0.092),
        Ring("Chest+Neck", (0, 0.37, 0.22), 0.063, 0.072),
        Ring("Neck", (0, 0.42, 0.26), 0.053, 0.056),
        Ring("Head", (0, 0.47, 0.285), 0.048, 0.048),
    ]
    bib = [
        Ring("Chest", (0, 0.245, 0.15), 0.012, 0.012),
        Ring("Chest", (0, 0.29, 0.2), 0.043, 0.043),
        Ring("Chest+Neck", (0, 0.35, 0.243), 0.05, 0.047),
        Ring("Neck", (0, 0.405, 0.28), 0.042, 0.04),
        Ring("Head", (0, 0.45, 0.31), 0.036, 0.036),
    ]
    return [tube(_FUR, trunk), tube(_CREAM, bib)]


def _head() -> list[Part]:
    def skin(paint: Paint, rows: list[tuple[float, float, float, float]]) -> Part:
        rings = [Ring("Head", (0, y, z), width, depth) for y, z, width, depth in rows]
        return tube(paint, rings, along=(0, 0, 1))

    skull = [
        (0.475, 0.232, 0.025, 0.025),
        (0.478, 0.255, 0.056, 0.05),
        (0.48, 0.295, 0.07, 0.058),
        (0.478, 0.34, 0.055, 0.046),
        (0.467, 0.375, 0.029, 0.026),
        (0.46, 0.445, 0.012, 0.012),
    ]
    cheeks = [
        (0.455, 0.27, 0.04, 0.02),
        (0.453, 0.295, 0.082, 0.033),
        (0.451, 0.34, 0.054, 0.028),
        (0.449, 0.378, 0.029, 0.019),
        (0.451, 0.44, 0.012, 0.009),
    ]
    nose = ball(_DARK, "Nose", (0, 0.461, 0.447), (0.013, 0.011, 0.012), sides=8)
    return [skin(_FUR, skull), skin(_CREAM, cheeks), nose]


def _side_of_head() -> list[Part]:
    def ear(paint: Paint, z: float, rows: list[tuple[float, float]]) -> Part:
        rings = [Ring("Ear_L", (0.04 + 0.22 * up, 0.51 + up, z), r, r * 0.45) for up, r in rows]
        return tube(paint, rings, along=(0, 1, 0), sides=8)

    return [
        ear(_FUR, 0.283, [(0.0, 0.028), (0.03, 0.029), (0.07, 0.016)]),
        ear(_DARK, 0.283, [(0.07, 0.016), (0.105, 0.002)]),
        ear(_CREAM, 0.292, [(0.01, 0.018), (0.03, 0.019), (0.068, 0.003)]),
        ball(_DARK, "Head", (0.033, 0.497, 0.351), (0.008, 0.008, 0.008), sides=8),
    ]


def _tail() -> list[Part]:
    movers = ["Hips+Tail1", "Tail1+Tail2", "Tail2+Tail3", "Tail3+Tail4"]
    rows = zip(movers, _TAIL[:4], (0.024, 0.046, 0.062, 0.06), strict=True)
    brush = [Ring(bone, centre, radius, radius) for bone, centre, radius in rows]
    seam = Ring("Tail4", (0, 0.278, -0.55), 0.052, 0.052)
    tip = [
        Ring("Tail4+Tail5", _TAIL[4], 0.035, 0.035),
        Ring("Tail5", (0, 0.29, -0.65), 0.004, 0.004),
    ]
    return [
        tube(_FUR, [*brush, seam], along=(0, 0, -1)),
        tube(_CREAM, [seam, *tip], along=(0, 0, -1)),
    ]


def _leg(end: str, girth: float) -> list[Part]:
    upper, lower, paw = _leg_bones(end, "L")
    top, middle, bottom = np.array(_LEGS[end][1])
    cuff = Ring(lower, 0.7 * middle + 0.3 * bottom, 0.017, 0.02)
    fur = [
        Ring(upper, top, 0.03, girth),
        Ring(upper, (top + middle) / 2, 0.027, 0.8 * girth),
        Ring(f"{upper}+{lower}", middle, 0.02, 0.025),
        cuff,
    ]
    x, _, z = bottom
    sock = [
        cuff,
        Ring(f"{lower}+{paw}", bottom, 0.014, 0.016),
        Ring(paw, (x, 0.01, z), 0.015, 0.016),
    ]
    pad = [(-0.018, 0.012, 0.01), (0.0, 0.02, 0.015), (0.025, 0.021, 0.013), (0.042, 0.012, 0.007)]
    toes = [Ring(paw, (x, depth, z + ahead), width, depth) for ahead, width, depth in pad]
    return [
        ball(_FUR, upper, top, (0.031, 0.05, girth * 1.03)),
        tube(_FUR, fur, along=(0, -1, 0), sides=8),
        tube(_DARK, sock, along=(0, -1, 0), sides=8),
        tube(_DARK, toes, along=(0, 0, 1), sides=8, squareness=0.3),
    ]


def _idle() -> Motion:
    puppet = Puppet(_bones(), duration=3.0, fps=15)
    breath = wave(2.0 * puppet.phase)
    puppet.shift(vector(y=-0.003 + 0.002 * breath))
    puppet.bend("Neck", turn(x=1.5 * breath, y=5.0 * wave(puppet.phase)))
    puppet.bend("Head", turn(x=4.0, y=6.0 * wave(puppet.phase - 0.08)))
    puppet.bend("Ear_L", turn(z=-16.0 * np.sin(np.pi * puppet.phase) ** 40))
    _wag(puppet, 7.0)
    for end, side in _FOOTFALLS:
        _place_paw(puppet, end, side, vectors.ZERO, vectors.ZERO[0])
    return puppet.clip("idle")


def _walk() -> Motion:
    """In place."""
    puppet = Puppet(_bones(), WALK_SECONDS, fps=60)
    puppet.shift(vector(y=-0.012 + 0.003 * wave(2.0 * puppet.phase)))
    puppet.bend("Hips", turn(y=-3.0 * wave(puppet.phase + 0.25)))
    puppet.orient("Spine", turn())
    puppet.bend("Chest", turn(y=-3.0 * wave(puppet.phase)))
    puppet.orient("Neck", turn(x=10.0 + 2.0 * wave(2.0 * puppet.phase)))
    puppet.orient("Head", turn(x=5.0))
    _wag(puppet, 5.0)
    for (end, side), footfall in _FOOTFALLS.items():
        phase = (puppet.phase - footfall) % 1.0
        swing = np.maximum(phase - _STANCE, 0.0) / (1.0 - _STANCE)
        ahead = WALK_SPEED * WALK_SECONDS * (vectors.smoothstep(swing) - phase + _STANCE / 2)
        lift = np.sin(np.pi * swing)
        _place_paw(puppet, end, side, vector(0.0, _PAW_LIFT * lift, ahead), 40.0 * lift**2)
    return puppet.clip("walk")


def _wag(puppet: Puppet, degrees: float) -> None:
    for index in range(len(_TAIL)):
        puppet.bend(f"Tail{index + 1}", turn(y=degrees * wave(puppet.phase - 0.1 * index)))


def _place_paw(puppet: Puppet, end: str, side: str, offset: Floats, pitch: Floats) -> None:
    """A front leg's elbow points backwards, and a hind leg's knee forwards."""
    leg = _leg_bones(end, side)
    puppet.reach(leg, puppet.rest(leg[2]) + offset, vectors.Z if end == "Hind" else -vectors.Z)
    puppet.orient(leg[2], turn(x=pitch))
