"""Limbs from names: the root, middle and tip that best fit both the words and the hierarchy."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product

from iktools.rig.roles.body import SIDES
from iktools.rig.roles.shape import (
    Chain,
    Found,
    RestShape,
    chain_of,
    is_fan,
    joints_of,
    limb_fit,
    roles_of,
)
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
_MOST_SIBLINGS = 16
_SOUNDER = 1.25  # how much better than its twin a limb must fit to be the model for it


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
            chain = _read_like_other_side(
                rest, chains[other], pools[other], pools[side], kind, fixed[side]
            )
        if not joints_of(fixed[side]):
            chain = _like_its_twin(rest, usable, chain, chains[other])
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
    named = [it for it in named if labels[it].part not in middle or not _is_a_cap(rest, it)]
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


def _read_like_other_side(
    rest: RestShape,
    model: Chain,
    passed: Sequence[int],
    pool: Sequence[int],
    kind: str,
    fixed: Chain,
) -> Chain:
    """Read a limb like its `model` on the other side, which was chosen from among `passed`.

    With `LeftArm` missing, only the right side shows that `LeftShoulder` is not the upper arm.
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
            if _continues_its_parent(rest, joint):  # `thigh.001` may be a shin never renamed
                scores[joint] = 0.0
            if by_part.keys() & ("forearm", "shin") and _is_named_for_its_end(rest, joint):
                scores[joint] = 5.0
            continue
        score = by_part.get(label.part, _UNNAMED)
        if score == _SURE and _continues_its_parent(rest, joint):
            score -= 3.0
        if label.part in ("hand", "foot") and _is_beside_the_tip(rest, joint):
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
        if slot == 1 and (score < _SURE or not is_joined) and _is_bypassed(rest, chain):
            return False
        if slot == 2 and score < 5.0 and not _ends_a_limb(rest, chain):
            return False
    return not joints or any(rest.labels[joint].part for joint in joints)


def _is_a_cap(rest: RestShape, joint: int) -> bool:
    """Whether an `Elbow` or a `Knee` only sits on the joint at which the limb goes on."""
    parent, labels = rest.skeleton.parent_bone(joint), rest.labels
    if parent is None or rest.child_bones(joint):
        return False
    length = rest.distance(parent, joint)
    return any(
        labels[other].is_plain
        and not labels[other].part
        and rest.distance(joint, other) < 0.1 * length
        and any(rest.distance(other, it) > 0.5 * length for it in rest.child_bones(other))
        for other in rest.child_bones(parent)
    )


def _continues_its_parent(rest: RestShape, joint: int) -> bool:
    """Whether a bone only continues its parent, as `forearm.001` does `forearm`."""
    parent = rest.skeleton.parent_bone(joint)
    if parent is None:
        return False
    above, label = rest.labels[parent], rest.labels[joint]
    return above == label._replace(strange_words=min(above.strange_words, label.strange_words))


def _is_beside_the_tip(rest: RestShape, joint: int) -> bool:
    """Whether it is a skinning helper, such as a `Wrist` that is the `Hand`'s sibling."""
    labels, label = rest.labels, rest.labels[joint]
    siblings = rest.children[rest.skeleton.parents[joint]][:_MOST_SIBLINGS]
    return label.word != label.part and any(
        labels[it].word == labels[it].part == label.part and labels[it].is_plain for it in siblings
    )


def _is_named_for_its_end(rest: RestShape, joint: int) -> bool:
    """Whether a `Wrist` or an `Ankle` is the whole long bone that leads to the hand or foot."""
    labels, parent = rest.labels, rest.skeleton.parent_bone(joint)
    return labels[joint].part in ("hand", "foot") and any(
        labels[child].part in (labels[joint].part, "palm")
        and labels[child].word != labels[joint].word
        and _ends_a_limb(rest, (parent, joint, child))
        for child in rest.children[joint]
    )


def _is_bypassed(rest: RestShape, chain: Chain) -> bool:
    """Whether the way from root to tip misses the middle, as it does a pole called `Knee`."""
    root, middle, tip = chain
    if root is None or middle is None or tip is None:
        return False
    return rest.skeleton.is_below(tip, root) and not rest.skeleton.is_below(tip, middle)


def _ends_a_limb(rest: RestShape, chain: Chain) -> bool:
    """Whether a tip that is not named as one lies where one would, and is no finger."""
    root, middle, tip = chain
    if root is None or middle is None or tip is None:
        return False
    upper, lower = rest.distance(root, middle), rest.distance(middle, tip)
    is_finger = not rest.labels[tip].part and is_fan(rest, middle)
    return 0.55 * upper <= lower <= 2.2 * upper and not is_finger


def _like_its_twin(rest: RestShape, bones: Sequence[int], chain: Chain, model: Chain) -> Chain:
    """`chain`, or if `model` on the other side is much sounder, the bones named like those.

    Proportions cannot tell `leg3` from the rest once it has collapsed or come off.
    """
    own = joints_of(chain)
    if not own or _soundness(rest, model) <= _SOUNDER * _soundness(rest, chain):
        return chain
    labels, joints = rest.labels, joints_of(model)
    side, start = labels[own[0]].side, rest.fork([max(own), joints[0]])
    if start == NO_PARENT or side == labels[joints[0]].side:
        return chain
    twins = []
    for joint in joints:
        theirs, ours = (
            sorted(
                (bone for bone in bones if labels[bone] == label),
                key=lambda bone: (rest.distance(start, bone), bone),
            )
            for label in (labels[joint], labels[joint]._replace(side=side))
        )
        if len(ours) != len(theirs) or joint not in theirs:
            return chain
        twins.append(ours[theirs.index(joint)])
    return tuple(twins) if rest.skeleton.is_below(twins[1], twins[0]) else chain


def _soundness(rest: RestShape, chain: Chain) -> float:
    joints = joints_of(chain)
    is_whole = len(joints) == 3 and all(map(rest.skeleton.is_below, joints[1:], joints))
    return limb_fit(rest, chain) if is_whole else 0.0
