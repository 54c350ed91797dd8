"""A rig together with what iktools has worked out about it."""

from collections.abc import Mapping
from functools import cached_property

from iktools.errors import InputError, listed, located, quoted, unknown
from iktools.rig.chains import LIMB_ROLES, BoneChain, find_limbs
from iktools.rig.hinges import HingeAxis, find_hinge, rest_joint
from iktools.rig.model import Rig
from iktools.rig.references import BoneIndex, find_role_name, fold
from iktools.rig.roles import Body, find_body


class Character:
    """Roles, limbs and hinges are each found on first use, and then kept."""

    def __init__(self, rig: Rig, role_overrides: Mapping[str, str] | None = None) -> None:
        self.rig = rig
        self.skeleton = rig.skeleton
        by_name = BoneIndex(rig.skeleton)
        self._overrides: dict[str, int] = {}
        for role, reference in (role_overrides or {}).items():
            with located(role):
                joint = by_name.find(reference)
                if joint in self._overrides.values():
                    raise InputError(f"the bone {quoted(reference)} already has another role")
                self._overrides[find_role_name(role)] = joint
        self._index = BoneIndex(rig.skeleton, lambda: self.role_joints)
        self._hinges: dict[tuple[BoneChain, int], HingeAxis | None] = {}

    @cached_property
    def body(self) -> Body:
        return find_body(self.rig, self._overrides)

    @cached_property
    def role_joints(self) -> dict[str, int]:
        return {name: role.joint for name, role in self.body.roles.items()}

    @cached_property
    def limbs(self) -> dict[str, BoneChain]:
        return find_limbs(self.rig, self.body)

    @property
    def scale_joint(self) -> int | None:
        """The bone whose world scale is the rig's `modelToWorld`: the hips, else the top bone."""
        return self.role_joints.get("hips", next(iter(self.skeleton.bones), None))

    def find(self, reference: str) -> int:
        """The joint that a bone reference means."""
        return self._index.find(reference)

    def limb(self, name: str) -> BoneChain:
        limb = fold(name)
        if limb not in LIMB_ROLES:
            raise unknown("limb", name, LIMB_ROLES)
        if limb in self.limbs:
            return self.limbs[limb]
        root, middle, _ = LIMB_ROLES[limb]
        if not self.body.roles:
            cause = "it is not a humanoid. Name the bones of a chain, or override the roles"
        elif missing := [role for role in (root, middle) if role not in self.role_joints]:
            cause = f"no bone has the role {listed(missing)}. Override the roles"
        else:
            cause = f'its "{middle}" bone is not below its "{root}" bone'
        raise InputError(f'the rig has no limb "{limb}": {cause}.')

    def hinge(self, chain: BoneChain, index: int = 1) -> HingeAxis | None:
        """The axis that the chain's bone at `index` bends about, if anything tells."""
        if (chain, index) not in self._hinges:
            rest = rest_joint(self.rig, chain, index)
            is_elbow = index == 1 and len(chain.joints) == 2
            self._hinges[chain, index] = find_hinge(self.rig, self.body, rest, is_elbow)
        return self._hinges[chain, index]
