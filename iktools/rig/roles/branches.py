"""The branches of a skeleton that could be a creature's limbs, and the plane that mirrors them.

Points are (3,), in the rest pose.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats, quantile
from iktools.rig.roles.body import SIDES
from iktools.rig.roles.labels import TRUNK_PARTS, name_tokens
from iktools.rig.roles.shape import COINCIDENT, RestShape
from iktools.rig.roles.vocabulary import END_WORDS, KIND_OF, PART_OF

KIND_OF_PART = (
    dict.fromkeys(("thigh", "leg", "shin", "foot", "heel", "toe"), "leg")
    | dict.fromkeys(("upperarm", "arm", "forearm", "hand", "palm"), "arm")
    | dict.fromkeys(("", "collar", "shoulder", "hip"), "")
)
_MOST_JOINTS = 20
_MOST_BRANCHES = 120
_MOST_MIRRORED_JOINTS = 150
_LONGEST_TWIG = 0.55  # of a limb: with a longer branch on it, it is a part of the trunk


@dataclass(frozen=True, eq=False)
class Branch:
    joints: tuple[int, ...]  # from the trunk outwards, no two in one place
    points: Floats  # (3, points): the joints, then the tip of the last bone if that is known
    kind: str  # what its names call it: "leg", "arm", "other" or nothing
    word: str  # the word that says so

    @cached_property
    def segments(self) -> Floats:
        return vectors.length(np.diff(self.points))

    @property
    def length(self) -> float:
        return float(self.segments.sum())


def part_of(rest: RestShape, joint: int) -> str:
    """The body part that a limb bone's name says. `Pelvis.L` counts as the leg's collar bone."""
    label = rest.labels[joint]
    said = PART_OF.get(label.word.rpartition(" ")[2], "")
    if label.word in ("mesh", "geo"):  # a rigid body's parts are all meshes
        return ""
    if said in TRUNK_PARTS or label.part in TRUNK_PARTS:
        return "collar" if label.side and said else ""
    return said and label.part


def find_branches(rest: RestShape) -> list[Branch]:
    """The longest path down from each fork, if nothing large hangs from it. Longest first."""
    skeleton = rest.skeleton
    reach = dict.fromkeys(_body_bones(rest), 0.0)
    onward: dict[int, int] = {}
    for bone in sorted(reach, reverse=True):
        parent = skeleton.parents[bone]
        if parent in reach and (far := reach[bone] + rest.distance(parent, bone)) > reach[parent]:
            reach[parent], onward[parent] = far, bone
    children = {bone: [it for it in rest.children[bone] if it in reach] for bone in reach}
    branches = []
    for top in sorted(onward, key=reach.__getitem__, reverse=True):
        if len(children.get(skeleton.parents[top], ())) == 1:
            continue
        way = [top]
        while way[-1] in onward and len(way) <= _MOST_JOINTS:
            way.append(onward[way[-1]])
        twigs = (
            reach[it] + rest.distance(bone, it)
            for bone in way
            for it in children[bone]
            if it not in way
        )
        if len(way) <= _MOST_JOINTS and max(twigs, default=0.0) < _LONGEST_TWIG * reach[top]:
            branches.append(_branch(rest, way, COINCIDENT * reach[top]))
    return branches[:_MOST_BRANCHES]


def _body_bones(rest: RestShape) -> set[int]:
    """All bones but controls and poles. One that bends a limb is kept, whatever its name."""
    labels, bones = rest.labels, rest.skeleton.bones
    kept = {bone for bone in bones if _is_body_part(rest, bone)}
    controls = [it for it in bones if it not in kept and KIND_OF_PART.get(labels[it].part)]
    if controls and rest.rig.skin:
        kept.update(it for it in controls if rest.rig.skin.deforms[it])
    for bone in reversed(bones):  # a `pivot` or a `part`
        if labels[bone].use == "helper" and not kept.isdisjoint(rest.children[bone]):
            kept.add(bone)
    return kept


def _is_body_part(rest: RestShape, bone: int) -> bool:
    """Whether a bone is a part of the body, and no control or pole."""
    if rest.labels[bone].use != "helper":
        return rest.labels[bone].is_plain
    words = name_tokens(rest.skeleton.names[bone])
    return all(KIND_OF.get(it) not in ("helper", "control") or it in END_WORDS for it in words)


def _branch(rest: RestShape, way: Sequence[int], least: float) -> Branch:
    joints = [a for a, b in pairwise(way) if rest.distance(a, b) > least]
    joints.append(way[way.index(joints[-1]) + 1])
    named = [it for it in way if KIND_OF_PART.get(part_of(rest, it), "other")]
    kind = KIND_OF_PART.get(part_of(rest, named[0]), "other") if named else ""
    words = {word for it in way[:2] for word in name_tokens(rest.skeleton.names[it])}
    if any(part_of(rest, it) == "wing" for it in way) or (kind != "leg" and "claw" in words):
        kind = "other"
    word = rest.labels[named[0]].word if named else ""
    return Branch(tuple(joints), rest.points[joints].T, kind, word)


def are_alike(a: Branch, b: Branch, within: float = 0.15) -> bool:
    """Whether two branches have the same lengths, which no pose changes."""
    if len(a.segments) != len(b.segments) or not set(a.joints).isdisjoint(b.joints):
        return False
    slack = within * (np.maximum(a.segments, b.segments) + 0.1 * a.length)
    return bool((abs(a.segments - b.segments) <= slack).all())


class Mirror:
    """A body's plane of symmetry, whose normal is `across`."""

    def __init__(self, rest: RestShape, across: Floats) -> None:
        self.across, self._middle = across, quantile(rest.bone_points @ across)

    def offsets(self, points: Floats) -> Floats:
        """How far `points` (3, n) are to the side."""
        aside: Floats = self.across @ points - self._middle
        return aside

    def images(self, points: Floats) -> Floats:
        return points - 2.0 * self.across[:, None] * self.offsets(points)

    def pairs(self, a: Branch, b: Branch) -> bool:
        """Whether two branches start at the same place on opposite sides."""
        if vectors.length(self.images(a.points[:, :1]) - b.points[:, :1])[0] > 0.35 * a.length:
            return False
        one, other = (float(self.offsets(it.points[:, :3]).mean()) for it in (a, b))
        return one * other < 0.0 and min(abs(one), abs(other)) > COINCIDENT * a.length


def find_mirror(rest: RestShape, branches: Sequence[Branch]) -> Mirror:
    """The plane that mirrors the body best, among those that its side names allow."""
    alike = [(a, b) for a, b in combinations(branches[:12], 2) if are_alike(a, b)]
    lines = [*np.eye(3), *(vectors.unit(a.points[:, 1] - b.points[:, 1]) for a, b in alike)]
    left, right = (
        [it.joints[1] for it in branches if rest.labels[it.joints[1]].side == side]
        for side in SIDES
    )
    if left and right:
        named = vectors.unit(rest.centre(left) - rest.centre(right))
        lines = [it for it in (*lines, named) if abs(it @ named) > 0.8] or lines
    points = rest.bone_points[:_MOST_MIRRORED_JOINTS].T
    size = vectors.extent(points) + TINY

    def asymmetry(mirror: Mirror) -> float:
        gaps = vectors.length(mirror.images(points)[:, :, None] - points[:, None]).min(axis=1)
        paired = sum(mirror.pairs(a, b) for a, b in alike)
        doubt = 0.7 if abs(mirror.across).max() > 0.9999 else 1.0  # most bodies face an axis
        # A robot is alike at both ends too, but its hips are further from its shoulders.
        width = sum(abs(mirror.offsets(it.points[:, :1])[0]) for pair in alike for it in pair)
        doubt *= 1.0 + 4.0 * width / (size * 2 * len(alike) + TINY)
        return round((float(gaps.mean()) / size + 0.01) * doubt / (0.1 + paired), 6)

    return min((Mirror(rest, it) for it in lines[:16] if it.any()), key=asymmetry)
