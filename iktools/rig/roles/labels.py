"""What each bone's name says about it, before the hierarchy is considered."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from iktools.rig.roles.vocabulary import KIND_OF, PART_OF, PART_OF_LONE_WORD, SIDE_OF, WORDS
from iktools.rig.skeleton import NO_PARENT, Skeleton

TRUNK_PARTS = ("hips", "spine", "neck", "head")

_HALVES = {
    ("arm", "upper"): "upperarm",
    ("arm", "lower"): "forearm",
    ("leg", "upper"): "thigh",
    ("leg", "lower"): "shin",
}
# In a name with two parts the higher wins: `LegAnkle` is a foot, and `HandThumb` is no hand.
_PRECEDENCE = {"arm": 0, "leg": 0, "finger": 2, "thumb": 3} | dict.fromkeys(
    ("face", "tail", "wing", "other"), 4
)
_PART_OF_GIVEN_ROLE = {"shoulder": "collar", "arm": "upperarm", "upleg": "thigh", "leg": "shin"}
_LIMB_PARTS = {"upperarm", "arm", "forearm", "hand", "thigh", "leg", "shin", "foot"}
_SHARED_BY = 0.9
_FEWEST_TO_SHARE = 10
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")
_SHORT_WORDS = {"l", "r", "up", "ik", "fk"}  # other short words turn up inside anything
_LONGEST_RUN = 40


class Label(NamedTuple):
    side: str = ""  # "left", "right" or none
    part: str = ""  # a part of the vocabulary, or none
    word: str = ""  # what named the part
    use: str = ""  # "helper" (never a role), "control" (a last resort), "deform" or none
    strange_words: int = 0

    @property
    def is_plain(self) -> bool:
        return self.use not in ("helper", "control")


def read_labels(skeleton: Skeleton, given: Mapping[str, int]) -> list[Label]:
    """A label for each joint. The limb roles in `given` stand in for their joints' names."""
    words = [
        tuple(token for token in name_tokens(name) if not token.isdigit()) if is_bone else ()
        for name, is_bone in zip(skeleton.names, skeleton.is_bone, strict=True)
    ]
    words = _with_one_side(words)
    shared = _shared_words(words)
    known = {each: _label([word for word in each if word not in shared]) for each in set(words)}
    if len({label.part for label in known.values() if label.use == "deform"} & _LIMB_PARTS) > 2:
        # Where the bones that deform say so, the rest are there to drive them.
        known = {each: it._replace(use=it.use or "control") for each, it in known.items()}
    labels = [known[each] for each in words]
    for joint in _above_both_sides(labels, skeleton.parents):
        labels[joint] = _label(
            [it for it in words[joint] if it not in shared and it not in SIDE_OF]
        )
    labels = _in_context(labels, words, skeleton)
    for role, joint in given.items():
        part = role.removeprefix("left").removeprefix("right")
        if part != role:
            labels[joint] = Label(role.removesuffix(part), _PART_OF_GIVEN_ROLE.get(part, part))
    return _with_inherited_sides(labels, skeleton.parents)


def _with_one_side(names: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Where most names end with their side, drop false ones such as the L of `LArm_R`."""
    worded = [name for name in names if name]
    if sum((name[-1] in SIDE_OF) - (name[0] in SIDE_OF) for name in worded) <= 0:
        return names
    return [
        (*(it for it in name[:-1] if it != "l"), name[-1])
        if "arm" in name and name[-1] in SIDE_OF
        else name
        for name in names
    ]


def _shared_words(words: Sequence[tuple[str, ...]]) -> set[str]:
    """Words that tell no bone from another: the character's name, or `ctrl` on every limb."""
    limbs = [each for each in words if any(PART_OF.get(word) in _LIMB_PARTS for word in each)]
    marks = {word for word in _in_most(limbs) if KIND_OF.get(word) in ("helper", "control")}
    return marks | _in_most([each for each in words if each])


def _in_most(names: Sequence[tuple[str, ...]]) -> set[str]:
    counts = Counter(word for name in names for word in set(name))
    least = max(_FEWEST_TO_SHARE, _SHARED_BY * len(names))
    return {word for word, count in counts.items() if count >= least}


def _label(words: Sequence[str]) -> Label:
    sides = [word for word in words if word in SIDE_OF]
    side = SIDE_OF[max(sides, key=len)] if sides else ""
    kinds = {KIND_OF[word]: word for word in words if word in KIND_OF}
    part, word = _part(words)
    for half in kinds.keys() & ("upper", "lower"):
        if (part, half) in _HALVES:
            part, word = _HALVES[part, half], f"{kinds[half]} {word}"
    if part in ("hip", "hips"):
        part = "hip" if side else "hips"
    elif side and part in TRUNK_PARTS:
        part = "other"
    elif part == "hand" and not {"middle", "mid"}.isdisjoint(words):
        part = "finger"
    is_helper = "twist" in kinds or "helper" in kinds or (part == "head" and "top" in words)
    use = "helper" if is_helper else next((it for it in ("control", "deform") if it in kinds), "")
    return Label(side, part, word, use, sum(word not in WORDS for word in words))


def _part(words: Sequence[str]) -> tuple[str, str]:
    parts = [(PART_OF[word], word) for word in reversed(words) if word in PART_OF]
    if parts:
        return max(parts, key=lambda found: _PRECEDENCE.get(found[0], 1))
    lone = ((PART_OF_LONE_WORD[word], word) for word in words if word in PART_OF_LONE_WORD)
    return next(lone, ("", ""))


def _in_context(
    labels: list[Label], words: Sequence[tuple[str, ...]], skeleton: Skeleton
) -> list[Label]:
    """Correct the labels that the bones below them contradict."""
    for joint, parent in enumerate(skeleton.parents):
        label = labels[joint]
        if parent == NO_PARENT or not label.part or not label.is_plain:
            continue
        if "end" in words[parent]:  # an `arm_end` with fingers on it is no end marker
            labels[parent] = labels[parent]._replace(use=label.use)
        if label.part == "shin" and not label.side and PART_OF.get(labels[parent].word) == "hip":
            labels[parent] = labels[parent]._replace(part="hip")  # its side was not understood
        if label.part in ("hand", "foot") and labels[parent].use == "helper":
            for bone in _limb_of_twists(labels, words, skeleton.lineage(parent)):
                labels[bone] = labels[bone]._replace(use=label.use)
    head = next((it for it, label in enumerate(labels) if label.part == "head"), NO_PARENT)
    for joint in skeleton.lineage(head):  # is trunk, even if it is called `Bust` or `Main`
        if labels[joint].part in ("face", "other", "hand") and not labels[joint].side:
            labels[joint] = labels[joint]._replace(part="", word="")
    return labels


def _limb_of_twists(
    labels: Sequence[Label], words: Sequence[tuple[str, ...]], line: Sequence[int]
) -> list[int]:
    """The twist bones on the way to a hand or foot, if the limb has no others."""
    if any(labels[it].part in _LIMB_PARTS and labels[it].is_plain for it in line):
        return []
    twists = [it for it in line if "twist" in map(KIND_OF.get, words[it])]
    return twists if any(labels[it].part in ("upperarm", "arm", "thigh") for it in twists) else []


def _above_both_sides(labels: Sequence[Label], parents: Sequence[int]) -> list[int]:
    """Bones that seem to have a side but carry limbs of both, as the vertebra `L5` does."""
    carried: dict[int, set[str]] = {}
    for joint in reversed(range(len(labels))):
        label = labels[joint]
        if label.side and label.part in _LIMB_PARTS and label.is_plain:
            carried.setdefault(joint, set()).add(label.side)
        if joint in carried:
            carried.setdefault(parents[joint], set()).update(carried[joint])
    both = (joint for joint, sides in carried.items() if len(sides) > 1 and joint != NO_PARENT)
    return [joint for joint in both if labels[joint].side and labels[joint].part not in _LIMB_PARTS]


def _with_inherited_sides(labels: list[Label], parents: Sequence[int]) -> list[Label]:
    for joint, parent in enumerate(parents):
        label = labels[joint]
        if parent == NO_PARENT or label.side or label.part in TRUNK_PARTS:
            continue
        if labels[parent].side:
            labels[joint] = label._replace(side=labels[parent].side)
    return labels


def name_tokens(name: str) -> tuple[str, ...]:
    """The lower-case words and numbers of a name, without its namespace.

    `mixamorig:LeftUpLeg2` and `leftupleg_2` both start with "left" and end with "2".
    """
    if not name.isascii():
        name = _without_accents(name)
    pieces = name.replace("|", ":").split(":")
    own = next((piece for piece in reversed(pieces) if piece.strip(" _0123456789")), name)
    return tuple(word for token in _TOKEN.findall(own) for word in _words_in(token.lower()))


def is_twist_name(name: str) -> bool:
    return any(KIND_OF.get(word) == "twist" for word in name_tokens(name))


def _without_accents(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    return unicodedata.normalize("NFC", "".join(c for c in letters if not "\u0300" <= c < "\u0370"))


@lru_cache(maxsize=4096)
def _words_in(token: str) -> tuple[str, ...]:
    """`lthigh` as two words. A token stays whole unless all of it is understood."""
    if token in WORDS or token.isdigit() or len(token) > _LONGEST_RUN:
        return (token,)
    splits: dict[int, tuple[str, ...]] = {len(token): ()}  # the fewest words from each letter on
    for start in reversed(range(len(token))):
        ways = [
            (token[start:end], *rest) for end, rest in splits.items() if _fits(token[start:end])
        ]
        if ways:
            splits[start] = min(ways, key=len)
    if 0 in splits:
        return splits[0]
    for start, words in splits.items():
        if len(words) > 1 and words[0] in ("left", "right"):  # after a prefix: mixamorigleftarm
            return (token[:start], *words)
    return (token,)


def _fits(word: str) -> bool:
    if word not in WORDS:
        return False
    return len(word) > 2 or word in _SHORT_WORDS or word >= "\u3000"  # one CJK sign is a word
