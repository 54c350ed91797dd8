from typing import Annotated, Any

from typer import Argument, Option

import iktools
from iktools.cli.exits import fail_if
from iktools.cli.options import End, Fps, Json, Start, Strict, Subject, Sweep, Time, with_pose_flags
from iktools.errors import InputError

EXAMPLES = """
iktools reach demo/ik_doorknob.json rightarm doorknob
iktools reach demo/humanoid.glb rightarm -0.3,1,0.2 --clip walk --sweep
iktools reach demo/fox.glb Tail1..Tail5
"""


@with_pose_flags
def command(
    subject: Subject,
    chain: Annotated[
        str, Argument(metavar="CHAIN", help="A limb such as rightarm, a component, or ROOT..TIP.")
    ],
    target: Annotated[
        str | None,
        Argument(metavar="[TARGET]", help="An entity, entity/bone, or x,y,z in the world."),
    ] = None,
    pole: Annotated[
        str | None, Option(metavar="TARGET", help="Where the bend should point.")
    ] = None,
    time: Time = 0.0,
    sweep: Sweep = False,
    fps: Fps = None,
    start: Start = None,
    end: End = None,
    strict: Strict = False,
    json: Json = False,
    **pose: Any,
) -> None:
    """Measure how far a chain reaches, and whether it gets to a target."""
    from iktools.render.json_output import print_json
    from iktools.render.reach import print_reach, print_reach_sweep
    from iktools.render.terminal import Terminal
    from iktools.scene.codes import MISSES

    report: iktools.ReachReport | iktools.ReachSweep
    if sweep:
        pose |= {"fps": fps, "start": start, "end": end}
        report = iktools.reach(subject, chain, target, pole=pole, sweep=True, **pose)
    else:
        report = iktools.reach(subject, chain, target, pole=pole, time=time, **pose)
    if (strict or pole) and not report.codes:
        raise InputError(f"{'--strict' if strict else '--pole'} needs a TARGET to solve for")
    if json:
        print_json(report)
    elif isinstance(report, iktools.ReachSweep):
        print_reach_sweep(report, Terminal())
    else:
        print_reach(report, Terminal())
    fail_if(strict and bool(report.codes & MISSES))
