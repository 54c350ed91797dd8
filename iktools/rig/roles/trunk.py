"""Hips, spine, neck and head, found from where the limbs meet."""

from collections.abc import Sequence
from itertools import pairwise

from iktools.maths import vectors
from iktools.rig.roles.figure import Figure, Found, limbs_of, roots_of
from iktools.rig.roles.labels import TRUNK_PARTS
from iktools.rig.roles.proportions import COINCIDENT
from iktools.rig.skeleton import NO_PARENT


def trunk_roles(figure: Figure, bones: Sequence[int], found: Found) -> dict[str, int]:
    """The centre roles that go with the limbs in `found`. Those that it has already are kept."""
    trunk = _Trunk(figure, bones, found)
    hips = found["hips"] if "hips" in found else trunk.hips()
    head = found["head"] if "head" in found else trunk.head()
    neck = found["neck"] if "neck" in found else trunk.neck(head)
    spine = trunk.spine(hips, neck if neck is not None else head)
    roles = {"hips": hips, "neck": neck, "head": head}
    if "spine" in found:
        spine = [found["spine"], *(it for it in spine if it > found["spine"])]
    if len(spine) > 3:
        spine = [spine[0], spine[len(spine) // 2], spine[-1]]
    roles |= zip(("spine", "spine1", "spine2"), spine, strict=False)
    return {role: joint for role, joint in roles.items() if joint is not None}


class _Trunk:
    def __init__(self, figure: Figure, bones: Sequence[int], found: Found) -> None:
        self.figure, self.skeleton, self.labels = figure, figure.skeleton, figure.labels
        self.arms, self.legs = roots_of(found, "arm"), roots_of(found, "leg")
        taken = set(found.values())
        self.free = {
            bone
            for bone in bones
            if self.labels[bone].part in ("", *TRUNK_PARTS) and not self.labels[bone].side
        } - taken
        self.named: dict[str, list[int]] = {part: [] for part in ("", *TRUNK_PARTS)}
        for bone in bones:
            if bone in self.free and self.labels[bone].is_plain:
                self.named[self.labels[bone].part].append(bone)
        self.chest = self._meeting(self.arms)
        limbs = [limb[0] for kind in ("arm", "leg") for limb in limbs_of(found, kind)]
        # Half a body has the ends of its spine in place of the limbs that it lacks.
        column = [bone for part in TRUNK_PARTS[:3] for bone in self.named[part]] or limbs
        top, self.base = (
            figure.centre(self.arms or column[-1:]),
            figure.centre(self.legs or column[:1]),
        )
        self.length = float(vectors.length(top - self.base))
        self.heights = ((figure.points - self.base) @ vectors.unit(top - self.base)).tolist()

    def _meeting(self, roots: Sequence[int]) -> int:
        """Where limbs meet the trunk, or NO_PARENT."""
        joint = self.figure.fork(roots)
        while joint != NO_PARENT and self.labels[joint].side:
            joint = self.skeleton.parents[joint]
        return joint

    def _gap(self, joint: int) -> float:
        """From between the thighs."""
        return float(vectors.length(self.figure.points[joint] - self.base))

    def hips(self) -> int | None:
        """For choice, a bone that carries both the legs and the spine."""
        named = self.named["hips"]
        if not self.legs:
            return next(iter(named), None)
        forks = self._meeting(self.legs + self.arms), self._meeting(self.legs)
        lines = [self.skeleton.lineage(fork)[::-1] for fork in forks]
        for line in lines:
            if carrying := set(named).intersection(line):
                return max(carrying)
        near = 0.5 * max(self.length, self.figure.distance(self.legs[0], self.legs[-1]))
        for line in lines:
            if close := [it for it in line[:2] if it in self.free and self._gap(it) <= near]:
                # A Biped's thighs hang from its first spine bone, above the pelvis.
                return close[-1] if self._gap(close[-1]) < 0.3 * self._gap(close[0]) else close[0]
        loose = named or [it for it in self.named["spine"] if self._gap(it) <= near]
        return min(loose, key=self._gap, default=None)

    def head(self) -> int | None:
        if named := self.named["head"]:
            carried = set(self.figure.subtree(self.chest))
            return min(
                named,
                key=lambda it: (
                    it not in carried,
                    self.labels[it].strange_words,
                    not self._is_on_a_neck(it),
                ),
            )
        if not self.arms:
            return None
        line = [it for it in self._way_up() if self.heights[it] > 0.97 * self.length]
        return self._head_of(line) if line else None

    def _is_on_a_neck(self, joint: int) -> bool:
        parent = self.skeleton.parent_bone(joint)
        return parent is not None and self.labels[parent].part in ("neck", "spine")

    def _way_up(self) -> list[int]:
        """The bones from the chest to the top of the head, and perhaps on into a hat."""
        figure, heights = self.figure, self.heights
        column = self.named["spine"] + self.named["neck"]
        start = max(column, key=heights.__getitem__, default=self.chest)
        if column and heights[start] < self.length and self.chest in self.free:
            start = self.chest
        across = vectors.unit(figure.points[self.arms[0]] - figure.points[self.arms[-1]])
        aside = abs((figure.points - figure.centre(self.arms)) @ across).tolist()
        off_the_arms = set(figure.subtree(start)).difference(
            *map(figure.subtree, self.arms), *map(self.skeleton.lineage, self.arms)
        )
        usable = {it for it in off_the_arms & self.free if self.labels[it].is_plain}
        top = max(sorted(usable), key=lambda it: heights[it] - 2.0 * aside[it], default=start)
        line = self.skeleton.lineage(top)
        above_the_chest = set(line).difference(self.skeleton.lineage(self.chest))
        return [it for it in line if it in above_the_chest & self.free and self.labels[it].is_plain]

    def _head_of(self, line: Sequence[int]) -> int:
        """The joint that the face hangs from, else the last that is not the tip of the head."""
        busiest = max(line, key=lambda joint: len(self.figure.child_bones(joint)))
        if len(self.figure.child_bones(busiest)) > 1:
            return busiest
        distance = self.figure.distance
        stops = [
            line[0],
            *(b for a, b in pairwise(line) if distance(a, b) > COINCIDENT * self.length),
        ]
        steps = [distance(a, b) for a, b in pairwise(stops)]
        longest_neck = 1.3 * steps[-2] if len(steps) > 1 else 0.45 * self.length
        is_tip = steps and steps[-1] > longest_neck and not self.labels[stops[-1]].part
        return stops[-2] if is_tip else stops[-1]

    def neck(self, head: int | None) -> int | None:
        if head is None:
            return next(iter(self.named["neck"]), None)
        line = [it for it in self.skeleton.lineage(head)[:-1] if it in self.free]
        plain = [it for it in line if self.labels[it].is_plain]
        if named := [it for it in plain if self.labels[it].part == "neck"] or self.named["neck"]:
            return named[0]
        high = (it for it in plain if it > self.chest and self.heights[it] > 0.97 * self.length)
        return next(high, None) if self.arms else None

    def spine(self, hips: int | None, above: int | None) -> list[int]:
        """The bones after `hips`, on the way to the neck or head that is `above` them."""
        named = set(self.named["spine"])
        top = self.chest if above is None else self.skeleton.parents[above]
        way = self.skeleton.lineage(top)
        before = set() if hips is None else set(self.skeleton.lineage(hips))
        if hips is None or named.intersection(way) - before:
            return self._after_the_pelvis([it for it in way if it in named - before], hips)
        unnamed = set(self.named[""]) - before
        if plain := [it for it in way if it in unnamed]:
            return plain
        # The limbs and head hang from controls, and the spine that deforms is a branch of its own.
        loose = [it for it in self.named["spine"] if it not in before and it != above]
        low = sorted(
            (it for it in loose if self.heights[it] < self.length), key=self.heights.__getitem__
        )
        return self._after_the_pelvis(low, hips)

    def _after_the_pelvis(self, spine: list[int], hips: int | None) -> list[int]:
        """A spine that is no part of the `hips` found for the legs starts with hips of its own."""
        if hips is None or len(spine) < 2 or self.labels[hips].part == "hips":
            return spine
        is_apart = not self.skeleton.is_below(spine[0], hips)
        is_low = self.heights[spine[0]] <= self.heights[hips] + COINCIDENT * self.length
        return spine[1:] if is_apart and is_low else spine
