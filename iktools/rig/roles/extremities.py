"""The bones at either end of a limb: the collar bone and the toes."""

from collections.abc import Sequence

from iktools.rig.roles.body import SIDES
from iktools.rig.roles.shape import Found, RestShape, chain_of, joints_of, roots_of


def extremities(rest: RestShape, bones: Sequence[int], found: Found) -> dict[str, int]:
    ends = {}
    for side in SIDES:
        if arm := joints_of(chain_of(found, side, "arm")):
            ends[side + "shoulder"] = _collar(rest, bones, arm[0], roots_of(found, "arm"))
        if side + "foot" in found:
            ends[side + "toebase"] = _toes(rest, found[side + "foot"])
    return {role: joint for role, joint in ends.items() if joint is not None}


def _collar(rest: RestShape, bones: Sequence[int], arm: int, arms: Sequence[int]) -> int | None:
    labels, skeleton = rest.labels, rest.skeleton
    named = [
        bone
        for bone in bones
        if labels[bone].part in ("collar", "shoulder")
        and labels[bone].side == labels[arm].side
        and labels[bone].is_plain
    ]
    above = set(skeleton.lineage(arm)[:-1])
    if labels[arm].side and above.isdisjoint(named):  # an export may have flattened the hierarchy
        above = set(named).difference(rest.subtree(arm))
    if named := [bone for bone in named if bone in above]:
        # A shoulder blade stands in for the collar bone only where nothing is above it.
        collars = [
            it for it in named if labels[it].part == "collar" and "scap" not in labels[it].word
        ]
        return min(collars or named, key=lambda it: labels[it].strange_words)
    parent = skeleton.parent_bone(arm)
    if parent is None or len(arms) < 2 or parent == rest.fork(arms):
        return None
    is_unnamed = labels[parent].part in ("", "arm", labels[arm].part)
    return parent if is_unnamed and labels[parent].is_plain else None


def _toes(rest: RestShape, foot: int) -> int | None:
    labels = rest.labels
    below = [it for it in rest.subtree(foot)[1:] if rest.skeleton.is_bone[it]]
    plain = [bone for bone in below if labels[bone].is_plain]
    # Below an `ankle`, the `foot` is the ball of it.
    for parts in (("toe",), ("foot", "leg", "finger", "", labels[foot].part)):
        if named := [bone for bone in plain if labels[bone].part in parts]:
            nearest = [
                it for it in named if rest.skeleton.depths[it] == rest.skeleton.depths[named[0]]
            ]
            return max(
                nearest,
                key=lambda it: (
                    -labels[it].strange_words,
                    bool(rest.children[it]),
                    rest.distance(foot, it),
                ),
            )
    return None
