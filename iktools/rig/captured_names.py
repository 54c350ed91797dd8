"""Which joints the names in a capture mean, after an engine has had its way with them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from iktools.errors import InputError
from iktools.rig.character import Character
from iktools.rig.references import fold, loose_spellings
from iktools.rig.roles import ROLES
from iktools.rig.skeleton import NO_PARENT, Skeleton

_NUMBERED = re.compile(r"(.*)_([0-9]{1,9})", re.DOTALL)


@dataclass(frozen=True)
class CapturedName:
    name: str = ""  # a bone reference
    node: int | None = None

    @property
    def label(self) -> str:
        return self.name or f"@{self.node}"


def match_captured(names: Sequence[CapturedName], character: Character) -> dict[int, int]:
    """{joint: index into `names`}. Surer kinds of match go first, and a joint is taken once."""
    found: dict[int, int] = {}
    for match in (_by_node, _by_engine_name, _by_reference):
        matched = set(found.values())
        waiting = {index: name for index, name in enumerate(names) if index not in matched}
        for index, joint in match(waiting, character) if waiting else ():
            found.setdefault(joint, index)
    return found


def _by_node(names: dict[int, CapturedName], character: Character) -> list[tuple[int, int]]:
    """A node counts unless the name beside it shows that it was numbered in another export."""
    skeleton = character.skeleton
    matches = []
    for index, captured in names.items():
        if captured.node in skeleton.joint_of_node:
            joint = skeleton.joint_of_node[captured.node]
            own = _as_three_js(skeleton.names[joint])
            given = _as_three_js(captured.name)
            if not own or not given or own in (given, _without_number(given)[0]):
                matches.append((index, joint))
    return matches


def _by_engine_name(names: dict[int, CapturedName], character: Character) -> list[tuple[int, int]]:
    """Exact names, and three.js's: it calls the nodes named "a.b" `ab`, `ab_1`, `ab_2`…"""
    skeleton = character.skeleton
    namesakes: dict[str, list[int]] = {}
    for joint in _depth_first(skeleton):
        namesakes.setdefault(_as_three_js(skeleton.names[joint]), []).append(joint)
    namesakes.pop("", None)
    claims: dict[str, list[tuple[int, int]]] = {}
    for index, captured in names.items():
        name = _as_three_js(captured.name)
        stem, number = (name, 0) if name in namesakes else _without_number(name)
        claims.setdefault(stem, []).append((number, index))
    matches: list[tuple[int, int]] = []
    for stem, claimants in claims.items():
        joints = namesakes.get(stem, [])
        if len(joints) != len(claimants):  # a capture of the bones only
            joints = [joint for joint in joints if skeleton.is_bone[joint]]
        if len(joints) == len(claimants):
            matches += zip((index for _, index in sorted(claimants)), joints, strict=True)
    return matches


def _by_reference(names: dict[int, CapturedName], character: Character) -> list[tuple[int, int]]:
    exact = set(character.skeleton.names)
    known = {*ROLES, *(spelling for name in exact for spelling in loose_spellings(name))}
    matches = []
    for index, captured in sorted(names.items(), key=lambda entry: entry[1].name not in exact):
        name = captured.name
        # A failed search looks through all bones for a hint, which is too slow to do for each.
        if name.startswith("@") or fold(name) in known or loose_spellings(name) & known:
            with suppress(InputError):
                matches.append((index, character.find(name)))
    return matches


def _as_three_js(name: str) -> str:
    return re.sub(r"[\[\].:/]", "", re.sub(r"\s", "_", name))


def _without_number(name: str) -> tuple[str, int]:
    numbered = _NUMBERED.fullmatch(name)
    return (numbered[1], int(numbered[2])) if numbered else (name, 0)


def _depth_first(skeleton: Skeleton) -> list[int]:
    order = []
    pending = [joint for joint, parent in enumerate(skeleton.parents) if parent == NO_PARENT][::-1]
    while pending:
        order.append(pending.pop())
        pending.extend(reversed(skeleton.children[order[-1]]))
    return order
