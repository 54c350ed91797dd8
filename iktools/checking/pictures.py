"""The numbers behind the pictures of the HTML report. `render` draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from iktools.diagnose.clip_rules import FOOT_PENETRATION, FOOT_SLIDE, ClipSettings
from iktools.diagnose.clip_rules.joints import HYPEREXTENSION
from iktools.diagnose.clip_rules.measures import LimbMeter, Measured
from iktools.diagnose.findings import Finding, Repeats, fold_repeats
from iktools.feet.clip_contacts import find_contacts
from iktools.maths import transforms
from iktools.maths.arrays import Bools, Floats
from iktools.rig.character import Character
from iktools.rig.kinematics import world_transforms
from iktools.rig.motion import Motion

if TYPE_CHECKING:
    from iktools.scene.stage import Playback
    from iktools.scene.survey import Surveyed
_MOST_SKETCHED = 40  # a file, so that the page stays small enough to open


@dataclass(frozen=True, eq=False)
class StickFigure:
    """A skeleton in one pose, in the body's own axes: to its left, up, and forwards."""

    caption: str
    points: Floats  # (3, bones)
    links: tuple[tuple[int, int], ...]  # parent and child
    marked: int | None
    target: Floats | None = None  # (3,)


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


Picture = StickFigure | FootPaths | Curve


Pictures = dict[Finding, Sequence[Picture]]


def sketch_rig(
    character: Character,
    findings: Sequence[Finding],
    clips: Sequence[tuple[Motion, ClipSettings]] = (),
) -> Pictures:
    meter = LimbMeter(character)
    motions = {it.label: Measured(it, settings, meter) for it, settings in clips}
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
    by_name = {(it.context.entity.name, it.context.component.name): it for it in surveyed}
    pictures: Pictures = {}
    for repeats in _worth_sketching(findings):
        worst, time, target = repeats.worst, _middle(repeats.worst), None
        drawn: list[Picture] = []
        solve = by_name.get((worst.entity or "", worst.component or ""))
        if solve and worst.from_ is not None and len(times := solve.context.times) > 1:
            residual, unit = solve.residuals()
            if (during := residual * (times >= worst.from_) * (times <= worst.to)).any():
                time = float(times[during.argmax()])
            least_top = 1.0 if unit == "deg" else 0.01
            drawn.append(Curve("residual", unit, times, residual, repeats.ranges, least_top))
        character = playback.scene.entity(worst.entity or "").character
        if character and character.skeleton.bones:
            stage = playback.at(np.array([time]))
            actor = stage.actor(worst.entity or "")
            to_model = transforms.inverse(actor.placement)
            component = solve.context.component if solve else None
            if component and len(component.chains) == 1 and component.targets:
                target = transforms.apply_to_point(to_model, stage.position(component.targets[0]))
            world = world_transforms(character.skeleton, actor.pose)
            drawn.insert(0, _figure(character, world, worst, f"solved at {time:.2f} s", target))
        pictures |= dict.fromkeys(repeats.findings, drawn)
    return pictures


def _worth_sketching(findings: Sequence[Finding]) -> list[Repeats]:
    return fold_repeats(it for it in findings if it.bone or it.from_ is not None)[:_MOST_SKETCHED]


def _middle(finding: Finding) -> float:
    return 0.5 * ((finding.from_ or 0.0) + (finding.to or 0.0))


def _sketch_motion(clip: Measured, repeats: Repeats) -> list[Picture]:
    worst, character = repeats.worst, clip.character
    time = _worst_time(clip, worst)
    world = world_transforms(character.skeleton, clip.motion.as_clip().sample(np.array([time])))
    figure = _figure(character, world, worst, f"at {time:.2f} s")
    if worst.rule in (FOOT_SLIDE.name, FOOT_PENETRATION.name):
        return [figure, *_foot_paths(clip, repeats)]
    return [figure]


def _worst_time(clip: Measured, finding: Finding) -> float:
    """The frame that the finding's message speaks of, where it names one."""
    readings, label = clip.readings, clip.character.skeleton.label
    if readings is None or finding.rule not in (HYPEREXTENSION.name, FOOT_PENETRATION.name):
        return _middle(finding)
    if finding.rule == HYPEREXTENSION.name:
        values, joints = readings.bends, [limb.chain.joints[1] for limb in clip.meter.limbs]
    else:
        values, joints = readings.soles, [foot.sole.ankle.joint for foot in clip.meter.legs]
    during = (clip.times >= finding.from_) & (clip.times <= finding.to)
    lowest = values[[label(joint) == finding.bone for joint in joints]].min(axis=0, initial=np.inf)
    return float(clip.times[np.where(during, lowest, np.inf).argmin()])


def _foot_paths(clip: Measured, repeats: Repeats) -> list[FootPaths]:
    if clip.readings is None or (tracks := clip.readings.feet) is None:
        return []
    character, settings, times = clip.character, clip.settings, clip.times
    height = FOOT_SLIDE.threshold(settings.thresholds, "planted")
    contacts = find_contacts(tracks, times, character, height, bool(settings.locomotion))
    over_ground = tracks.markers[:, 1] - contacts.ground_velocity[:, None] * times
    names = tuple(character.skeleton.label(foot.sole.ankle.joint) for foot in clip.meter.legs)
    faulty = np.zeros_like(contacts.planted)
    for finding in repeats.findings:
        if finding.bone in names:
            faulty[names.index(finding.bone)] |= (times >= finding.from_) & (times <= finding.to)
    return [FootPaths(names, _in_body_axes(character, over_ground), contacts.planted, faulty)]


def _figure(
    character: Character,
    world: Floats,
    finding: Finding,
    caption: str,
    target: Floats | None = None,
) -> StickFigure:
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
    tips = [it.chain.tip for it in character.limbs.values() if it.chain.tip_kind != "bone"]
    links += tuple((row_of[tip.joint], row) for row, tip in enumerate(tips, start=len(row_of)))
    ends = [tip.position(world[:, :, tip.joint]) for tip in tips]
    points = _in_body_axes(character, np.hstack([world[:, 3, list(row_of), 0], *ends]))
    aim = None if target is None else _in_body_axes(character, target)[:, 0]
    return StickFigure(caption, points, links, marked, aim)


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
