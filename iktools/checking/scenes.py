"""Checking a scene: its solves over the whole duration, its feet, and its rigs where they stand."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from iktools.checking.config import Configs
from iktools.checking.pictures import Pictures, sketch_rig, sketch_scene
from iktools.checking.rigs import CheckedFile, FileResult, Job, roles_for
from iktools.diagnose.clip_rules import check_motions
from iktools.diagnose.findings import Finding, Skipped, Thresholds
from iktools.diagnose.rig_rules import check_rig
from iktools.diagnose.rig_rules.scales import IMPLAUSIBLE_SIZE, MODEL_UNITS
from iktools.diagnose.solve_rules import NO_EFFECT, UNRESOLVED
from iktools.diagnose.units import Units
from iktools.errors import located
from iktools.formats import RIG_SUFFIXES, STANDARD_INPUT, SceneFile
from iktools.formats.files import shown
from iktools.formats.text import read_text
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.model import UNSTATED, Stated
from iktools.rig.motion import TransferredClip
from iktools.rig.references import fold
from iktools.scene.captures import recorded_motion, unrecorded_targets
from iktools.scene.judging import judge_scene
from iktools.scene.library import Library
from iktools.scene.loading import ModelOverride, build_scene
from iktools.scene.model import Entity, Scene
from iktools.scene.stage import Playback, Stage
from iktools.scene.survey import Surveyed

# A recording has no floor, loop or keys of its own for the other clip rules to judge.
# Its faults are mended in the game, so each rule has other advice.
_RECORDING_RULES = {
    "foot-slide": "Move the body at the speed that `iktools clips` gives, or lock planted feet.",
    "hyperextension": "Keep the pole before the knee or behind the elbow, or limit the joint.",
    "joint-twist": "Turn the target to suit the limb, or share the twist along the limb.",
    "rotation-pop": "Blend IK weights and clips in over time, and keep poles off the limb's line.",
    "jitter": "Smooth the target, and update it once a frame, before the IK runs.",
    "bone-stretch": "Turn off the solver's stretching, or bring the target in reach.",
    "self-penetration": "Move the target or the pole further from the body.",
}
_OF_ANY_CLIP = UNRESOLVED.name, NO_EFFECT.name  # so they are judged once


class _ConfiguredLibrary(Library):
    """Gives each model the roles that the config has for it, where the scene names no others."""

    def __init__(self, configs: Configs, stated: Stated) -> None:
        super().__init__(stated)
        self._configs = configs

    def character(
        self, path: Path, roles: Mapping[str, str] | None = None, stated: Stated = UNSTATED
    ) -> Character:
        own = roles or {}
        configured = {
            role: bone
            for role, bone in self._configs.settings(path).roles.items()
            if role not in map(fold, own) and bone not in own.values()
        }
        return super().character(
            path, {**roles_for(self.rig(path, stated), configured), **own}, stated
        )


def check_scene_file(job: Job, source: SceneFile) -> FileResult:
    path, library = source.path, _ConfiguredLibrary(job.configs, job.stated)
    override = ModelOverride(None, job.model, tuple(job.roles.items()), job.pose)
    scene = build_scene(
        source.data, path, library, None if override == ModelOverride() else override
    )
    with located(path):
        times = scene.times()
        playback = Playback(scene, horizon=float(times[-1]))
        surveyed, found = _check_solves(playback, times, job.configs, path)
        # With clips listed and none playing, the rest pose is not one that the game will show.
        idle = {it.name for it in scene.entities if it.checked_clips and not it.layers}
        found = [it for it in found if it.entity not in idle or it.rule in _OF_ANY_CLIP]
        start, findings = playback.at(times[:1]), []
        pictures: Pictures = {}
        skipped = [] if surveyed else [Skipped(shown(path), None, None, "it has no IK component")]
        for entity in scene.entities:
            if source.translated_from or entity.capture:  # the notes say what was left out
                notes = (*entity.notes, *unrecorded_targets(entity))
                skipped += [Skipped(shown(path), None, None, it.rstrip(".")) for it in notes]
            skipped += [
                Skipped(shown(path), clip.label, None, clip.mismatch.rstrip("."))
                for clip in (*(layer.clip for layer in entity.layers), *entity.checked_clips)
                if isinstance(clip, TransferredClip) and clip.mismatch
            ]
            if entity.capture and entity.capture.times is not None:
                found += _check_recording(playback, entity, job.configs, path, skipped)
            if entity.character and entity.is_rigged and not entity.is_ground:
                of_model, of_entity = _check_entity(start, entity, job.configs, path, skipped)
                found += of_entity
                findings += of_model
                if job.wants_pictures:
                    pictures |= sketch_rig(entity.character, of_model)
        own = job.configs.judged(path, found)
        if job.wants_pictures:
            pictures |= sketch_scene(playback, surveyed, own)
        for entity in scene.entities:
            for clip in entity.checked_clips:
                own += _check_over_clip(job, scene.playing(entity, clip), entity, own, pictures)
    checked = CheckedFile(shown(path), "scene", entity_lines=_name_lines(path) if own else {})
    return FileResult(checked, own + findings, pictures, skipped)


def _check_over_clip(
    job: Job, scene: Scene, entity: Entity, known: Sequence[Finding], pictures: Pictures
) -> list[Finding]:
    """The findings of `entity`, which plays one of its listed clips, that are not `known` yet."""
    assert scene.path is not None
    times = scene.times()
    playback = Playback(scene, horizon=float(times[-1]))
    surveyed, found = _check_solves(playback, times, job.configs, scene.path)
    found = [it for it in found if it.entity == entity.name and it.rule not in _OF_ANY_CLIP]
    new = [it for it in job.configs.judged(scene.path, found) if it not in known]
    if job.wants_pictures:
        pictures |= sketch_scene(playback, surveyed, new)
    return new


def _check_solves(
    playback: Playback, times: Floats, configs: Configs, path: Path
) -> tuple[list[Surveyed], list[Finding]]:
    def thresholds(entity: Entity) -> Thresholds:
        clip = entity.layers[0].clip.label if len(entity.layers) == 1 else None
        return configs.settings(path, clip).thresholds

    return judge_scene(playback, times, Units(scene_unit=playback.scene.unit), thresholds)


def _check_recording(
    playback: Playback, entity: Entity, configs: Configs, path: Path, skipped: list[Skipped]
) -> list[Finding]:
    """The clip rules, on what the game showed."""
    motion, unjudged = recorded_motion(playback, entity), list[Skipped]()
    settings = configs.settings(path, motion.label).for_clip_rules
    found = check_motions([(motion, settings)], unjudged)
    skipped += configs.wanted(path, [it for it in unjudged if it.rule in _RECORDING_RULES])
    kept = (it for it in found if it.rule in _RECORDING_RULES)
    return [
        replace(it, file=str(path), entity=entity.name, fix=_RECORDING_RULES[it.rule])
        for it in kept
    ]


def _check_entity(
    stage: Stage, entity: Entity, configs: Configs, path: Path, skipped: list[Skipped]
) -> tuple[list[Finding], list[Finding]]:
    """The rig rules' findings: those of the model's file, judged, and those that the scene adds.

    The first are the very findings that checking that file gives, so that they are listed once.
    """
    assert entity.character is not None
    character, model = entity.character, entity.character.rig.path
    settings = configs.settings(model or path)
    rules = settings.thresholds, settings.required_roles
    alone = check_rig(character, *rules) if model else []
    chains = [chain for component in entity.components for chain in component.chains]
    unjudged = [Skipped(None, None, None, reason) for reason in character.rig.unapplied]
    placed = check_rig(character, *rules, chains, stage.placement(entity.name), unjudged)
    if model is None or not configs.excludes(model):
        skipped += configs.wanted(model or path, unjudged)
    if stage.scene.unit != "m":
        placed = [it for it in placed if it.rule not in (IMPLAUSIBLE_SIZE.name, MODEL_UNITS.name)]
    added = [replace(it, entity=entity.name) for it in placed if not _is_among(it, alone)]
    if model is None or configs.excludes(model):
        return [], added
    return configs.judged(model, [it for it in alone if _is_among(it, placed)]), added


def _is_among(finding: Finding, others: Sequence[Finding]) -> bool:
    """Whether `others` has the same finding, whose lengths placing the rig may have changed."""
    return any(
        finding.message == other.message
        or math.isclose(finding.measured or math.nan, other.measured or math.nan, rel_tol=1e-6)
        for other in others
        if (finding.rule, finding.node) == (other.rule, other.node)
    )


def _name_lines(path: Path) -> dict[str, int]:
    """The line on which each name first stands, so that an annotation lands on its entity."""
    lines: dict[str, int] = {}
    if path is not STANDARD_INPUT and path.suffix.lower() not in RIG_SUFFIXES and path.is_file():
        text = read_text(path)
        for number, line in enumerate(text.split("\n"), start=1):
            for name in re.findall(
                r'(?:"name"\s*:\s*|\[node name=)("(?:[^"\\]|\\["\\/]|\\u[0-9a-fA-F]{4})*")', line
            ):
                lines.setdefault(json.loads(name, strict=False), number)
    return lines
