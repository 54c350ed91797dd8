"""The legs of any creature: the limbs that it stands on, by shape, names and clips together."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from iktools.errors import InputError
from iktools.maths import transforms, vectors
from iktools.maths.arrays import TINY, Bools, Floats, quantile
from iktools.rig.kinematics import world_transforms
from iktools.rig.roles.body import FoundLeg
from iktools.rig.roles.branches import (
    Branch,
    Mirror,
    are_alike,
    find_branches,
    find_mirror,
    part_of,
)
from iktools.rig.roles.facing import X, Y, Z, legged_forward
from iktools.rig.roles.leg_chains import named_legs, segment_starts
from iktools.rig.roles.shape import RestShape
from iktools.rig.roles.tips import RestVertices, with_ends

# A foot is down within this share of its limb's height of the floor.
_DOWN, _NAMED_DOWN = 0.25, 0.3
_SHORTEST, _NAMED_SHORTEST = 0.35, 0.2  # of the longest leg
_GAIT_WORDS = ("walk", "run", "trot", "gallop", "crawl")


class Standing(NamedTuple):
    legs: Sequence[FoundLeg]  # left before right, from front to back
    up: Floats  # (3,)
    forward: Floats


def find_legs(rest: RestShape) -> Standing | None:
    """How a body stands, if it has legs. Up may be any axis."""
    branches = find_branches(rest)
    rig = rest.rig
    is_scenery = rig.path is not None and not (rig.has_skin or rig.clips)
    if not any(it.kind == "leg" or not is_scenery for it in branches):
        return None
    mirror = find_mirror(rest, branches)
    limbs, twins = _limbs(rest, mirror, branches)
    if not limbs:
        return None
    flesh = RestVertices(rest)
    body = _Creature(rest, flesh, with_ends(rest, flesh, mirror, limbs), twins)
    ups = [it + 0.0 for it in (Y, Z, -Z, X, -X) if abs(it @ mirror.across) < 0.6]
    options = [(up, body.standing(up)) for up in ups]
    up, stands = max(options, key=lambda it: body.merit(*it), default=(Y, dict[int, str]()))
    if not stands or _are_fingers(rest, [body.limbs[at] for at in stands], branches):
        return None
    reasons = {body.limbs[at]: reason for at, reason in body.in_clips(up, stands).items()}
    across = vectors.unit(vectors.reject(mirror.across, up))
    forward = legged_forward(rest, [(it.joints, it.points) for it in reasons], across, up)
    return Standing(named_legs(rest, reasons, up, forward), up, forward)


def _limbs(
    rest: RestShape, mirror: Mirror, branches: Sequence[Branch]
) -> tuple[list[Branch], list[int]]:
    """The outermost branches that have a twin or a leg's name, and the index of each one's twin."""
    twins: dict[Branch, Branch] = {}
    pairs = [it for it in combinations(branches, 2) if are_alike(*it)]
    for a, b in sorted(pairs, key=lambda it: _stagger(mirror.across, *it)):
        if mirror.pairs(a, b):
            twins = {a: b, b: a} | twins
    # The third leg of a tripod has no mirror image, but it is a copy of the other two.
    copies = {it for pair in pairs if are_alike(*pair, 0.02) and twins.keys() & pair for it in pair}
    limbs: list[Branch] = []
    covered: set[int] = set()
    for branch in sorted(branches, key=lambda it: it.joints[0]):
        top = branch.joints[0]
        is_named = branch.kind == "leg" and (part_of(rest, top) or rest.labels[top].side)
        if top not in covered and (branch in twins or branch in copies or is_named):
            covered.update(rest.subtree(top))
            if branch.kind != "other":
                limbs.append(branch)
    return limbs, [limbs.index(twins[it] if twins.get(it) in limbs else it) for it in limbs]


def _stagger(across: Floats, a: Branch, b: Branch) -> float:
    """How far two branches are from side by side."""
    return float(vectors.length(vectors.reject(a.points - b.points, across[:, None])[:, :2]).sum())


class _Creature:
    """The candidate limbs, by index. A set of legs is written {index: reason}."""

    def __init__(
        self, rest: RestShape, flesh: RestVertices, limbs: Sequence[Branch], twins: Sequence[int]
    ) -> None:
        self.rest, self.limbs, self.twins = rest, limbs, list(twins)
        self.lengths = np.array([it.length for it in limbs])
        self.is_named: Bools = np.array([it.kind == "leg" for it in limbs])
        self.body = flesh.points if flesh.points.size else rest.bone_points.T
        feet = {joint for it in limbs for joint in it.joints[1:]}
        self.is_whole: Bools = np.array(
            [it.joints[0] not in feet and 1 < len(segment_starts(rest, it)) <= 9 for it in limbs]
        )
        if flesh.points.size:  # a control rig's copy of a limb carries no skin
            has_skin = np.array([flesh.on(it.joints[0]).size > 0 for it in limbs])
            self.is_whole &= has_skin | ~has_skin.any()

    def _span(self, up: Floats) -> tuple[Floats, Floats]:
        """The height of each limb's foot, and of its highest joint."""
        heights = [up @ it.points for it in self.limbs]
        return np.array([it[-2:].min() for it in heights]), np.array([it.max() for it in heights])

    def standing(self, up: Floats) -> dict[int, str]:
        """The limbs that reach the floor at rest, and those that are named and built like them."""
        if not self.is_whole.any():
            return {}
        low, high = self._span(up)
        named = self.is_named & self.is_whole
        floor = low[named if named.any() else self.is_whole].min()
        gaps = (low - floor) / (np.maximum(high - floor, 0.0) + 0.05 * self.lengths)
        gaps = np.minimum(gaps, gaps[self.twins])  # one of a pair may be in mid-step
        down = self.is_whole & (gaps < np.where(named, _NAMED_DOWN, _DOWN))
        longest = self.lengths[down].max()
        down &= self.lengths > np.where(named, _NAMED_SHORTEST, _SHORTEST) * longest
        if not (down & named).any() and not self._carry_the_body(up, down):
            return {}
        if (down & named).sum() > 3:  # names that tell so many legs would tell the rest
            down &= named | [self._is_like_a_named_leg(it) for it in self.limbs]
        # Beside two legs, a smaller pair in the air are arms, whatever they are called.
        raised = named & (
            self.lengths > (0.9 if max(down.sum(), named.sum() - 2) < 4 else _SHORTEST) * longest
        )
        words = [f'"{it.word}"' if it.kind == "leg" else "one of a pair" for it in self.limbs]
        return {
            at: words[at] + (", reaches the floor" if down[at] else ", like the other legs")
            for at in np.flatnonzero(down | raised).tolist()
        }

    def _is_like_a_named_leg(self, limb: Branch) -> bool:
        return any(it.kind == "leg" and are_alike(it, limb) for it in self.limbs)

    def _carry_the_body(self, up: Floats, down: Bools) -> bool:
        """Whether limbs with no telling name are long, lead downwards and end under the body."""
        (low, high), standing = self._span(up), np.flatnonzero(down).tolist()
        count = len(standing)
        spans = np.array([vectors.length(it.points[:, -1] - it.points[:, 0]) for it in self.limbs])
        drop = float(np.mean(((high - low) / (spans + TINY))[down]))
        heights, length = up @ self.body, self.lengths[down].max()
        size = (quantile(np.ptp(self.body, axis=1)) + float(np.ptp(heights))) / 2.0
        return bool(
            count > 1
            and (up[1] > 0.5 or abs(low[down].min()) < 0.15 * length)  # as it stands on its origin
            and (count > 2 or all(self.limbs[at].kind != "arm" for at in standing))
            and drop >= (0.72 if count < 4 else 0.2 if count < 6 else 0.0)
            and length > (0.3 if count < 4 else 0.1) * size
            and low[down].min() <= quantile(heights, 0.15) + (0.22 if count > 4 else 0.02) * length
        )

    def merit(self, up: Floats, legs: Mapping[int, str]) -> float:
        """How well the body stands on `legs`. Most bodies are Y-up, and stand on their origin."""
        if not legs:
            return 0.0
        low, high, lengths = (it[list(legs)] for it in (*self._span(up), self.lengths))
        roots = np.array([up @ self.limbs[at].points[:, 0] for at in legs])
        merits = 0.3 + ((high + roots) / 2.0 - 2.0 * low + low.min()) / lengths
        is_on_origin = abs(low.min()) < 0.15 * lengths.max()
        return float(np.maximum(merits, 0.01).sum() * 1.5 ** (int(up[1] > 0.5) + is_on_origin))

    def in_clips(self, up: Floats, legs: dict[int, str]) -> dict[int, str]:
        """Revise `legs`: add limbs that the clips put down, and drop those that a gait holds up."""
        others = [it for it in np.flatnonzero(self.is_whole).tolist() if it not in legs]
        doubtful = legs if len(legs) > 2 else {}
        clips = self.rest.rig.clips
        gaits = [it for it in clips if any(word in it.name.lower() for word in _GAIT_WORDS)]
        if not (clips and others) and not (gaits and doubtful):
            return legs
        try:
            poses = [it.sample(np.linspace(0.0, it.duration, 12)) for it in (gaits or clips)[:3]]
        except InputError:  # whatever plays the clip reports it
            return legs
        world = np.concatenate([world_transforms(self.rest.skeleton, it) for it in poses], axis=-1)
        tips = np.stack([self._tip(it, world) for it in self.limbs], axis=1)
        roots = world[:, 3, [it.joints[0] for it in self.limbs]]
        # Clips may stand up a body that lies on its side at rest.
        up = max(up, Y, key=lambda it: vectors.dot(it, roots - tips)[list(legs)].mean())
        heights = vectors.dot(up, tips)
        floor = heights[list(legs)].min(axis=0)
        reach = abs(vectors.dot(up, roots) - floor) + 0.15 * self.lengths[:, None]
        gaps = abs(heights - floor) / reach
        shortest = _SHORTEST * self.lengths[list(legs)].max()
        held_up = {
            it for it in doubtful if gaits and len(legs) < 6 and gaps[it].min() > _NAMED_DOWN
        }
        put_down = [
            it for it in others if quantile(gaps[it]) < 0.6 * _DOWN and self.lengths[it] > shortest
        ]
        kept = {at: reason for at, reason in legs.items() if at not in held_up}
        return kept | dict.fromkeys(put_down, "the clips put it on the floor")

    def _tip(self, limb: Branch, world: Floats) -> Floats:
        last = limb.joints[-1]
        to_bone = transforms.inverse(self.rest.rig.rest_world[:, :, last])
        offset = transforms.apply_to_point(to_bone, limb.points[:, -1:])
        return transforms.apply_to_point(world[:, :, last], offset)


def _are_fingers(rest: RestShape, legs: Sequence[Branch], branches: Sequence[Branch]) -> bool:
    """Whether other branches, as long, run beside a chance pair from the same bone."""
    leg, parents = legs[0], rest.skeleton.parents
    tops = {it.joints[0] for it in legs}

    def heading(branch: Branch) -> Floats:
        return vectors.unit(branch.points[:, -1] - branch.points[:, 0])

    beside = [
        it
        for it in branches
        if it.joints[0] not in tops
        and parents[it.joints[0]] == parents[leg.joints[0]]
        and it.length > 0.6 * leg.length
        and heading(it) @ heading(leg) > 0.7
    ]
    return all(it.kind != "leg" for it in legs) and len(beside) > 1 and len(legs) < 4
