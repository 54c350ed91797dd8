"""Every rule on a scene in motion, in one pass over its frames."""

from collections.abc import Callable
from dataclasses import replace

from iktools.diagnose.findings import Finding, Thresholds
from iktools.diagnose.units import Units
from iktools.maths.arrays import Floats
from iktools.scene.layers import layer_findings
from iktools.scene.model import Entity
from iktools.scene.penetration import depths_to_watch
from iktools.scene.skin import SkinWatch
from iktools.scene.stage import Playback, Stage
from iktools.scene.survey import Surveyed, findings_of, survey


def judge_scene(
    playback: Playback,
    times: Floats,
    units: Units,
    thresholds: Callable[[Entity], Thresholds] = lambda _: {},
) -> tuple[list[Surveyed], list[Finding]]:
    """The readings of its components, and the findings on those, the skin, layers and ground."""
    scene, watched, skin = playback.scene, depths_to_watch(playback.scene), SkinWatch()

    def watch(stage: Stage) -> None:
        skin.record(stage)
        for depths in watched:
            depths.record(stage)

    def configured(each: Surveyed) -> Surveyed:
        context = replace(each.context, thresholds=thresholds(each.context.entity), is_sweep=True)
        return replace(each, context=context)

    surveyed = list(map(configured, survey(playback, times, units, on_stage=watch)))
    found = [*findings_of(surveyed), *skin.findings(surveyed)]
    for entity in () if playback.paused else scene.entities:
        found += layer_findings(scene, entity, times, thresholds(entity))
    for depths in watched:
        found += depths.findings(times, scene.unit, thresholds(depths.entity))
    return surveyed, found
