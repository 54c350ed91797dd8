"""Checking one file, whatever it turns out to be."""

from collections.abc import Mapping
from pathlib import Path

from iktools.api.checking.outcomes import CheckedFile, Job, Outcome
from iktools.api.checking.paths import shown
from iktools.diagnose.clip_rules import check_clips
from iktools.diagnose.rig_rules import check_rig, is_prop
from iktools.errors import InputError, located
from iktools.formats.subjects import read_rig_or_scene
from iktools.rig.character import Character
from iktools.rig.model import Rig
from iktools.rig.references import BoneIndex


def check_file(job: Job, path: Path) -> Outcome:
    """A file that cannot be read is an outcome too, so that the others are still checked."""
    name = shown(path)
    try:
        source = read_rig_or_scene(Path(name))
        if isinstance(source, Rig):
            with located(Path(name)):
                return _check_rig_file(job, Path(name), source)
        from iktools.api.checking.scenes import check_scene_file

        return check_scene_file(job, source)
    except InputError as error:
        cause = str(error).removeprefix(f"{Path(name)}: ")
    except MemoryError:
        cause = "there is not enough memory to check it"
    return Outcome(CheckedFile(name, None, error=cause))


def _check_rig_file(job: Job, path: Path, rig: Rig) -> Outcome:
    configs, settings = job.configs, job.configs.settings(path)
    with located("roles"):
        character = Character(rig, roles_for(rig, {**settings.roles, **job.roles}))
    if is_prop(character):
        return Outcome(CheckedFile(shown(path), "prop"))
    clips = [(clip, configs.settings(path, clip.label).for_clip_rules) for clip in rig.clips]
    found = check_rig(character, settings.thresholds, settings.required_roles)
    findings = configs.judged(path, found + check_clips(character, clips))
    checked = CheckedFile(shown(path), "rig", len(clips))
    if not job.wants_pictures:
        return Outcome(checked, findings)
    from iktools.api.checking.sketching import sketch_rig

    return Outcome(checked, findings, sketch_rig(character, findings, clips))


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
