"""The bones at either end of a limb: the collar bone, a loose foot and the toes."""

from collections.abc import Sequence

from iktools.maths import vectors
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


def loose_feet(rest: RestShape, bones: Sequence[int], found: Found) -> dict[str, int]:
    """For legs that end at the shin, the bones that hang elsewhere but lie where ankles would."""
    arms, thighs = roots_of(found, "arm"), roots_of(found, "leg")
    legs = {side: chain_of(found, side, "leg") for side in SIDES}
    if not arms or not thighs or all(leg[2] is not None for leg in legs.values()):
        return {}
    down = vectors.unit(rest.centre(thighs) - rest.centre(arms))
    taken = set(found.values()).union(
        *map(rest.subtree, arms + thighs), *map(rest.skeleton.lineage, thighs)
    )
    labels, feet = rest.labels, {}
    loose = [it for it in bones if labels[it].part in ("", "leg") and labels[it].is_plain]
    for side, (thigh, shin, foot) in legs.items():
        if thigh is None or shin is None or foot is not None:
            continue
        length = rest.distance(thigh, shin)
        gaps = vectors.length((rest.points - rest.points[shin] - down * length).T).tolist()
        near = {it for it in loose if it not in taken and gaps[it] < 0.9 * length}
        tops = [it for it in sorted(near) if rest.skeleton.parents[it] not in near]  # not toes
        if not tops:
            return {}
        feet[side + "foot"] = min(tops, key=gaps.__getitem__)
    return feet if len(set(feet.values())) == len(feet) else {}
