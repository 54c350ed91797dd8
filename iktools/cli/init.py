from typing import Annotated, Any

from typer import Argument, Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Force, Json, with_flags

EXAMPLES = """
iktools init demo/humanoid.glb
iktools init demo/fox.glb -o - | iktools state -
"""


@with_flags("model")
def command(
    rig: Annotated[str, Argument(metavar="RIG", help="A model, or a Godot scene (.tscn).")],
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="- for stdout. [default: NAME.scene.json]"),
    ] = None,
    force: Force = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Write a working scene for a rig, to start from."""

    report = iktools.init(rig, output, force=force, **flags)
    if report.output is None and not json:
        print(report.text, end="")
    else:
        show(report, json)
