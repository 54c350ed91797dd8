"""The outcome code of a component in a frame, such as "reached"."""

from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np

from iktools.maths.arrays import Bools, Floats, Ints

Code = Literal[
    "error",
    "waiting",
    "off",
    "outOfReach",
    "tooClose",
    "offPlane",
    "limited",
    "clamped",
    "notConverged",
    "misaligned",
    "noGround",
    "softened",
    "blending",
    "overridden",
    "grounded",
    "tracking",
    "reached",
]
CODES: tuple[Code, ...] = get_args(Code)
"""Where several apply, the first wins. Arrays hold a code as its index here."""

MISSES: frozenset[Code] = frozenset(CODES[CODES.index("outOfReach") : CODES.index("grounded")]) - {
    "blending"
}
"""What `--strict` fails on."""


def first_that_applies(applies: Mapping[Code, Bools], otherwise: Code) -> Ints:
    """For each frame, the index of the earliest code in `CODES` whose mask is set."""
    codes: Ints = np.array(CODES.index(otherwise))
    for code, where in applies.items():
        codes = np.where(where, np.minimum(codes, CODES.index(code)), codes)
    return codes


def is_code(codes: Ints, code: Code) -> Bools:
    matches: Bools = codes == CODES.index(code)
    return matches


def idle_codes(weight: Floats, ready: Bools) -> dict[Code, Bools]:
    return {"waiting": ~ready, "off": weight == 0.0}
