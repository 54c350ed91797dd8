from typing import Annotated

from typer import Argument, Option

import iktools
from iktools.cli.check import RolesFile
from iktools.cli.options import AllowOutside, Json, Unit, Up

EXAMPLES = """
iktools init demo/humanoid.glb
iktools init demo/fox.glb -o - | iktools state -
"""


def command(
    rig: Annotated[str, Argument(metavar="RIG", help="A model, or a Godot scene (.tscn).")],
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="- for stdout. [default: NAME.scene.json]"),
    ] = None,
    force: Annotated[bool, Option("--force", help="Overwrite the file if it exists.")] = False,
    roles: RolesFile = None,
    model: Annotated[
        str | None, Option("--model", metavar="FILE", help="Use this rig in the Godot scene.")
    ] = None,
    json: Json = False,
    unit: Unit = None,
    up: Up = None,
    allow_outside: AllowOutside = False,
) -> None:
    """Write a working scene for a rig, to start from."""
    from iktools.render.init import print_init
    from iktools.render.json_output import print_json
    from iktools.render.terminal import Terminal

    report = iktools.init(rig, output, force=force, roles=roles, unit=unit, up=up, model=model)
    if json:
        print_json(report)
    elif report.output is None:
        print(report.text, end="")
    else:
        print_init(report, Terminal())
