"""Branches that mirror each other, compared by their lengths, which no pose changes."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import combinations, pairwise, permutations, product
from operator import itemgetter
from typing import NamedTuple

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.roles.shape import COINCIDENT, Chain, RestShape, is_fan, joints_of, limb_fit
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


def mirrored_pairs(rest: RestShape, bones: Sequence[int]) -> list[Pair]:
    reach, onward = _longest_paths(rest, bones)
    forks = {}
    for fork in (NO_PARENT, *range(len(rest.skeleton))):
        tops = [child for child in rest.children[fork] if reach.get(child)]
        if len(tops) > 1:
            forks[fork] = nlargest(_MOST_BRANCHES, tops, key=reach.__getitem__)
    pairs = []
    for fork in nlargest(_MOST_FORKS, forks, key=lambda fork: reach[forks[fork][1]]):
        branches = [_branch(rest, top, onward) for top in forks[fork]]
        readings = [(branch, _readings(rest, branch)) for branch in branches]
        for (_, one), (_, other) in combinations(readings, 2):
            pairs.extend(_matches(rest, one, other))
        for (sound, fits), (damaged, _) in permutations(readings, 2):
            if fits and _is_a_damaged_copy(rest, damaged, sound):
                chain = max(fits, key=fits.__getitem__)
                twins: dict[int | None, int] = dict(zip(sound, damaged, strict=False))
                copy = tuple(map(twins.get, chain))
                if copy[1] is not None and _are_apart(rest, joints_of(chain), joints_of(copy)):
                    pairs.append((fits[chain], 1.0, (chain, copy)))
    best = nlargest(_MOST_PAIRS, pairs, key=itemgetter(0))
    return [pair_of(rest, chains, merit) for _, merit, chains in best]


def _matches(
    rest: RestShape, one: Mapping[Chain, float], other: Mapping[Chain, float]
) -> list[tuple[float, float, tuple[Chain, Chain]]]:
    """The best ways to read two branches as one limb on either side: fit, merit and chains."""
    best_fit = max((*one.values(), *other.values()), default=0.0)
    fits = {
        (a, b): _likeness(rest, a, b) ** 2 * min(one[a], other[b]) for a, b in product(one, other)
    }
    best = nlargest(_MOST_MATCHES, fits, key=fits.__getitem__)
    return [(fits[it], (fits[it] / best_fit) ** 2, it) for it in best if fits[it] > 0.4 * best_fit]


def _is_a_damaged_copy(rest: RestShape, branch: Sequence[int], sound: Sequence[int]) -> bool:
    """Whether `branch` has the lengths of `sound`, but for one collapsed or its end cut off."""
    if not 1 < len(branch) <= len(sound):
        return False
    steps = [
        (rest.distance(*a), rest.distance(*b))
        for a, b in zip(pairwise(branch), pairwise(sound), strict=False)
    ]
    least = COINCIDENT * max(whole for _, whole in steps)
    changed = [step for step, whole in steps if abs(step - whole) > least]
    if len(branch) < len(sound):
        return all(ratio(*it) > 0.95 for it in steps) or not changed
    return len(steps) > 1 and len(changed) == 1 and changed[0] <= least


def _longest_paths(
    rest: RestShape, bones: Sequence[int]
) -> tuple[dict[int, float], dict[int, int]]:
    """For each bone, the length of the longest way down from it and the child that it takes."""
    reach = {bone: 0.0 for bone in bones if rest.labels[bone].part not in _NEVER_LIMBS}
    onward: dict[int, int] = {}
    for bone in sorted(reach, reverse=True):
        parent = rest.skeleton.parents[bone]
        if parent in reach and (way := reach[bone] + rest.distance(parent, bone)) >= reach[parent]:
            reach[parent], onward[parent] = way, bone
    return reach, onward


def _branch(rest: RestShape, top: int, onward: Mapping[int, int]) -> list[int]:
    """The bones on the longest way down from `top`. Empty for a rope."""
    way = [top]
    while way[-1] in onward:
        way.append(onward[way[-1]])
        if len(way) > _MOST_JOINTS:
            return []
    return [joint for joint in way if rest.labels[joint].is_plain]


def _readings(rest: RestShape, branch: Sequence[int]) -> dict[Chain, float]:
    """The likeliest ways to read a branch as a limb, with the fit of each."""
    chains: list[Chain] = [*combinations(branch, 3)]
    if 1 < len(branch) <= 4:  # a longer branch has a hand or a foot
        chains.append((*branch[-2:], None))
    fits = {chain: limb_fit(rest, chain) for chain in chains}
    best = nlargest(_MOST_READINGS, fits, key=fits.__getitem__)
    return {_without_finger(rest, chain): fits[chain] for chain in reversed(best)}


def _without_finger(rest: RestShape, chain: Chain) -> Chain:
    """Where fingers hang from the forearm, none of them is the hand."""
    root, middle, tip = chain
    if middle is None or tip is None or is_fan(rest, tip):
        return chain
    if rest.children[tip] and not is_fan(rest, middle):  # claws are fingers of one bone
        return chain
    length = rest.distance(middle, tip)
    gaps = [rest.distance(tip, child) for child in rest.child_bones(middle)]
    beside = sum(COINCIDENT * length < gap < 0.4 * length for gap in gaps)
    return (root, middle, None) if beside > 1 else chain


def _likeness(rest: RestShape, one: Chain, other: Chain) -> float:
    """0 to 1: how nearly two chains are the same limb on opposite sides."""
    a, b = joints_of(one), joints_of(other)
    if len(a) != len(b) or not _are_apart(rest, a, b):
        return 0.0
    likeness = min(
        ratio(rest.distance(*a[at : at + 2]), rest.distance(*b[at : at + 2]))
        for at in range(len(a) - 1)
    )
    depths = rest.skeleton.depths
    return likeness * 0.7 ** abs(depths[a[1]] - depths[b[1]]) if likeness > 0.7 else 0.0


def _are_apart(rest: RestShape, one: Sequence[int], other: Sequence[int]) -> bool:
    return rest.distance(one[0], other[0]) >= 0.05 * rest.distance(one[0], one[1])


def overlap(rest: RestShape, one: Pair, other: Pair) -> bool:
    """Whether one of the four limbs hangs from another."""
    roots = [joints_of(chain)[0] for chain in (*one.chains, *other.chains)]
    pairs = combinations(sorted(roots), 2)
    return any(a == b or rest.skeleton.is_below(b, a) for a, b in pairs)


def ratio(a: float, b: float) -> float:
    return min(a, b) / (max(a, b) + TINY)


def pair_of(rest: RestShape, chains: Sequence[Chain], merit: float) -> Pair:
    limbs = [joints_of(chain) for chain in chains]
    roots, at = [limb[0] for limb in limbs], rest.points
    return Pair(
        chains=tuple(chains),
        fork=rest.fork(roots),
        merit=merit,
        length=max(rest.distance(*it[:2]) + rest.distance(*it[-2:]) for it in limbs),
        centre=rest.centre(roots),
        across=at[roots[0]] - at[roots[1]],
        direction=(
            vectors.unit(at[limbs[0][-1]] - at[roots[0]])
            + vectors.unit(at[limbs[1][-1]] - at[roots[1]])
        )
        / 2.0,
        bones=min(rest.sizes[limb[1]] for limb in limbs),
    )
