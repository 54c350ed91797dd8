"""`joint-twist` and `self-penetration` on the solved pose, each under the component to blame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.skin.rules import SkinMeter, SkinReadings
from iktools.maths import batches
from iktools.maths.arrays import Bools, Floats, Ints, spread
from iktools.rig.hulls import depths_in_skin
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.model import Component
from iktools.scene.reading import Context
from iktools.scene.stage import Actor, IKComponent, Stage
from iktools.scene.survey import Surveyed
from iktools.scene.trials import staged

_MOST_TRIED = 500  # frames


class SkinWatch:
    """Collects skin readings by chunk, and blames each joint on the last component to turn it."""

    def __init__(self) -> None:
        self.meter = cache(SkinMeter)
        self._chunks: dict[Component, list[SkinReadings]] = {}

    def record(self, stage: Stage) -> None:
        for entity in stage.scene.entities:
            if entity.character and entity.components:
                self._record(stage.actor(entity.name), self.meter(entity.character))

    def _record(self, actor: Actor, meter: SkinMeter) -> None:
        line, seams = actor.skeleton.lineage, meter.twists.seams
        parts = [list(set(line(it.upper)) ^ set(line(it.lower))) for it in seams]
        parts += [list(arm.chain.bones) for arm in meter.arms]
        if not parts:
            return
        whole, unclaimed = (
            meter.read(actor.world()),
            np.ones((len(parts), actor.stage.frames), bool),
        )
        for run in reversed(actor.runs):
            turned = (run.after.rotation != run.before.rotation).any(axis=0)
            own: Bools = unclaimed & np.array([turned[joints].any(axis=0) for joints in parts])
            unclaimed &= ~own
            twists, depths = (
                whole.twists * own[: len(seams)],
                whole.depths * own[len(seams) :, None],
            )
            readings = SkinReadings(_to_keep(twists), _to_keep(depths))
            self._chunks.setdefault(run.component, []).append(readings)

    def findings(self, surveyed: Iterable[Surveyed]) -> Iterator[Finding]:
        for context in (each.context for each in surveyed):
            if chunks := self._chunks.get(context.component):
                meter = self.meter(context.entity.character)
                readings = batches.concatenate(chunks, [it.twists.shape[-1] for it in chunks])
                twisted = list(meter.twisted_joints(readings, context.times, context.thresholds))
                fix = _advice(context, meter, twisted) if twisted else None
                yield from (context.placed(replace(it, fix=fix or it.fix)) for it in twisted)
                buried = meter.penetrating_arms(
                    readings, context.times, context.thresholds, partial(_world, context)
                )
                yield from map(context.placed, buried)


def _to_keep(values: Floats) -> Floats:
    """`values` in little memory. Most components turn no arm, and have only zeros."""
    if values.any():
        return values.astype(np.float32)
    return np.broadcast_to(np.float32(0.0), values.shape)


def _world(context: Context[Any], frames: Ints) -> Floats:
    return staged(context, frames).actor(context.entity.name).world()


def _advice(context: Context[Any], meter: SkinMeter, findings: list[Finding]) -> str | None:
    """The component's fix for these `joint-twist` findings."""
    full = np.flatnonzero(context.at_full_weight)
    worst = context.times.searchsorted([it.time or 0.0 for it in findings])
    frames = np.union1d(full[:: len(full) // _MOST_TRIED + 1], worst)

    def twisted_with(changed: Component) -> list[int]:
        world = staged(context, frames, changed).actor(context.entity.name).world()
        left = meter.twisted_joints(meter.read(world), context.times[frames], context.thresholds)
        return [context.skeleton.joint_of_node[it.node or 0] for it in left]

    component: IKComponent = context.component
    return component.twist_advice(meter.character, twisted_with)


def depth_in_body(actor: Actor, meter: SkinMeter, component: ChainComponent) -> Floats:
    """(hulls, frames): how far in the body the target is, in the world, where deepest; else 0."""
    assert component.target is not None
    world, joints = actor.world(), meter.hulls.joints
    target = actor.stage.position(component.target)
    depths = meter.hulls.depths(world, target[:, None])[:, 0]
    depths[np.isin(joints, component.setup.bones.bones)] = 0.0
    inside = np.zeros_like(depths)
    if depths.max(initial=0.0) > 0.0:
        hull, frame = np.unravel_index(depths.argmax(), depths.shape)
        world, target = (spread(it, depths.shape[1])[..., [frame]] for it in (world, target))
        inside[hull, frame] = depths_in_skin(meter.character, world, target)[0]
    return inside
