"""A humanoid's small bones: its fingers, eyes and jaw, and the twist bones of its limbs."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY
from iktools.rig.roles.body import FINGERS, SIDES, Twist
from iktools.rig.roles.labels import is_twist_name, name_tokens
from iktools.rig.roles.shape import SLOTS, Found, RestShape, chain_of
from iktools.rig.roles.vocabulary import (
    END_WORDS,
    EYE_WORDS,
    FINGER_OF,
    JAW_WORDS,
    KIND_OF,
    NEAR_THE_EYE,
    PALM_WORDS,
)

_MOST_BONES_IN_A_HAND = 200


def finger_roles(rest: RestShape, found: Found) -> dict[str, int]:
    roles: dict[str, int] = {}
    for side in SIDES:
        _, forearm, hand = chain_of(found, side, "arm")
        is_handless = hand is None or (
            rest.labels[hand].word == "palm" and len(rest.children[hand]) == 1
        )
        wrist = forearm if is_handless else hand
        if wrist is None or forearm is None or rest.sizes[wrist] > _MOST_BONES_IN_A_HAND:
            continue
        chains = _finger_chains(rest, wrist, forearm)
        for finger, chain in _identify_fingers(rest, wrist, chains).items():
            bones = chain if finger == "thumb" else _from_the_knuckle(rest, wrist, chain, chains)
            roles |= {f"{side}hand{finger}{n}": it for n, it in enumerate(bones[:3], start=1)}
    return roles


def _words(rest: RestShape, joints: Sequence[int]) -> list[str]:
    return [word for joint in joints for word in name_tokens(rest.skeleton.names[joint])]


def _finger_chains(rest: RestShape, wrist: int, forearm: int) -> list[list[int]]:
    """Each finger's bones. If some are named, an unnamed chain must be as long to count."""
    labels, names = rest.labels, rest.skeleton.names

    def onward(joint: int) -> list[int]:
        parts = ("", "finger", "thumb", "hand", "palm")
        return [
            it
            for it in rest.child_bones(joint)
            if labels[it].part in parts
            and (labels[it].is_plain or (rest.children[it] and not is_twist_name(names[it])))
        ]

    chains, tops = [], onward(wrist)
    for top in tops:  # grows as it goes, where a bone of the palm carries several fingers
        chain = [top]
        while len(below := onward(chain[-1])) == 1:
            chain += below
        longest = [it for it in below if rest.sizes[it] > 1] or below
        if len(longest) == 1:
            while below := onward(chain[-1]):
                chain.append(max(below, key=rest.sizes.__getitem__))
        if len(longest) > 1:
            tops += longest
        elif plain := [it for it in chain if labels[it].is_plain]:
            chains.append(plain)
    named = [it for it in chains if any(labels[bone].part in ("finger", "thumb") for bone in it)]
    if named:
        full = max(3, *map(len, named))
        return [
            it
            for it in chains
            if it in named or len(it) == full or FINGER_OF.keys() & _words(rest, it)
        ]
    arm = rest.distance(rest.skeleton.parents[forearm], forearm) + rest.distance(forearm, wrist)
    near = [it for it in chains if rest.distance(it[0], it[-1]) < 0.6 * arm]
    jointed = [it for it in near if rest.distance(it[0], it[-1]) > 0.0]
    return jointed if 1 < len(jointed) <= len(FINGERS) else []


def _identify_fingers(
    rest: RestShape, wrist: int, chains: Sequence[list[int]]
) -> dict[str, list[int]]:
    """Name each finger by its bones' names, or else by its order from the thumb."""
    fingers: dict[str, list[int]] = {}
    unnamed = []
    for chain in sorted(chains, key=len, reverse=True):
        said = [FINGER_OF[word] for word in _words(rest, chain) if word in FINGER_OF]
        if said:
            fingers.setdefault(said[-1], chain)
        else:
            unnamed.append(chain)
    numbers = [re.search(r"finger ([0-4])", " ".join(_words(rest, it[:1]))) for it in unnamed]
    numbered = {int(found[1]): it for found, it in zip(numbers, unnamed, strict=True) if found}
    if not fingers and 0 in numbered and len(numbered) == len(unnamed):  # a Biped counts from 0
        return {FINGERS[number]: chain for number, chain in numbered.items()}
    if not fingers and len(unnamed) > 1:
        fingers["thumb"] = _thumb(rest, wrist, unnamed)
        unnamed.remove(fingers["thumb"])
    first = fingers["thumb"][:2][-1] if "thumb" in fingers else wrist
    if len(unnamed) > 1:
        knuckles = rest.points[[it[len(it) > 3] for it in unnamed]]
        along = vectors.unit(knuckles.mean(axis=0) - rest.points[wrist])
        spread = vectors.reject((knuckles - knuckles.mean(axis=0)).T, along[:, None])
        row = np.linalg.svd(spread)[0][:, 0]
        row *= np.sign((knuckles.mean(axis=0) - rest.points[first]) @ row) or 1.0
        unnamed = [unnamed[at] for at in np.argsort(knuckles @ row)]
    free = [it for it in FINGERS[1:] if it not in fingers]
    return fingers | dict(zip(free, unnamed, strict=False))


def _thumb(rest: RestShape, wrist: int, chains: Sequence[list[int]]) -> list[int]:
    """The finger that ends nearest the wrist, points most aside and stands most apart."""
    roots, tips = (rest.points[[it[end] for it in chains]].T for end in (0, -1))
    ways, reaches = vectors.unit(tips - roots), tips - rest.points[wrist, :, None]
    along = vectors.unit(reaches.sum(axis=1, keepdims=True))
    size = float(vectors.length(reaches).max()) + TINY
    apart = np.sort(vectors.length(tips[:, :, None] - tips[:, None]))[:, 1]
    aside = vectors.angle_between(ways, along)
    return chains[int(np.argmax(0.3 * aside + (apart - vectors.dot(reaches, along)) / size))]


def _from_the_knuckle(
    rest: RestShape, wrist: int, chain: list[int], chains: Sequence[list[int]]
) -> list[int]:
    """The finger's bones without its metacarpal, which lies in the palm."""
    if len(chain) < 2:
        return chain
    first, length = chain[0], rest.distance(chain[0], chain[1])
    is_named = not PALM_WORDS.isdisjoint(_words(rest, [first]))
    is_shared = any(it != chain and rest.distance(first, it[0]) < 0.05 * length for it in chains)
    is_near = rest.distance(wrist, first) < (0.9 if len(chain) > 3 else 0.5) * length
    return chain[1:] if is_named or is_shared or is_near else chain


def face_roles(rest: RestShape, bones: Sequence[int], found: Found) -> dict[str, int]:
    """The eyes and the jaw, which are found by name only."""
    if "head" not in found:
        return {}
    labels, head, roles = rest.labels, found["head"], {}
    face = [it for it in bones if labels[it].part == "face" and labels[it].is_plain]
    for role, side, words in (
        ("lefteye", "left", EYE_WORDS),
        ("righteye", "right", EYE_WORDS),
        ("jaw", "", JAW_WORDS),
    ):
        named = [
            it
            for it in face
            if labels[it].word in words
            and labels[it].side == side
            and NEAR_THE_EYE.isdisjoint(_words(rest, [it]))
        ]
        if named:
            roles[role] = min(
                named,
                key=lambda it: (not rest.skeleton.is_below(it, head), labels[it].strange_words, it),
            )
    return roles


def find_twists(rest: RestShape, found: Found) -> dict[str, tuple[Twist, ...]]:
    """The twist bones of each limb segment that has any, by role, from root to tip."""
    twists, taken = {}, set(found.values())
    for side in SIDES:
        for slots in SLOTS.values():
            for role, next_role in pairwise(side + slot for slot in slots):
                if role in found and next_role in found:
                    on_it = _twists_of(rest, found[role], found[next_role], taken)
                    taken.update(it.joint for it in on_it)
                    twists[role] = tuple(sorted(on_it, key=lambda it: it.along))
    return {role: bones for role, bones in twists.items() if bones}


def _twists_of(rest: RestShape, start: int, end: int, taken: set[int]) -> list[Twist]:
    """Bones that lie along the segment: between its joints, or named as twists, or unnamed."""
    skeleton, labels = rest.skeleton, rest.labels
    segment = rest.points[end] - rest.points[start]
    length = float(vectors.length(segment)) + TINY
    between = skeleton.lineage(end)
    near = [it for it in rest.children[skeleton.parents[start]][:32] if it not in taken]
    near += [it for it in rest.children[start] if it not in taken]
    for joint in near:  # grows as it goes
        near += [it for it in rest.children[joint] if it not in taken and len(near) < 64]
    twists = []
    for joint in filter(skeleton.is_bone.__getitem__, near):
        offset = (rest.points[joint] - rest.points[start]) / length
        along = float(offset @ segment) / length
        aside = float(vectors.length(offset - along * segment / length))
        words = _words(rest, [joint])
        is_own = skeleton.is_below(joint, start)
        if any(KIND_OF.get(it) in ("helper", "control") for it in words) or END_WORDS & {*words}:
            continue
        if is_twist_name(skeleton.names[joint]):
            fits = aside < 0.2 and -0.05 < along < (1.1 if is_own else 0.95)
        else:
            is_alike = labels[joint].part in ("", labels[start].part)
            fits = is_own and (
                joint in between or (is_alike and aside < 0.03 and 0.2 < along < 0.9)
            )
        if fits:
            twists.append(Twist(joint, min(max(along, 0.0), 1.0)))
    return twists
