"""The pictures of the HTML report: poses as PNGs, and the numbers behind its plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from iktools.diagnose.clip_rules import FOOT_PENETRATION, FOOT_SLIDE, ClipSettings
from iktools.diagnose.clip_rules.keys import LATE_START, SIGN_FLIP
from iktools.diagnose.clip_rules.limb_meter import LimbMeter
from iktools.diagnose.clip_rules.measures import Measured
from iktools.diagnose.findings import Finding, Repeats, fold_repeats
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character
from iktools.rig.motion import Motion

if TYPE_CHECKING:
    from iktools.picture.shots import Shot
    from iktools.scene.stage import Playback
    from iktools.scene.survey import Surveyed

_MOST_SKETCHED = 40  # a file, so that the page stays small enough to open
_UNSEEN = (LATE_START.name, SIGN_FLIP.name)  # faults of the keys, which no pose shows
_PIXELS = 270


@dataclass(frozen=True, eq=False)
class Photo:
    """One pose from the front and the side."""

    caption: str
    png: bytes
    size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class FootPaths:
    """The feet over the ground, which for a clip in place is taken to pass at a steady speed."""

    names: tuple[str, ...]
    points: Floats  # ([left, up, forwards], feet, frames)
    planted: Bools  # (feet, frames)
    faulty: Bools  # (feet, frames)


@dataclass(frozen=True, eq=False)
class Curve:
    caption: str
    unit: str
    times: Floats
    values: Floats
    faults: tuple[tuple[float, float], ...]  # ranges of time
    least_top: float  # of the axis, so that rounding noise is not drawn as a hill


Picture = Photo | FootPaths | Curve
Pictures = dict[Finding, Sequence[Picture]]


def sketch_rig(
    character: Character,
    findings: Sequence[Finding],
    clips: Sequence[tuple[Motion, ClipSettings]] = (),
) -> Pictures:
    from iktools.picture.strips import motion_shots

    meter = LimbMeter(character)
    measured = {it.label: Measured(it, settings, meter) for it, settings in clips}
    at_rest = Motion.of_poses(character, np.zeros(1), character.skeleton.rest)
    pictures: Pictures = {}
    for repeats in _worth_sketching(findings):
        worst = repeats.worst
        label = worst.clip or worst.shown_in
        clip = None if label is None else measured.get(label)
        (shot,) = motion_shots(clip.motion if clip else at_rest, np.array([worst.time or 0.0]))
        drawn: list[Picture] = [_photo(shot, worst, shot.caption if clip else "rest pose")]
        if clip and worst.rule in (FOOT_SLIDE.name, FOOT_PENETRATION.name):
            drawn.append(_foot_paths(clip, repeats))
        pictures |= dict.fromkeys(repeats.findings, drawn)
    return pictures


def sketch_scene(
    playback: "Playback", surveyed: Sequence["Surveyed"], findings: Sequence[Finding]
) -> Pictures:
    from iktools.picture.scenes import scene_shots

    by_name = {(it.context.entity.name, it.context.component.name): it for it in surveyed}
    pictures: Pictures = {}
    for repeats in _worth_sketching(findings):
        worst, drawn = repeats.worst, list[Picture]()
        entity = playback.scene.entity(worst.entity or "")
        if entity.character and entity.character.skeleton.bones:
            times = np.array([worst.time or 0.0])
            (shot,) = scene_shots(playback, entity, times, playback.scene.fps)
            drawn.append(_photo(shot, worst, f"solved at {shot.caption}"))
        solve = by_name.get((entity.name, worst.component or ""))
        if solve and worst.from_ is not None and len(times := solve.context.times) > 1:
            residual, unit = solve.residuals()
            least_top = 1.0 if unit == "deg" else 0.01
            drawn.append(Curve("residual", unit, times, residual, repeats.ranges, least_top))
        pictures |= dict.fromkeys(repeats.findings, drawn)
    return pictures


def _worth_sketching(findings: Sequence[Finding]) -> list[Repeats]:
    placed = (it for it in findings if it.bone or it.from_ is not None)
    return fold_repeats(it for it in placed if it.rule not in _UNSEEN)[:_MOST_SKETCHED]


def _photo(shot: "Shot", finding: Finding, caption: str) -> Photo:
    from iktools.picture.sheet import Framing, png
    from iktools.picture.strips import marked

    (shot,) = marked([shot], [finding], numbered=False)
    image = Framing([shot], _PIXELS).both_views(shot)
    return Photo(caption, png(image.quantize(method=2)), image.size)


def _foot_paths(clip: Measured, repeats: Repeats) -> FootPaths:
    body, times, contacts = clip.character.body, clip.times, clip.contacts
    over_ground = clip.feet.markers[:, 1] - contacts.ground_velocity[:, None] * times
    label = clip.character.skeleton.label
    names = tuple(label(foot.sole.ankle.joint) for foot in clip.meter.legs)
    faulty = np.zeros_like(contacts.planted)
    for finding in repeats.findings:
        if finding.bone in names:
            faulty[names.index(finding.bone)] |= (times >= finding.from_) & (times <= finding.to)
    points = np.einsum("ia,i...->a...", body.axes, over_ground)
    return FootPaths(names, points, contacts.planted, faulty)
