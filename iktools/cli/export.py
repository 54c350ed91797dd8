from typing import Annotated, Any

from typer import Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Clips, Force, Json, Subject, with_flags

EXAMPLES = """
iktools export demo/humanoid.glb --for blender -o humanoid_ik.py
iktools export demo/fox.glb --for json -o fox.setup.json
"""


@with_flags("scene", "model", "space")
def command(
    subject: Subject,
    for_: Annotated[str, Option("--for", metavar="NAME", help="json, blender, three or godot.")],
    output: Annotated[
        str, Option("-o", "--output", metavar="FILE", help="The file to write; - for stdout.")
    ],
    clips: Clips = None,
    force: Force = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Write a rig's chains, poles, hinges and footsteps for an engine."""

    report = iktools.export(subject, for_, output, clips=clips, force=force, **flags)
    if report.output is None and not json:
        print(report.text, end="")
    else:
        show(report, json)
