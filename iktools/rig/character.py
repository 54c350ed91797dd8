"""A rig together with what iktools has worked out about it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from iktools.errors import InputError, listed, located, quoted, unknown
from iktools.maths import vectors
from iktools.rig.chains import BoneChain, chain_through, marker_at
from iktools.rig.hinges import HingeAxis, find_hinge, rest_joint
from iktools.rig.limbs import LIMB_NAME, LIMB_ROLES, Limb, find_limbs, sole_of
from iktools.rig.model import Rig
from iktools.rig.neutral_pose import neutral_body
from iktools.rig.references import BoneIndex, find_role_name, fold
from iktools.rig.roles import ROLES, SIDES, Body

NO_LEG = "none"


class Character:
    """A rig with its roles, limbs and hinges. Each is found on first use and cached."""

    def __init__(self, rig: Rig, role_overrides: Mapping[str, str] | None = None) -> None:
        self.rig = rig
        self.skeleton = rig.skeleton
        by_name = BoneIndex(rig.skeleton)
        self._overrides: dict[str, int] = {}
        self._given_legs: dict[str, list[int]] = {}  # root and foot, or nothing for "none"
        for role, reference in (role_overrides or {}).items():
            with located(role):
                self._override(find_override_name(role), reference, by_name)
        self._index = BoneIndex(rig.skeleton, lambda: self.role_joints)
        self._hinges: dict[tuple[BoneChain, int], HingeAxis | None] = {}

    def _override(self, name: str, reference: str, bones: BoneIndex) -> None:
        root, dots, foot = reference.rpartition("..")
        if _is_leg_name(name) and (dots or reference == NO_LEG):
            self._given_legs[name] = [bones.find(root), bones.find(foot)] if dots else []
        elif name not in ROLES:
            raise InputError(f'a leg is written ROOT..FOOT, or "{NO_LEG}" to leave it out')
        elif (joint := bones.find(reference)) in self._overrides.values():
            raise InputError(f"the bone {quoted(reference)} already has another role")
        else:
            self._overrides[name] = joint

    @cached_property
    def _neutral(self) -> tuple[Rig, Body]:
        return neutral_body(self.rig, self._overrides)

    @property
    def neutral_rig(self) -> Rig:
        """The rig, or a copy that rests in its bind pose if its own rest pose is a clip's frame."""
        return self._neutral[0]

    @property
    def body(self) -> Body:
        return self._neutral[1]

    @cached_property
    def role_joints(self) -> dict[str, int]:
        return {name: role.joint for name, role in self.body.roles.items()}

    @cached_property
    def limbs(self) -> dict[str, Limb]:
        """By name. A leg that the user gave replaces any that has its name or one of its bones."""
        limbs = dict(self._found_limbs)
        for name, ends in self._given_legs.items():
            if not ends:
                limbs.pop(name, None)
                continue
            with located(name):
                leg = self.leg_between(*ends)
                if len(leg.chain.joints) < 2:
                    raise InputError("a leg needs two segments, and this has one")
            side = next((side for side in SIDES if name.startswith(side)), None)
            bones = set(leg.chain.joints)
            limbs = {
                n: it for n, it in limbs.items() if n == name or bones.isdisjoint(it.chain.joints)
            }
            limbs[name] = replace(leg, name=name, side=side, reason="overridden")
        return limbs

    @cached_property
    def _found_limbs(self) -> dict[str, Limb]:
        return find_limbs(self.rig, self.body, self.neutral_rig)

    @cached_property
    def legs(self) -> list[Limb]:
        return [limb for limb in self.limbs.values() if limb.kind == "leg"]

    @property
    def scale_joint(self) -> int | None:
        """The bone whose world scale is the rig's `modelToWorld`: the hips, else the top bone."""
        return self.role_joints.get("hips", next(iter(self.skeleton.bones), None))

    def find(self, reference: str) -> int:
        """The joint that a bone reference means."""
        return self._index.find(reference)

    def reference(self, joint: int) -> str:
        """The bone's name, or its `@node` where the name would not lead back to it."""
        with suppress(InputError):
            if self.find(name := self.skeleton.label(joint)) == joint:
                return name
        return f"@{self.skeleton.nodes[joint]}"

    @property
    def overrides(self) -> dict[str, str]:
        """The roles that the user gave, as a scene or roles file would hold them."""
        legs = {
            name: "..".join(map(self.reference, ends)) or NO_LEG
            for name, ends in self._given_legs.items()
        }
        return {role: self.reference(joint) for role, joint in self._overrides.items()} | legs

    def limb(self, name: str) -> Limb:
        limb = fold(name)
        if limb in self.limbs:
            return self.limbs[limb]
        if self.legs and not self.body.is_humanoid:
            cause = f"it is not a humanoid. Use {listed(self.limbs)}"
            raise InputError(f"the rig has no limb {quoted(name)}: {cause}.")
        if limb not in LIMB_ROLES:
            raise unknown("limb", name, [*LIMB_ROLES, *self.limbs], list_all=True)
        root, middle, _ = LIMB_ROLES[limb]
        if not self.body.roles:
            cause = "it is not a humanoid. Name the bones of a chain, or override the roles"
        elif missing := [role for role in (root, middle) if role not in self.role_joints]:
            cause = f"no bone has the role {listed(missing)}. Override the roles"
        else:
            cause = f'its "{middle}" bone is not below its "{root}" bone'
        raise InputError(f'the rig has no limb "{limb}": {cause}.')

    def chain_between(self, root: int, tip: int) -> BoneChain:
        """Every bone from `root` down to `tip`, which may be the detached end of a limb."""
        for chain in (limb.chain for limb in self._found_limbs.values()):
            if chain.tip_kind == "detached" and (chain.joints[0], chain.end) == (root, tip):
                return chain
        chain_through(self.skeleton, [root, tip])
        return chain_through(self.skeleton, self.skeleton.path(root, tip))

    def leg_between(self, root: int, foot: int) -> Limb:
        """A leg that the user names. Its foot may be a control bone that is not below it."""
        chain = self._chain_to_control(root, foot) or self.chain_between(root, foot)
        return Limb(
            self.skeleton.label(root),
            "leg",
            None,
            chain,
            sole_of(self.neutral_rig, self.body, chain),
        )

    def _chain_to_control(self, root: int, foot: int) -> BoneChain | None:
        """The chain for a foot on an IK control. It ends in a virtual tip on the nearest bone."""
        skeleton, at_rest = self.skeleton, self.rig.rest_world[:, 3]
        below = [bone for bone in skeleton.bones if skeleton.is_below(bone, root)]
        limbs = [(limb.chain.joints[0], limb.chain.end) for limb in self._found_limbs.values()]
        if not below or (root, foot) in limbs or foot in (*skeleton.lineage(root), *below):
            return None
        distances = vectors.length(at_rest[:, [root, *below]] - at_rest[:, [foot]])[:, 0]
        if distances[1:].min() >= 0.75 * distances[0]:  # it is some other leg's foot
            return None
        last = below[int(distances[1:].argmin())]
        tip = marker_at(self.rig, last, at_rest[:, foot])
        return BoneChain(tuple(skeleton.path(root, last)), tip, foot)

    def pelvis_joints(self, legs: Sequence[Limb]) -> list[int]:
        """The lowest joint that carries the legs, the hips and the head; else the top of each.

        It is not always the hips, since some exports hang the spine or the legs from a control.
        """
        roots, roles = [leg.chain.joints[0] for leg in legs], self.role_joints
        carried = [*roots, *(roles[role] for role in ("hips", "head") if role in roles)]
        lines = [self.skeleton.lineage(joint) for joint in carried]
        shared = set.intersection(*map(set, lines)) - set(roots)
        return [max(shared)] if shared else sorted({line[0] for line in lines})

    def hinge(self, chain: BoneChain, index: int = 1) -> HingeAxis | None:
        """The axis that the chain's bone at `index` bends about, or None if nothing shows it."""
        if (chain, index) not in self._hinges:
            rest = rest_joint(self.rig, chain, index)
            is_elbow = index == 1 and len(chain.joints) == 2
            self._hinges[chain, index] = find_hinge(self.rig, self.body, rest, is_elbow)
        return self._hinges[chain, index]


def find_override_name(text: str) -> str:
    """The role or the leg that a key of a roles file names."""
    return fold(text) if _is_leg_name(fold(text)) else find_role_name(text)


def _is_leg_name(name: str) -> bool:
    return (parts := LIMB_NAME.fullmatch(name)) is not None and parts[3] == "leg"
