"""Which bone of the source each bone of the target follows, and how their T-poses differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iktools.maths import quaternions, transforms, vectors
from iktools.maths.arrays import TINY, Floats
from iktools.rig.character import Character
from iktools.rig.humanoid import Humanoid
from iktools.rig.matching import pair_by_name
from iktools.rig.roles import SIDES
from iktools.rig.t_pose import TPose

_TRUNK_ROLES = ("hips", "spine", "spine1", "spine2", "neck")
SAME_LENGTH = 0.002  # of the body's size
_PRIOR = 1e-4  # the weight, in a fit, of what was known before it


@dataclass(frozen=True)
class Link:
    """A target bone's source rotation: that of `first`, blended by `share` towards `second`."""

    first: int
    second: int
    share: float = 0.0

    @property
    def nearest(self) -> int:
        return self.second if self.share > 0.5 else self.first


class RolePairing:
    def __init__(self, source: TPose, target: TPose) -> None:
        self.source, self.target = source, target
        given, wanted = source.body, target.body
        self.size = given.length_of("leg") or given.length_of("arm") or _height(source)
        self.scale = _scale(source, target)
        self.links = dict(self._of_trunk())  # by target joint
        for role, joint in wanted.roles.items():
            if role in given.roles and role not in _TRUNK_ROLES:
                self.links[joint] = Link(given.roles[role], given.roles[role])
        self.is_same_build = self._has_same_lengths()
        self.links |= {joint: Link(it, it) for joint, it in self._others().items()}

    @cached_property
    def turns(self) -> Floats:
        """(4, joints, 1): from the target's rest to the pose that matches the source's T-pose.

        Between two builds that is its own T-pose. On the same build every bone can be laid on its
        partner, also those of which a T-pose says nothing, such as a collar bone.
        """
        turns, body = self.target.turns.copy(), self.target.body
        if not self.is_same_build:
            return turns
        leaders = dict(enumerate(body.skeleton.parents)) | body.leaders
        followers: dict[int, list[int]] = {}
        for joint in self.links:
            followers.setdefault(leaders[joint], []).append(joint)
            if (parent := body.skeleton.parents[joint]) not in (*body.leaders, leaders[joint]):
                followers.setdefault(parent, []).append(joint)
        fixes: dict[int, Floats] = {}
        for joint in dict.fromkeys((body.pelvis[0], *body.leaders, *sorted(self.links))):
            is_free = joint not in body.leaders or joint in self._free_ends
            prior = fixes.get(leaders[joint]) if is_free else None
            fix = quaternions.IDENTITY if prior is None else prior
            if joint in self.links:
                fix = self._fitted(joint, followers.get(joint, []), fix)
            fixes[joint], turns[:, joint] = fix, quaternions.multiply(fix, turns[:, joint])
        return turns

    @cached_property
    def trunks(self) -> tuple[tuple[list[int], Floats], ...]:
        """For source and target: the joints from hips to chest, and their segments (3, joints, 1).

        The source's segments are adjusted so that both add up to the target's trunk.
        """
        (given, ways), own = _trunk(self.source), _trunk(self.target)
        shares = np.abs(ways[1]) / (np.abs(ways[1]).sum() + TINY)
        ways = ways * (own[1][1].sum() / (ways[1].sum() + TINY))
        return (given, ways + shares * (own[1].sum(axis=1) - ways.sum(axis=1))[:, None]), own

    @cached_property
    def _free_ends(self) -> set[int]:
        """The joints that the T-pose only carries along with their leaders."""
        ends = ("hand", "toebase", "1", "2", "3", "eye", "jaw")
        return {joint for role, joint in self.target.body.roles.items() if role.endswith(ends)}

    def _fitted(self, joint: int, followers: Sequence[int], prior: Floats) -> Floats:
        """The turn that lays the joint's followers on their partners (Kabsch's method)."""
        source, target, partner = self.source, self.target, self.links[joint].first
        if self._has_same_axes:
            back = quaternions.inverse(target.rotations[:, joint])
            return quaternions.multiply(source.rotations[:, partner], back)
        partners = [self.links[it].first for it in followers]
        own, wanted = _ways(target, joint, followers) / self.scale, _ways(source, partner, partners)
        before = quaternions.to_matrix(prior)[..., 0] * (_PRIOR * self.size) ** 2
        turn = transforms.nearest_rotation(wanted @ own.T + before)
        return quaternions.from_matrix(turn[..., None])

    @cached_property
    def _has_same_axes(self) -> bool:
        """Whether each bone also lies the same way in its leader's own axes."""
        joints = [it for it in self.target.body.leaders if it in self.links]
        ways = [
            quaternions.unrotate(
                pose.rotations[:, starts], pose.points[:, ends] - pose.points[:, starts]
            )
            for pose, starts, ends in self._segments(joints)
        ]
        return bool(np.abs(ways[0] - ways[1] / self.scale).max() < SAME_LENGTH * self.size)

    def _has_same_lengths(self) -> bool:
        joints = [it for it in self.target.body.leaders if it in self.links]
        if any(link.share for link in self.links.values()):
            return False
        given, wanted = (
            vectors.length(pose.points[:, ends] - pose.points[:, starts])
            for pose, starts, ends in self._segments(joints)
        )
        return bool(np.abs(given - wanted / self.scale).max(initial=0) < SAME_LENGTH * self.size)

    def _segments(self, joints: list[int]) -> Iterator[tuple[TPose, list[int], list[int]]]:
        """From their leaders to the target's `joints`: first in the source, then in the target."""
        leaders, links = self.target.body.leaders, self.links
        ends = [it for it in joints if leaders[it] in links]
        starts = [leaders[it] for it in ends]
        yield self.source, [links[it].first for it in starts], [links[it].first for it in ends]
        yield self.target, starts, ends

    def _of_trunk(self) -> Iterator[tuple[int, Link]]:
        """Columns of equal count pair bone for bone. Others are resampled along their length."""
        given, wanted = self.source.body, self.target.body
        pelvis = (
            given.pelvis if _shape(given) == _shape(wanted) else [given.hips] * len(wanted.pelvis)
        )
        yield from ((it, Link(own, own)) for it, own in zip(wanted.pelvis, pelvis, strict=True))
        head = given.roles.get("head", [given.chest, *given.neck][-1])
        columns = (
            ([given.hips, *given.spine, given.chest], wanted.spine, _spine_shares),
            ([given.chest, *given.neck, head], wanted.neck, _neck_shares),
        )
        for own, joints, shares_of in columns:
            places = np.arange(1.0, len(joints) + 1)
            if len(joints) != len(own) - 2:
                known = (0.0, *shares_of(self.source), 1.0)
                places = np.interp(shares_of(self.target), known, np.arange(len(own)))
            if joints is wanted.spine and _has_stub(self.source) > _has_stub(self.target):
                places = np.minimum(places, len(own) - 2.5)
            for joint, place in zip(joints, places.tolist(), strict=True):
                index = int(place)
                yield joint, Link(own[index], own[min(index + 1, len(own) - 1)], place - index)

    def _others(self) -> dict[int, int]:
        """Bones with no role that have one name, such as those of a tail.

        Between two builds their parents have to be partners too.
        """
        given, wanted = self.source.body, self.target.body
        paired = {joint: link.first for joint, link in self.links.items() if not link.share}
        named = {to: at for at, to in pair_by_name(given.skeleton, wanted.skeleton).items()}
        own_twists, twists = _twist_joints(given), _twist_joints(wanted)
        apart = {*wanted.leaders, wanted.root}
        if not self.is_same_build:  # they would bend a limb, or stand in for its twist
            ends = (it.sole.toe.joint for it in wanted.limbs.values())
            apart |= {*twists, *(it for end in ends for it in wanted.skeleton.lineage(end))}
        found, taken = {}, {link.first for link in self.links.values()}
        if self.is_same_build and len(own_twists) == len(twists):
            found = dict(zip(twists, own_twists, strict=True))
        for joint, partner in sorted(named.items()):
            parent = wanted.skeleton.parents[joint]
            is_beside = paired.get(parent, found.get(parent)) == given.skeleton.parents[partner]
            is_free = joint not in apart and joint not in self.links and partner not in taken
            if (is_beside or self.is_same_build) and is_free and wanted.skeleton.is_bone[joint]:
                found[joint] = partner
        return found


def _ways(pose: TPose, joint: int, ends: Sequence[int]) -> Floats:
    """(3, ends): from `joint` to each at rest, turned with it into the T-pose."""
    rest = pose.body.rest[..., 0]
    return quaternions.rotate(pose.turns[:, joint], rest[:, ends] - rest[:, [joint]])


def _twist_joints(body: Humanoid) -> list[int]:
    roles = (side + part for side in SIDES for part in ("arm", "forearm", "upleg", "leg"))
    return [twist.joint for role in roles for twist in body.twists.get(role, ())]


def _shape(body: Humanoid) -> list[int]:
    """How many bones the pelvis has, and which of them the hips and the thighs' carriers are."""
    carriers = (body.leaders[thigh] for thigh in body.both("upleg"))
    return [
        len(body.pelvis),
        *(body.pelvis.index(it) for it in (body.hips, *carriers) if it in body.pelvis),
    ]


def _trunk(pose: TPose) -> tuple[list[int], Floats]:
    body = pose.body
    tops = body.neck[:1] or [body.roles[it] for it in ("head",) if it in body.roles]
    top = pose.points[:, tops or body.both("arm") or [body.chest]].mean(axis=1, keepdims=True)
    starts = np.hstack((vectors.ZERO[:, None], pose.points[:, body.spine], top))
    return [body.hips, *body.spine], np.diff(starts, axis=1)


def _has_stub(pose: TPose) -> bool:
    """Whether its chest has no length, as in CMU's captures. Such a bone turns far too much."""
    rises = _trunk(pose)[1][1]
    return bool(len(rises) > 2 and rises[-1, 0] < SAME_LENGTH * rises.sum())


def _spine_shares(pose: TPose) -> Floats:
    """How far from the hips to the chest the middle of each bone is. The chest is at 1."""
    body = pose.body
    top = pose.points[1, body.neck[:1] or body.both("arm") or [body.chest]].mean()
    starts = np.maximum.accumulate([0.0, *pose.points[1, body.spine, 0], top])
    middles = 0.5 * (starts[1:] + starts[:-1])
    shares: Floats = (middles[1:] - middles[0]) / (middles[-1] - middles[0] + TINY)
    return shares


def _neck_shares(pose: TPose) -> Floats:
    return (np.arange(len(pose.body.neck)) + 0.5) / max(len(pose.body.neck), 1)


def _scale(source: TPose, target: TPose) -> float:
    """The target's size over the source's: by the legs, else the arms, else the trunk."""
    for kind in ("leg", "arm"):
        if (given := source.body.length_of(kind)) and (wanted := target.body.length_of(kind)):
            return wanted / given
    return _height(target) / _height(source)


def _height(pose: TPose) -> float:
    """The trunk's length, from the thighs to the shoulders."""
    top = pose.points[:, pose.body.both("arm") or [pose.body.chest]].mean(axis=1)
    return float(vectors.length(top)[0]) or 1.0


def rest_alike(one: Character, other: Character) -> bool:
    """Whether their trunks and legs rest in one shape, whatever its size and facing."""
    legs = (side + part for side in SIDES for part in ("upleg", "leg", "foot"))
    roles = [it for it in ("hips", "head", *legs) if it in one.role_joints]
    if not all(it in other.role_joints for it in roles):
        return False
    shapes = []
    for character in (one, other):
        points = character.rig.rest_world[:, 3, [character.role_joints[it] for it in roles]]
        distances = vectors.length(points - points.swapaxes(1, 2))
        shapes.append(distances / (distances.max() + TINY))
    return bool(np.abs(shapes[0] - shapes[1]).max() < SAME_LENGTH)
