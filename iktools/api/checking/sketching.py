"""Measuring the pictures that go with findings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from iktools.api.checking.pictures import Curve, Figure, FootPaths, Picture
from iktools.diagnose.clip_rules import FOOT_PENETRATION, FOOT_SLIDE, ClipSettings
from iktools.diagnose.clip_rules.gauge import Gauge
from iktools.diagnose.clip_rules.motion import Motion
from iktools.diagnose.findings import Finding
from iktools.diagnose.repeats import Repeats, fold_repeats
from iktools.feet.planted import find_footing
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats
from iktools.rig.character import Character
from iktools.rig.clip import Clip
from iktools.rig.kinematics import world_transforms

if TYPE_CHECKING:
    from iktools.diagnose.solves.survey import Surveyed
    from iktools.scene.stage import Playback

_MOST_SKETCHED = 40  # a file, so that the page stays small enough to open

Pictures = dict[Finding, Sequence[Picture]]


def sketch_rig(
    character: Character,
    findings: Sequence[Finding],
    clips: Sequence[tuple[Clip, ClipSettings]] = (),
) -> Pictures:
    gauge = Gauge(character)
    motions = {clip.label: Motion(gauge, clip, settings, 30.0) for clip, settings in clips}
    pictures: Pictures = {}
    for repeats in _worth_sketching(findings):
        worst = repeats.worst
        if worst.clip is None:
            drawn: list[Picture] = [
                _figure(character, character.rig.rest_world, worst, "rest pose")
            ]
        else:
            drawn = _sketch_motion(motions[worst.clip], repeats)
        pictures |= dict.fromkeys(repeats.findings, drawn)
    return pictures


def sketch_scene(
    playback: "Playback", surveyed: Sequence["Surveyed"], findings: Sequence[Finding]
) -> Pictures:
    from iktools.api.timelines import residuals
    from iktools.scene.components.chain import ChainComponent

    by_name = {(it.subject.entity.name, it.subject.component.name): it for it in surveyed}
    pictures: Pictures = {}
    for repeats in _worth_sketching(findings):
        worst, time, target = repeats.worst, _middle(repeats.worst), None
        drawn: list[Picture] = []
        solve = by_name.get((worst.entity or "", worst.component or ""))
        if solve and worst.from_ is not None and len(times := solve.subject.times) > 1:
            residual, unit = residuals(solve)
            if (during := residual * (times >= worst.from_) * (times <= worst.to)).any():
                time = float(times[during.argmax()])
            least_top = 1.0 if unit == "deg" else 0.01
            drawn.append(Curve("residual", unit, times, residual, repeats.ranges, least_top))
        if character := playback.scene.entity(worst.entity or "").character:
            stage = playback.at(np.array([time]))
            actor = stage.actor(worst.entity or "")
            to_model = transforms.inverse(actor.placement)
            component = solve.subject.component if solve else None
            if isinstance(component, ChainComponent) and component.target:
                target = transforms.apply_to_point(to_model, stage.position(component.target))
            world = world_transforms(character.skeleton, actor.pose)
            drawn.insert(0, _figure(character, world, worst, f"solved at {time:.2f} s", target))
        pictures |= dict.fromkeys(repeats.findings, drawn)
    return pictures


def _worth_sketching(findings: Sequence[Finding]) -> list[Repeats]:
    return fold_repeats([it for it in findings if it.severity != "note"])[:_MOST_SKETCHED]


def _middle(finding: Finding) -> float:
    return 0.5 * ((finding.from_ or 0.0) + (finding.to or 0.0))


def _sketch_motion(motion: Motion, repeats: Repeats) -> list[Picture]:
    worst, character = repeats.worst, motion.character
    time = _middle(worst)
    world = world_transforms(character.skeleton, motion.clip.sample(np.array([time])))
    figure = _figure(character, world, worst, f"at {time:.2f} s")
    if worst.rule in (FOOT_SLIDE.name, FOOT_PENETRATION.name):
        return [figure, *_foot_paths(motion, repeats)]
    return [figure]


def _foot_paths(motion: Motion, repeats: Repeats) -> list[FootPaths]:
    if motion.readings is None or (tracks := motion.readings.feet) is None:
        return []
    character, settings, times = motion.character, motion.settings, motion.times
    height = FOOT_SLIDE.threshold(settings.thresholds, "planted")
    footing = find_footing(tracks, times, character.body.up, height, bool(settings.locomotion))
    over_ground = tracks.markers[:, 1] - footing.ground_velocity[:, None] * times
    names = tuple(character.skeleton.label(foot.ankle.joint) for foot in motion.gauge.feet)
    faulty = np.zeros_like(footing.planted)
    for finding in repeats.findings:
        if finding.bone in names:
            faulty[names.index(finding.bone)] |= (times >= finding.from_) & (times <= finding.to)
    return [FootPaths(names, _in_body_axes(character, over_ground), footing.planted, faulty)]


def _figure(
    character: Character,
    world: Floats,
    finding: Finding,
    caption: str,
    target: Floats | None = None,
) -> Figure:
    """`world` is (3, 4, joints, 1), and `target` (3, 1), in the model's space."""
    skeleton = character.skeleton
    row_of = {joint: row for row, joint in enumerate(skeleton.bones)}
    links = tuple(
        (row_of[parent], row)
        for joint, row in row_of.items()
        if (parent := skeleton.parent_bone(joint)) is not None
    )
    marked = None if finding.node is None else row_of.get(skeleton.joint_of_node[finding.node])
    points = _in_body_axes(character, world[:, 3, list(row_of), 0])
    aim = None if target is None else _in_body_axes(character, target)[:, 0]
    return Figure(caption, points, links, marked, aim)


def _in_body_axes(character: Character, points: Floats) -> Floats:
    """(3, ...): to the body's left, up, and forwards."""
    up, forward = character.body.up, character.body.forward
    axes = np.hstack((vectors.cross(up, forward), up, forward))
    turned: Floats = np.einsum("ia,i...->a...", axes, points)
    return turned
