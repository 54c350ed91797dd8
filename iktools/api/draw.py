"""`iktools draw`: a sheet of poses as a PNG, with the findings marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from iktools.api.arguments import PathLike
from iktools.api.outputs import require_picture, write_picture
from iktools.api.pose_flags import PoseOptions
from iktools.api.reports import PoseReport
from iktools.api.subjects import Opened, one_time, open_subject
from iktools.diagnose.clip_rules import ClipSettings, check_motions
from iktools.diagnose.findings import Finding, most_severe_first
from iktools.diagnose.rig_rules import check_rig
from iktools.errors import InputError, located
from iktools.maths.arrays import Floats
from iktools.rig.motion import Motion
from iktools.rig.tracks import SAME_TIME
from iktools.scene.judging import judge_scene
from iktools.scene.model import Entity
from iktools.scene.stage import Playback

DEFAULT_POSES, MOST_POSES = 12, 120


@dataclass(frozen=True, kw_only=True)
class DrawReport(PoseReport):
    command: str = "draw"
    entity: str  # the one that the camera follows
    output: str
    times: Sequence[float]  # of the poses that were drawn
    width: int
    height: int


def draw(
    subject: PathLike,
    output: PathLike,
    *,
    poses: int | None = None,
    time: float | None = None,
    start: float | None = None,
    end: float | None = None,
    force: bool = False,
    **options: Unpack[PoseOptions],
) -> DrawReport:
    """Draw `poses` moments from `start` to `end`, or the one at `time`, from front and side."""
    from iktools.picture.scenes import scene_shots
    from iktools.picture.strips import contact_sheet, moments

    if time is not None and (poses, start, end) != (None,) * 3:
        raise InputError("--time draws one pose, so it cannot go with --poses, --from or --to")
    if poses is not None and not 1 <= poses <= MOST_POSES:
        raise InputError(f"--poses: expected 1 to {MOST_POSES}, not {poses}")
    opened, path = open_subject(subject, **options), Path(output)
    entity = _followed(opened)
    assert entity.character is not None
    require_picture(path, opened.library.inputs(), force)
    with located(opened.path):
        is_bare = opened.scene_file is None and entity.layers and not opened.paused
        motion = Motion.of_clip(entity.character, entity.layers[0].clip) if is_bare else None
        times = one_time(time) if time is not None else _times(opened, motion, start, end)
        playback = opened.playback(times)
        findings = _findings(opened, entity, motion, playback, times)
        drawn = moments(times, poses or DEFAULT_POSES, findings if len(times) > 1 else ())
        frame_rate = motion.frame_rate if motion else opened.scene.fps
        shots = scene_shots(playback, entity, drawn, frame_rate)
    header = opened.header([entity], drawn)
    if problem := entity.character.rig.mesh_problem:
        header["notes"] += (f"Only the skeleton is drawn: {problem}.",)
    names = [opened.path.name if opened.path else "", entity.name if opened.scene_file else ""]
    sheet = contact_sheet(" · ".join(filter(None, [*names, header["playing"]])), shots, findings)
    write_picture(path, sheet)
    return DrawReport(
        **header,
        findings=findings,
        entity=entity.name,
        output=str(path),
        times=drawn.tolist(),
        width=sheet.width,
        height=sheet.height,
    )


def _followed(opened: Opened) -> Entity:
    """The character that the camera follows: the one named, or else the first with IK."""
    solved = (it for it in opened.scene.entities if it.character and it.components)
    return (None if opened.named else next(solved, None)) or opened.rigged()


def _times(opened: Opened, motion: Motion | None, start: float | None, end: float | None) -> Floats:
    times = opened.sweep_times(motion.frame_rate if motion else None, start, end)
    return times[:1] if opened.paused else times


def _findings(
    opened: Opened, entity: Entity, motion: Motion | None, playback: Playback, times: Floats
) -> list[Finding]:
    """Those that show between the first and the last of `times`, the most severe first."""
    assert entity.character is not None
    # Notes on the rig hold for every clip alike, and belong to the sheet of its rest pose.
    found = [it for it in check_rig(entity.character) if opened.paused or it.is_fault]
    if motion:
        found += check_motions([(motion, ClipSettings())])
    elif opened.scene_file:
        found += judge_scene(playback, times, opened.units)[1]
    first, last = times[0] - SAME_TIME, times[-1] + SAME_TIME
    shown = [
        replace(it, time=float(np.clip(it.time, times[0], times[-1])))
        if it.time is not None
        else it
        for it in found
        if it.from_ is None or it.to is None or (it.from_ <= last and it.to >= first)
    ]
    return most_severe_first(shown)
