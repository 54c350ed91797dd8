from typing import Annotated, Any

from typer import Argument, Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Clips, Force, Json, Preview, with_flags

EXAMPLES = """
iktools retarget demo/humanoid.glb demo/walk.bvh -o moving.glb
iktools retarget demo/humanoid.glb demo/walk.bvh --in-place -o loop.glb --preview loop.png
"""


@with_flags()
def command(
    model: Annotated[str, Argument(metavar="MODEL", help="The humanoid that is to move.")],
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Humanoids with clips: glTF, FBX, BVH, .vrma."),
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="OUT", help="A .glb, .vrm, .vrma, .fbx or .bvh.")
    ],
    clips: Clips = None,
    in_place: Annotated[
        bool, Option("--in-place", help="Take the travel out, and report its speed.")
    ] = False,
    no_lock_feet: Annotated[
        bool, Option("--no-lock-feet", help="Leave the feet where the turns put them.")
    ] = False,
    source_roles: Annotated[
        str | None, Option("--source-roles", metavar="FILE", help="As --roles, for every source.")
    ] = None,
    preview: Preview = None,
    force: Force = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Put any humanoid's clips on another, with no set-up."""

    report = iktools.retarget(
        model,
        sources,
        output,
        clips=clips,
        in_place=in_place,
        lock_feet=not no_lock_feet,
        source_roles=source_roles,
        preview=preview,
        force=force,
        **flags,
    )
    show(report, json)
