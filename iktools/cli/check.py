import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import iktools
from iktools.cli.exits import ExitCode, fail_if, print_error
from iktools.cli.options import BaselineFile, Clips, Ignore, Json, NoBaseline, Verbose, with_flags
from iktools.errors import InputError, unknown

EXAMPLES = """
iktools check demo/humanoid.glb
iktools check demo --fail-on warning --format html -o report.html
iktools check demo/ik_doorknob.json --model demo/humanoid.glb
"""

FORMATS = ("table", "json", "junit", "sarif", "github", "html")
_FORMAT_OF_SUFFIX = {".json": "json", ".xml": "junit", ".sarif": "sarif", ".html": "html"}


def _file(purpose: str, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = Option(*names, metavar="FILE", help=purpose)
    return option


@with_flags("retarget", "pose_file", "model", "fail_on", "config", "isolated", "jobs")
def command(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Rigs, scenes and folders.")],
    format_: Annotated[
        str | None, Option("--format", metavar="NAME", help=f"{', '.join(FORMATS)}.")
    ] = None,
    json: Json = False,
    output: Annotated[str | None, _file("Write the report here.", "-o", "--output")] = None,
    verbose: Verbose = False,
    select: Annotated[
        list[str] | None, Option(metavar="RULES", help="Only these rules or groups: a,b.")
    ] = None,
    ignore: Ignore = None,
    clips: Clips = None,
    baseline: BaselineFile = None,
    no_baseline: NoBaseline = False,
    write_baseline: Annotated[str | None, _file("Accept the findings into this baseline.")] = None,
    clip_file: Annotated[
        list[str] | None, _file("Play this file's clips on the rig in PATH. Repeatable.")
    ] = None,
    no_cache: Annotated[
        bool, Option("--no-cache", envvar="IKTOOLS_NO_CACHE", help="Check unchanged files again.")
    ] = False,
    **flags: Any,
) -> None:
    """Run every rule on rigs, their clips and scenes. Made for CI."""
    from iktools.render.progress import progress_line

    output = None if output == "-" else output
    chosen = _choose_format(format_, json, output)
    with progress_line("checking") as on_progress:
        report = iktools.check(
            *paths,
            select=select or (),
            ignore=ignore or (),
            clips=clips,
            baseline=False if no_baseline else baseline or True,
            write_baseline=write_baseline,
            clip_file=clip_file or (),
            cache=not no_cache,
            pictures=chosen == "html",
            on_progress=on_progress,
            **flags,
        )
    _deliver(report, chosen, output, verbose)
    exit_as(report)


def exit_as(report: "iktools.CheckReport") -> None:
    for file in report.unreadable:
        print_error(f"{file.path}: {file.error}")
    if report.unreadable:
        raise typer.Exit(ExitCode.BAD_INPUT)
    fail_if(not report.passed)


def _choose_format(name: str | None, json: bool, output: str | None) -> str:
    if name is None:
        suffix = Path(output or "").suffix.lower()
        return "json" if json else _FORMAT_OF_SUFFIX.get(suffix, "table")
    if name.casefold() not in FORMATS:
        raise InputError(f"--format: {unknown('format', name, FORMATS)}")
    if json and name.casefold() != "json":
        raise InputError(f"give either --json or --format {name}, not both")
    return name.casefold()


def _deliver(report: "iktools.CheckReport", chosen: str, output: str | None, verbose: bool) -> None:
    if output is None and chosen not in ("table", "github"):
        sys.stdout.write(_document(report, chosen, verbose))
        return
    from iktools.api.outputs import write_output
    from iktools.render.check.table import print_check, print_summary
    from iktools.render.terminal import Terminal

    if output is not None:
        text = _document(report, chosen, verbose)
        write_output(Path(output), text, report.inputs)
        # Whoever asks for JSON may be parsing stdout, so nothing else goes there.
        terminal = Terminal(stderr=chosen == "json")
        terminal.line(f"Wrote {output}.")
        print_summary(report, terminal)
    elif chosen == "github":
        sys.stdout.write(_document(report, chosen, verbose))
        print_summary(report, Terminal(stderr=True))
    else:
        print_check(report, Terminal(), verbose)


def _document(report: "iktools.CheckReport", chosen: str, verbose: bool) -> str:
    if chosen == "json":
        from iktools.render.json_output import json_chunks

        return "".join(json_chunks(report))
    renderer = import_module(f"iktools.render.check.{chosen}")
    text: str = (
        renderer.document(report, verbose) if chosen == "table" else renderer.document(report)
    )
    return text
