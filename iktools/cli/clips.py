from typing import Annotated

from typer import Option

import iktools
from iktools.cli.check import ConfigFile, Isolated, RolesFile
from iktools.cli.options import AllowOutside, Clips, Json, Retarget, Subject, Unit, Up

EXAMPLES = """
iktools clips demo/humanoid.glb
iktools clips demo/fox.glb --clips walk --json
"""


def command(
    subject: Subject,
    clips: Clips = None,
    clip_file: Annotated[
        str | None, Option(metavar="FILE", help="Measure this file's clips on the subject.")
    ] = None,
    retarget: Retarget = False,
    scene: Annotated[
        str | None, Option(metavar="FILE", help="The scene that SUBJECT is an entity of.")
    ] = None,
    model: Annotated[
        str | None, Option("--model", metavar="FILE", help="Use this file for the scene's rig.")
    ] = None,
    roles: RolesFile = None,
    scale: Annotated[str | None, Option(metavar="S", help="The scale that it plays at.")] = None,
    space: Annotated[
        str, Option(metavar="NAME", help="Units: gltf, blender, godot, unity, unreal.")
    ] = "gltf",
    unit: Unit = None,
    up: Up = None,
    config: ConfigFile = None,
    isolated: Isolated = False,
    allow_outside: AllowOutside = False,
    json: Json = False,
) -> None:
    """List each clip's kind, loop, speed and foot contacts."""
    report = iktools.clips(
        subject,
        clips,
        clip_file=clip_file,
        retarget=retarget,
        scene=scene,
        model=model,
        roles=roles,
        scale=scale,
        space=space,
        unit=unit,
        up=up,
        config=config,
        isolated=isolated,
    )
    if json:
        from iktools.render.json_output import print_json

        print_json(report)
    else:
        from iktools.render.clips import print_clips
        from iktools.render.terminal import Terminal

        print_clips(report, Terminal())
