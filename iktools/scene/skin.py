"""`joint-twist` and `self-penetration` on the solved pose, each under the component to blame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from iktools.diagnose.findings import Finding
from iktools.diagnose.skin.rules import SkinMeter, SkinReadings
from iktools.errors import quoted
from iktools.ik.twist import twist_share
from iktools.maths import batches
from iktools.maths.arrays import Bools, Floats, Ints, spread
from iktools.rig.hulls import depths_in_skin
from iktools.scene.components.chain.component import ChainComponent
from iktools.scene.model import Component
from iktools.scene.reading import Context
from iktools.scene.stage import Actor, Stage
from iktools.scene.survey import Surveyed
from iktools.scene.trials import staged

_SHARES = (0.5, 0.7, 0.35, 1.0)  # of the "twist" key, in the order that they are tried
_MOST_TRIED = 500  # frames
_ROLL_LESS = "Turn the target or move the pole, so that the limb has less far to roll."


class SkinWatch:
    """Gathers readings chunk by chunk. A joint's go to the last component that turned it."""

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
            readings = SkinReadings(twists.astype(np.float32), depths.astype(np.float32))
            self._chunks.setdefault(run.component, []).append(readings)

    def findings(self, surveyed: Iterable[Surveyed]) -> Iterator[Finding]:
        for context in (each.context for each in surveyed):
            if chunks := self._chunks.get(context.component):
                meter = self.meter(context.entity.character)
                readings = batches.concatenate(chunks, [it.twists.shape[-1] for it in chunks])
                wrung = list(meter.wrung_joints(readings, context.times, context.thresholds))
                fix = _advice(context, meter, wrung) if wrung else ""
                yield from (context.placed(replace(it, fix=fix)) for it in wrung)
                buried = meter.buried_arms(
                    readings, context.times, context.thresholds, partial(_world, context)
                )
                yield from map(context.placed, buried)


def _world(context: Context[Any], frames: Ints) -> Floats:
    return staged(context, frames).actor(context.entity.name).world()


def _advice(context: Context[Any], meter: SkinMeter, findings: list[Finding]) -> str:
    """The first value of "twist" that clears the limb in all its frames, if any does."""
    component, full = context.component, np.flatnonzero(context.at_full_weight)
    if not isinstance(component, ChainComponent):
        if component.runs_first:
            return f'{_ROLL_LESS} Or solve it with an IKLimb, which has the key "twist".'
        return 'Lower "maxAngle", or share the turn among more "bones".'
    worst = context.times.searchsorted([it.time or 0.0 for it in findings])
    frames = np.union1d(full[:: len(full) // _MOST_TRIED + 1], worst)
    chain = component.setup.bones
    for share in _SHARES if chain.end is not None else ():
        end = replace(component.end, twist=twist_share(meter.character, chain, share))
        actor = staged(context, frames, replace(component, end=end)).actor(context.entity.name)
        left = meter.wrung_joints(
            meter.read(actor.world()), context.times[frames], context.thresholds
        )
        joints = (context.skeleton.joint_of_node[it.node or 0] for it in left)
        if not any(it == chain.joints[0] or chain.moves(context.skeleton, it) for it in joints):
            return f'Set "twist": {share:g} on {quoted(component.name)}, to share the roll out.'
    return _ROLL_LESS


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
