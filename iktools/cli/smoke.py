from typing import Annotated, Any

from typer import Argument

import iktools
from iktools.cli.exits import fail_if, show
from iktools.cli.options import Json, with_flags

EXAMPLES = """
iktools smoke
iktools smoke demo/humanoid.glb --json
"""


@with_flags()
def command(
    rig: Annotated[
        str | None, Argument(metavar="[RIG]", help="A humanoid. [default: the sample one]")
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Prove a rig end to end: pose, solve both hands, bake and reload."""

    report = iktools.smoke(rig, **flags)
    show(report, json)
    fail_if(not report.passed)
