from typing import Annotated

import typer
from typer import Argument

import iktools
from iktools.cli.check import ConfigFile, Isolated, Jobs, RolesFile, Verbose
from iktools.cli.exits import ExitCode, fail_if, print_error
from iktools.cli.options import AllowOutside, Json, Unit, Up

EXAMPLES = """
iktools diff demo/humanoid.glb demo/fox.glb
git show HEAD:hero.glb | iktools diff - hero.glb
"""


def command(
    old: Annotated[str, Argument(metavar="OLD", help="A rig (- for stdin), or a folder.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new export, or the new folder.")],
    json: Json = False,
    verbose: Verbose = False,
    config: ConfigFile = None,
    isolated: Isolated = False,
    roles: RolesFile = None,
    jobs: Jobs = None,
    unit: Unit = None,
    up: Up = None,
    allow_outside: AllowOutside = False,
) -> None:
    """Say what a new export changes for IK, and whether that breaks it."""
    from iktools.render.progress import progress_line

    with progress_line("comparing") as show:
        report = iktools.diff(
            old,
            new,
            roles=roles,
            unit=unit,
            up=up,
            config=config,
            isolated=isolated,
            jobs=jobs,
            on_progress=show,
        )
    if json:
        from iktools.render.json_output import print_json

        print_json(report)
    else:
        from iktools.render.diff import print_diff
        from iktools.render.terminal import Terminal

        print_diff(report, Terminal(), verbose)
    errors = [file.error for file in report.files if file.error]
    for error in errors:
        print_error(error)
    if errors:
        raise typer.Exit(ExitCode.BAD_INPUT)
    fail_if(report.breaking)
