from typing import Annotated, Any

from typer import Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import End, Force, Json, Start, Subject, with_pose_flags

EXAMPLES = """
iktools draw demo/humanoid.glb --clip walk -o walk.png
iktools draw demo/ik_doorknob.json --time 1 -o doorknob.png
"""


@with_pose_flags
def command(
    subject: Subject,
    output: Annotated[
        str, Option("-o", "--output", metavar="SHEET.png", help="The file to write.")
    ],
    poses: Annotated[
        int | None, Option(metavar="N", help="How many, across the motion. [default: 12]")
    ] = None,
    time: Annotated[float | None, Option(metavar="T", help="Draw this one moment, large.")] = None,
    start: Start = None,
    end: End = None,
    force: Force = False,
    json: Json = False,
    **pose: Any,
) -> None:
    """Draw poses across a clip or scene, with the findings marked."""

    pose |= {"start": start, "end": end, "force": force}
    report = iktools.draw(subject, output, poses=poses, time=time, **pose)
    show(report, json)
