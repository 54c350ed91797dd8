"""What IKLookAt and IKAim share: a line of sight that is fixed to a bone."""

from collections.abc import Sequence
from dataclasses import dataclass

from iktools.maths import transforms, vectors
from iktools.maths.arrays import Bools, Floats
from iktools.rig.pose import Marker, Pose
from iktools.scene.model import Component, Target
from iktools.scene.stage import Actor


@dataclass(frozen=True, eq=False)
class Turned:
    pose: Pose
    wanted: Floats  # (frames,): the whole turn that would face the target, in radians
    too_close: Bools  # (frames,): no turn can face a target that is on or inside the pivot


@dataclass(frozen=True, eq=False, kw_only=True)
class TurnComponent(Component):
    target: Target
    eye: Marker  # where the line of sight starts
    axis: Floats  # (3, 1), in the eye's bone
    max_angle: float  # radians

    @property
    def targets(self) -> Sequence[Target]:
        return (self.target,)

    @property
    def turned_joints(self) -> tuple[int, ...]:
        """From the top of the hierarchy down."""
        return (self.eye.joint,)

    def sight(self, actor: Actor, pose: Pose) -> tuple[Floats, Floats]:
        """The eye's position and its unit direction, each (3, frames) in the world."""
        bone = actor.transform(self.eye.joint, pose)
        return self.eye.position(bone), vectors.unit(transforms.apply_to_vector(bone, self.axis))
