"""What `check` finds in the subject, going to a finding, and what `fix` would make of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from iktools.checking.baseline import Baseline
from iktools.checking.config import Configs
from iktools.checking.fixing import Repair
from iktools.checking.rigs import Job, check_rig_file
from iktools.checking.scenes import check_scene_file
from iktools.checking.settings import Section
from iktools.diagnose.clip_rules import check_motions
from iktools.diagnose.clip_rules.limb_meter import LimbMeter
from iktools.diagnose.findings import SEVERITIES, Finding, Repeats, Skipped, fold_repeats
from iktools.formats import SceneFile
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from iktools.scene.model import Entity, Layer
from iktools.viewer.ghosts import Ghost, mended_ghost
from iktools.viewer.session import Session
from iktools.viewer.source import Source


@dataclass(frozen=True)
class Fault:
    repeats: Repeats
    entity: str
    clip: str | None = None  # the rig's own clip that shows it; None for the scene as it opened
    layer: Layer | None = None  # whose clock its times are in, if not the scene's

    @property
    def is_mendable(self) -> bool:
        return bool(self.clip and self.repeats.worst.fixable)


@dataclass(frozen=True)
class Mend:
    words: str  # what was done about a fault, or why nothing was
    ghost: Ghost | None = None


@dataclass(frozen=True)
class Checked:
    faults: Sequence[Fault]  # the most severe first
    skipped: Sequence[str]  # why something could not be judged


def check_source(source: Source) -> Checked:
    """The scene as it was opened, and each of its rigs in all their clips, under their configs."""
    job, entities = _job(source), source.build(source.data).entities
    rigs = [it for it in entities if it.character and (it.is_rigged or source.is_bare)]
    faults, skipped = list[Fault](), list[Skipped]()
    if not source.is_bare or rigs[0].is_captured:
        of_scene = check_scene_file(job, SceneFile(source.path, source.data))
        own = fold_repeats(each for each in of_scene.findings if each.entity)
        faults += [Fault(each, each.worst.entity or "") for each in own]
        skipped += () if source.is_bare else of_scene.skipped
    for entity in {entity.character: entity for entity in reversed(rigs)}.values():
        placed = {_about(it.repeats.worst) for it in faults if it.entity == entity.name}
        of_rig = _of_rig(job, entity, skipped)
        faults += [it for it in of_rig if it.clip or _about(it.repeats.worst) not in placed]
    for entity in rigs:
        faults += _of_borrowed_clip(job, source, entity, skipped)
    faults.sort(key=lambda each: -SEVERITIES.index(each.repeats.worst.severity))
    rules: dict[str, dict[str, None]] = {}
    for each in skipped:
        rules.setdefault(each.reason, {})[each.rule or ""] = None
    named = ((", ".join(filter(None, names)), why) for why, names in rules.items())
    return Checked(faults, [f"{names}, since {why}" if names else why for names, why in named])


def _job(source: Source, select: frozenset[str] | None = None) -> Job:
    return Job(Configs(None, Section(select=select)), None, {}, False, source.library.stated)


def _about(finding: Finding) -> object:
    return finding.rule, finding.node


def _of_rig(job: Job, entity: Entity, skipped: list[Skipped]) -> list[Fault]:
    assert entity.character is not None
    if (rig := entity.character.rig).path is None:
        return []
    result = check_rig_file(replace(job, roles=entity.character.overrides), rig.path, rig)
    skipped += result.skipped
    return [Fault(each, entity.name, each.worst.clip) for each in fold_repeats(result.findings)]


def _of_borrowed_clip(
    job: Job, source: Source, entity: Entity, skipped: list[Skipped]
) -> list[Fault]:
    """A clip from another file, as this rig plays it."""
    assert entity.character is not None
    clips = [layer.clip for layer in entity.layers]
    if len(clips) != 1 or entity.is_captured or clips[0] in entity.character.rig.clips:
        return []
    settings = job.configs.settings(source.path, clips[0].label).for_clip_rules
    found = check_motions([(Motion.of_clip(entity.character, clips[0]), settings)], skipped)
    judged = job.configs.judged(source.path, found)
    return [Fault(each, entity.name, layer=entity.layers[0]) for each in fold_repeats(judged)]


def mend_of(source: Source, entity: Entity, fault: Fault) -> Mend:
    """The fault's clip as `fix` mends it, or with `--select` where only that mends this fault."""
    character, worst, count = entity.character, fault.repeats.worst, len(fault.repeats.findings)
    assert character and character.rig.path and fault.clip
    path = character.rig.path
    clip, meter = find_clip(character.rig.clips, fault.clip), LimbMeter(character)
    places = {(_about(it), it.severity) for it in fault.repeats.findings}
    for select in (None, frozenset([worst.rule])):
        job = _job(source, select)
        mended = Repair(job, Baseline({})).mend_clip(path, meter, clip)
        remaining = job.configs.judged(path, mended.findings)
        left = sum((_about(it), it.severity) in places for it in remaining)
        methods = {it.reason: None for it in mended.attempts if it.applied}
        if methods and left < count:
            command = f"iktools fix --select {worst.rule}" if select else "iktools fix"
            words = f"It can be mended by {', '.join(methods)}" + (
                f"; {left} of {count} left" if left else ""
            )
            legend = f"{clip.label} as {command} mends it"
            return Mend(f"{words}.", mended_ghost(legend, entity.name, clip, mended.motion))
    refusals = (it.reason for it in mended.attempts if not it.applied)
    return Mend(f"It cannot be mended: {next(refusals, 'too much of it would be left')}.")


def go_to(session: Session, fault: Fault) -> None:
    """Pause at its worst moment. What is wrong with the rig itself is seen at rest."""
    finding = fault.repeats.worst
    time = finding.from_ if finding.time is None else finding.time
    is_of_rig = not (finding.clip or finding.component or time is not None)
    if time is not None and (layer := fault.layer) and layer.speed:
        time = (time - layer.offset) / layer.speed
        time += layer.clip.duration / abs(layer.speed) * (layer.loop and time < 0.0)
    if not is_of_rig:
        session.animate(fault.entity, {"clip": fault.clip, "loop": False} if fault.clip else None)
    session.playing = False
    session.rest(is_of_rig)
    session.seek(time or 0.0)
