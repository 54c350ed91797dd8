"""`iktools clips`: what a game needs to know of each clip, from the contacts that `check` sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from iktools.api.arguments import Numbers, PathLike, Roles
from iktools.api.reports import Report
from iktools.api.subjects import Opened, open_subject
from iktools.checking.config import Configs, given_config
from iktools.checking.settings import Section, Settings
from iktools.diagnose.clip_rules.limb_meter import LimbMeter
from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.clip_rules.origin import copying_faults
from iktools.diagnose.clip_rules.seams import loop_seams
from iktools.errors import InputError, located, quoted
from iktools.feet.clip_contacts import Contacts
from iktools.feet.clip_feet import ClipKind
from iktools.formats.files import typed_path
from iktools.maths import batches, vectors
from iktools.maths.arrays import TINY, Bools, Floats
from iktools.records import Record
from iktools.rig.character import Character
from iktools.rig.clip import Clip, find_clips
from iktools.rig.motion import Motion

_SWAY_SECONDS = 1.0  # a path is measured in pieces this long, which leave out the hips' sway
_BOUNCE = 0.1  # seconds in the air
_LEAST_TRAVEL = 0.1  # of the leg, or of a body that has none


@dataclass(frozen=True, kw_only=True)
class ClipFacts(Record):
    name: str
    index: int
    start: float  # its first key
    duration: float  # its last
    kind: ClipKind = "other"
    loops: bool
    travel: float  # level, from the first frame to the last
    heading: float | None  # of the travel: degrees to the left of the rig's facing
    ground_speed: float
    stride_heading: float | None = None  # of a gait, in place or not
    slide: float | None = None  # None without contacts
    contacts: Mapping[str, Sequence[tuple[float, float]]]
    footsteps: Mapping[str, Sequence[float]]  # the times at which each foot comes down


@dataclass(frozen=True, kw_only=True)
class ClipsReport(Report):
    command: str = "clips"
    entity: str
    unit: str
    notes: Sequence[str]
    clips: Sequence[ClipFacts]


def clips(
    subject: PathLike,
    clips: str | Sequence[str] | None = None,
    *,
    clip_file: PathLike | None = None,
    retarget: bool = False,
    scene: PathLike | None = None,
    model: PathLike | None = None,
    roles: Roles = None,
    scale: Numbers | None = None,
    space: str = "gltf",
    unit: str | float | None = None,
    up: str | None = None,
    config: PathLike | None = None,
    isolated: bool = False,
) -> ClipsReport:
    """The kind, loop, travel, speed and foot contacts of the clips, or of those that match."""
    opened = open_subject(
        subject, scene=scene, model=model, roles=roles, scale=scale, space=space, unit=unit, up=up
    )
    if retarget and not clip_file:
        raise InputError("--retarget needs a --clip-file")
    opened.library.retargets = retarget
    return clips_of(opened, clips, clip_file, Configs(given_config(config, isolated), Section()))


def clips_of(
    opened: Opened, clips: str | Sequence[str] | None, clip_file: PathLike | None, configs: Configs
) -> ClipsReport:
    entity, library = opened.rigged(), opened.library
    character = entity.character
    assert character is not None
    if character.rig.path and (given := configs.settings(character.rig.path).roles):
        character = Character(character.rig, {**given, **character.overrides})
    owner = library.rig(typed_path(clip_file)) if clip_file else character.rig
    to_unit = opened.units.length(np.abs(entity.scale.values[:, 0]).mean())
    meter, facts, notes = LimbMeter(character), [], list(character.rig.caveats)
    with located(owner.path):
        picked = find_clips(owner.clips, clips)
    for clip in picked:
        played, told = (
            library.clip(character, f"@{clip.index}", owner.path) if clip_file else (clip, ())
        )
        settings = configs.settings(owner.path, clip.label) if owner.path else Settings()
        with located(owner.path):
            motion = Motion.of_clip(character, played)
            measured = Measured(motion, replace(settings.for_clip_rules, loops=True), meter)
            facts.append(_facts(clip, measured, to_unit))
        notes += told
        if not played.moves_a_bone(character.skeleton):
            notes.append(f"{quoted(clip.label)} moves no bone.")
        notes += [f"{it.message} {it.fix}" for it in copying_faults(character, played)[:1]]
    notes += library.notes()
    if not picked:
        notes.append("The file has no clips. Take them from another with --clip-file.")
    elif not character.legs:
        notes.append("No legs were found, so there are no contacts. Name any with --roles.")
    return ClipsReport(
        entity=entity.name, unit=opened.units.name, notes=list(dict.fromkeys(notes)), clips=facts
    )


def _facts(clip: Clip, measured: Measured, to_unit: float) -> ClipFacts:
    legs, body = measured.character.legs, measured.character.body
    contacts, times = (
        measured.contacts if legs else None,
        measured.times if legs else measured.motion.times,
    )
    path, size = _path(measured, contacts)
    way = path[:, -1:] - path[:, :1]
    travel = float(vectors.length(way)[0])
    travels = travel > _LEAST_TRAVEL * size and not (contacts and contacts.in_place)

    moves = travels or (contacts is not None and not contacts.in_place)

    def heading(direction: Floats) -> float:
        up = contacts.up if contacts else vectors.UP
        # Clips may stand up a body that lies on its back at rest, and its left stays its left.
        forward = vectors.cross(body.left, up)
        return float(np.degrees(vectors.angle_about(up, forward, direction))[0])

    facts = ClipFacts(
        name=clip.label,
        index=clip.index,
        start=float(measured.motion.times[0]),
        duration=clip.duration,
        loops=not any(loop_seams(measured)),
        travel=travel * to_unit if travels else 0.0,
        heading=heading(way) if travels else None,
        ground_speed=_speed(path, times) * to_unit if moves else 0.0,
        contacts={},
        footsteps={},
    )
    if contacts is None:
        return facts
    if contacts.ground_velocity.any():
        speed = float(vectors.length(contacts.ground_velocity)[0]) * to_unit
        facts = replace(
            facts, ground_speed=speed, stride_heading=heading(-contacts.ground_velocity)
        )
    elif contacts.is_locomotion:
        facts = replace(facts, stride_heading=facts.heading)
    contacts = replace(contacts, planted=_without_bounces(contacts.planted, times))
    # The legs hold their first and last keys for as long as the clip's other bones move.
    starts, ends = (
        np.append(facts.start, times[1:]),
        np.append(times[:-1], measured.motion.times[-1]),
    )
    stays = {
        leg.name: [
            (float(starts[it.start]), float(ends[it.stop - 1])) for it in batches.true_runs(down)
        ]
        for leg, down in zip(legs, contacts.planted, strict=True)
    }
    is_overruled = contacts.is_locomotion and measured.settings.locomotion is False
    return replace(
        facts,
        kind="other" if is_overruled else contacts.kind,
        slide=contacts.slide * to_unit if contacts.footfalls else None,
        contacts=stays,
        footsteps={leg.name: _touchdowns(contacts, foot, times) for foot, leg in enumerate(legs)},
    )


def _path(measured: Measured, contacts: Contacts | None) -> tuple[Floats, float]:
    """The horizontal path (3, frames) of the hips or the bones' median, and the body's size."""
    if contacts:
        return vectors.reject(measured.feet.hips, contacts.up), contacts.leg_length
    bones, rig = list(measured.character.skeleton.bones), measured.character.rig
    middle = measured.motion.measure(lambda world: np.median(world[:, 3, bones], axis=1))
    return vectors.reject(middle, vectors.UP), vectors.extent(rig.rest_world[:, 3, bones])


def _speed(path: Floats, times: Floats) -> float:
    """The mean speed along the path, which may bend."""
    seconds = float(np.ptp(times))
    marks = np.linspace(times[0], times[-1], max(int(seconds / _SWAY_SECONDS), 1) + 1)
    stops = np.array([np.interp(marks, times, axis) for axis in path])
    return float(vectors.length(np.diff(stops)).sum()) / (seconds + TINY)


def _without_bounces(planted: Bools, times: Floats) -> Bools:
    """A foot that grazes the floor again just after it lifts has taken no second step."""
    joined = planted.copy()
    for down in joined:
        lifts = [it for it in batches.true_runs(~down) if it.start and it.stop < len(times)]
        swing = max(float((~down).mean() * np.ptp(times)), TINY)
        for lift in lifts:
            down[lift] = times[lift.stop] - times[lift.start - 1] < min(_BOUNCE, 0.5 * swing)
    return joined


def _touchdowns(contacts: Contacts, foot: int, times: Floats) -> list[float]:
    """The times at which a foot lands. Frame 0 counts only if a loop ends with it lifted."""
    down = contacts.planted[foot]
    was_up = np.append(contacts.is_cycle and not down[-2:].all(), ~down[:-1])
    was_up[-1] &= not (was_up[0] and down[0])  # the last frame repeats the first
    steps: list[float] = times[down & was_up].tolist()
    return steps
