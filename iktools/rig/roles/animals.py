"""Signs in the shape alone that two pairs of limbs belong to an animal."""

import math
from collections.abc import Sequence
from itertools import combinations

from iktools.maths import vectors
from iktools.rig.roles.pairs import Pair, overlap
from iktools.rig.roles.shape import RestShape
from iktools.rig.skeleton import NO_PARENT

UPRIGHT = 0.75  # the cosine of the most that a standing trunk leans from +Y


def is_an_animal(rest: RestShape, pairs: Sequence[Pair], arms: Pair, legs: Pair) -> bool:
    """`arms` and `legs` are the best body that can be made of `pairs`."""
    long = [pair for pair in pairs if pair.merit > 0.7 and pair.length > 0.7 * legs.length]
    if _stands_on_four(long):
        return True
    if vectors.unit(arms.centre - legs.centre)[1] <= UPRIGHT:  # lying down, with limbs to spare
        return any(not overlap(rest, it, arms) and not overlap(rest, it, legs) for it in long)
    return _has_a_level_back(rest, arms, legs) or any(
        _is_hind_legs(rest, pair, arms, legs) for pair in long
    )


def _has_a_level_back(rest: RestShape, arms: Pair, legs: Pair) -> bool:
    """Whether only long legs hold the shoulders up, as a bird's do."""
    back = rest.points[arms.fork] - rest.points[legs.fork]
    return bool(
        legs.fork != NO_PARENT
        and rest.skeleton.is_below(arms.fork, legs.fork)
        and vectors.length(rest.points[legs.fork] - legs.centre) < legs.length
        and vectors.length(back) > 0.3 * legs.length
        and abs(vectors.unit(back)[1]) < 0.55
    )


def _is_hind_legs(rest: RestShape, pair: Pair, arms: Pair, legs: Pair) -> bool:
    """Whether a third pair shows that the `legs` are forelegs, and the `arms` perhaps ears."""
    is_apart = all(
        vectors.length(pair.centre - it.centre) > 0.6 * legs.length for it in (arms, legs)
    )
    return bool(
        is_apart
        and pair.direction @ legs.direction > 0.5
        and abs((pair.centre - legs.centre) @ legs.direction) < 0.4 * legs.length
        and rest.skeleton.is_below(legs.fork, pair.fork)
    )


def _stands_on_four(pairs: Sequence[Pair]) -> bool:
    """Whether two pairs reach down to one floor, one behind the other."""
    level = [pair for pair in pairs if abs(vectors.unit(pair.across)[1]) < 0.3]
    standing = [pair for pair in level if pair.direction[1] < -0.8]
    for a, b in combinations(standing, 2):
        x, y, z = a.centre - b.centre
        length = max(a.length, b.length)
        is_behind = math.hypot(x, z) > max(0.6 * length, 1.5 * abs(y))
        if is_behind and abs(y - a.length + b.length) < 0.25 * length:
            return True
    return False
