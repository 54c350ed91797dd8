"""What the rig rules look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from iktools.diagnose.findings import Thresholds, bone_keys, require_skin
from iktools.errors import quoted
from iktools.maths import transforms
from iktools.maths.arrays import Floats
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class PlacedRig:
    character: Character
    thresholds: Thresholds
    required_roles: Sequence[str]
    configured_chains: Sequence[BoneChain]
    placement: Floats  # (3, 4, 1)

    @property
    def skeleton(self) -> Skeleton:
        return self.character.skeleton

    @property
    def skinned(self) -> Rig:
        """The rig, for a rule that needs its skin."""
        return require_skin(self.character.rig)

    @cached_property
    def world(self) -> Floats:
        """(3, 4, joints, 1): the rest pose where the model stands."""
        return transforms.multiply(self.placement[:, :, None], self.character.rig.rest_world)

    @cached_property
    def chains(self) -> dict[BoneChain, str]:
        """The limbs and the configured chains, each with what a message calls it."""
        chains = {limb.chain: limb.words for limb in self.character.limbs.values()}
        for chain in self.configured_chains:
            ends = f"{self.name(chain.bones[0])} to {self.name(chain.bones[-1])}"
            chains.setdefault(chain, f"chain from {ends}")
        return chains

    def lengths(self, chain: BoneChain) -> Floats:
        """(segments,), in world units."""
        return segment_lengths(chain.points(self.world))[:, 0]

    def name(self, joint: int) -> str:
        return quoted(self.skeleton.label(joint))

    def at(self, joint: int) -> dict[str, Any]:
        return bone_keys(self.skeleton, joint)
