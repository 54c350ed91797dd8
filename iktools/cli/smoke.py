from typing import Annotated

from typer import Argument, Option

import iktools
from iktools.cli.exits import fail_if
from iktools.cli.options import AllowOutside, Json, Unit, Up

EXAMPLES = """
iktools smoke
iktools smoke demo/humanoid.glb --json
"""


def command(
    rig: Annotated[
        str | None, Argument(metavar="[RIG]", help="A humanoid. [default: the sample one]")
    ] = None,
    roles: Annotated[
        str | None,
        Option(metavar="FILE", help='Role overrides, as JSON: {"leftarm": "UpperArm.L"}.'),
    ] = None,
    unit: Unit = None,
    up: Up = None,
    allow_outside: AllowOutside = False,
    json: Json = False,
) -> None:
    """Prove a rig end to end: pose, solve both hands, bake and reload."""
    from iktools.render.json_output import print_json
    from iktools.render.smoke import print_smoke
    from iktools.render.terminal import Terminal

    report = iktools.smoke(rig, roles=roles, unit=unit, up=up)
    if json:
        print_json(report)
    else:
        print_smoke(report, Terminal())
    fail_if(not report.passed)
