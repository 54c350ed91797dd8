"""Which bone of one rig stands for which of another: by name, by place or by capture."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from iktools.errors import InputError
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.humanoid_names import roles_of_profile
from iktools.rig.references import fold, loose_spellings
from iktools.rig.roles import ROLES
from iktools.rig.skeleton import NO_PARENT, Skeleton

Pairs = dict[int, int]
"""Source joint: target joint. No target joint occurs twice."""
_SAME_PLACE = 0.01  # of the rig's size
_NEIGHBOURS = 16  # tried on either side of a bone, so that a huge family is not quadratic
_SORTING_LINE = np.array((0.53, 0.67, 0.52))  # along no axis or plane of symmetry
_NUMBERED = re.compile(r"(.*)_([0-9]{1,9})", re.DOTALL)


def pair_by_name(source: Skeleton, target: Skeleton) -> Pairs:
    """Exact names first, then without case and punctuation, then without namespaces too."""
    if (source.names, source.parents) == (target.names, target.parents):
        return {joint: joint for joint in range(len(source))}  # also where nodes have no names
    pairs: Pairs = {}
    # Bones go first, because a mesh often has a name like a bone's.
    rounds = [(source.bones, target.bones), (range(len(source)), range(len(target)))]
    spellings: list[Callable[[str], str]] = [str, fold, _shortest_spelling]
    for (sources, targets), spelling in product(rounds, spellings):
        wanted = _grouped(source, spelling, set(sources) - pairs.keys())
        offered = _grouped(target, spelling, set(targets) - set(pairs.values()))
        shared = [(joints, offered[name]) for name, joints in wanted.items() if name in offered]
        # Single names go first, so that repeated ones can be told apart by their parents.
        for joints, choices in sorted(shared, key=lambda group: len(group[0]) + len(group[1])):
            _pair_namesakes(source, joints, target, choices, pairs)
    return pairs


def _shortest_spelling(name: str) -> str:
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


@dataclass(frozen=True, eq=False)
class Layout:
    """A skeleton at rest, turned and scaled so that it can be laid over another."""

    skeleton: Skeleton
    positions: Floats  # (3, joints), in units of the rig's size
    rotations: Floats  # (4, joints)

    def child_bones(self, joint: int | None) -> list[int]:
        """The top bones are the children of None."""
        skeleton = self.skeleton
        if joint is None:
            return skeleton.top_bones
        return [child for child in skeleton.children[joint] if skeleton.is_bone[child]]


def pair_by_unique_name(old: Skeleton, new: Skeleton) -> dict[int, int]:
    """{old joint: new joint} for the names that each rig has once."""
    before, after = _unique_names(old), _unique_names(new)
    return {joint: after[name] for name, joint in before.items() if name in after}


def _unique_names(skeleton: Skeleton) -> dict[str, int]:
    counts = Counter(skeleton.names[bone] for bone in skeleton.bones)
    named = ((skeleton.names[bone], bone) for bone in skeleton.bones)
    return {name: bone for name, bone in named if name and counts[name] == 1}


def pair_by_place(
    old: Layout, new: Layout, known: Mapping[int, int], names_count: bool = True
) -> dict[int, int]:
    """`known`, and the bones that sit in the same place: on matched parents, or else anywhere."""
    matcher = _Matcher(old, new, known, names_count)
    matcher.descend([(None, None), *known.items()])
    matcher.descend(
        matcher.pair(old.skeleton.bones, new.skeleton.bones, vectors.ZERO, are_siblings=False)
    )
    return matcher.matched


class _Matcher:
    def __init__(
        self, old: Layout, new: Layout, known: Mapping[int, int], names_count: bool
    ) -> None:
        self._old, self._new, self._names_count = old, new, names_count
        self.matched = dict(known)
        self._taken = set(known.values())
        self._old_branches, self._new_branches = _branches(old), _branches(new)

    def descend(self, parents: Sequence[tuple[int | None, int | None]]) -> None:
        pending = list(parents)
        while pending:
            old, new = pending.pop()
            shift = vectors.ZERO
            if old is not None and new is not None:
                shift = self._new.positions[:, [new]] - self._old.positions[:, [old]]
            children = self._old.child_bones(old), self._new.child_bones(new)
            pending += self.pair(*children, shift, are_siblings=True)

    def pair(
        self, olds: Sequence[int], news: Sequence[int], shift: Floats, are_siblings: bool
    ) -> list[tuple[int, int]]:
        """Match the best fits first. `shift` (3, 1) is how far their parent has moved."""
        olds = [bone for bone in olds if bone not in self.matched]
        news = [bone for bone in news if bone not in self._taken]
        pairs = []
        for *_, old, new in (
            sorted(self._fits(olds, news, shift, are_siblings)) if olds and news else ()
        ):
            if old not in self.matched and new not in self._taken:
                self.matched[old] = new
                self._taken.add(new)
                pairs.append((old, new))
        return pairs

    def _fits(
        self, olds: Sequence[int], news: Sequence[int], shift: Floats, are_siblings: bool
    ) -> Iterator[tuple[bool, float, int, int]]:
        """(whether the names differ, misfit, old, new) for each pair that could be one bone."""
        along = _SORTING_LINE @ self._new.positions[:, news]
        ordered, along = np.array(news)[along.argsort(kind="stable")], np.sort(along)
        for old in olds:
            place = self._old.positions[:, [old]] + shift
            middle = int(along.searchsorted(_SORTING_LINE @ place[:, 0]))
            near = ordered[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]
            apart = vectors.length(self._new.positions[:, near] - place)
            branches = np.abs(self._new_branches[:, near] - self._old_branches[:, [old]])
            turns = quaternions.relative(
                self._old.rotations[:, [old]], self._new.rotations[:, near]
            )
            misfits = apart + 0.1 * branches.sum(axis=0) + 0.01 * quaternions.angle(turns)
            alike = (branches[3] == 0.0) & (self._old_branches[3, old] > 1)
            name = self._old.skeleton.names[old]
            for row, new in enumerate(near.tolist()):
                namesake = self._names_count and name == self._new.skeleton.names[new]
                if apart[row] < _SAME_PLACE or (are_siblings and (namesake or alike[row])):
                    yield not namesake, float(misfits[row]), old, new


def _branches(layout: Layout) -> Floats:
    """(4, joints): the offset to the centre of each subtree's bones, and their number."""
    skeleton = layout.skeleton
    sums = np.vstack((layout.positions, np.ones(len(skeleton))))
    for bone in reversed(skeleton.bones):
        if (parent := skeleton.parent_bone(bone)) is not None:
            sums[:, parent] += sums[:, bone]
    return np.vstack((sums[:3] / sums[3] - layout.positions, sums[3]))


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
    for match in (_by_node, _by_bone_map, _by_engine_name, _by_reference):
        matched = set(found.values())
        waiting = {index: name for index, name in enumerate(names) if index not in matched}
        for index, joint in match(waiting, character) if waiting else ():
            found.setdefault(joint, index)
    return found


def _by_node(names: dict[int, CapturedName], character: Character) -> list[tuple[int, int]]:
    """Match by node index, unless the name shows that the index is from another export."""
    skeleton = character.skeleton
    matches = []
    for index, captured in names.items():
        if numbered := re.fullmatch("Node_([0-9]{1,6})", captured.name):  # Blender's, for no name
            joint = skeleton.joint_of_node.get(int(numbered[1]))
            if joint is not None and not skeleton.names[joint]:
                matches.append((index, joint))
                continue
        if captured.node in skeleton.joint_of_node:
            joint = skeleton.joint_of_node[captured.node]
            own = _as_three_js(skeleton.names[joint])
            given = _as_three_js(captured.name)
            if not own or not given or own in (given, _without_number(given)[0]):
                matches.append((index, joint))
    return matches


def _by_bone_map(names: dict[int, CapturedName], character: Character) -> list[tuple[int, int]]:
    """Godot's bone map renames bones after their roles, and may give one another's old name."""
    given = {captured.name: index for index, captured in names.items()}
    if "LeftUpperLeg" not in given or "LeftUpperLeg" in character.skeleton.names:
        return []
    roles = roles_of_profile({name: name for name in given})
    joints = character.role_joints
    return [(given[name], joints[role]) for role, name in roles.items() if role in joints]


def _by_engine_name(names: dict[int, CapturedName], character: Character) -> list[tuple[int, int]]:
    """Exact names, and three.js's: it calls the nodes named "a.b" `ab`, `ab_1`, `ab_2`…"""
    skeleton = character.skeleton
    namesakes: dict[str, list[int]] = {}
    for joint in skeleton.depth_first:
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
