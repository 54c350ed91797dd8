from typing import Annotated

from typer import Argument, Option

import iktools
from iktools.cli.options import AllowOutside, Clips, Json, Unit, Up

EXAMPLES = """
iktools retarget demo/humanoid.glb demo/walk.bvh -o moving.glb
iktools retarget demo/humanoid.glb demo/walk.bvh --in-place -o loop.glb --preview loop.png
"""


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="The humanoid that is to move.")],
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Humanoids with clips: glTF, FBX, BVH, .vrma."),
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="A .glb, .vrm, .vrma, .fbx or .bvh.")
    ],
    clips: Clips = None,
    in_place: Annotated[
        bool, Option("--in-place", help="Take the travel out, and report its speed.")
    ] = False,
    no_lock_feet: Annotated[
        bool, Option("--no-lock-feet", help="Leave the feet where the turns put them.")
    ] = False,
    roles: Annotated[
        str | None, Option("--roles", metavar="FILE", help="JSON that overrides the model's roles.")
    ] = None,
    source_roles: Annotated[
        str | None, Option("--source-roles", metavar="FILE", help="The same for every source.")
    ] = None,
    unit: Unit = None,
    up: Up = None,
    preview: Annotated[
        str | None, Option("--preview", metavar="SHEET.png", help="Draw source and result.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace existing files.")] = False,
    json: Json = False,
    allow_outside: AllowOutside = False,
) -> None:
    """Put any humanoid's clips on another, with no set-up."""
    from iktools.render.json_output import print_json
    from iktools.render.retarget import print_retarget
    from iktools.render.terminal import Terminal

    report = iktools.retarget(
        model,
        sources,
        output,
        clips=clips,
        in_place=in_place,
        lock_feet=not no_lock_feet,
        roles=roles,
        source_roles=source_roles,
        unit=unit,
        up=up,
        preview=preview,
        force=force,
    )
    if json:
        print_json(report)
    else:
        print_retarget(report, Terminal())
