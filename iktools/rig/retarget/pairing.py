"""Which node of a model each node of another file stands for, going by names."""

from collections.abc import Callable, Collection
from itertools import product

from iktools.rig.references import fold, loose_spellings
from iktools.rig.skeleton import NO_PARENT, Skeleton

Pairs = dict[int, int]
"""Source joint: target joint. No target joint occurs twice."""


def pair_names(source: Skeleton, target: Skeleton) -> Pairs:
    """Exact names first, then without case and punctuation, then without namespaces too."""
    if (source.names, source.parents) == (target.names, target.parents):
        return {joint: joint for joint in range(len(source))}  # also where nodes have no names
    pairs: Pairs = {}
    # Bones go first, because a mesh often has a name like a bone's.
    rounds = [(source.bones, target.bones), (range(len(source)), range(len(target)))]
    spellings: list[Callable[[str], str]] = [str, fold, _barest]
    for (sources, targets), spelling in product(rounds, spellings):
        wanted = _grouped(source, spelling, set(sources) - pairs.keys())
        offered = _grouped(target, spelling, set(targets) - set(pairs.values()))
        shared = [(joints, offered[name]) for name, joints in wanted.items() if name in offered]
        # Single names go first, so that repeated ones can be told apart by their parents.
        for joints, choices in sorted(shared, key=lambda group: len(group[0]) + len(group[1])):
            _pair_namesakes(source, joints, target, choices, pairs)
    return pairs


def nearest_above(skeleton: Skeleton, among: Collection[int]) -> dict[int, int]:
    """For each joint, and for NO_PARENT: itself or its nearest ancestor `among` those given."""
    nearest = {NO_PARENT: NO_PARENT}
    for joint, parent in enumerate(skeleton.parents):
        nearest[joint] = joint if joint in among else nearest[parent]
    return nearest


def _barest(name: str) -> str:
    return min(loose_spellings(name), key=len, default="")


def _grouped(
    skeleton: Skeleton, spelling: Callable[[str], str], joints: Collection[int]
) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for joint in sorted(joints):
        if spelt := spelling(skeleton.names[joint]):
            groups.setdefault(spelt, []).append(joint)
    return groups


def _pair_namesakes(
    source: Skeleton, joints: list[int], target: Skeleton, choices: list[int], pairs: Pairs
) -> None:
    if len(joints) == len(choices) == 1:
        pairs[joints[0]] = choices[0]
        return
    below: dict[int | None, list[int]] = {}
    for choice in reversed(choices):
        below.setdefault(target.parents[choice], []).append(choice)
    for joint in joints:
        parent = source.parents[joint]
        if siblings := below.get(NO_PARENT if parent == NO_PARENT else pairs.get(parent)):
            pairs[joint] = siblings.pop()
