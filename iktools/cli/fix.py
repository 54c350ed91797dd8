from typing import Annotated

from typer import Argument, Option

import iktools
from iktools.cli import check
from iktools.cli.options import AllowOutside, Json, Unit, Up

EXAMPLES = """
iktools fix demo/rough.glb --dry-run
iktools fix demo -o mended --preview mended.png
iktools fix demo/rough.glb --select foot-slide,sign-flip -o pinned.glb
"""


def command(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Rigs, and folders of them.")],
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE|FOLDER", help="Where the copies go.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Report, and write no copy.")] = False,
    select: Annotated[
        list[str] | None,
        Option(metavar="RULES", help="Only these, even as notes or where they may be meant."),
    ] = None,
    ignore: check.Ignore = None,
    preview: Annotated[
        str | None, Option("--preview", metavar="SHEET.png", help="Draw before and after.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace existing files.")] = False,
    json: Json = False,
    verbose: check.Verbose = False,
    fail_on: check.FailOn = None,
    config: check.ConfigFile = None,
    isolated: check.Isolated = False,
    baseline: check.BaselineFile = None,
    no_baseline: check.NoBaseline = False,
    roles: check.RolesFile = None,
    unit: Unit = None,
    up: Up = None,
    jobs: check.Jobs = None,
    allow_outside: AllowOutside = False,
) -> None:
    """Mend what check finds, in copies, and verify each fix."""
    from iktools.render.fix import print_fix
    from iktools.render.json_output import print_json
    from iktools.render.progress import progress_line
    from iktools.render.terminal import Terminal

    with progress_line("mending") as on_progress:
        report = iktools.fix(
            *paths,
            output=output,
            dry_run=dry_run,
            select=select or (),
            ignore=ignore or (),
            force=force,
            preview=preview,
            fail_on=fail_on,
            config=config,
            isolated=isolated,
            baseline=False if no_baseline else baseline or True,
            roles=roles,
            unit=unit,
            up=up,
            jobs=jobs,
            on_progress=on_progress,
        )
    if json:
        print_json(report)
    else:
        print_fix(report, Terminal(), verbose)
    check.exit_as(report)
