"""Hips, spine, neck and head, found from where the limbs meet."""

from collections.abc import Sequence
from itertools import pairwise

from iktools.maths import vectors
from iktools.rig.roles.labels import TRUNK_PARTS
from iktools.rig.roles.shape import COINCIDENT, Found, RestShape, limbs_of, roots_of
from iktools.rig.skeleton import NO_PARENT


def trunk_roles(rest: RestShape, bones: Sequence[int], found: Found) -> dict[str, int]:
    """The centre roles that go with the limbs in `found`. Those that it has already are kept."""
    trunk = _Trunk(rest, bones, found)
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
    def __init__(self, rest: RestShape, bones: Sequence[int], found: Found) -> None:
        self.rest, self.skeleton, self.labels = rest, rest.skeleton, rest.labels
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
        self.foot = found.get("leftfoot")
        limbs = [limb[0] for kind in ("arm", "leg") for limb in limbs_of(found, kind)]
        # Half a body has the ends of its spine in place of the limbs that it lacks.
        column = [bone for part in TRUNK_PARTS[:3] for bone in self.named[part]] or limbs
        top, self.base = (
            rest.centre(self.arms or column[-1:]),
            rest.centre(self.legs or column[:1]),
        )
        self.length = float(vectors.length(top - self.base))
        self.heights = ((rest.points - self.base) @ vectors.unit(top - self.base)).tolist()

    def _meeting(self, roots: Sequence[int]) -> int:
        """Where limbs meet the trunk, or NO_PARENT."""
        joint = self.rest.fork(roots)
        while joint != NO_PARENT and self.labels[joint].side:
            joint = self.skeleton.parents[joint]
        return joint

    def _gap(self, joint: int) -> float:
        """A joint's distance from the point between the thighs."""
        return float(vectors.length(self.rest.points[joint] - self.base))

    def hips(self) -> int | None:
        """The hips: preferably a bone that carries both the legs and the spine."""
        named = self.named["hips"]
        if not self.legs:
            return next(iter(named), None)
        forks = (
            self._meeting(self.legs + (self.arms or self.named["spine"][-1:])),
            self._meeting(self.legs),
        )
        lines = [self.skeleton.lineage(fork)[::-1] for fork in forks]
        for line in lines:
            if carrying := set(named).intersection(line):
                return max(carrying)
        near = 0.5 * max(self.length, self.rest.distance(self.legs[0], self.legs[-1]))
        for line in lines:
            if close := [it for it in line[:2] if it in self.free and self._gap(it) <= near]:
                # A Biped's thighs hang from its first spine bone, above the pelvis.
                return close[-1] if self._gap(close[-1]) < 0.45 * self._gap(close[0]) else close[0]
        unplaced = (it for it in self.named["spine"] or self.named[""] if self._gap(it) <= near)
        loose = named or [it for it in unplaced if self.rest.children[it]]
        # A robot's thighs may hang well below the bone that carries them.
        high = (
            it for it in forks if it in self.free and 0.0 < self.heights[it] < 0.7 * self.length
        )
        return min(loose, key=self._gap, default=next(high, None))

    def head(self) -> int | None:
        labels, carried = self.labels, set(self.rest.subtree(self.chest))

        def doubts(joint: int) -> tuple[bool, int, bool]:
            return joint not in carried, labels[joint].strange_words, not self._is_on_a_neck(joint)

        named = min(self.named["head"], key=doubts, default=None)
        if not self.arms:
            return named
        # With more to its name than the arms have, it may be a `head_cheek` or a `HeadLamp`.
        if named is not None and labels[named].strange_words <= labels[self.arms[0]].strange_words:
            return named
        line = [it for it in self._way_up() if self.heights[it] > 0.97 * self.length]
        if not line:
            controls = (it for it in sorted(self.free) if labels[it].part == "head")
            last_resort = next((it for it in controls if labels[it].use == "control"), None)
            return last_resort if named is None else named
        head = self._head_of(line)
        if named is not None and not (
            self._is_a_face(head) and self.skeleton.is_below(named, head)
        ):
            return named
        return None if self.named["neck"] == [head] else head

    def _is_a_face(self, joint: int) -> bool:
        return any(self.labels[it].part == "face" for it in self.rest.children[joint])

    def _is_on_a_neck(self, joint: int) -> bool:
        parent = self.skeleton.parent_bone(joint)
        return parent is not None and self.labels[parent].part in ("neck", "spine")

    def _way_up(self) -> list[int]:
        """The bones from the chest to the top of the head, and perhaps on into a hat."""
        rest, heights = self.rest, self.heights
        column = self.named["spine"] + self.named["neck"]
        start = max(column, key=heights.__getitem__, default=self.chest)
        if column and heights[start] < self.length and self.chest in self.free:
            start = self.chest
        shoulders = rest.centre(self.arms)
        across = vectors.unit(rest.points[self.arms[0]] - rest.points[self.arms[-1]])
        offsets = (rest.points - shoulders).T
        off_axis = vectors.reject(offsets, vectors.unit(shoulders - self.base)[:, None])
        aside = (1.5 * abs(across @ offsets) + 0.4 * vectors.length(off_axis)).tolist()
        off_the_arms = set(rest.subtree(start)).difference(
            *map(rest.subtree, self.arms), *map(self.skeleton.lineage, self.arms)
        )
        usable = {it for it in off_the_arms & self.free if self.labels[it].is_plain}
        top = max(sorted(usable), key=lambda it: heights[it] - aside[it], default=start)
        line = self.skeleton.lineage(top)
        above_the_chest = self.free.difference(self.skeleton.lineage(self.chest))
        return [it for it in line if it in above_the_chest and self.labels[it].is_plain]

    def _head_of(self, line: Sequence[int]) -> int:
        """The joint that the face hangs from, else the last that is not the tip of the head."""
        distance = self.rest.distance
        busiest = max(line, key=lambda joint: len(self.rest.child_bones(joint)))
        if len(self.rest.child_bones(busiest)) > 1:
            # Rigify gathers the face under one more bone, which starts where the head does.
            above = self.skeleton.parents[busiest]
            is_twin = above in line[1:] and distance(above, busiest) <= COINCIDENT * self.length
            return above if is_twin and self.labels[above].part != "neck" else busiest
        stops = [
            line[0],
            *(b for a, b in pairwise(line) if distance(a, b) > COINCIDENT * self.length),
        ]
        steps = [distance(a, b) for a, b in pairwise(stops)]
        beyond = self._joints_beyond_the_foot()
        # A rig has end markers on all its branches or on none, and the feet show which.
        if len(steps) > 1:
            longest_neck = 0.0 if beyond == 2 else 1.3 * steps[-2]
        elif beyond == 0:
            return stops[-1]
        else:  # there is no room for a neck above a joint that is well above the shoulders
            longest_neck = (
                0.25 if self.heights[stops[0]] > 1.2 * self.length else 0.45
            ) * self.length
        is_tip = steps and steps[-1] > longest_neck and not self.labels[stops[-1]].part
        return stops[-2] if is_tip else stops[-1]

    def _joints_beyond_the_foot(self) -> int | None:
        if self.foot is None:
            return None
        below = [it for it in self.rest.subtree(self.foot) if self.skeleton.is_bone[it]]
        return self.skeleton.depths[below[-1]] - self.skeleton.depths[self.foot]

    def neck(self, head: int | None) -> int | None:
        if head is None:
            return next(iter(self.named["neck"]), None)
        line = [it for it in self.skeleton.lineage(head)[:-1] if it in self.free]
        # Some rigs have no neck but a `NeckTwist`.
        twists = [it for it in line if self.labels[it].part == "neck"]
        plain = [it for it in twists if self.labels[it].is_plain]
        if named := plain or self.named["neck"] or twists:
            return next((it for it in named if it != head), None)
        below = set(self.skeleton.lineage(self.chest))
        high = (it for it in line if it not in below and self.heights[it] > 0.97 * self.length)
        return next(high, None) if self.arms else None

    def spine(self, hips: int | None, above: int | None) -> list[int]:
        """The bones after `hips`, on the way to the neck or head that is `above` them."""
        labels = self.labels
        way = self.skeleton.lineage(self.chest if above is None else self.skeleton.parents[above])
        before = set() if hips is None else set(self.skeleton.lineage(hips))
        if hips not in way:  # the hips may hang from the first bone of the spine
            before = {it for it in before if labels[it].word != "spine" or it == hips}
        way = [it for it in way if it in self.free and it not in before]
        plain = [it for it in way if labels[it].is_plain and labels[it].part in ("", "spine")]
        if any(labels[it].part for it in plain):
            plain = [it for it in plain if labels[it].part or self._is_a_vertebra(it, hips)]
        elif not any(labels[it].is_plain for it in way):
            # The limbs and head hang from controls, and the spine that deforms is its own branch.
            loose = [it for it in self.named["spine"] if it not in before and it != above]
            low = (it for it in loose if self.heights[it] < self.length)
            plain = sorted(low, key=self.heights.__getitem__)
        spine = plain or [it for it in way if labels[it].part == "spine"]
        return spine[1:] if len(spine) > 1 and self._is_a_pelvis(spine[0], hips) else spine

    def _is_a_vertebra(self, joint: int, hips: int | None) -> bool:
        """Whether an unnamed bone among named ones is more than an offset for the next."""
        beside = [] if hips is None else [hips, *self.rest.child_bones(joint)]
        gaps = [self.rest.distance(joint, other) for other in beside]
        return min(gaps, default=0.0) > COINCIDENT * self.length

    def _is_a_pelvis(self, joint: int, hips: int | None) -> bool:
        """Whether the lowest bone of a spine is a second pair of hips."""
        if hips is None or self.labels[hips].part == "hips":
            return False
        if self.labels[joint].part and self.skeleton.is_below(joint, hips):
            return False
        margin = COINCIDENT * self.length
        return bool(
            self.heights[joint]
            <= self.heights[hips] + (margin if self.labels[joint].part else -margin)
        )
