"""Branches that mirror each other, compared by their lengths, which no pose changes."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import combinations, pairwise, permutations, product
from operator import itemgetter
from typing import NamedTuple

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.roles.figure import Chain, Figure, joints_of
from iktools.rig.roles.proportions import COINCIDENT, is_fan, limb_fit
from iktools.rig.skeleton import NO_PARENT

_MOST_FORKS = 24
_MOST_BRANCHES = 16  # of one fork
_MOST_JOINTS = 18  # of one branch
_MOST_READINGS = 6  # of one branch
_MOST_MATCHES = 3  # of two branches
_MOST_PAIRS = 40
_NEVER_LIMBS = ("tail", "wing", "other", "face", "finger", "thumb")


class Pair(NamedTuple):
    chains: tuple[Chain, ...]
    fork: int
    merit: float  # 0 to 1: how alike the two are, and how good a reading of their branches
    length: float  # of one limb
    centre: Floats  # between the roots
    across: Floats  # from root to root
    direction: Floats  # the mean of the two, from root to end
    bones: int  # at and below the middle joint of the poorer limb


def mirrored_pairs(figure: Figure, bones: Sequence[int]) -> list[Pair]:
    reach, onward = _longest_ways(figure, bones)
    forks = {}
    for fork in (NO_PARENT, *range(len(figure.skeleton))):
        tops = [child for child in figure.children[fork] if reach.get(child)]
        if len(tops) > 1:
            forks[fork] = nlargest(_MOST_BRANCHES, tops, key=reach.__getitem__)
    pairs = []
    for fork in nlargest(_MOST_FORKS, forks, key=lambda fork: reach[forks[fork][1]]):
        branches = [_branch(figure, top, onward) for top in forks[fork]]
        readings = [(branch, _readings(figure, branch)) for branch in branches]
        for (_, one), (_, other) in combinations(readings, 2):
            pairs.extend(_matches(figure, one, other))
        for (sound, fits), (damaged, _) in permutations(readings, 2):
            if fits and _is_a_damaged_copy(figure, damaged, sound):
                chain = max(fits, key=fits.__getitem__)
                twins: dict[int | None, int] = dict(zip(sound, damaged, strict=False))
                copy = tuple(map(twins.get, chain))
                if copy[1] is not None and _are_apart(figure, joints_of(chain), joints_of(copy)):
                    pairs.append((fits[chain], 1.0, (chain, copy)))
    best = nlargest(_MOST_PAIRS, pairs, key=itemgetter(0))
    return [pair_of(figure, chains, merit) for _, merit, chains in best]


def _matches(
    figure: Figure, one: Mapping[Chain, float], other: Mapping[Chain, float]
) -> list[tuple[float, float, tuple[Chain, Chain]]]:
    """The best ways to read two branches as one limb on either side: fit, merit and chains."""
    best_fit = max((*one.values(), *other.values()), default=0.0)
    fits = {
        (a, b): _likeness(figure, a, b) ** 2 * min(one[a], other[b]) for a, b in product(one, other)
    }
    best = nlargest(_MOST_MATCHES, fits, key=fits.__getitem__)
    return [(fits[it], (fits[it] / best_fit) ** 2, it) for it in best if fits[it] > 0.4 * best_fit]


def _is_a_damaged_copy(figure: Figure, branch: Sequence[int], sound: Sequence[int]) -> bool:
    """Whether `branch` has the lengths of `sound`, but for one collapsed or its end cut off."""
    if not 1 < len(branch) <= len(sound):
        return False
    steps = [
        (figure.distance(*a), figure.distance(*b))
        for a, b in zip(pairwise(branch), pairwise(sound), strict=False)
    ]
    least = COINCIDENT * max(whole for _, whole in steps)
    changed = [step for step, whole in steps if abs(step - whole) > least]
    if len(branch) < len(sound):
        return not changed
    return len(steps) > 1 and len(changed) == 1 and changed[0] <= least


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
    if 1 < len(branch) <= 4:  # a longer branch has a hand or a foot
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
    if len(a) != len(b) or not _are_apart(figure, a, b):
        return 0.0
    likeness = min(
        ratio(figure.distance(*a[at : at + 2]), figure.distance(*b[at : at + 2]))
        for at in range(len(a) - 1)
    )
    depths = figure.skeleton.depths
    return likeness * 0.7 ** abs(depths[a[1]] - depths[b[1]]) if likeness > 0.7 else 0.0


def _are_apart(figure: Figure, one: Sequence[int], other: Sequence[int]) -> bool:
    return figure.distance(one[0], other[0]) >= 0.05 * figure.distance(one[0], one[1])


def overlap(figure: Figure, one: Pair, other: Pair) -> bool:
    """Whether one of the four limbs hangs from another."""
    roots = [joints_of(chain)[0] for chain in (*one.chains, *other.chains)]
    pairs = combinations(sorted(roots), 2)
    return any(a == b or figure.skeleton.is_below(b, a) for a, b in pairs)


def ratio(a: float, b: float) -> float:
    return min(a, b) / (max(a, b) + TINY)


def pair_of(figure: Figure, chains: Sequence[Chain], merit: float) -> Pair:
    limbs = [joints_of(chain) for chain in chains]
    roots, at = [limb[0] for limb in limbs], figure.points
    return Pair(
        chains=tuple(chains),
        fork=figure.fork(roots),
        merit=merit,
        length=max(figure.distance(*it[:2]) + figure.distance(*it[-2:]) for it in limbs),
        centre=figure.centre(roots),
        across=at[roots[0]] - at[roots[1]],
        direction=(
            vectors.unit(at[limbs[0][-1]] - at[roots[0]])
            + vectors.unit(at[limbs[1][-1]] - at[roots[1]])
        )
        / 2.0,
        bones=min(figure.sizes[limb[1]] for limb in limbs),
    )
