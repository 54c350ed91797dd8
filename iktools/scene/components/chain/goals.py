"""A component's target, pole and rotation weight as a goal in the world."""

from iktools.ik.end_effector import Goal
from iktools.maths import transforms
from iktools.maths.arrays import spread
from iktools.scene.keyed import Keyed
from iktools.scene.model import Attachment, Target
from iktools.scene.stage import Stage


def goal_of(stage: Stage, target: Target, pole: Target | None, rotation_weight: Keyed) -> Goal:
    rotation = None
    if isinstance(target, Attachment) and rotation_weight.values.any():
        rotation = spread(transforms.rotation_of(stage.transform(target)), stage.frames)
    return Goal(
        stage.position(target),
        stage.position(pole) if pole else None,
        rotation,
        spread(rotation_weight.at(stage.times)[0], stage.frames),
    )
