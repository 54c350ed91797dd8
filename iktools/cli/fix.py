from typing import Annotated, Any

from typer import Argument, Option

import iktools
from iktools.cli import check
from iktools.cli.exits import print_note, show
from iktools.cli.options import (
    BaselineFile,
    Clips,
    Force,
    Ignore,
    Json,
    NoBaseline,
    Preview,
    Verbose,
    with_flags,
)

EXAMPLES = """
iktools fix demo/rough.glb --dry-run
iktools fix demo -o mended --preview mended.png
iktools fix demo/rough.glb --select foot-slide,sign-flip -o pinned.glb
"""


@with_flags("fail_on", "config", "isolated", "jobs")
def command(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Rigs, and folders of them.")],
    output: Annotated[
        str | None, Option("-o", "--output", metavar="FILE|FOLDER", help="Where the copies go.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Report, and write no copy.")] = False,
    select: Annotated[
        list[str] | None,
        Option(metavar="RULES", help="Only these, even as notes or where they may be meant."),
    ] = None,
    ignore: Ignore = None,
    clips: Clips = None,
    preview: Preview = None,
    force: Force = False,
    json: Json = False,
    verbose: Verbose = False,
    baseline: BaselineFile = None,
    no_baseline: NoBaseline = False,
    **flags: Any,
) -> None:
    """Mend what check finds, in copies, and verify each fix."""
    from iktools.render.progress import progress_line

    with progress_line("mending") as on_progress:
        report = iktools.fix(
            *paths,
            output=output,
            dry_run=dry_run,
            select=select or (),
            ignore=ignore or (),
            clips=clips,
            force=force,
            preview=preview,
            baseline=False if no_baseline else baseline or True,
            on_progress=on_progress,
            **flags,
        )
    show(report, json, verbose)
    if preview and not report.preview:
        print_note(f"{preview} was not written: no clip was mended.")
    check.exit_as(report)
