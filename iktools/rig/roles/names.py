"""Splitting a bone's name into words."""

import re
import unicodedata
from functools import lru_cache

from iktools.rig.roles.vocabulary import KIND_OF, WORDS

_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\dA-Za-z_]+")
_SHORT_WORDS = {"l", "r", "up", "ik", "fk"}  # other short words turn up inside anything
_LONGEST_RUN = 40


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
