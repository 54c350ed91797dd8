"""How every command starts and ends: its errors, its exit codes, and a closed pipe."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from importlib import import_module
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from iktools.cli import INTERRUPTED, exit_on_bug
from iktools.cli.flags import review_flags, skip_needless_conversions
from iktools.errors import InputError
from iktools.render.text import printable

if TYPE_CHECKING:
    from iktools.api.reports import Report


class ExitCode(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    PIPE_CLOSED = 141


def show(report: "Report", as_json: bool, *options: Any) -> None:
    """Print it as JSON, or by `print_NAME` of `render.NAME`. Only that is imported."""
    if as_json:
        from iktools.render.json_output import print_json

        print_json(report)
    else:
        from iktools.render.terminal import Terminal

        renderer = import_module(f"iktools.render.{report.command}")
        getattr(renderer, f"print_{report.command}")(report, Terminal(), *options)


def fail_if(failed: bool) -> None:
    if failed:
        raise typer.Exit(ExitCode.FAILED)


def print_note(message: str) -> None:
    print(f"note: {printable(message)}", file=sys.stderr)


def print_error(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["json"] = _wants_json(args)
        skip_needless_conversions(self.get_params(ctx))
        # A leading space keeps the parser from taking -0.3,1,0 for an option.
        spaced = [f" {arg}" if re.match(r"-[\d.]", arg) else arg for arg in args]
        with _ending_well(ctx.meta["json"]):
            rest = super().parse_args(ctx, spaced)
            if not ctx.resilient_parsing:  # as it is while the shell completes a word
                for note in review_flags(ctx, args):
                    print_note(note)
            return rest

    def invoke(self, ctx: Any) -> Any:
        with _ending_well(ctx.meta["json"]):
            return super().invoke(ctx)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        skip_needless_conversions(self.get_params(ctx))
        with _ending_well(_wants_json(args)):
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        with _ending_well(_wants_json(args)):
            return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under a heading for each job, without rich's boxes."""
        width = max(map(len, self.commands))
        for job, commands in groupby(self.commands.items(), lambda it: _job_of(it[1])):
            room = formatter.width - width - 4
            rows = [(name.ljust(width), it.get_short_help_str(room)) for name, it in commands]
            with formatter.section(job):
                formatter.write_dl(rows)


def _job_of(command: Any) -> str:
    return str(command.rich_help_panel)


def _wants_json(args: list[str]) -> bool:
    return "--json" in args or "--format=json" in args or ("--format", "json") in pairwise(args)


@contextmanager
def _ending_well(wants_json: bool) -> Iterator[None]:
    try:
        try:
            yield
        except InputError as error:
            _refuse(str(error), wants_json)
        except MemoryError:
            _refuse("there is not enough memory for this input", wants_json)
        except typer.TyperException as error:
            if wants_json:
                _print_json_error(printable(error.format_message()))
            raise
        finally:
            sys.stdout.flush()
    except (typer.Exit, typer.Abort, typer.TyperException):
        raise
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        _discard_output()
        sys.exit(ExitCode.PIPE_CLOSED)
    except OSError as error:  # such as a full disk under a redirected stdout
        _discard_output()
        print_error(f"{error.filename or 'output'}: {error.strerror or error}")
        sys.exit(ExitCode.BAD_INPUT)
    except Exception:
        exit_on_bug()


def _refuse(message: str, wants_json: bool) -> NoReturn:
    print_error(message)
    if wants_json:
        _print_json_error(message)
    sys.exit(ExitCode.BAD_INPUT)


def _print_json_error(message: str) -> None:
    print(json.dumps({"error": {"message": message}}))


def _discard_output() -> None:
    """Point stdout at the null device, or Python's last flush of a closed pipe would fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
