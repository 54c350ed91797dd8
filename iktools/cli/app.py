"""The list of subcommands."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Annotated

import typer

import iktools
from iktools.cli.exits import Command, Group
from iktools.render.text import prepare_streams

JOBS = {
    "Inspect": ("bones", "clips", "reach", "state"),
    "Guard": ("check", "diff", "rules"),
    "Mend": ("fix", "retarget", "bake"),
    "See": ("view", "draw"),
    "Set up": ("init", "export", "samples", "smoke", "schema"),
}
COMMANDS = {name: job for job, names in JOBS.items() for name in names}
"""Each is the function `command` of the module of that name, which also has its `EXAMPLES`."""

_EXAMPLES = """
iktools samples demo
iktools bones demo/humanoid.glb
iktools state demo/ik_doorknob.json
"""


def run(arguments: Sequence[str]) -> None:
    """Run one command line, and exit with its code."""
    prepare_streams()
    # Setting up a command takes milliseconds, so only the one that was asked for is.
    names = tuple(name for name in arguments[:1] if name in COMMANDS) or tuple(COMMANDS)
    _parser(names)(args=list(arguments), prog_name="iktools")


@cache
def _parser(names: tuple[str, ...]) -> Callable[..., object]:
    app = typer.Typer(
        cls=Group,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(epilog=_epilog(_EXAMPLES))(_root)
    for name in names:
        module = import_module(f"iktools.cli.{name}")
        epilog, job = _epilog(module.EXAMPLES), COMMANDS[name]
        app.command(name, cls=Command, epilog=epilog, rich_help_panel=job)(module.command)
    return typer.main.get_command(app)


def _epilog(examples: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in examples.strip().splitlines())


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"iktools {iktools.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Why your inverse kinematics looks wrong, in numbers."""
