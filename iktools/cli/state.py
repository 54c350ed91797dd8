from typing import Annotated, Any

from typer import Option

import iktools
from iktools.cli.exits import fail_if
from iktools.cli.options import (
    Clips,
    End,
    Fps,
    Json,
    Start,
    Strict,
    Subject,
    Sweep,
    Time,
    with_pose_flags,
)

EXAMPLES = """
iktools state demo/ik_doorknob.json
iktools state hero --scene demo/ik_doorknob.json --rest
iktools state demo/ik_reach.json --sweep
iktools state demo/ik_two_handed.json --clips '*'
"""


@with_pose_flags
def command(
    subject: Subject,
    time: Time = 0.0,
    sweep: Sweep = False,
    clips: Clips = None,
    fps: Fps = None,
    start: Start = None,
    end: End = None,
    bones: Annotated[bool, Option("--bones", help="Add each entity's solved bones.")] = False,
    trace: Annotated[bool, Option("--trace", help="Add the chain after each pass.")] = False,
    strict: Strict = False,
    json: Json = False,
    **pose: Any,
) -> None:
    """Solve a scene, and say what each IK component is doing."""
    from iktools.render.clip_sweeps import print_clip_sweeps
    from iktools.render.json_output import print_json
    from iktools.render.state import print_state, print_state_sweep
    from iktools.render.terminal import Terminal
    from iktools.scene.codes import MISSES

    pose |= {"sweep": sweep, "clips": clips, "time": time, "fps": fps, "start": start, "end": end}
    report: iktools.StateReport | iktools.StateSweep | iktools.StateClips
    report = iktools.state(subject, bones=bones, trace=trace, **pose)
    if json:
        print_json(report)
    elif isinstance(report, iktools.StateClips):
        print_clip_sweeps(report, Terminal())
    elif isinstance(report, iktools.StateSweep):
        print_state_sweep(report, Terminal())
    else:
        print_state(report, Terminal())
    fail_if("error" in report.codes or (strict and bool(report.codes & MISSES)))
