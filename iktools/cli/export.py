from typing import Annotated, Any

from typer import Option

import iktools
from iktools.cli.options import Clips, Json, Subject, with_rig_flags

EXAMPLES = """
iktools export demo/humanoid.glb --for blender -o humanoid_ik.py
iktools export demo/fox.glb --for json -o fox.setup.json
"""


@with_rig_flags
def command(
    subject: Subject,
    for_: Annotated[str, Option("--for", metavar="NAME", help="json, blender, three or godot.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The file to write; - for stdout.")
    ],
    clips: Clips = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
    json: Json = False,
    **rig: Any,
) -> None:
    """Write a rig's chains, poles, hinges and footsteps for an engine."""
    from iktools.render.export import print_export
    from iktools.render.json_output import print_json
    from iktools.render.terminal import Terminal

    report = iktools.export(subject, for_, output, clips=clips, force=force, **rig)
    if json:
        print_json(report)
    elif report.output is None:
        print(report.text, end="")
    else:
        print_export(report, Terminal())
