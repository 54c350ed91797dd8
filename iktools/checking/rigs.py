"""What checking one file needs and gives, and checking a rig with its clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from iktools.checking.config import Configs
from iktools.checking.pictures import Picture, sketch_rig
from iktools.diagnose.clip_rules import check_motions
from iktools.diagnose.findings import Finding
from iktools.diagnose.rig_rules import check_rig, is_prop
from iktools.errors import InputError, located
from iktools.formats.files import shown
from iktools.records import NOT_IN_JSON, Record
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.references import BoneIndex


@dataclass(frozen=True)
class CheckedFile(Record):
    path: str
    kind: Literal["rig", "prop", "scene"] | None  # None if it could not be read
    clips: int = 0  # how many were checked
    error: str | None = None
    entity_lines: Mapping[str, int] = field(default_factory=dict, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Job:
    """What is the same for every file of a run."""

    configs: Configs
    model: Path | None  # stands in for each scene's rig
    roles: Mapping[str, str]  # from the command line
    wants_pictures: bool


@dataclass(frozen=True)
class FileResult:
    file: CheckedFile
    findings: Sequence[Finding] = ()  # a scene's may be about its models
    pictures: Mapping[Finding, Sequence[Picture]] = field(default_factory=dict)
    inputs: frozenset[Path] = frozenset()  # the other files that were read


def check_rig_file(job: Job, path: Path, rig: Rig) -> FileResult:
    configs, settings = job.configs, job.configs.settings(path)
    with located("roles"):
        character = Character(rig, roles_for(rig, {**settings.roles, **job.roles}))
    if is_prop(character):
        return FileResult(CheckedFile(shown(path), "prop"))
    clips = [
        (Motion.of_clip(character, clip), configs.settings(path, clip.label).for_clip_rules)
        for clip in rig.clips
    ]
    found = check_rig(character, settings.thresholds, settings.required_roles)
    findings = configs.judged(path, found + check_motions(clips))
    checked = CheckedFile(shown(path), "rig", len(clips))
    if not job.wants_pictures:
        return FileResult(checked, findings)

    return FileResult(checked, findings, sketch_rig(character, findings, clips))


def roles_for(rig: Rig, roles: Mapping[str, str]) -> Mapping[str, str]:
    """Overrides that are given for a whole folder are not meant for the props in it."""
    is_meant = not roles or rig.has_skin or any(has_bone(rig, bone) for bone in roles.values())
    return roles if is_meant or not is_prop(Character(rig)) else {}


def has_bone(rig: Rig, reference: str) -> bool:
    try:
        BoneIndex(rig.skeleton).find(reference)
    except InputError:
        return False
    return True
