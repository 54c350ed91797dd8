"""A humanoid's bones as anatomy links them, whatever hierarchy its file has."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from iktools.errors import InputError, listed
from iktools.maths import vectors
from iktools.maths.arrays import Floats
from iktools.rig.chains import segment_lengths
from iktools.rig.character import Character
from iktools.rig.limbs import LIMB_ROLES, Limb
from iktools.rig.roles import SIDES
from iktools.rig.roles.body import ARM_PARTS, FINGERS, LEG_PARTS

_NEEDED = ("hips", *(role for roles in LIMB_ROLES.values() for role in roles[:2]))
_NO_LENGTH = 1e-4  # of the longest limb
_OTHER_SIDE = dict(zip(SIDES, SIDES[::-1], strict=True))


def require_humanoid(character: Character, flag: str = "--roles") -> None:
    """Refuse a rig that is not a humanoid. Roles for the hips and four limbs make it one."""
    missing = [role for role in _NEEDED if role not in character.role_joints]
    has_hips_and_limbs = "hips" not in missing and len(missing) < len(_NEEDED) - 1
    if missing and not (character.body.is_humanoid and has_hips_and_limbs):
        raise InputError(
            "retargeting needs a humanoid, and no bone has the role "
            f"{listed(missing, most=len(missing))}. If it is one, give {flag} a JSON file such as "
            f'{{"{missing[0]}": "BONE"}}. `iktools bones` lists the bones.'
        )
    limbs = [it for name, it in character.limbs.items() if name in LIMB_ROLES]
    lengths = [segment_lengths(it.chain.points(character.rig.rest_world)).sum() for it in limbs]
    for limb, length in zip(limbs, lengths, strict=True):
        if length <= _NO_LENGTH * max(lengths):
            raise InputError(f"its {limb.words} has no length, so nothing can be scaled to it")


class Humanoid:
    """A humanoid's bones by anatomy. Left and right are the body's own, whatever the names say."""

    def __init__(self, character: Character) -> None:
        self.character, self.skeleton = character, character.skeleton
        self.rest = character.rig.rest_world[:, 3]  # (3, joints, 1)
        self.is_swapped = self._has_swapped_sides()
        self.roles = {self._own(role): joint for role, joint in character.role_joints.items()}
        self.limbs = {self._own(n): it for n, it in character.limbs.items() if n in LIMB_ROLES}
        self.twists = {self._own(role): it for role, it in character.body.twists.items()}
        self.hips = self.roles["hips"]

    @classmethod
    def neutral(cls, character: Character) -> "Humanoid":
        """Of a copy whose body rests in its neutral pose. Bones that no role needs stay at rest."""
        if (rig := character.neutral_rig) is character.rig:
            return cls(character)
        twists = (it.joint for segment in character.body.twists.values() for it in segment)
        ends = *character.role_joints.values(), *twists
        used = [joint for end in ends for joint in character.skeleton.lineage(end)]
        rest = character.skeleton.rest.with_joints(used, rig.skeleton.rest)
        return cls(Character(rig.resting_in(rest), character.overrides))

    def both(self, part: str) -> list[int]:
        """The left and the right joint of a role such as "arm", or none if one is missing."""
        joints = [self.roles[side + part] for side in SIDES if side + part in self.roles]
        return joints if len(joints) == 2 else []

    def pair_of(self, kind: str) -> list[Limb]:
        """The same for the arms or the legs."""
        limbs = [self.limbs[side + kind] for side in SIDES if side + kind in self.limbs]
        return limbs if len(limbs) == 2 else []

    def length_of(self, kind: str) -> float:
        """The mean length of its arms or legs, or 0."""
        world = self.character.rig.rest_world
        lengths = [segment_lengths(it.chain.points(world)).sum() for it in self.pair_of(kind)]
        return 0.5 * float(sum(lengths))

    @cached_property
    def pelvis(self) -> list[int]:
        """From the joint that carries the whole body down to the hips and the thighs' parents."""
        skeleton, thighs = self.skeleton, self.both("upleg")
        ends = [self.hips, *(skeleton.parents[thigh] for thigh in thighs)]
        lines = [skeleton.lineage(end) for end in ends]
        top = max(set.intersection(*map(set, lines)), default=self.hips)
        stem = [it for it in lines[-1] if it in lines[-2]] if thighs else []
        return sorted({it for it in (*lines[0], *stem) if it == top or skeleton.is_below(it, top)})

    @cached_property
    def root(self) -> int | None:
        """The bone on the floor that the pelvis hangs from. Engines read root motion from it."""
        depths = vectors.dot(self.centre(self.rest) - self.rest[..., 0], self.character.body.up)
        above = self.skeleton.lineage(self.pelvis[0])[:-1] if self.character.rig.has_skin else ()
        low = (it for it in above if depths[it] > 0.5 * self.length_of("leg"))
        return max(filter(self.skeleton.is_bone.__getitem__, low), default=None)

    @cached_property
    def spine(self) -> list[int]:
        """From above the pelvis up to the chest, which carries the arms and the neck."""
        skeleton, roles = self.skeleton, self.roles
        named = [roles[role] for role in ("spine", "spine1", "spine2") if role in roles]
        if not named:
            return []
        chest, tops = named[-1], self.both("shoulder") or self.both("arm")
        necks = {roles.get("neck"), roles.get("head")}
        for joint in skeleton.lineage(tops[0]) if tops else ():
            if skeleton.is_below(tops[1], joint) and skeleton.is_below(joint, chest):
                if joint in necks:
                    break
                chest = joint
        below = {it for joint in self.pelvis for it in skeleton.lineage(joint)}
        heights = vectors.dot(self.rest[..., 0] - self.centre(self.rest), self.character.body.up)
        lowest = -0.5 * self.length_of("leg")  # further down lies a root that the pelvis lacks
        line = [
            it for it in skeleton.lineage(chest) if skeleton.is_bone[it] and heights[it] > lowest
        ]
        return [it for it in dict.fromkeys((*line, *named)) if it not in below]

    @property
    def chest(self) -> int:
        return self.spine[-1] if self.spine else self.hips

    @cached_property
    def neck(self) -> list[int]:
        neck, head = self.roles.get("neck"), self.roles.get("head")
        if neck is None:
            return []
        is_joined = head is not None and self.skeleton.is_below(head, neck)
        return self.skeleton.path(neck, head)[:-1] if head is not None and is_joined else [neck]

    @cached_property
    def leaders(self) -> dict[int, int]:
        """Each joint's anatomical parent, which need not be its parent in the file. Top first."""
        leaders: dict[int, int] = {}
        for joint in self.pelvis[1:]:
            leaders[joint] = self.skeleton.parents[joint]
        for line in self._lines():
            for leader, joint in pairwise(line):
                if joint != self.pelvis[0]:
                    leaders.setdefault(joint, self._carrier(leader, joint))
        return leaders

    def centre(self, points: Floats) -> Floats:
        """(3, frames): midway between the thighs, given `points` (3, joints, frames)."""
        middle: Floats = points[:, self.both("upleg") or [self.hips]].mean(axis=1)
        return middle

    def _lines(self) -> Iterator[list[int]]:
        def line(start: int, *roles: str) -> list[int]:
            return [start, *(self.roles[role] for role in roles if role in self.roles)]

        trunk = [self.hips, *self.spine, *self.neck, *line(0, "head")[1:]]
        yield trunk
        yield from (line(trunk[-1], role) for role in ("lefteye", "righteye", "jaw"))
        for side in SIDES:
            yield line(self.hips, *(side + part for part in LEG_PARTS))
            yield (arm := line(self.chest, *(side + part for part in ARM_PARTS)))
            yield from (line(arm[-1], *finger_roles(side, finger)) for finger in FINGERS)

    def _carrier(self, leader: int, joint: int) -> int:
        """The pelvis, spine or neck bone that `joint` really hangs from, or else `leader`."""
        peers = {self.hips: self.pelvis}.get(leader, [])
        peers = [*self.spine, *self.neck] if self.spine and leader == self.chest else peers
        return max((it for it in peers if self.skeleton.is_below(joint, it)), default=leader)

    def _has_swapped_sides(self) -> bool:
        roles, left = self.character.role_joints, self.character.body.left
        parts = [it for it in ("upleg", "arm") if all(side + it in roles for side in SIDES)]
        ways = (
            self.rest[:, roles["left" + it]] - self.rest[:, roles["right" + it]] for it in parts
        )
        return sum(float(vectors.dot(way, left)[0]) for way in ways) < 0.0

    def _own(self, role: str) -> str:
        side = next((side for side in SIDES if role.startswith(side)), None)
        return _OTHER_SIDE[side] + role.removeprefix(side) if side and self.is_swapped else role


def finger_roles(side: str, finger: str) -> list[str]:
    return [f"{side}hand{finger}{number}" for number in (1, 2, 3)]
