"""`foot-penetration` against a scene's ground, on the final pose."""

from collections.abc import Iterator

import numpy as np

from iktools.diagnose.clip_rules import FOOT_PENETRATION
from iktools.diagnose.findings import Finding, Thresholds
from iktools.diagnose.ranges import ranges_over
from iktools.errors import quoted
from iktools.feet.ground import Ground, GroundHits
from iktools.feet.soles import Soles
from iktools.feet.stance import FOOT, Stance
from iktools.maths.arrays import TINY, Floats
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Stage

_KNEE_TO_HEAD = 1.5  # leg lengths


class Depths:
    """How far each sole of one entity is under the ground, gathered chunk by chunk."""

    def __init__(self, entity: Entity, soles: Soles, fps: float) -> None:
        self.entity = entity
        self._fps = fps
        self._soles = soles
        self._chunks: list[Floats] = []  # ([depth, leg length], legs, frames)

    def record(self, stage: Stage) -> None:
        actor = stage.actor(self.entity.name)
        stance = self._soles.stance(actor.world(), actor.placement)
        depths = _depths(stance, stage.ground_for(self.entity))
        depth = np.nan_to_num(depths).max(axis=0) * stage.has_spawned(self.entity.name)
        self._chunks.append(np.stack(np.broadcast_arrays(depth, stance.leg_length)))

    def findings(self, times: Floats, unit: str, thresholds: Thresholds) -> Iterator[Finding]:
        assert self.entity.character is not None
        skeleton, layers = self.entity.character.skeleton, self.entity.layers
        limit = FOOT_PENETRATION.threshold(thresholds)
        depths, lengths = np.concatenate(self._chunks, axis=-1)
        for leg, depth, length in zip(self._soles.legs, depths, lengths, strict=True):
            bone = skeleton.label(leg.sole.ankle.joint)
            for span in ranges_over(limit, depth / (length + TINY), times):
                worst = depth[span.worst_frame]
                yield FOOT_PENETRATION.finding(
                    f"{quoted(bone)} sinks into the ground, by {worst:.3g} {unit} "
                    f"({span.worst:.0%} of the leg) at {span.worst_time:.2f} s.",
                    self._fix(),
                    entity=self.entity.name,
                    bone=bone,
                    node=skeleton.nodes[leg.sole.ankle.joint],
                    clip=layers[0].clip.label if len(layers) == 1 else None,
                    measured=span.worst,
                    limit=limit,
                    unit="L",
                    **span.keys,
                ).at_rate(self._fps)

    def _fix(self) -> str:
        if self.entity.soles:
            return "Raise the entity or the foot's target there, or check the IKRig's weight."
        return 'Raise the entity, or give it an IKRig with "grounding": true.'


def _depths(stance: Stance, ground: Ground) -> Floats:
    """(points of the foot, legs, frames), along the ground's normal; NaN with no ground."""
    points = stance.points[:, FOOT]

    def under(hits: GroundHits) -> Floats:
        above = (points[1] - hits.height) * hits.normal[1] - stance.rest_heights[FOOT]
        return np.where(hits.hit, -above, np.nan)

    depths = under(stance.ground_under(ground, points))
    stands = ~np.isnan(depths)
    # Those rays start at the knee, and miss a higher step that the foot is inside of.
    knees, heads = points.copy(), points.copy()
    knees[1], heads[1] = stance.ray_top, stance.ray_top + _KNEE_TO_HEAD * stance.leg_length
    span = heads[1] - knees[1]
    for support in ground.supports:
        alone = Ground((support,))
        top = alone.cast_down(heads, span)
        if top.hit.any():
            # What has an underside between the knee and its top is a beam or a ceiling,
            # unless there is nothing else to stand on.
            beam = alone.cast_up(knees, top.height - knees[1] - 1e-6 * span).hit
            depths = np.fmax(depths, np.where(beam & stands, np.nan, under(top)))
    return depths


def depths_to_watch(scene: Scene) -> list[Depths]:
    """One for each entity that has legs, and ground to put them on."""
    watched = []
    for entity in scene.entities:
        if entity.character and not entity.is_ground:
            # An estimated tip is not where the leg touches the ground.
            legs = [leg for leg in entity.character.legs if leg.chain.end is not None]
            soles = entity.soles or (Soles(entity.character, legs) if legs else None)
            if soles and scene.supports_for(entity):
                watched.append(Depths(entity, soles, scene.fps))
    return watched
