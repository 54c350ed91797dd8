from typing import Annotated, Any

from typer import Argument, Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Json, Subject, Time, with_pose_flags

EXAMPLES = """
iktools bones demo/humanoid.glb
iktools bones demo/humanoid.glb ankle --clip walk --time 0.5
"""


@with_pose_flags
def command(
    subject: Subject,
    query: Annotated[
        str | None,
        Argument(metavar="[FILTER]", help="Part of a name, a role, or a word like ankle."),
    ] = None,
    solved: Annotated[bool, Option("--solved", help="The pose after IK.")] = False,
    time: Time = 0.0,
    json: Json = False,
    **pose: Any,
) -> None:
    """List the bones, their roles and world positions, and the clips."""
    report = iktools.bones(subject, query, solved=solved, time=time, **pose)
    show(report, json)
