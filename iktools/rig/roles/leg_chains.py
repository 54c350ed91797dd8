"""From the limbs that a creature stands on to named chains, each from its hip to its foot."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from iktools.maths import vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.roles.body import SIDES, FoundLeg
from iktools.rig.roles.branches import (
    Branch,
    Mirror,
    part_of,
)
from iktools.rig.roles.labels import is_twist_name
from iktools.rig.roles.shape import RestShape

_HIGHEST_ANKLE, _LONGEST_FOOT = 0.2, 0.4  # of the leg's length
_MOST_SEGMENTS = 5
_PLACES = {1: ("",), 2: ("front", "back"), 3: ("front", "middle", "back")}


def segment_starts(rest: RestShape, limb: Branch) -> list[int]:
    """The indices of the points that start a segment, without twist bones and split halves."""
    lengths, points = limb.segments, limb.points
    halves = [
        at
        for at in range(1, len(lengths))
        if vectors.length(points[:, at + 1] - points[:, at - 1])
        > 0.998 * 2.0 * max(lengths[at - 1 : at + 1])
    ]
    is_split = len(halves) > 1 and min(np.diff(halves)) > 1
    return [
        at
        for at in range(len(lengths))
        if not (is_split and at in halves)
        and not (at and is_twist_name(rest.skeleton.names[limb.joints[at]]))
    ]


def named_legs(
    rest: RestShape, reasons: Mapping[Branch, str], up: Floats, forward: Floats
) -> list[FoundLeg]:
    mirror = Mirror(rest, vectors.cross(up, forward))
    said = {it: rest.labels[it.joints[0]].side for it in reasons}
    counts = Counter(said.values())  # the R of `RL` is for rear, so sides must come out even
    by_side: dict[str, list[Branch]] = {}
    for limb in sorted(reasons, key=lambda it: -forward @ (it.points[:, :2] @ (3.0, 1.0))):
        aside = float(mirror.offsets(limb.points[:, :3]).mean()) / limb.length
        by_place = "" if abs(aside) < 0.02 else SIDES[aside < 0.0]
        by_side.setdefault(
            (counts["left"] == counts["right"] and said[limb]) or by_place, []
        ).append(limb)
    legs = []
    for side, limbs in by_side.items():
        for row, limb in enumerate(limbs):
            place = f"{_PLACES[len(limbs)][row]}leg" if len(limbs) < 4 else f"leg{row + 1}"
            leg = _leg(rest, limb, up, mirror, (side or "centre") + place, side, reasons[limb])
            legs.append(((row, (*SIDES, "").index(side)), leg))
    return [leg for _, leg in sorted(legs, key=lambda it: it[0])]


def _leg(
    rest: RestShape, limb: Branch, up: Floats, mirror: Mirror, name: str, side: str, reason: str
) -> FoundLeg:
    """The part of a limb between the girdle that it hangs from and the foot that it stands on."""
    joints, skeleton = limb.joints, rest.skeleton
    stops = [*segment_starts(rest, limb), limb.points.shape[1] - 1]
    loose = [
        it for it in stops[1:] if it < len(joints) and not skeleton.is_below(joints[it], joints[0])
    ]
    start, end = 0, stops.index(loose[0]) if loose else _ankle(rest, limb, stops, up)
    while end - start > 2 and (
        end - start > _MOST_SEGMENTS or _is_a_girdle(rest, limb, stops[start : end + 1], up, mirror)
    ):
        start += 1
        end = end if loose else start + _ankle(rest, limb, stops[start:], up)
    foot = joints[stops[end]] if stops[end] < len(joints) else None
    toes = [
        it for it in joints[stops[end] + 1 :] if foot is not None and skeleton.is_below(it, foot)
    ]
    return FoundLeg(
        name=name,
        side=side,
        joints=tuple(joints[it] for it in stops[start:end]),
        foot=foot,
        toe=next(iter(toes), None),
        tip=limb.points[:, -1:],
        reason=reason,
    )


def _ankle(rest: RestShape, limb: Branch, stops: Sequence[int], up: Floats) -> int:
    """Which of `stops` is the first from which the rest of the limb lies low, as a foot does."""
    points = limb.points[:, list(stops)]
    lengths, heights = vectors.length(np.diff(points)), up @ points - (up @ points[:, -2:]).min()
    length, at = float(lengths.sum()), len(lengths)
    while at > 2:
        is_named = part_of(rest, limb.joints[stops[at - 1]]) in ("foot", "hand", "toe")
        highest = 0.25 * length if is_named else min(_HIGHEST_ANKLE * length, 0.3 * heights[0])
        if heights[at - 1] >= highest or lengths[at - 1 :].sum() > _LONGEST_FOOT * length:
            break
        at -= 1
    return at


def _is_a_girdle(
    rest: RestShape, limb: Branch, stops: Sequence[int], up: Floats, mirror: Mirror
) -> bool:
    """Whether the first of these bones only leads from the spine to the shoulder or hip."""
    part, after = (part_of(rest, limb.joints[it]) for it in stops[:2])
    if part in ("thigh", "upperarm") or after in ("shin", "forearm"):
        return False
    if part in ("collar", "shoulder", "hip"):
        return True
    points = limb.points[:, list(stops)]
    lengths, aside = vectors.length(np.diff(points)), abs(mirror.offsets(points))
    is_level = abs(up @ (points[:, 1] - points[:, 0])) < 0.5 * lengths[0] + TINY
    is_sprawled = aside[-1] > 1.5 * aside[1] or aside[1] - aside[0] > 0.22 * lengths.sum()
    leads_out = aside[0] < 0.7 * aside[1] and is_level and not is_sprawled
    is_aside = aside[1] > 0.03 * lengths.sum() and abs(aside[-1]) > 0.5 * aside[1]
    is_short = lengths[0] < 0.12 * lengths.sum()
    return bool(is_short or (is_aside and (leads_out or aside[0] < 0.15 * aside[1])))
