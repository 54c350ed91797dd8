"""The report of `bake`: each clip's figures before and after, its new faults, and advice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from iktools.api.reports import Report
from iktools.diagnose.clip_rules import FOOT_SLIDE
from iktools.diagnose.clip_rules.measures import ClipSettings
from iktools.diagnose.clip_rules.origin import copying_faults
from iktools.diagnose.findings import Finding
from iktools.diagnose.harm import new_faults, replay_error, skating_feet
from iktools.diagnose.units import Units, degrees_text
from iktools.edits.root_motion import travels
from iktools.errors import quoted
from iktools.maths import vectors
from iktools.records import NOT_IN_JSON, OMIT_NONE, Record
from iktools.rig.model import Rig
from iktools.rig.motion import Motion
from iktools.rig.tracks import SAME_TIME
from iktools.scene.baking import Baked, Take
from iktools.scene.model import Entity
from iktools.scene.stage import Playback
from iktools.scene.strays import Stray


@dataclass(frozen=True)
class BakeFigures(Record):
    """Each is the worst over the clip, or None where there is nothing to measure."""

    slide: float | None = None  # of a planted foot, in one contact
    residual: float | None = None  # from a tip to its target, while at its full weight
    angle: float | None = None  # the same for a look-at or an aim, in degrees
    ground_speed: float | None = None  # a second, that a gait in place has to be moved at
    rotation: float | None = None  # degrees from a tip's rotation to the one it is asked for


@dataclass(frozen=True, kw_only=True)
class _ClipFigures(Record):
    clip: str
    frames: int = 0
    duration: float = 0.0
    round_trip_error: float | None = None
    before: BakeFigures = BakeFigures()
    after: BakeFigures = BakeFigures()
    pelvis_drop: float | None = None  # the deepest that locking the feet needed


@dataclass(frozen=True, kw_only=True)
class BakedClip(_ClipFigures):
    """One of several."""


@dataclass(frozen=True, kw_only=True)
class BakeReport(_ClipFigures, Report):
    """With several clips, its own figures are those of the worst."""

    command: str = "bake"
    entity: str
    output: str | None  # None if a component is in error: nothing was written
    clips: Sequence[BakedClip] | None = field(default=None, metadata=OMIT_NONE)  # the worst first
    unit: str
    notes: Sequence[str] = ()
    new_faults: int = field(default=0, metadata=NOT_IN_JSON)  # that the input did not have
    size: float = field(default=1.0, metadata=NOT_IN_JSON)  # of the rig, to choose decimals by


@dataclass(frozen=True, eq=False)
class ClipBake:
    """One baked clip, ready to be written."""

    playback: Playback
    entity: Entity
    baked: Baked
    motion: Motion  # as it is written
    stray: Stray | None


def clip_row(job: ClipBake, written: Rig, units: Units, scale: float) -> BakedClip:
    baked, motion = job.baked, job.motion
    return BakedClip(
        clip=motion.label,
        frames=len(motion.times),
        duration=float(motion.times[-1]),
        round_trip_error=units.length(replay_error(motion, written)),
        before=_figures(baked.before, baked.after, scale),
        after=_figures(baked.after, baked.after, scale),
        pelvis_drop=baked.locked.pelvis_drop * scale if baked.locked else None,
    )


def severity_key(row: BakedClip) -> list[float]:
    """A sort key: the errors that remain, and then those before the bake."""
    figures = [(it.residual, it.angle, it.rotation) for it in (row.after, row.before)]
    slides = (row.after.slide, row.before.slide)
    return [round(value or 0.0, 4) for each in (*figures, slides) for value in each]


def _figures(take: Take, solved: Take, scale: float) -> BakeFigures:
    """`scale` leads from the model's space to the report's unit."""
    worst: dict[str, float] = {}
    for measured, weighted in zip(take.components, solved.components, strict=True):
        strength = weighted.reading.weight * weighted.reading.ready
        if strength.any():
            off, unit = measured.residuals()
            misses = {"angle" if unit == "deg" else "residual": off}
            if (angles := measured.reading.angles_left) is not None:
                misses["rotation"] = np.degrees(angles)
            for key, miss in misses.items():
                worst[key] = max(worst.get(key, 0.0), float(miss[strength == strength.max()].max()))
    figures = BakeFigures(**worst)
    if (contacts := take.contacts) is None:
        return figures
    speed = float(vectors.length(contacts.ground_velocity)[0]) * scale
    return replace(figures, slide=contacts.slide * scale, ground_speed=speed or None)


def clip_notes(job: ClipBake, units: Units, root_motion: bool) -> Iterator[str]:
    baked = job.baked
    motion, before, after = baked.before.motion, baked.before.contacts, baked.after.contacts
    if baked.locked and before and after:
        is_judged = before.kind in ("locomotion", "standing")
        if not before.footfalls:
            yield "No foot comes down on a floor, so none was pinned."
        elif not is_judged:
            yield "This is no walk, run or stand: slips are pinned, and a dragged foot is left."
        if not travels(motion) and (skating := skating_feet(motion, baked.locked.motion)):
            yield f"A foot that stood still now moves: {', '.join(it.words for it in skating)}."
        if baked.locked.falls_short:
            yield "A leg cannot reach its pin, and the foot lifts. Match the speed to the stride."
        elif is_judged and after.slide > FOOT_SLIDE.threshold({}) * after.leg_length:
            yield "A foot still slides by more than `check` allows."
    if drawn := max((it.reading.most_drawn_in for it in baked.after.components), default=0.0):
        by = units.length_text(drawn, max(drawn, 0.5))
        yield f"The arm that holds the target is drawn in by up to {by}, so that both hands reach."
    if stray := job.stray:
        off = units.length_text(stray.distance, stray.reach)
        if stray.angle:
            off += f" and {degrees_text(stray.angle)}"
        yield (
            f"Between two keys, at {stray.time:.2f} s, {quoted(stray.component)} is {off} off its "
            "target. A higher --fps keeps it nearer."
        )
    if travels(job.motion) and not root_motion:
        yield "The entity moves, and the clip leaves that out. --root-motion folds it in."


def added_faults(job: ClipBake, path: Path) -> list[Finding]:
    """What `check` will say of the new clip, and would not have said of the animation."""
    baked, entity, written = job.baked, job.entity, job.motion
    # One whole cycle has to stay a loop, unless targets lead it elsewhere.
    clip = written.source
    is_whole = clip is not None and abs(clip.duration - written.times[-1]) < SAME_TIME
    loops = is_whole and not any(it.targets for it in entity.components)
    found = new_faults(baked.before.motion, written, ClipSettings(loops=loops))
    # Grounded feet are judged on the scene's ground, which the clip rules do not know.
    kept = (it for it in found if not (entity.soles and it.rule.startswith("foot-")))
    copied = (it for layer in entity.layers for it in copying_faults(written.character, layer.clip))
    return [replace(finding, file=str(path)) for finding in (*copied, *kept)]
