"""What `check` finds in the subject, and going to the clip and the moment of a finding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from iktools.checking.config import Configs
from iktools.checking.rigs import Job, check_rig_file
from iktools.checking.scenes import check_scene_file
from iktools.checking.settings import Section
from iktools.diagnose.findings import SEVERITIES, Repeats, fold_repeats
from iktools.formats import SceneFile
from iktools.viewer.session import Session
from iktools.viewer.source import Source


@dataclass(frozen=True)
class Fault:
    repeats: Repeats
    entity: str
    clip: str | None = None  # the rig's own clip that shows it; None for the scene as it opened


@dataclass(frozen=True)
class Checked:
    faults: Sequence[Fault]  # the most severe first
    skipped: Sequence[str]  # why something could not be judged


def check_source(source: Source) -> Checked:
    """The scene as it was opened, and each of its rigs in all their clips, under their configs."""
    job = Job(Configs(None, Section()), None, {}, False, source.library.stated)
    of_scene = check_scene_file(job, SceneFile(source.path, source.data))
    solves = fold_repeats(each for each in of_scene.findings if each.entity)
    faults, skipped = [Fault(each, each.worst.entity or "") for each in solves], of_scene.skipped
    judged = set()
    for entity in source.build(source.data).entities:
        character = entity.character
        if not (character and character.rig.path and (entity.is_rigged or source.is_bare)):
            continue
        if character not in judged:
            judged.add(character)
            own = replace(job, roles=character.overrides)
            of_rig = check_rig_file(own, character.rig.path, character.rig)
            faults += [
                Fault(it, entity.name, it.worst.clip) for it in fold_repeats(of_rig.findings)
            ]
            skipped = [*skipped, *of_rig.skipped]
    faults.sort(key=lambda each: -SEVERITIES.index(each.repeats.worst.severity))
    rules: dict[str, dict[str, None]] = {}
    for each in skipped:
        rules.setdefault(each.reason, {})[each.rule or "any rule"] = None
    return Checked(faults, [f"{', '.join(names)}, since {why}" for why, names in rules.items()])


def go_to(session: Session, fault: Fault) -> None:
    """Pause at its worst moment. What is wrong with the rig itself is seen at rest."""
    finding = fault.repeats.worst
    time = finding.from_ if finding.time is None else finding.time
    is_of_rig = not (finding.clip or finding.component or time is not None)
    if not is_of_rig:
        session.animate(fault.entity, {"clip": fault.clip, "loop": False} if fault.clip else None)
    session.playing = False
    session.rest(is_of_rig)
    session.seek(time or 0.0)
