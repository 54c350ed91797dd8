"""Turning a chain's joints by hand.

Any turn is some angle about some axis, so a scene can hold a joint there with a hinge whose `min`
and `max` are equal. That is how a pose made with knobs is written down.
"""

import math
from dataclasses import dataclass, replace

from iktools.ik.limits import Hinge, Limit
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Floats, column
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.survey import Surveyed
from iktools.viewer.editing.chains import naming
from iktools.viewer.editing.json_edits import Json, numbers
from iktools.viewer.editing.shot import Shot


@dataclass(frozen=True, eq=False)
class Knob:
    """Angles are in degrees: a hinge's own, or for a free joint how far the knob has turned it."""

    joint: int  # counted along the chain
    name: str
    axis: Floats  # (3, 1), in the bone
    start: float
    angle: float
    low: float = -180.0
    high: float = 180.0


@dataclass(frozen=True, eq=False)
class Knobs:
    knobs: tuple[Knob, ...]
    turns: Floats  # (4, joints, 1): from rest, when the knobs were taken
    bones: tuple[str, ...]  # references, the tip too
    ends_only: bool

    def turned(self, index: int, angle: float) -> "Knobs":
        knobs = list(self.knobs)
        knobs[index] = replace(knobs[index], angle=angle)
        return replace(self, knobs=tuple(knobs))

    def holding(self, component: Json, name: str) -> Json:
        """`component` as a chain whose every joint is held where its knobs have it."""
        turns = self.turns.copy()
        for knob in self.knobs:
            extra = quaternions.about(knob.axis, column([math.radians(knob.angle - knob.start)])[0])
            turns[:, knob.joint] = quaternions.multiply(turns[:, knob.joint], extra)
        return {
            "type": "IKChain",
            "name": name,
            **naming(self.bones, self.ends_only),
            "target": component["target"],
            "solver": "ccd",
            "iterations": 1,
            "constraints": {bone: _held(turns[:, i]) for i, bone in enumerate(self.bones[:-1])},
        }


def knobs_for(shot: Shot, surveyed: Surveyed) -> Knobs | None:
    """At the pose in `shot`. None for anything but a chain that ends in a bone."""
    component = surveyed.context.component
    if not isinstance(component, ChainComponent) or component.setup.bones.end is None:
        return None
    actor, chain = shot.stage.actor(surveyed.context.entity.name), component.setup.bones
    joints, skeleton = list(chain.joints), actor.skeleton
    rotations = shot.run_of(surveyed).after.rotation[:, joints]
    turns = quaternions.relative(skeleton.rest.rotation[:, joints], rotations)
    knobs = [
        knob
        for index, (joint, limit) in enumerate(zip(joints, component.setup.limits, strict=True))
        for knob in _knobs_of_joint(index, skeleton.label(joint), limit, turns[:, index])
    ]
    bones = tuple(actor.character.reference(bone) for bone in chain.bones)
    return Knobs(tuple(knobs), turns, bones, chain.tip_kind == "detached")


def _knobs_of_joint(index: int, bone: str, limit: Limit, turn: Floats) -> list[Knob]:
    if not isinstance(limit, Hinge):
        axes = zip("xyz", (vectors.X, vectors.Y, vectors.Z), strict=True)
        return [Knob(index, f"{bone} {letter}", axis, 0.0, 0.0) for letter, axis in axes]
    angle = math.degrees(limit.angles(turn)[0][0])
    stops = map(math.degrees, (limit.low, limit.high))
    low, high = stops if limit.ranges[0].is_bounded else (-180.0, 180.0)
    return [Knob(index, bone, limit.axis, angle, angle, min(low, angle), max(high, angle))]


def _held(turn: Floats) -> Json:
    vector = quaternions.to_rotation_vector(turn)
    (angle,) = numbers(vectors.length(vector) * (180.0 / math.pi))
    axis = numbers(vectors.unit_or(vector, vectors.X))
    return {"axis": axis, "min": angle, "max": angle, "from": "rest"}
