"""Where a creature's limb ends: at an end marker, where its skin does, or at a loose foot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.roles.branches import KIND_OF_PART, Branch, Mirror, part_of
from iktools.rig.roles.shape import RestShape
from iktools.rig.skeleton import NO_PARENT
from iktools.rig.skin import posed_vertices

_MOST_TRIED = 64


class RestVertices:
    """The vertices at rest, each with the joint that moves it most. There may be none."""

    def __init__(self, rest: RestShape) -> None:
        self._rest = rest
        rig, is_bone = rest.rig, rest.skeleton.is_bone
        rigid = [
            it
            for it in rig.readable_meshes
            if not it.skin and any(is_bone[joint] for joint in rest.skeleton.lineage(it.joint))
        ]
        parts = [posed_vertices(it, rig.rest_world[..., 0]) for it in (*rig.skin.meshes, *rigid)]
        self.points = np.hstack([np.zeros((3, 0)), *parts])
        leaders = rig.skin.leaders if rig.skin else np.zeros(0, int)
        self._joints = np.hstack(
            [leaders, *(np.full(it.vertices.shape[1], it.joint) for it in rigid)]
        )

    def on(self, joint: int) -> Floats:
        """(3, vertices) that `joint` and the bones below it carry."""
        return self.points.compress(np.isin(self._joints, self._rest.subtree(joint)), axis=1)

    def far_end(self, joint: int) -> Floats | None:
        """The middle of the vertices that are furthest from a bone's start."""
        points = self.on(joint)
        if not points.size:
            return None
        distances = vectors.length(points - self._rest.points[joint, :, None])
        end: Floats = points[:, distances >= 0.93 * distances.max()].mean(axis=1)
        return end


def with_ends(
    rest: RestShape, flesh: RestVertices, mirror: Mirror, branches: Sequence[Branch]
) -> list[Branch]:
    """Each branch down to its tip, and through its foot if that hangs from elsewhere."""
    ended = [_with_tip(rest, flesh, branch) for branch in branches]
    offers = [
        (gap, at, foot)
        for at, branch in enumerate(ended)
        for gap, foot in _loose_feet(rest, flesh, mirror, branch)
    ]
    feet: dict[int, int] = {}
    for _, at, foot in sorted(offers):
        if at not in feet and foot not in feet.values():
            feet[at] = foot
    for at, foot in feet.items():
        way = [foot]
        while below := rest.child_bones(way[-1]):
            way.append(max(below, key=lambda it: rest.distance(foot, it)))
        joints = [*ended[at].joints, *way]
        whole = replace(ended[at], joints=tuple(joints), points=rest.points[joints].T)
        ended[at] = _with_tip(rest, flesh, whole)
    return ended


def _with_tip(rest: RestShape, flesh: RestVertices, branch: Branch) -> Branch:
    """The tip is an end marker, else the far end of the last bone's skin, else a guess."""
    *_, before, last = branch.joints
    is_loose = not rest.skeleton.is_below(last, before)
    tip = flesh.far_end(last)
    if not is_loose and tip is None and (rest.labels[last].use or flesh.on(before).size):
        is_foot = _is_named_a_foot(rest, last) and rest.labels[last].is_plain
        return branch if is_foot else _without_marker(rest, flesh, branch)
    markers = [it for it in rest.children[last] if rest.distance(last, it) > 0.0]
    if tip is None and len(markers) == 1:
        tip = rest.points[markers[0]]
    if tip is None and not is_loose:
        guess = _continued(rest, before, last)
        height = rest.points[last, 1]  # most bodies stand on Y = 0
        is_aloft = height > 0.3 * branch.length and abs(guess[1]) < 0.7 * height
        is_named = _is_named_a_foot(rest, last)
        tip = guess if len(branch.joints) == 2 or (is_aloft and not is_named) else None
    return branch if tip is None else replace(branch, points=np.c_[branch.points, tip])


def _without_marker(rest: RestShape, flesh: RestVertices, branch: Branch) -> Branch:
    """The branch without its end marker, which may lie far beyond a short bone's skin."""
    joints, tip = branch.joints[:-1], flesh.far_end(branch.joints[-2])
    if tip is None or vectors.length(tip - rest.points[joints[-1]]) > 0.8 * branch.segments[-1]:
        return replace(branch, joints=joints)
    return replace(branch, joints=joints, points=np.c_[branch.points[:, :-1], tip])


def _is_named_a_foot(rest: RestShape, joint: int) -> bool:
    """Whether its name says foot, hand or toe. An animal's `Ankle` is often a long bone."""
    return part_of(rest, joint) in ("foot", "hand", "toe") and rest.labels[joint].word != "ankle"


def _continued(rest: RestShape, before: int, last: int) -> Floats:
    """One more segment, along the same axis of its own bone as the one before."""
    segment = rest.points[last] - rest.points[before]
    along = vectors.unit(rest.frames[:, :, last] @ (segment @ rest.frames[:, :, before]))
    tip: Floats = rest.points[last] + along * vectors.length(segment)
    return tip


def _loose_feet(
    rest: RestShape, flesh: RestVertices, mirror: Mirror, branch: Branch
) -> Iterator[tuple[float, int]]:
    """The bones that hang from the trunk or the root where this branch ends, and how far off."""
    top, last = branch.joints[0], branch.joints[-1]
    if len(branch.joints) < 2 or _is_named_a_foot(rest, last):
        return
    start, tip = rest.points[last], branch.points[:, -1]
    heading = vectors.unit(start - rest.points[branch.joints[-2]])
    has_skin, above = bool(flesh.on(top).size), [NO_PARENT, *rest.skeleton.lineage(top)]
    longest = max(map(rest.distance, branch.joints, branch.joints[1:]))
    holders = [it for joint in above[:-1] for it in rest.children[joint] if it not in above]
    for foot in [it for each in holders[:_MOST_TRIED] for it in _unheld(rest, each)]:
        way, gap = rest.points[foot] - start, float(vectors.length(rest.points[foot] - tip))
        size = float(vectors.length(way))
        if not 0.25 * longest < size < 2.5 * longest or way @ heading < -0.3 * size:
            continue
        if KIND_OF_PART.get(part_of(rest, foot), "other") == "other" or rest.sizes[foot] > 16:
            continue
        if max(rest.distance(foot, it) for it in rest.subtree(foot)) > 0.9 * longest:
            continue
        is_named = rest.labels[foot].is_plain and part_of(rest, foot) == "foot"
        if has_skin:
            is_foot = (is_named or flesh.on(foot).size > 0) and gap < 1.1 * size
        else:
            is_foot = rest.labels[foot].use != "helper" and gap < 2.0 * size
        own, its = mirror.offsets(rest.points[[last, foot]].T)
        if is_foot and own * its >= 0.3 * own * own:
            yield gap + size, foot


def _unheld(rest: RestShape, joint: int) -> list[int]:
    """A bone, and its children if it may only be there to hold them."""
    below = rest.child_bones(joint)[:_MOST_TRIED]
    is_holder = not rest.skeleton.is_bone[joint] or (
        len(below) > 1 and not rest.labels[joint].is_plain
    )
    own = [joint] if rest.skeleton.is_bone[joint] else []
    return own + below if is_holder else own
