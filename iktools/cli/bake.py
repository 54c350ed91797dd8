from typing import Annotated, Any

from typer import Option

import iktools
from iktools.cli.exits import fail_if, show
from iktools.cli.options import Clips, End, Json, Preview, Start, Subject, with_pose_flags

EXAMPLES = """
iktools bake demo/ik_reach.json -o reach.glb --name reach
iktools bake demo/humanoid.glb --clip walk --lock-feet -o locked.glb
iktools bake demo/ik_walk.json --root-motion -o travelling.glb
iktools bake demo/ik_two_handed.json --clips '*' -o held.glb
"""


@with_pose_flags
def command(
    subject: Subject,
    output: Annotated[
        str, Option("-o", "--output", metavar="OUT", help="A .glb, .vrm, .vrma, .fbx or .bvh.")
    ],
    name: Annotated[str, Option("--name", metavar="CLIP", help="The new clip's name.")] = "baked",
    clips: Clips = None,
    lock_feet: Annotated[
        bool, Option("--lock-feet", help="Pin each foot while it is planted.")
    ] = False,
    root_motion: Annotated[
        bool, Option("--root-motion", help="Fold the entity's own movement into the clip.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Replace existing files, and a clip of that name.")
    ] = False,
    fps: Annotated[
        float | None,
        Option("--fps", help="Keys a second. [default: the scene's, or the clip's own keys]"),
    ] = None,
    start: Start = None,
    end: End = None,
    preview: Preview = None,
    json: Json = False,
    **pose: Any,
) -> None:
    """Write a copy of the rig with the solved motion as a new clip."""

    pose |= {"fps": fps, "start": start, "end": end, "force": force, "preview": preview}
    pose |= {"clips": clips, "lock_feet": lock_feet, "root_motion": root_motion}
    report = iktools.bake(subject, output, name=name, **pose)
    show(report, json)
    fail_if(report.output is None)
