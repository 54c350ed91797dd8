"""Turning a bone reference, as a user typed it, into a joint."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from iktools.errors import InputError, listed, quoted, unknown
from iktools.rig.roles import ROLES
from iktools.rig.skeleton import Skeleton


def fold(name: str) -> str:
    """`name` without case and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def loose_spellings(name: str) -> set[str]:
    """`name` folded, with and without its namespace."""
    bare = re.split(r"[:|]", name)[-1]
    # three.js drops the colon, and Godot turns it into an underscore.
    return {fold(name), fold(bare), re.sub(r"^mixamorig\d*", "", fold(name))} - {""}


def find_role_name(text: str) -> str:
    """The role that `text` spells, in any letter case."""
    if fold(text) not in ROLES:
        raise unknown("role", text, ROLES)
    return fold(text)


class BoneIndex:
    """Resolves bone references. `roles` gives {role: joint}, and is called only when needed."""

    def __init__(self, skeleton: Skeleton, roles: Callable[[], Mapping[str, int]] = dict) -> None:
        self._skeleton = skeleton
        self._roles = roles

    def find(self, reference: str) -> int:
        """`@node`, `role:NAME`, a bone's name, a bare role, a node's name, or a loose spelling."""
        if re.fullmatch(r"@[0-9]{1,9}", reference):
            return self._node(int(reference[1:]))
        if reference[:5].casefold() == "role:":
            return self._role(find_role_name(reference[5:]))
        matches = self._by_name.get(reference, [])
        # A mesh that is called "head" must not hide the bone that has that role.
        is_bone = any(self._skeleton.is_bone[joint] for joint in matches)
        if not is_bone and fold(reference) in self._roles():
            return self._roles()[fold(reference)]
        for spelling in sorted(loose_spellings(reference), key=len, reverse=True):
            matches = matches or self._by_loose_name.get(spelling, [])
        return self._only(reference, matches)

    def _node(self, node: int) -> int:
        if node not in self._skeleton.joint_of_node:
            raise InputError(f'unknown bone "@{node}": the scene has no node {node}')
        return self._skeleton.joint_of_node[node]

    def _role(self, role: str) -> int:
        if role not in self._roles():
            raise InputError(f'no bone has the role "{role}". Name the bone, or override the role.')
        return self._roles()[role]

    def _only(self, reference: str, matches: list[int]) -> int:
        skeleton = self._skeleton
        # A mesh often shares its bone's name; an end node is the only one with its own.
        matches = [joint for joint in matches if skeleton.is_bone[joint]] or matches
        if not matches:
            raise unknown("bone", reference, [*map(skeleton.label, skeleton.bones), *self._roles()])
        if len(matches) > 1:
            choices = listed(f"@{skeleton.nodes[joint]}" for joint in matches)
            names = listed(dict.fromkeys(map(skeleton.label, matches)), "and")
            raise InputError(f"the bone {quoted(reference)} is ambiguous ({names}). Use {choices}.")
        return matches[0]

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        return self._grouped(lambda name: {name} - {""})

    @cached_property
    def _by_loose_name(self) -> dict[str, list[int]]:
        return self._grouped(loose_spellings)

    def _grouped(self, spellings: Callable[[str], set[str]]) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for joint, name in enumerate(self._skeleton.names):
            for spelling in spellings(name):
                groups.setdefault(spelling, []).append(joint)
        return groups
