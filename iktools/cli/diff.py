from typing import Annotated, Any

import typer
from typer import Argument

import iktools
from iktools.cli.exits import ExitCode, fail_if, print_error, show
from iktools.cli.options import Json, Verbose, with_flags

EXAMPLES = """
iktools diff demo/humanoid.glb demo/fox.glb
git show HEAD:hero.glb | iktools diff - hero.glb
"""


@with_flags("config", "isolated", "jobs")
def command(
    old: Annotated[str, Argument(metavar="OLD", help="A rig (- for stdin), or a folder.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new export, or the new folder.")],
    json: Json = False,
    verbose: Verbose = False,
    **flags: Any,
) -> None:
    """Say what a new export changes for IK, and whether that breaks it."""
    from iktools.render.progress import progress_line

    with progress_line("comparing") as on_progress:
        report = iktools.diff(old, new, on_progress=on_progress, **flags)
    show(report, json, verbose)
    errors = [file.error for file in report.files if file.error]
    for error in errors:
        print_error(error)
    if errors:
        raise typer.Exit(ExitCode.BAD_INPUT)
    fail_if(report.breaking)
