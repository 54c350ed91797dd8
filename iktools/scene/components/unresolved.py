"""A component that names something which is not there. It does nothing, and the others run."""

from collections.abc import Sequence
from dataclasses import dataclass

from iktools.maths.arrays import Bools
from iktools.rig.pose import Pose
from iktools.scene.model import Component, Target
from iktools.scene.stage import Actor


@dataclass(frozen=True, eq=False)
class Unchanged:
    pose: Pose


@dataclass(frozen=True, eq=False, kw_only=True)
class Unresolved(Component):
    error: str

    @property
    def targets(self) -> Sequence[Target]:
        return ()

    def solve(self, actor: Actor, active: Bools) -> Unchanged:
        return Unchanged(actor.pose)
