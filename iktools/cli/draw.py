from typing import Annotated, Any

from typer import Option

import iktools
from iktools.cli.options import End, Json, Start, Subject, with_pose_flags

EXAMPLES = """
iktools draw demo/humanoid.glb --clip walk -o walk.png
iktools draw demo/ik_doorknob.json --time 1 -o doorknob.png
"""


@with_pose_flags
def command(
    subject: Subject,
    output: Annotated[
        str, Option("--output", "-o", metavar="SHEET.png", help="The file to write.")
    ],
    poses: Annotated[
        int | None, Option(metavar="N", help="How many, across the motion. [default: 12]")
    ] = None,
    time: Annotated[float | None, Option(metavar="T", help="Draw this one moment, large.")] = None,
    start: Start = None,
    end: End = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
    json: Json = False,
    **pose: Any,
) -> None:
    """Draw poses across a clip or scene, with the findings marked."""
    from iktools.render.draw import print_draw
    from iktools.render.json_output import print_json
    from iktools.render.terminal import Terminal

    pose |= {"start": start, "end": end, "force": force}
    report = iktools.draw(subject, output, poses=poses, time=time, **pose)
    if json:
        print_json(report)
    else:
        print_draw(report, Terminal())
