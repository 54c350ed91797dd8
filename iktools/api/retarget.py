"""`iktools retarget`: the clips of any humanoids, in a copy of another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from iktools.api.arguments import PathLike, Roles, stated_by
from iktools.api.outputs import require_picture, require_writable, write_picture
from iktools.api.reports import Report
from iktools.api.subjects import read_roles
from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.diagnose.findings import Finding
from iktools.diagnose.harm import added_findings
from iktools.edits.retarget import Retargeted, Retargeter
from iktools.edits.retarget.measures import direction_error, ground_speed
from iktools.errors import InputError, listed, located, quoted
from iktools.feet.clip_contacts import contacts_of
from iktools.formats import require_savable, save
from iktools.formats.files import typed_path
from iktools.records import NOT_IN_JSON, Record
from iktools.rig.character import Character
from iktools.rig.clip import Clip, find_clips
from iktools.rig.humanoid import require_humanoid
from iktools.rig.motion import Motion
from iktools.scene.library import Library

# In leg lengths.
_OFF_THE_FLOOR = 0.1
_MORE_SLIDE = 0.025


@dataclass(frozen=True)
class BonePair(Record):
    file: str  # the source
    role: str | None
    source: str
    target: str


@dataclass(frozen=True)
class Unpaired(Record):
    """Bones with no partner. The source's move nothing, and the target's stay at rest."""

    file: str
    source: Sequence[str]
    target: Sequence[str]


@dataclass(frozen=True)
class RetargetedClip(Record):
    name: str
    source: str  # the file
    duration: float
    scale: float  # of the travel and the hips' height
    ground_speed: float  # a second: of the travel, or of the ground under a gait in place
    slide: float | None  # of a planted foot, in one contact; None where there is none
    source_slide: float | None  # the same in the source, at the target's scale
    direction_error: float | None  # degrees: the median over the limbs' segments and the frames


@dataclass(frozen=True, kw_only=True)
class RetargetReport(Report):
    command: str = "retarget"
    model: str
    output: str
    pairs: Sequence[BonePair]
    unpaired: Sequence[Unpaired]
    clips: Sequence[RetargetedClip]
    notes: Sequence[str] = ()
    added: Sequence[Finding] = field(default=(), metadata=NOT_IN_JSON)  # that the sources lack
    size: float = field(default=1.0, metadata=NOT_IN_JSON)  # of the legs, to choose decimals by


def retarget(
    model: PathLike,
    sources: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    clips: str | Sequence[str] | None = None,
    in_place: bool = False,
    lock_feet: bool = True,
    roles: Roles = None,
    source_roles: Roles = None,
    unit: str | float | None = None,
    up: str | None = None,
    preview: PathLike | None = None,
    force: bool = False,
) -> RetargetReport:
    """Write a copy of `model` to `output`, with the clips of `sources` that match `clips`."""
    library, path = Library(stated_by(unit, up)), Path(output)
    named = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    target = _humanoid(library, model, roles, "--roles")
    owners = list(
        dict.fromkeys(_humanoid(library, it, source_roles, "--source-roles") for it in named)
    )
    chosen = _named(_chosen(owners, clips))
    inputs = library.inputs(roles, source_roles)
    require_writable(path, inputs, force)
    require_savable(target.rig, path, len(chosen))
    if preview is not None:
        require_picture(Path(preview), inputs, force)

    retargeters = {owner: Retargeter(owner, target) for owner, _ in chosen.values()}
    results, rows, findings, added = [], [], [], []
    for name, (owner, clip) in chosen.items():
        with located(owner.rig.path):
            motion = replace(Motion.of_clip(owner, clip), name=name)
            results.append(result := retargeters[owner].retarget(motion, lock_feet, in_place))
            rows.append(_row(result))
            found = [replace(it, file=str(path)) for it in _judged(result.motion)]
            findings += found
            added += added_findings(_judged(motion), found, by_bone=False) if found else []
    saved = save(target.rig, [result.motion for result in results], path)
    if preview is not None:
        from iktools.picture.strips import preview as draw

        write_picture(Path(preview), draw([(it.source_beside, it.motion) for it in results]))
    return RetargetReport(
        model=str(target.rig.path),
        output=str(path),
        pairs=[pair for it in retargeters.values() for pair in _pairs(it)],
        unpaired=[_unpaired(it) for it in retargeters.values()],
        clips=rows,
        findings=findings,
        notes=(
            *_notes(target, owners, results),
            *chain(*map(_clip_notes, results, rows)),
            *saved.notes,
        ),
        added=added,
        size=results[0].carrier.pairing.size * rows[0].scale,
    )


def _humanoid(library: Library, file: PathLike, roles: Roles, flag: str) -> Character:
    path, overrides = typed_path(file), read_roles(roles)
    library.rig(path)
    with located(path):
        character = library.character(path, overrides)
        require_humanoid(character, flag)
    return character


def _chosen(
    owners: Sequence[Character], patterns: str | Sequence[str] | None
) -> list[tuple[Character, Clip]]:
    """Empty takes, as Mixamo's downloads have, are left out."""
    owner_of = {clip: owner for owner in owners for clip in owner.rig.clips}
    if not owners:
        raise InputError("name at least one file to take clips from")
    picked = [
        clip
        for clip in find_clips(list(owner_of), patterns)
        if clip.moves_a_bone(owner_of[clip].skeleton)
    ]
    if not picked:
        files = listed((str(owner.rig.path) for owner in owners), "and")
        raise InputError(
            f"found no clip that moves a bone in {files}. The model comes first, then the sources."
        )
    return [(owner_of[clip], clip) for clip in picked]


def _named(chosen: Sequence[tuple[Character, Clip]]) -> dict[str, tuple[Character, Clip]]:
    """Clips keep their names. Namesakes get as much of their files' paths as tells them apart."""

    def spellings(path: Path | None, clip: Clip) -> list[str]:
        assert path is not None
        files = path.stem, path.name, f"{path.absolute().parent.name}/{path.name}", path.as_posix()
        longer = [
            f"{file}|{clip.name}" if clip.name not in ("", path.stem) else file for file in files
        ]
        return [
            clip.name or path.stem,
            *longer,
            f"{path.stem}|{clip.name}@{clip.index}",
            f"{longer[-1]}@{clip.index}",
        ]

    choices = [spellings(owner.rig.path, clip) for owner, clip in chosen]
    counts = Counter(name for each in choices for name in set(each))
    names = (next(name for name in each if counts[name] == 1) for each in choices)
    return dict(zip(names, chosen, strict=True))


def _judged(motion: Motion) -> list[Finding]:
    return check_motions([(motion, ClipSettings())])


def _row(result: Retargeted) -> RetargetedClip:
    source, motion, scale = result.take.motion, result.motion, result.carrier.pairing.scale
    before = contacts_of(source)
    is_gait = bool(before and before.is_locomotion)
    after = None if result.take.wanders else contacts_of(motion, locomotion=is_gait)
    return RetargetedClip(
        name=motion.name,
        source=str(source.character.rig.path),
        duration=float(motion.times[-1]),
        scale=scale,
        ground_speed=ground_speed(result, before, after),
        slide=after.slide if after and after.footfalls else None,
        source_slide=before.slide * scale if before and before.footfalls else None,
        direction_error=direction_error(result),
    )


def _pairs(retargeter: Retargeter) -> Iterator[BonePair]:
    source, target = retargeter.pairing.source.body, retargeter.pairing.target.body
    role_of = {joint: role for role, joint in target.roles.items()}
    for joint, partner in retargeter.partners.items():
        names = source.skeleton.label(partner), target.skeleton.label(joint)
        yield BonePair(str(source.character.rig.path), role_of.get(joint), *names)


def _unpaired(retargeter: Retargeter) -> Unpaired:
    source, target = retargeter.pairing.source.body, retargeter.pairing.target.body
    return Unpaired(
        str(source.character.rig.path),
        [source.skeleton.label(it) for it in source.skeleton.bones if it not in retargeter.sources],
        [
            target.skeleton.label(it)
            for it in target.skeleton.bones
            if it not in retargeter.partners
        ],
    )


def _notes(
    target: Character, owners: Sequence[Character], results: Sequence[Retargeted]
) -> Iterator[str]:
    used = {result.take.motion.character.rig.path for result in results}
    for character in dict.fromkeys((target, *owners)):
        assert character.rig.path is not None
        name = character.rig.path.name
        # Only proportions are carried over, so a source need not state a unit or an up axis.
        yield from (
            f"{name}: {note}"
            for note in character.rig.caveats
            if character is target or not note.startswith("BVH has no")
        )
        if (
            character in owners
            and character.rig.path not in used
            and not any(it.moves_a_bone(character.skeleton) for it in character.rig.clips)
        ):
            yield f"{name} has no clip that moves a bone."
    if replaced := [result.motion.name for result in results if result.motion.replaces]:
        yield f"In the copy, {listed(replaced, 'and')} took the place of the model's own."


def _clip_notes(result: Retargeted, row: RetargetedClip) -> Iterator[str]:
    name, leg = quoted(row.name), result.carrier.pairing.size
    if abs(height := result.take.floor / leg) > _OFF_THE_FLOOR:
        where = f"{abs(height):.0%} of the leg {'over' if height > 0 else 'under'}"
        yield f"{name} stood {where} its floor, and was put on it."
    if result.take.wanders:
        yield (
            f"{name} turns or halts, so its speed is only a mean, and its feet will slide at any "
            "one speed. Leave out --in-place to keep them planted."
        )
    elif row.slide is None and row.source_slide is not None:
        yield f"{name} has no planted foot, though its source has. See it with --preview SHEET.png."
    elif (more := ((row.slide or 0.0) - (row.source_slide or 0.0)) / row.scale / leg) > _MORE_SLIDE:
        yield f"In {name} a planted foot slides {more:.0%} of the leg further than in the source."
