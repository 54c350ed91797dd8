"""Measuring the pictures that go with findings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from iktools.api.checking.pictures import Curve, Figure, FootPaths, Picture
from iktools.diagnose.clip_rules import FOOT_PENETRATION, FOOT_SLIDE, ClipSettings
from iktools.diagnose.clip_rules.gauge import Gauge
from iktools.diagnose.clip_rules.joints import HYPEREXTENSION
from iktools.diagnose.clip_rules.motion import Motion
from iktools.diagnose.findings import Finding
from iktools.diagnose.repeats import Repeats, fold_repeats
from iktools.feet.planted import find_planting
from iktools.maths import transforms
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
        character = playback.scene.entity(worst.entity or "").character
        if character and character.skeleton.bones:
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
    return fold_repeats(it for it in findings if it.bone or it.from_ is not None)[:_MOST_SKETCHED]


def _middle(finding: Finding) -> float:
    return 0.5 * ((finding.from_ or 0.0) + (finding.to or 0.0))


def _sketch_motion(motion: Motion, repeats: Repeats) -> list[Picture]:
    worst, character = repeats.worst, motion.character
    time = _worst_time(motion, worst)
    world = world_transforms(character.skeleton, motion.clip.sample(np.array([time])))
    figure = _figure(character, world, worst, f"at {time:.2f} s")
    if worst.rule in (FOOT_SLIDE.name, FOOT_PENETRATION.name):
        return [figure, *_foot_paths(motion, repeats)]
    return [figure]


def _worst_time(motion: Motion, finding: Finding) -> float:
    """The frame that the finding's message speaks of, where it names one."""
    readings, label = motion.readings, motion.character.skeleton.label
    if readings is None or finding.rule not in (HYPEREXTENSION.name, FOOT_PENETRATION.name):
        return _middle(finding)
    if finding.rule == HYPEREXTENSION.name:
        values, joints = readings.bends, [limb.joints[1] for limb in motion.gauge.limbs.values()]
    else:
        values, joints = readings.soles, [foot.ankle.joint for foot in motion.gauge.feet]
    during = (motion.times >= finding.from_) & (motion.times <= finding.to)
    lowest = values[[label(joint) == finding.bone for joint in joints]].min(axis=0, initial=np.inf)
    return float(motion.times[np.where(during, lowest, np.inf).argmin()])


def _foot_paths(motion: Motion, repeats: Repeats) -> list[FootPaths]:
    if motion.readings is None or (tracks := motion.readings.feet) is None:
        return []
    character, settings, times = motion.character, motion.settings, motion.times
    height = FOOT_SLIDE.threshold(settings.thresholds, "planted")
    planting = find_planting(tracks, times, character.body.up, height, bool(settings.locomotion))
    over_ground = tracks.markers[:, 1] - planting.ground_velocity[:, None] * times
    names = tuple(character.skeleton.label(foot.ankle.joint) for foot in motion.gauge.feet)
    faulty = np.zeros_like(planting.planted)
    for finding in repeats.findings:
        if finding.bone in names:
            faulty[names.index(finding.bone)] |= (times >= finding.from_) & (times <= finding.to)
    return [FootPaths(names, _in_body_axes(character, over_ground), planting.planted, faulty)]


def _figure(
    character: Character,
    world: Floats,
    finding: Finding,
    caption: str,
    target: Floats | None = None,
) -> Figure:
    """`world` is (3, 4, joints, 1), and `target` (3, 1), in the model's space."""
    skeleton = character.skeleton
    faulty = None if finding.node is None else skeleton.joint_of_node[finding.node]
    row_of = {joint: row for row, joint in enumerate(_bones_to_draw(character, faulty))}
    links = tuple(
        (row_of[parent], row)
        for joint, row in row_of.items()
        if (parent := skeleton.parents[joint]) in row_of
    )
    marked = None if faulty is None else row_of[faulty]
    # A limb with no hand or foot below it is drawn to the tip that it is solved to.
    tips = [limb.tip for limb in character.limbs.values() if limb.tip_kind != "bone"]
    links += tuple((row_of[tip.joint], row) for row, tip in enumerate(tips, start=len(row_of)))
    ends = [tip.position(world[:, :, tip.joint]) for tip in tips]
    points = _in_body_axes(character, np.hstack([world[:, 3, list(row_of), 0], *ends]))
    aim = None if target is None else _in_body_axes(character, target)[:, 0]
    return Figure(caption, points, links, marked, aim)


def _bones_to_draw(character: Character, faulty: int | None) -> list[int]:
    """A humanoid's root and IK controls are left out: their lines would hide the body."""
    skeleton, drawn = character.skeleton, set(character.role_joints.values())
    for bone in skeleton.bones:
        if not character.body.is_humanoid or skeleton.parents[bone] in drawn:
            drawn.add(bone)
    return sorted(drawn if faulty is None else drawn | {faulty})


def _in_body_axes(character: Character, points: Floats) -> Floats:
    """(3, ...): to the body's left, up, and forwards."""
    body = character.body
    axes = np.hstack((body.left, body.up, body.forward))
    turned: Floats = np.einsum("ia,i...->a...", axes, points)
    return turned
