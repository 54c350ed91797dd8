"""Limbs from names: the root, middle and tip that words and hierarchy together speak best for."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product

from iktools.rig.roles import places
from iktools.rig.roles.body import SIDES
from iktools.rig.roles.mending import like_its_twin
from iktools.rig.roles.proportions import limb_fit
from iktools.rig.roles.shape import Chain, Found, RestShape, chain_of, joints_of, roles_of
from iktools.rig.skeleton import NO_PARENT

_SURE = 10.0
SLOT_SCORES: Mapping[str, Sequence[Mapping[str, float]]] = {
    "arm": (
        {"upperarm": _SURE, "arm": 7.0, "shoulder": 5.0},
        {"forearm": _SURE, "arm": 5.0},
        {"hand": _SURE, "palm": 6.0, "arm": 3.0},
    ),
    "leg": (
        {"thigh": _SURE, "leg": 7.0, "hip": 5.0},
        {"shin": _SURE, "leg": 5.0},
        {"foot": _SURE, "heel": 3.0, "leg": 3.0},
    ),
}
"""For a limb's root, middle and tip: how well each part speaks for it."""

_UNNAMED = 1.5  # the score of a bone that only its place speaks for
_JOINED = 6.0  # for each bone that is below the one before
_RIVALS = 7  # for each slot


def named_limbs(rest: RestShape, bones: Sequence[int], kind: str, given: Found) -> dict[str, int]:
    """The roles of the left and right limbs of one kind, among `bones`."""
    elsewhere = set(given.values()).difference(*(chain_of(given, side, kind) for side in SIDES))
    usable = [bone for bone in bones if bone not in elsewhere]
    pools = {side: _pool(rest, usable, side, kind) for side in SIDES}
    fixed = {side: chain_of(given, side, kind) for side in SIDES}
    chains = {side: _best_chain(rest, pools[side], kind, fixed[side]) for side in SIDES}
    found: dict[str, int] = {}
    for side, other in (SIDES, SIDES[::-1]):
        chain = chains[side]
        if _sureness(rest, chain, kind) < _sureness(rest, chains[other], kind):
            chain = _after(rest, chains[other], pools[other], pools[side], kind, fixed[side])
        if not joints_of(fixed[side]):
            chain = like_its_twin(rest, usable, chain, chains[other])
        found |= roles_of(chain, side, kind)
    return found


def unsided_limbs(rest: RestShape, bones: Sequence[int], kind: str) -> list[Chain]:
    """Two limbs whose names do not say which is which, or none."""
    pool = [joint for joint in _pool(rest, bones, "", kind) if rest.labels[joint].part]
    chains = []
    for _ in SIDES:
        root, middle, tip = _best_chain(rest, pool, kind, (None,) * 3)
        if root is None or middle is None:
            return []
        chains.append((root, middle, tip))
        branch = {*rest.subtree(root), *rest.skeleton.lineage(root), tip}
        pool = [joint for joint in pool if joint not in branch]
    return [*chains]


def _pool(rest: RestShape, bones: Sequence[int], side: str, kind: str) -> list[int]:
    """The bones named for this limb, then the unnamed ones above and below its upper part."""
    labels, parents = rest.labels, rest.skeleton.parents
    root, middle, tip = SLOT_SCORES[kind]
    usable = [it for it in bones if labels[it].side == side and labels[it].use != "helper"]
    named = [it for it in usable if any(labels[it].part in slot for slot in (root, middle, tip))]
    named = [it for it in named if labels[it].part not in middle or not places.is_a_cap(rest, it)]
    near = {it for it in named if labels[it].part in root or labels[it].part in middle}
    above = {parents[it] for it in named}
    above |= {parents[it] for it in above if it != NO_PARENT}
    unnamed = []
    for joint in usable:
        if not labels[joint].part and (parents[joint] in near or joint in above):
            near.add(joint)
            unnamed.append(joint)
    return named + unnamed


def _sureness(rest: RestShape, chain: Chain, kind: str) -> float:
    slots = zip(SLOT_SCORES[kind], chain, strict=True)
    return sum(slot.get(rest.labels[it].part, _UNNAMED) for slot, it in slots if it is not None)


def _after(
    rest: RestShape,
    model: Chain,
    passed: Sequence[int],
    pool: Sequence[int],
    kind: str,
    fixed: Chain,
) -> Chain:
    """A limb read as the other side was, where `model` was chosen from among `passed`.

    With `LeftArm` missing, only the right side shows that `LeftShoulder` is no upper arm.
    """
    labels = rest.labels
    if None in model or not all(labels[joint].word for joint in joints_of(model)):
        return _best_chain(rest, pool, kind, fixed)
    words = [labels[joint].word for joint in joints_of(model)]
    refused = {labels[joint].word for joint in passed}.difference(words, [""])
    pool = [joint for joint in pool if labels[joint].word not in refused]
    chain = _best_chain(rest, pool, kind, fixed)
    by_word = {labels[joint].word: joint for joint in joints_of(chain) if joint not in fixed}
    moved = tuple(
        by_word.get(word) if joint is None and words.count(word) == 1 else joint
        for word, joint in zip(words, fixed, strict=True)
    )
    return _best_chain(rest, pool, kind, moved)


def _best_chain(rest: RestShape, pool: Sequence[int], kind: str, fixed: Chain) -> Chain:
    free = [joint for joint in pool if joint not in fixed]
    slots = [
        _rivals(rest, free, scores) if joint is None else {joint: 10.0 * _SURE}
        for scores, joint in zip(SLOT_SCORES[kind], fixed, strict=True)
    ]
    is_below = cache(rest.skeleton.is_below)
    scores: dict[Chain, float] = {}
    for chain in product(*([*slot, None] for slot in slots)):
        joints = joints_of(chain)
        joined = list(map(is_below, joints[1:], joints))
        if _holds_together(rest, chain, joined, kind, fixed):
            named = sum(slot[it] for slot, it in zip(slots, chain, strict=True) if it is not None)
            scores[chain] = named + _JOINED * sum(joined)
    fits = {chain: limb_fit(rest, chain) for chain in scores}
    # Proportions settle `leg1`, `leg2`, `leg3`, but only break ties between a thigh and a shin.
    parts = {rest.labels[it].part for it in pool if rest.labels[it].is_plain}
    is_sure = any(slot.get(part) == _SURE for slot in SLOT_SCORES[kind][:2] for part in parts)
    weight = (1.4 if is_sure else 24.0) / (max(fits.values()) or 1.0)
    return max(scores, key=lambda chain: round(scores[chain] + weight * fits[chain], 3))


def _rivals(rest: RestShape, pool: Sequence[int], by_part: Mapping[str, float]) -> dict[int, float]:
    scores = {}
    for joint in pool:
        label = rest.labels[joint]
        if label.part and label.part not in by_part:
            if places.continues_its_parent(rest, joint):  # `thigh.001` may be a shin never renamed
                scores[joint] = 0.0
            if by_part.keys() & ("forearm", "shin") and places.is_named_for_its_end(rest, joint):
                scores[joint] = 5.0
            continue
        score = by_part.get(label.part, _UNNAMED)
        if score == _SURE and places.continues_its_parent(rest, joint):
            score -= 3.0
        if label.part in ("hand", "foot") and places.is_beside_the_tip(rest, joint):
            score -= 1.0
        if label.part:
            score += 0.6 * bool(rest.child_bones(joint)) - 0.5 * min(label.strange_words, 3)
        scores[joint] = score if label.is_plain else 0.2 * score
    # The order of the file's nodes settles no tie.
    names = rest.skeleton.names
    best = sorted(scores, key=lambda it: (-scores[it], -rest.sizes[it], names[it]))
    return {joint: scores[joint] for joint in best[:_RIVALS]}


def _holds_together(
    rest: RestShape, chain: Chain, joined: Sequence[bool], kind: str, fixed: Chain
) -> bool:
    """Whether these bones could be one limb. `joined` says which are below the one before."""
    joints = joints_of(chain)
    if len(set(joints)) < len(joints) or any(map(rest.skeleton.is_below, joints, joints[1:])):
        return False
    for slot, joint in enumerate(chain):
        if joint is None or joint == fixed[slot]:
            continue
        label, step = rest.labels[joint], joints.index(joint)
        is_joined = any(joined[max(0, step - 1) : step + 1])
        score = SLOT_SCORES[kind][slot].get(label.part, 0.0)
        # Only a sure name stands apart from the rest: a foot on the root, never an IK handle.
        if not is_joined and not (label.is_plain and score >= (_SURE if slot else 7.0)):
            return False
        if slot == 1 and score < _SURE and step and not joined[0]:
            return False  # two bones that are both just `leg` may be of two legs
        if slot == 1 and (score < _SURE or not is_joined) and places.is_bypassed(rest, chain):
            return False
        if slot == 2 and score < 5.0 and not places.ends_a_limb(rest, chain):
            return False
    return not joints or any(rest.labels[joint].part for joint in joints)
