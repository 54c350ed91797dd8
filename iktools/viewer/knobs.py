"""Turning a chain's joints by hand.

The knobs are a layer over the scene, and no part of its JSON. While they are on, a component that
holds the pose stands in for the chain, and takes its bones, limits and target from the live one.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from iktools.diagnose.units import Units
from iktools.ik import posing
from iktools.ik.limits import Hinge
from iktools.ik.reaching import DEFAULT_TOLERANCE
from iktools.maths import quaternions, vectors
from iktools.maths.arrays import Bools, Floats, spread
from iktools.rig.chains import BoneChain, segment_lengths
from iktools.rig.pose import Marker, Pose
from iktools.scene.codes import first_that_applies, idle_codes
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.model import Entity, Scene, Target
from iktools.scene.reading import Context, Reading, target_name
from iktools.scene.stage import Actor, IKComponent, Run

HELD = "joint knobs"
"""The type of the component that stands in."""

_AXES = {"x": vectors.X, "y": vectors.Y, "z": vectors.Z}


@dataclass(frozen=True, eq=False)
class Knob:
    """Angles are in degrees: a hinge's own, or for a free joint how far the knob has turned it."""

    joint: int  # counted along the chain
    name: str
    axis: Floats  # (3, 1), in the bone
    start: float
    angle: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Knobs:
    entity: str
    component: int
    bones: tuple[str, ...]  # of the chain, by which it is known again after a reload
    turns: Floats  # (4, joints, 1): from rest, when the knobs were taken
    angles: Mapping[tuple[int, str], float] = field(default_factory=dict)  # by joint and name

    def turned(self, knob: Knob, angle: float) -> "Knobs":
        stopped = min(max(angle, knob.low), knob.high)
        return replace(self, angles={**self.angles, (knob.joint, knob.name): stopped})

    def over(self, scene: Scene) -> Scene | None:
        """The scene with the chain held. None if that chain is no longer in it."""
        entity = scene.by_name.get(self.entity)
        if entity is None or self.component >= len(entity.components):
            return None
        components = list(entity.components)
        chain = cast(ChainComponent, components[self.component])
        if not hasattr(chain, "setup") or _labels(entity, chain.setup.bones) != self.bones:
            return None
        knobs = tuple(self._knobs_of(chain))
        components[self.component] = HeldChain(
            type=HELD, name=chain.name, chain=chain, knobs=knobs, turns=self._turns(chain, knobs)
        )
        return scene.with_entity(replace(entity, components=tuple(components)))

    def _knobs_of(self, chain: ChainComponent) -> Iterator[Knob]:
        for joint, (bone, limit) in enumerate(zip(self.bones, chain.setup.limits, strict=True)):
            axes = {f"{bone} {letter}": axis for letter, axis in _AXES.items()}
            start, low, high = 0.0, -180.0, 180.0
            if isinstance(limit, Hinge):
                axes = {bone: limit.axis}
                start = math.degrees(limit.angles(self.turns[:, joint])[0][0])
                if limit.ranges[0].is_bounded:
                    low, high = math.degrees(limit.low), math.degrees(limit.high)
            for name, axis in axes.items():
                angle = min(max(self.angles.get((joint, name), start), low), high)
                yield Knob(joint, name, axis, start, angle, low, high)

    def _turns(self, chain: ChainComponent, knobs: Sequence[Knob]) -> Floats:
        turns = self.turns.copy()
        for knob in knobs:
            extra = quaternions.about(knob.axis, np.radians([knob.angle - knob.start]))
            turns[:, knob.joint] = quaternions.multiply(turns[:, knob.joint], extra)
        for joint, limit in enumerate(chain.setup.limits):
            if limit:
                turns[:, joint] = limit.project(turns[:, joint])
        return turns


def knobs_for(actor: Actor, run: Run) -> Knobs:
    """At the pose that the `run` of a chain has left."""
    entity, (chain,) = actor.entity, run.component.chains
    joints = list(chain.joints)
    rest, posed = actor.skeleton.rest.rotation[:, joints], run.after.rotation[:, joints]
    index = entity.components.index(run.component)
    return Knobs(entity.name, index, _labels(entity, chain), quaternions.relative(rest, posed))


def _labels(entity: Entity, chain: BoneChain) -> tuple[str, ...]:
    assert entity.character is not None
    return tuple(map(entity.character.skeleton.label, chain.joints))


@dataclass(frozen=True, eq=False)
class _Held:
    pose: Pose


@dataclass(frozen=True, eq=False)
class _HeldReading(Reading):
    residual: Floats

    def describe(self, context: Context[Any], frame: int) -> str:
        name = target_name(context.component.chain.target)
        if self.code_at(frame) == "reached":
            return f"reached {name}, as the joint knobs hold it"
        return f"limited: the joint knobs hold it away from {name}"

    def residuals(self, units: Units) -> tuple[Floats, str]:
        return self.residual * units.length(1.0), units.name


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldChain(IKComponent):
    chain: ChainComponent
    knobs: tuple[Knob, ...]
    turns: Floats  # (4, joints, 1), from rest

    @property
    def targets(self) -> Sequence[Target]:
        return self.chain.targets

    @property
    def chains(self) -> Sequence[BoneChain]:
        return self.chain.chains

    @property
    def tip(self) -> Marker:
        return self.chain.end.effector or self.chain.setup.bones.tip

    def solve(self, actor: Actor, active: Bools) -> _Held:
        bones = self.chain.setup.bones
        joints = list(bones.joints)
        held = quaternions.multiply(actor.skeleton.rest.rotation[:, joints], self.turns)
        pose = actor.pose.with_rotations(joints, spread(held, len(active)))
        return _Held(posing.with_end_carried(actor, bones, actor.pose, pose))

    def read(self, actor: Actor, run: Run, search: bool) -> Reading:
        setup, target = self.chain.setup, self.chain.target
        points = setup.bones.points(actor.world())
        tip = actor.position(self.tip)
        residual = vectors.length((actor.stage.position(target) if target else tip) - tip)
        tolerance = setup.tolerance or DEFAULT_TOLERANCE * segment_lengths(points).sum(axis=0)
        code = first_that_applies(
            {**idle_codes(run.weight, run.ready), "limited": residual > tolerance}, "reached"
        )
        return _HeldReading(run.weight, run.ready, code, (), residual)
