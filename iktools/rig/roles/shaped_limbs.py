"""Limbs from shape alone: two mirrored pairs of branches, at either end of a trunk.

Branches are compared by their lengths, which no pose changes.
"""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import combinations, product
from typing import NamedTuple

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.roles.figure import Chain, Figure, Found, joints_of, limbs_of
from iktools.rig.roles.named_limbs import SLOT_SCORES
from iktools.rig.roles.proportions import COINCIDENT, is_fan, limb_fit
from iktools.rig.skeleton import NO_PARENT

_MOST_FORKS = 24
_MOST_BRANCHES = 16  # of one fork
_MOST_JOINTS = 18  # of one branch
_MOST_READINGS = 6  # of one branch
_MOST_PAIRS = 40
_NEVER_LIMBS = ("tail", "wing", "other", "face", "finger", "thumb")


class _Pair(NamedTuple):
    chains: tuple[Chain, ...]
    fork: int
    likeness: float  # 0 to 1
    length: float  # of one limb
    centre: Floats  # between the roots
    across: Floats  # from root to root
    direction: Floats  # the mean of the two, from root to end
    bones: int  # at and below the middle joint of the poorer limb


def shaped_limbs(figure: Figure, bones: Sequence[int], found: Found) -> dict[str, Sequence[Chain]]:
    """Two arms and two legs in no order of sides, or nothing. They agree with what is `found`."""
    pairs = _mirrored_pairs(figure, bones)
    arms, legs = (_candidates(figure, pairs, found, kind) for kind in ("arm", "leg"))
    scores = [(_body_score(figure, *body), body) for body in product(arms, legs)]
    score, body = max(scores, key=lambda scored: scored[0], default=(0.0, ()))
    if not score:
        return {}
    return {"arm": body[0].chains, "leg": _with_loose_feet(figure, bones, body[1], body[0])}


def _candidates(figure: Figure, pairs: Sequence[_Pair], found: Found, kind: str) -> list[_Pair]:
    known = limbs_of(found, kind)
    if len(known) == 2 and all(len(limb) > 1 for limb in known):
        return [_pair(figure, [(*limb, None)[:3] for limb in known], 1.0)]
    parts = {"", *(part for slot in SLOT_SCORES[kind] for part in slot)}

    def agrees(pair: _Pair) -> bool:
        joints = [joint for chain in pair.chains for joint in joints_of(chain)]
        return all(figure.labels[joint].part in parts for joint in joints) and all(
            not set(limb).isdisjoint(joints) for limb in known
        )

    return list(filter(agrees, pairs))


def _mirrored_pairs(figure: Figure, bones: Sequence[int]) -> list[_Pair]:
    reach, onward = _longest_ways(figure, bones)
    forks = {}
    for fork in (NO_PARENT, *range(len(figure.skeleton))):
        tops = [child for child in figure.children[fork] if reach.get(child)]
        if len(tops) > 1:
            forks[fork] = nlargest(_MOST_BRANCHES, tops, key=reach.__getitem__)
    pairs = []
    for fork in nlargest(_MOST_FORKS, forks, key=lambda fork: reach[forks[fork][1]]):
        readings = [_readings(figure, _branch(figure, top, onward)) for top in forks[fork]]
        for one, other in combinations(readings, 2):
            matches = [(_likeness(figure, a, b), a, b) for a, b in product(one, other)]
            scored = [(alike**2 * min(one[a], other[b]), alike, a, b) for alike, a, b in matches]
            if scored and (best := max(scored, key=lambda match: match[0]))[0]:
                pairs.append(best)
    best_pairs = nlargest(_MOST_PAIRS, pairs, key=lambda match: match[0])
    return [_pair(figure, chains, likeness) for _, likeness, *chains in best_pairs]


def _longest_ways(figure: Figure, bones: Sequence[int]) -> tuple[dict[int, float], dict[int, int]]:
    """For each bone, the length of the longest way down from it and the child that it takes."""
    reach = {bone: 0.0 for bone in bones if figure.labels[bone].part not in _NEVER_LIMBS}
    onward: dict[int, int] = {}
    for bone in sorted(reach, reverse=True):
        parent = figure.skeleton.parents[bone]
        if (
            parent in reach
            and (way := reach[bone] + figure.distance(parent, bone)) >= reach[parent]
        ):
            reach[parent], onward[parent] = way, bone
    return reach, onward


def _branch(figure: Figure, top: int, onward: Mapping[int, int]) -> list[int]:
    """The bones on the longest way down from `top`. Empty for a rope."""
    way = [top]
    while way[-1] in onward:
        way.append(onward[way[-1]])
        if len(way) > _MOST_JOINTS:
            return []
    return [joint for joint in way if figure.labels[joint].is_plain]


def _readings(figure: Figure, branch: Sequence[int]) -> dict[Chain, float]:
    """The likeliest ways to read a branch as a limb, with the fit of each."""
    chains: list[Chain] = [*combinations(branch, 3)]
    if len(branch) > 1:
        chains.append((*branch[-2:], None))
    fits = {chain: limb_fit(figure, chain) for chain in chains}
    best = nlargest(_MOST_READINGS, fits, key=fits.__getitem__)
    return {_without_finger(figure, chain): fits[chain] for chain in reversed(best)}


def _without_finger(figure: Figure, chain: Chain) -> Chain:
    """Where fingers hang from the forearm, none of them is the hand."""
    root, middle, tip = chain
    if middle is None or tip is None or not is_fan(figure, middle) or is_fan(figure, tip):
        return chain
    length = figure.distance(middle, tip)
    gaps = [figure.distance(tip, child) for child in figure.child_bones(middle)]
    beside = sum(COINCIDENT * length < gap < 0.4 * length for gap in gaps)
    return (root, middle, None) if beside > 1 else chain


def _likeness(figure: Figure, one: Chain, other: Chain) -> float:
    """0 to 1: how nearly two chains are the same limb on opposite sides."""
    a, b = joints_of(one), joints_of(other)
    if len(a) != len(b) or figure.distance(a[0], b[0]) < 0.05 * figure.distance(a[0], a[1]):
        return 0.0
    likeness = min(
        _ratio(figure.distance(*a[at : at + 2]), figure.distance(*b[at : at + 2]))
        for at in range(len(a) - 1)
    )
    depths = figure.skeleton.depths
    return likeness * 0.7 ** abs(depths[a[1]] - depths[b[1]]) if likeness > 0.7 else 0.0


def _ratio(a: float, b: float) -> float:
    return min(a, b) / (max(a, b) + TINY)


def _pair(figure: Figure, chains: Sequence[Chain], likeness: float) -> _Pair:
    limbs = [joints_of(chain) for chain in chains]
    roots, at = [limb[0] for limb in limbs], figure.points
    return _Pair(
        chains=tuple(chains),
        fork=figure.fork(roots),
        likeness=likeness,
        length=min(figure.distance(*it[:2]) + figure.distance(*it[-2:]) for it in limbs),
        centre=figure.centre(roots),
        across=at[roots[0]] - at[roots[1]],
        direction=(
            vectors.unit(at[limbs[0][-1]] - at[roots[0]])
            + vectors.unit(at[limbs[1][-1]] - at[roots[1]])
        )
        / 2.0,
        bones=min(len(figure.subtree(limb[1])) for limb in limbs),
    )


def _body_score(figure: Figure, arms: _Pair, legs: _Pair) -> float:
    """How much two pairs look like the arms and legs of one upright body. 0 if they cannot be."""
    trunk = arms.centre - legs.centre
    height, up = float(vectors.length(trunk)), vectors.unit(trunk)
    lines = vectors.unit(arms.across), vectors.unit(legs.across)
    hang, square = -float(legs.direction @ up), abs(float(lines[0] @ lines[1]))
    if (
        not 0.25 * legs.length < height < 3.5 * legs.length
        or not 0.3 * legs.length < arms.length < 3.0 * legs.length
        or hang < (0.2 if up[1] > 0.7 else 0.75)
        or square < 0.7
        or max(abs(line @ up) for line in lines) > 0.45
        or vectors.length(legs.across) > 2.0 * min(height, vectors.length(arms.across))
        or _overlap(figure, arms, legs)
    ):
        return 0.0
    skeleton = figure.skeleton
    is_one_trunk = legs.fork == arms.fork or skeleton.is_below(arms.fork, legs.fork)
    return float(
        legs.length
        * (arms.likeness * legs.likeness) ** 2
        * square
        * (1.0 + hang)
        * (3.0 + up[1])
        * (1.3 if is_one_trunk else 1.0)
        * _ratio(arms.length, 0.7 * legs.length)
        * _ratio(height, 0.6 * legs.length) ** 0.5
        * _ratio(float(vectors.length(arms.across)), 0.7 * height) ** 0.5
        * min(arms.bones, 12) ** 0.3  # fingers
        * (1.0 if _has_neck(figure, arms, up) else 0.5)
    )


def _overlap(figure: Figure, arms: _Pair, legs: _Pair) -> bool:
    """Whether one of the four limbs hangs from another."""
    roots = [joints_of(chain)[0] for chain in (*arms.chains, *legs.chains)]
    pairs = combinations(sorted(roots), 2)
    return any(a == b or figure.skeleton.is_below(b, a) for a, b in pairs)


def _has_neck(figure: Figure, arms: _Pair, up: Floats) -> bool:
    """Whether the trunk goes on above this pair, as it does not above two plaits."""
    roots = [joints_of(chain)[0] for chain in arms.chains]
    limbs = {joint for root in roots for joint in figure.skeleton.lineage(root)}
    others = [child for child in figure.child_bones(arms.fork) if child not in limbs]
    above = [joint for child in others[:_MOST_BRANCHES] for joint in figure.subtree(child)]
    rise = (figure.points[above] - arms.centre) @ up
    return bool((rise > 0.15 * vectors.length(arms.across)).any())


def _with_loose_feet(
    figure: Figure, bones: Sequence[int], legs: _Pair, arms: _Pair
) -> Sequence[Chain]:
    """Legs that end at the shin, with the bones that lie where their ankles would."""
    if any(chain[2] is not None for chain in legs.chains):
        return legs.chains
    down = vectors.unit(legs.centre - arms.centre)
    limbs = [joints_of(chain) for chain in legs.chains]
    taken = {joint for limb in limbs for joint in figure.skeleton.lineage(limb[1])}
    labels = figure.labels
    loose = [it for it in bones if it not in taken and not labels[it].part and labels[it].is_plain]
    feet = []
    for thigh, shin in limbs:
        length = figure.distance(thigh, shin)
        gaps = vectors.length((figure.points[loose] - figure.points[shin] - down * length).T)
        if not loose or gaps.min() > 0.9 * length:
            return legs.chains
        feet.append(loose[gaps.argmin()])
    if feet[0] == feet[1]:
        return legs.chains
    return [(*limb, foot) for limb, foot in zip(limbs, feet, strict=True)]
