"""Whether limbs and a trunk make a humanoid, or an animal that shares its names."""

from collections.abc import Sequence

from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.roles.named_limbs import SLOT_SCORES
from iktools.rig.roles.shape import SLOTS, Found, RestShape, limbs_of, roots_of
from iktools.rig.roles.vocabulary import PART_OF_LONE_WORD

_UPRIGHT = 0.5  # the cosine of the most that a trunk leans from +Y
_HANGING = 0.6  # the cosine of the most that standing legs turn from the trunk's line


def is_humanoid(rest: RestShape, bones: Sequence[int], found: Found) -> bool:
    arms, legs = limbs_of(found, "arm"), limbs_of(found, "leg")
    if not _has_enough(rest, found):
        return False
    if not (arms and legs) and _is_a_creature(rest, bones, "arm" if arms else "leg"):
        return False
    if _is_a_machine_on_legs(rest, found):
        return False
    trunk = trunk_direction(rest, found)
    if trunk is None:
        return True
    if not legs:
        return bool(trunk[1] > _UPRIGHT)  # a mermaid, but no whale
    if _has_more_legs(rest, bones, legs):
        return False
    has_tail = any(rest.labels[bone].part == "tail" for bone in bones)
    hangs = [-float(_direction(rest, leg) @ trunk) for leg in legs if len(leg) > 1]
    if trunk[1] > _UPRIGHT:
        # Sitting, with the arms out, is not told from all fours without hands and feet.
        is_plain = trunk[1] > 0.8 and (max(hangs, default=0.0) > _HANGING or len(legs[0]) < 3)
        is_on_haunches = has_tail and all(_span(rest, it) < 0.6 * _length(rest, it) for it in legs)
        return (is_plain and not is_on_haunches) or not _is_on_all_fours(rest, arms, legs)
    is_in_line = bool(hangs) and min(hangs) > _HANGING and max(hangs) > 0.8
    return is_in_line and not (arms and _crawls(rest, arms, legs, has_tail))


def _is_a_machine_on_legs(rest: RestShape, found: Found) -> bool:
    """Whether names speak of legs, and of nothing else that a humanoid has."""
    said = {rest.labels[joint].word for joint in found.values()} - PART_OF_LONE_WORD.keys()
    legs = {joint for leg in limbs_of(found, "leg") for joint in leg}
    parts = {rest.labels[it].part for it in found.values() if rest.labels[it].word in said}
    others = parts - {"", "thigh", "leg", "shin", "foot", "toe", "heel", "hip"}
    is_given = any(rest.labels[it].part and not rest.labels[it].word for it in found.values())
    return not others and not is_given and any(rest.labels[it].part for it in legs)


def _crawls(
    rest: RestShape, arms: Sequence[Sequence[int]], legs: Sequence[Sequence[int]], has_tail: bool
) -> bool:
    """Whether it rests on forelegs or trails short legs, which no humanoid does at any angle."""
    shortest = (0.75 if has_tail else 0.45) * rest.distance(legs[0][0], arms[0][0])
    return all(_direction(rest, arm)[1] < -0.7 for arm in arms) or all(
        len(leg) == 3 and _length(rest, leg) < shortest for leg in legs
    )


def trunk_direction(rest: RestShape, found: Found) -> Floats | None:
    """From the thighs to the shoulders, or as much of that way as the body has."""
    column = [found[role] for role in ("hips", "spine", "neck", "head") if role in found]
    arms, legs = roots_of(found, "arm"), roots_of(found, "leg")
    if len(arms) != len(legs) and len(column) > 1:  # a lone limb is off the centre line
        arms, legs = (roots if len(roots) == 2 else [] for roots in (arms, legs))
    top = arms or [joint for joint in column[-1:] if joint != found.get("hips")]
    bottom = legs or [
        joint for joint in column[:1] if joint in (found.get("hips"), found.get("spine"))
    ]
    if not top or not bottom:
        return None
    direction = vectors.unit(rest.centre(top) - rest.centre(bottom))
    return direction if direction.any() else None


def _has_enough(rest: RestShape, found: Found) -> bool:
    limbs = [limb for kind in SLOTS for limb in limbs_of(found, kind)]
    roots = {root for kind in SLOTS for root in roots_of(found, kind)}
    jointed = sum(len(limb) > 1 and limb[0] in roots for limb in limbs)
    has_head = "head" in found and rest.labels[found["head"]].part == "head"
    has_trunk = has_head and ("spine" in found or "hips" in found)
    return jointed > 1 or len(limbs) == 4 or (has_trunk and jointed + len(limbs) > 1)


def _is_a_creature(rest: RestShape, bones: Sequence[int], kind: str) -> bool:
    """For a body with one kind of limb: whether it has too many, or wings where arms would be."""
    labels, parents = rest.labels, rest.skeleton.parents
    if kind == "leg" and any(labels[bone].part == "wing" for bone in bones):
        return True
    parts = SLOT_SCORES[kind][0].keys() | SLOT_SCORES[kind][1].keys()
    within: set[int] = set()
    starts = 0
    for bone in bones:
        label = labels[bone]
        if parents[bone] in within:
            within.add(bone)
        elif label.part in parts and label.is_plain:
            within.add(bone)
            starts += label.part == kind or bool(rest.child_bones(bone))
    has_head = any(labels[bone].part == "head" for bone in bones)
    return starts > (5 if kind == "arm" and has_head else 3)


def _has_more_legs(rest: RestShape, bones: Sequence[int], legs: Sequence[Sequence[int]]) -> bool:
    """Whether another two named legs stand before or behind these, as a centaur's do."""
    labels, leg = rest.labels, legs[0]
    length = _span(rest, leg)
    own = {joint for it in legs for joint in rest.subtree(it[0])}
    others = [
        bone
        for bone in bones
        if labels[bone].part in SLOT_SCORES["leg"][0] and labels[bone].is_plain and bone not in own
    ]
    drops = (-rest.points[:, 1]).tolist()
    height = max(drops[leg[-1]] - drops[leg[0]], 0.5 * length)
    standing = [
        bone
        for bone in others
        if rest.skeleton.parents[bone] not in others
        and rest.fork([bone, leg[0]]) in bones
        and abs(drops[bone] - drops[leg[0]]) < 0.3 * length
        and min(rest.distance(bone, it[0]) for it in legs) > 0.2 * length
        and own.isdisjoint(below := rest.subtree(bone))
        and max(drops[it] for it in below) - drops[bone] > 0.75 * height
    ]
    return len(standing) > 1


def _span(rest: RestShape, limb: Sequence[int]) -> float:
    return rest.distance(limb[0], limb[-1])


def _length(rest: RestShape, limb: Sequence[int]) -> float:
    return sum(map(rest.distance, limb, limb[1:]))


def _direction(rest: RestShape, limb: Sequence[int]) -> Floats:
    return vectors.unit(rest.points[limb[-1]] - rest.points[limb[0]])


def _is_on_all_fours(
    rest: RestShape, arms: Sequence[Sequence[int]], legs: Sequence[Sequence[int]]
) -> bool:
    """Whether the arms run beside the legs, down to the same floor."""
    if not arms or len({len(limb) for limb in (*arms, *legs)}) > 1:
        return False
    shoulder, hand, hip, foot = (
        rest.centre(limb[end] for limb in limbs) for limbs in (arms, legs) for end in (0, -1)
    )
    down = vectors.unit(foot - hip)
    is_beside = vectors.unit(hand - shoulder) @ down > 0.7
    return bool(is_beside and (foot - hand) @ down < 0.2 * ((foot - shoulder) @ down))
