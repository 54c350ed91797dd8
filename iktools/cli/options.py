"""Arguments and flags that several commands share."""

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
Retarget = Annotated[
    bool, Option("--retarget", help="Retarget the clip file's clip, and do not copy it by name.")
]
Strict = Annotated[bool, Option("--strict", help="Exit with 1 if a target is missed.")]
Unit = Annotated[
    str | None, Option("--unit", metavar="UNIT", help="A BVH's unit: m, cm, mm, in, or in metres.")
]
Up = Annotated[str | None, Option("--up", metavar="y|z", help="A BVH's up axis.")]


def _allow_outside(allowed: bool) -> bool:
    if allowed:  # through the environment, so that worker processes have it too
        os.environ["IKTOOLS_ALLOW_OUTSIDE"] = "1"
    return allowed


AllowOutside = Annotated[
    bool,
    Option("--allow-outside", callback=_allow_outside, help="Let a .gltf read outside its folder."),
]


def _text(metavar: str, purpose: str) -> tuple[Any, None]:
    return Annotated[str | None, Option(metavar=metavar, help=purpose)], None


_POSE_FLAGS: dict[str, tuple[Any, Any]] = {
    "clip": _text("NAME|@INDEX", "Play this clip; it holds its last pose past the end."),
    "clip_file": _text("FILE", "Take the clip from this file (Mixamo, BVH, .vrma)."),
    "retarget": (Retarget, False),
    "pose_file": _text("FILE", "Measure a pose captured from a running game."),
    "rest": (Annotated[bool, Option("--rest", help="Edit mode: paused, in the rest pose.")], False),
    "scene": _text("FILE", "The scene that SUBJECT is an entity of. [env: IKTOOLS_SCENE]"),
    "model": _text("FILE", "Run the scene with this file for its rigged entity."),
    "roles": _text("FILE", "Role overrides: JSON, a Godot BoneMap or a Unity .meta."),
    "position": _text("X,Y,Z", "Where the rig stands."),
    "rotation": _text("X,Y,Z[,W]", "How it is turned: three angles, or a quaternion."),
    "scale": _text("S|X,Y,Z", "Its scale."),
    "space": (
        Annotated[
            str, Option(metavar="NAME", help="Axes and units: gltf, blender, godot, unity, unreal.")
        ],
        "gltf",
    ),
    "unit": (Unit, None),
    "up": (Up, None),
    "allow_outside": (AllowOutside, False),
}


def with_pose_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the flags of `PoseOptions`. It takes them as `**pose`."""
    return _with_flags(command, _POSE_FLAGS)


def with_rig_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Only those that say which rig is meant, and how to read it."""
    names = ("scene", "model", "roles", "space", "unit", "up", "allow_outside")
    return _with_flags(command, {name: _POSE_FLAGS[name] for name in names})


def _with_flags(
    command: Callable[..., None], flags: dict[str, tuple[Any, Any]]
) -> Callable[..., None]:
    @wraps(command)
    def with_flags(*, allow_outside: bool, **arguments: Any) -> None:
        command(**arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in flags.items()
    ]
    with_flags.__dict__["__signature__"] = inspect.Signature([*own, *shared])
    with_flags.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return with_flags
