"""Which bone of the new rig is which of the old: by name, then by role, then by place."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats
from iktools.rig.skeleton import Skeleton

_SAME_PLACE = 0.01  # of the rig's size
_NEIGHBOURS = 16  # tried on either side of a bone, so that a huge family is not quadratic
_SORTING_LINE = np.array((0.53, 0.67, 0.52))  # along no axis or plane of symmetry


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
            return [bone for bone in skeleton.bones if skeleton.parent_bone(bone) is None]
        return [child for child in skeleton.children[joint] if skeleton.is_bone[child]]


def match_names(old: Skeleton, new: Skeleton) -> dict[int, int]:
    """{old joint: new joint} for the names that each rig has once."""
    before, after = _unique_names(old), _unique_names(new)
    return {joint: after[name] for name, joint in before.items() if name in after}


def _unique_names(skeleton: Skeleton) -> dict[str, int]:
    counts = Counter(skeleton.names[bone] for bone in skeleton.bones)
    named = ((skeleton.names[bone], bone) for bone in skeleton.bones)
    return {name: bone for name, bone in named if name and counts[name] == 1}


def match_places(
    old: Layout, new: Layout, known: Mapping[int, int], names_count: bool = True
) -> dict[int, int]:
    """`known`, and the bones that sit in the same place: on matched parents, or else anywhere."""
    matcher = _Matcher(old, new, known, names_count)
    matcher.descend([(None, None), *known.items()])
    matcher.descend(matcher.pair(old.skeleton.bones, new.skeleton.bones, vectors.ZERO, kin=False))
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
            pending += self.pair(*children, shift, kin=True)

    def pair(
        self, olds: Sequence[int], news: Sequence[int], shift: Floats, kin: bool
    ) -> list[tuple[int, int]]:
        """Match the best fits first. `shift` (3, 1) is how far their parent has moved."""
        olds = [bone for bone in olds if bone not in self.matched]
        news = [bone for bone in news if bone not in self._taken]
        pairs = []
        for *_, old, new in sorted(self._fits(olds, news, shift, kin)) if olds and news else ():
            if old not in self.matched and new not in self._taken:
                self.matched[old] = new
                self._taken.add(new)
                pairs.append((old, new))
        return pairs

    def _fits(
        self, olds: Sequence[int], news: Sequence[int], shift: Floats, kin: bool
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
                if apart[row] < _SAME_PLACE or (kin and (namesake or alike[row])):
                    yield not namesake, float(misfits[row]), old, new


def _branches(layout: Layout) -> Floats:
    """(4, joints): the centre of the bones at and below each, seen from it, and their number."""
    skeleton = layout.skeleton
    sums = np.vstack((layout.positions, np.ones(len(skeleton))))
    for bone in reversed(skeleton.bones):
        if (parent := skeleton.parent_bone(bone)) is not None:
            sums[:, parent] += sums[:, bone]
    return np.vstack((sums[:3] / sums[3] - layout.positions, sums[3]))
