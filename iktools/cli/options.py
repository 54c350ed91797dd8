"""Arguments and flags that several commands share. Each is worded once, so it means one thing."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

Subject = Annotated[
    str,
    Argument(metavar="SUBJECT", help="A rig, a scene (- for stdin), or an entity of --scene."),
]
Preview = Annotated[
    str | None, Option("--preview", metavar="SHEET.png", help="Also draw before and after.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document instead of tables.")]
Time = Annotated[float, Option("--time", metavar="T", help="The time to measure at, in seconds.")]
Sweep = Annotated[bool, Option("--sweep", help="Measure every frame, and merge equal outcomes.")]
Fps = Annotated[
    float | None, Option("--fps", help="Frames a second. [default: the scene's, or 30]")
]
Start = Annotated[float | None, Option("--from", metavar="T", help="The first time. [default: 0]")]
End = Annotated[float | None, Option("--to", metavar="T", help="The last time. [default: the end]")]
Clips = Annotated[
    list[str] | None,
    Option("--clips", metavar="PATTERN", help="The clips that match, such as 'run*'. Repeatable."),
]
Strict = Annotated[bool, Option("--strict", help="Exit with 1 if a target is missed.")]
Force = Annotated[bool, Option("--force", help="Replace existing files.")]
Verbose = Annotated[bool, Option("-v", "--verbose", help="Fold nothing in the table.")]
Ignore = Annotated[list[str] | None, Option(metavar="RULES", help="Not these rules or groups.")]
BaselineFile = Annotated[
    str | None, Option(metavar="FILE", help="Heed only what is not in this baseline.")
]
NoBaseline = Annotated[bool, Option("--no-baseline", help="Ignore the config's baseline.")]


def _allow_outside(allowed: bool) -> bool:
    if allowed:  # through the environment, so that worker processes have it too
        os.environ["IKTOOLS_ALLOW_OUTSIDE"] = "1"
    return allowed


def _text(metavar: str, purpose: str) -> tuple[Any, None]:
    return Annotated[str | None, Option(metavar=metavar, help=purpose)], None


def _switch(name: str, purpose: str) -> tuple[Any, bool]:
    return Annotated[bool, Option(name, help=purpose)], False


_SPACE = Option(metavar="NAME", help="Axes and units: gltf, blender, godot, unity, unreal.")
_JOBS = Option("-j", "--jobs", metavar="N", help="Processes. [default: as needed]")
_OUTSIDE = Option(
    "--allow-outside", callback=_allow_outside, help="Let a .gltf read outside its folder."
)

# By the keyword of the API that each is passed to: its type, and its default.
_FLAGS: dict[str, tuple[Any, Any]] = {
    "clip": _text("NAME|@INDEX", "Play this clip; it holds its last pose past the end."),
    "clip_file": _text("FILE", "Play this file's clips on the rig (Mixamo, BVH, .vrma)."),
    "retarget": _switch("--retarget", "Retarget the clip file's clips, not copy them by name."),
    "pose_file": _text("FILE", "Measure a pose captured from a running game."),
    "rest": _switch("--rest", "Edit mode: paused, in the rest pose."),
    "scene": _text("FILE", "The scene that SUBJECT is an entity of. [env: IKTOOLS_SCENE]"),
    "model": _text("FILE", "Use this file for the scene's rig."),
    "roles": _text("FILE", "Role overrides: JSON, a Godot BoneMap or a Unity .meta."),
    "position": _text("X,Y,Z", "Where the rig stands."),
    "rotation": _text("X,Y,Z[,W]", "How the rig is turned: three angles, or a quaternion."),
    "scale": _text("S|X,Y,Z", "The rig's scale."),
    "space": (Annotated[str, _SPACE], "gltf"),
    "unit": _text("UNIT", "A BVH's unit: m, cm, mm, in, or in metres."),
    "up": _text("y|z", "A BVH's up axis."),
    "fail_on": _text("LEVEL", "Fail on a note, warning or error. [default: error]"),
    "config": _text("FILE", "Use this config for every file."),
    "isolated": _switch("--isolated", "Look for no config."),
    "jobs": (Annotated[int | None, _JOBS], None),
    "allow_outside": (Annotated[bool, _OUTSIDE], False),
}

CommandFunction = Callable[..., None]


def with_flags(*names: str) -> Callable[[CommandFunction], CommandFunction]:
    """Give a command those flags, and the ones that say how to read a rig, as `**keywords`."""
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in _FLAGS.items()
        if name in (*names, "roles", "unit", "up", "allow_outside")
    ]

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def flagged(*, allow_outside: bool, **arguments: Any) -> None:
            command(**arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        flagged.__dict__["__signature__"] = inspect.Signature([*own, *shared])
        flagged.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return flagged

    return decorate


_POSE = ("clip", "clip_file", "retarget", "pose_file", "rest", "position", "rotation", "scale")
with_pose_flags = with_flags(*_POSE, "scene", "model", "space")
"""Those of `PoseOptions`."""
