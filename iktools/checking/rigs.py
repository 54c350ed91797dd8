"""What checking one file needs and gives, and checking a rig with its clips."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from iktools.checking.config import Configs
from iktools.checking.pictures import Picture, sketch_rig
from iktools.diagnose.clip_rules import FIXERS, check_motions
from iktools.diagnose.findings import Finding, Skipped
from iktools.diagnose.rig_rules import check_rig, is_prop
from iktools.diagnose.rig_rules.data import SKIN_WEIGHTS, skeleton_of_bones
from iktools.errors import InputError, located
from iktools.formats import load
from iktools.formats.files import Reads, is_same_file, shown
from iktools.records import NOT_IN_JSON, Record
from iktools.rig.character import Character
from iktools.rig.clip import matching_clips
from iktools.rig.model import UNSTATED, Rig, Stated
from iktools.rig.motion import DEFAULT_FPS, Motion
from iktools.rig.references import BoneIndex

IS_PROP = "the file has no skin and no body, so it is taken for a prop"

_LEAST_BONES_OF_A_BODY = 12


@dataclass(frozen=True)
class CheckedFile(Record):
    path: str
    kind: Literal["rig", "prop", "scene"] | None  # None if it could not be read
    clips: int = 0  # how many were checked
    error: str | None = None
    notes: Sequence[str] = ()  # on how it was read
    entity_lines: Mapping[str, int] = field(default_factory=dict, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Job:
    """The settings that every file of a run shares."""

    configs: Configs
    model: Path | None  # stands in for each scene's rig
    roles: Mapping[str, str]  # from the command line
    wants_pictures: bool
    stated: Stated = UNSTATED
    played_by: Mapping[str, Path] = field(default_factory=dict)  # {--clip-file: its model}
    retargets: bool = False  # those files' clips
    pose: Path | None = None  # a capture, which the one rig or scene is judged in
    clips: Sequence[str] = ()  # patterns; with none, every clip


@dataclass(frozen=True)
class FileResult:
    file: CheckedFile
    findings: Sequence[Finding] = ()  # a scene's may be about its models
    pictures: Mapping[Finding, Sequence[Picture]] = field(default_factory=dict)
    skipped: Sequence[Skipped] = ()
    reads: Reads = field(default_factory=dict)


def check_rig_file(job: Job, path: Path, rig: Rig) -> FileResult:
    configs, settings = job.configs, job.configs.settings(path)
    character = character_of(job, path, rig)
    model = job.played_by.get(shown(path), settings.model)
    if model and not is_same_file(model, path) and (rig.clips or shown(path) in job.played_by):
        return _check_clip_file(job, path, character, Path(shown(model)))
    picked = matching_clips(rig.clips, job.clips)
    if is_prop(character):
        unplayed = [Skipped(None, clip.label, None, IS_PROP) for clip in picked]
        return FileResult(CheckedFile(shown(path), "prop"), skipped=configs.wanted(path, unplayed))
    clips = [
        (Motion.of_clip(character, clip), configs.settings(path, clip.label).for_clip_rules)
        for clip in picked
    ]
    skipped = [it for motion, _ in clips for it in _unseen_frames(motion)]
    skipped += [Skipped(None, None, None, reason) for reason in rig.unapplied]
    skipped += _other_bodies(character)
    found = check_rig(character, settings.thresholds, settings.required_roles, skipped=skipped)
    findings = configs.judged(path, map(_marked, found + check_motions(clips, skipped)))
    skipped = configs.wanted(path, skipped)
    pictures = sketch_rig(character, findings, clips) if job.wants_pictures else {}
    checked = CheckedFile(shown(path), "rig", len(clips), notes=rig.notes)
    return FileResult(checked, findings, pictures, skipped)


def _marked(finding: Finding) -> Finding:
    return (
        replace(finding, fixable=True) if finding.rule in (*FIXERS, SKIN_WEIGHTS.name) else finding
    )


def character_of(job: Job, path: Path, rig: Rig) -> Character:
    with located("roles"):
        return Character(rig, roles_for(rig, {**job.configs.settings(path).roles, **job.roles}))


def _check_clip_file(job: Job, path: Path, owner: Character, model: Path) -> FileResult:
    """Its clips as `model` plays them. Its own skeleton never reaches the game."""
    from iktools.edits.transfer import require_match, transfer

    if not owner.rig.clips:
        raise InputError("the file has no clips")
    with located("its model"):
        character = character_of(job, model, load(model, job.stated))
    configs, clips, skipped = job.configs, [], list[Skipped]()
    for clip in (picked := matching_clips(owner.rig.clips, job.clips)):
        skipped += _unseen_frames(motion := Motion.of_clip(owner, clip))
        if clip.moves_a_bone(owner.skeleton):
            played = transfer(motion, character, job.retargets).motion
            require_match(played.as_clip())
            clips.append((played, configs.settings(path, clip.label).for_clip_rules))
    findings = configs.judged(path, check_motions(clips, skipped))
    pictures = sketch_rig(character, findings, clips) if job.wants_pictures else {}
    notes = (*owner.rig.notes, f"Its clips were played on {shown(model)}.")
    checked = CheckedFile(shown(path), "rig", len(picked), notes=notes)
    return FileResult(checked, findings, pictures, configs.wanted(path, skipped))


def _other_bodies(character: Character) -> Iterator[Skipped]:
    """Limbs are looked for in one character. Where none was found, each rule says so itself."""
    skeleton, owners = character.skeleton, skeleton_of_bones(character.skeleton)
    judged = {owners.get(limb.chain.joints[0]) for limb in character.limbs.values()}
    for owner, bones in Counter(owners.values()).items():
        if judged and owner not in judged and bones >= _LEAST_BONES_OF_A_BODY:
            top = next(bone for bone in owners if owners[bone] == owner)
            reason = (
                f"it has a second skeleton, from @{skeleton.nodes[top]}, and only one is judged"
            )
            yield Skipped(None, None, None, reason)


def _unseen_frames(motion: Motion) -> Iterator[Skipped]:
    if motion.source and not motion.source.moves_a_bone(motion.skeleton):
        yield Skipped(None, motion.label, None, "it moves no bone")
    elif (np.diff(motion.times) > 2 / DEFAULT_FPS).any():
        reason = "a stray key lies so far from the rest that most frames up to it were left out"
        yield Skipped(None, motion.label, None, reason)


def roles_for(rig: Rig, roles: Mapping[str, str]) -> Mapping[str, str]:
    """The role overrides for `rig`. A prop gets none, if they were given for its whole folder."""
    is_meant = not roles or rig.has_skin or any(has_bone(rig, bone) for bone in roles.values())
    return roles if is_meant or not is_prop(Character(rig)) else {}


def has_bone(rig: Rig, reference: str) -> bool:
    try:
        BoneIndex(rig.skeleton).find(reference.rpartition("..")[2])  # of a leg, its foot
    except InputError:
        return False
    return True
