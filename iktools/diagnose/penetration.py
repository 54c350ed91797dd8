"""`foot-penetration` against a scene's ground, on the final pose."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from iktools.diagnose.clip_rules import FOOT_PENETRATION
from iktools.diagnose.clip_rules.ranges import ranges_over
from iktools.diagnose.findings import Finding, Thresholds
from iktools.errors import quoted
from iktools.feet.ground import Ground
from iktools.feet.stance import SOLE, Stance
from iktools.maths.arrays import TINY, Floats
from iktools.rig.legs import humanoid_legs
from iktools.scene.components.full_body import FullBody
from iktools.scene.components.legs import Soles, ground_for, supports_for
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Stage


class Depths:
    """How far each sole of one entity is under the ground, gathered chunk by chunk."""

    def __init__(self, entity: Entity, soles: Soles) -> None:
        self.entity = entity
        self._soles = soles
        self._chunks: list[Floats] = []  # ([depth, leg length], legs, frames)

    def record(self, stage: Stage) -> None:
        actor = stage.actor(self.entity.name)
        stance = self._soles.stance(actor, actor.world())
        ground = ground_for(stage, self.entity)
        depths = _depths(stance, ground)
        if (missed := np.isnan(depths)).any():
            # Rays start at the knee, so they miss the ground that a body is in up to its waist.
            from_chest = replace(stance, ray_top=stance.ray_top + stance.leg_length)
            depths = np.where(missed, _depths(from_chest, ground), depths)
        depth = np.nan_to_num(depths).max(axis=0) * stage.has_spawned(self.entity.name)
        self._chunks.append(np.stack(np.broadcast_arrays(depth, stance.leg_length)))

    def findings(self, times: Floats, unit: str, thresholds: Thresholds) -> Iterator[Finding]:
        assert self.entity.character is not None
        skeleton, layers = self.entity.character.skeleton, self.entity.layers
        limit = FOOT_PENETRATION.threshold(thresholds)
        depths, lengths = np.concatenate(self._chunks, axis=-1)
        for leg, depth, length in zip(self._soles.legs, depths, lengths, strict=True):
            bone = skeleton.label(leg.ankle.joint)
            for span in ranges_over(limit, depth / (length + TINY), times):
                worst = np.interp(span.worst_time, times, depth)
                yield FOOT_PENETRATION.finding(
                    f"{quoted(bone)} sinks into the ground, by {worst:.3g} {unit} "
                    f"({span.worst:.0%} of the leg) at {span.worst_time:.2f} s.",
                    self._fix(),
                    entity=self.entity.name,
                    bone=bone,
                    node=skeleton.nodes[leg.ankle.joint],
                    clip=layers[0].clip.label if len(layers) == 1 else None,
                    from_=span.start,
                    to=span.end,
                    measured=span.worst,
                    limit=limit,
                    unit="L",
                )

    def _fix(self) -> str:
        if _configured_soles(self.entity):
            return "Raise the entity or the foot's target there, or check the IKRig's weight."
        return 'Raise the entity, or give it an IKRig with "grounding": true.'


def _depths(stance: Stance, ground: Ground) -> Floats:
    """([ankle, toe], legs, frames), square to the ground; NaN where there is none."""
    points = stance.points[:, SOLE]
    hits = stance.ground_under(ground, points)
    above = (points[1] - hits.height) * hits.normal[1] - stance.rest_heights[SOLE]
    return np.where(hits.hit, -above, np.nan)


def depths_to_watch(scene: Scene) -> list[Depths]:
    """One for each entity that has legs, and ground to put them on."""
    watched = []
    for entity in scene.entities:
        if entity.character and not entity.is_ground:
            legs = humanoid_legs(entity.character)
            # An estimated tip is not where the leg touches the ground.
            legs = [leg for leg in legs if leg.bones.end is not None]
            soles = _configured_soles(entity) or (Soles(entity.character, legs) if legs else None)
            if soles and supports_for(scene, entity):
                watched.append(Depths(entity, soles))
    return watched


def _configured_soles(entity: Entity) -> Soles | None:
    bodies = (each for each in entity.components if isinstance(each, FullBody))
    return next((body.footing.soles for body in bodies if body.footing), None)
