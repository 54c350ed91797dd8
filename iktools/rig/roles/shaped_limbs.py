"""Limbs from shape alone: two mirrored pairs of branches, at either end of a trunk."""

import math
from collections.abc import Sequence
from itertools import combinations, product

from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.roles.named_limbs import SLOT_SCORES
from iktools.rig.roles.pairs import Pair, mirrored_pairs, overlap, pair_of, ratio
from iktools.rig.roles.shape import Chain, Found, RestShape, has_pair, joints_of, limb_fit, limbs_of
from iktools.rig.skeleton import NO_PARENT

UPRIGHT = 0.75  # the cosine of the most that a standing trunk leans from +Y


def shaped_limbs(rest: RestShape, bones: Sequence[int], found: Found) -> dict[str, Sequence[Chain]]:
    """Two arms and two legs in no order of sides, or nothing. They agree with what is `found`."""
    pairs = mirrored_pairs(rest, bones)
    arms, legs = (_candidates(rest, pairs, found, kind) for kind in ("arm", "leg"))
    scores = [_body_score(rest, *body) for body in product(arms, legs)]
    if not any(scores):
        return {}
    best = scores.index(max(scores))
    arm_pair, leg_pair = arms[best // len(legs)], legs[best % len(legs)]
    if _is_an_animal(rest, pairs, arm_pair, leg_pair):
        return {}
    return {"arm": arm_pair.chains, "leg": leg_pair.chains}


def _candidates(rest: RestShape, pairs: Sequence[Pair], found: Found, kind: str) -> list[Pair]:
    known = limbs_of(found, kind)
    if has_pair(found, kind):
        return [pair_of(rest, [(*limb, None)[:3] for limb in known], 1.0)]
    parts = {"", *(part for slot in SLOT_SCORES[kind] for part in slot)}

    def agrees(pair: Pair) -> bool:
        joints = [joint for chain in pair.chains for joint in joints_of(chain)]
        one, other = (rest.labels[joints_of(chain)[0]].side for chain in pair.chains)
        if one and one == other:
            return False
        return all(rest.labels[joint].part in parts for joint in joints) and all(
            not set(limb).isdisjoint(joints) for limb in known
        )

    return list(filter(agrees, pairs))


def _body_score(rest: RestShape, arms: Pair, legs: Pair) -> float:
    """How much two pairs look like the arms and legs of one upright body. 0 if they cannot be."""
    height = math.dist(arms.centre, legs.centre)
    if not 0.25 * legs.length < height < 3.5 * legs.length:
        return 0.0
    up = (arms.centre - legs.centre) / height
    if not _could_be_a_body(arms, legs, height, up) or overlap(rest, arms, legs):
        return 0.0
    has_neck = _has_neck(rest, arms, up)
    if not has_neck and up[1] < UPRIGHT:
        return 0.0
    is_one_trunk = legs.fork == arms.fork or rest.skeleton.is_below(arms.fork, legs.fork)
    leg_fit = max(limb_fit(rest, chain) for chain in legs.chains)
    return math.prod(
        (
            leg_fit,
            arms.merit * legs.merit,
            1.0 - float(legs.direction @ up),  # legs hang
            3.0 + float(up[1]),  # and most files are Y-up
            1.0 if is_one_trunk else 0.75,
            1.0 if has_neck else 0.5,
            0.4 if _starts_at_the_knees(rest, legs) else 1.0,
            1.0 if any(chain[2] is not None for chain in legs.chains) else 0.7,
            math.pow(min(arms.bones, 12), 0.3),  # arms have fingers
            ratio(arms.length, 0.7 * legs.length),
            ratio(height, 0.6 * legs.length) ** 0.5,
            ratio(float(vectors.length(arms.across)), 0.7 * height) ** 0.5,
        )
    )


def _could_be_a_body(arms: Pair, legs: Pair, height: float, up: Floats) -> bool:
    """A body that stands up may be posed. One that does not has to be plainly a body."""
    is_upright = up[1] > UPRIGHT
    shoulders, thighs = vectors.unit(arms.across), vectors.unit(legs.across)
    return bool(
        0.3 * legs.length < arms.length < 3.0 * legs.length
        and vectors.length(legs.across) < 2.0 * min(height, float(vectors.length(arms.across)))
        and -legs.direction @ up > (0.2 if is_upright else 0.8)
        and (is_upright or arms.direction @ up < 0.5)  # or it is one side of a crab
        and abs(shoulders @ thighs) > (0.7 if is_upright else 0.9)
        and max(abs(shoulders @ up), abs(thighs @ up)) < (0.45 if is_upright else 0.15)
        and min(arms.merit, legs.merit) > (0.0 if is_upright else 0.6)
    )


def _starts_at_the_knees(rest: RestShape, legs: Pair) -> bool:
    """Whether the bones above these roots are long, and already as far apart as thighs."""
    (root, middle, *_), (other, *_) = map(joints_of, legs.chains)
    above, beside = rest.skeleton.parents[root], rest.skeleton.parents[other]
    is_long = rest.distance(above, root) > 0.4 * rest.distance(root, middle)
    return is_long and rest.distance(above, beside) > 0.7 * rest.distance(root, other)


def _has_neck(rest: RestShape, arms: Pair, up: Floats) -> bool:
    """Whether the trunk goes on above this pair, as it does not above two plaits."""
    roots = [joints_of(chain)[0] for chain in arms.chains]
    limbs = {joint for root in roots for joint in rest.skeleton.lineage(root)}
    others = [child for child in rest.child_bones(arms.fork) if child not in limbs]
    above = [joint for child in others for joint in rest.subtree(child)]
    rise = (rest.points[above] - arms.centre) @ up
    return bool((rise > 0.15 * vectors.length(arms.across)).any())


def _is_an_animal(rest: RestShape, pairs: Sequence[Pair], arms: Pair, legs: Pair) -> bool:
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
