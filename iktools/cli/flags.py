"""Reading flags. Those that would do nothing are noted, or refused if the answer would mislead."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from iktools.errors import InputError, listed

# A row holds for every command that has its flags.
_NEEDS_ONE_OF = dict.fromkeys(("--fps", "--from", "--to"), ("--sweep", "--clips"))
_CONFLICTS = (
    ("--time", "--clips", "each clip is swept"),
    ("--name", "--clips", "each clip keeps its own name"),
    ("--time", "--html", "the page plays the whole scene"),
)
_CLASHES = (("--pose-file", "--rest"), ("--markdown", "--json"))
_IDLE_WITH = (
    ("--time", "--sweep"),
    ("--isolated", "--config"),
    ("--baseline", "--no-baseline"),
    ("--output", "--dry-run"),
    ("--port", "--html"),
    ("--no-browser", "--html"),
    ("--baseline", "--write-baseline"),
    ("--verbose", "--json"),
)
_ONLY_IN_A_SWEEPS_JSON = ("--bones", "--trace")


def review_flags(ctx: Any, args: Sequence[str]) -> Iterator[str]:
    """The notes on a parsed command line. Raises InputError for what it refuses."""
    options = [it for it in ctx.command.params if it.param_type_name == "option"]
    known = {flag for option in options for flag in option.opts}
    used = [it for it in options if _is_given(ctx, it)]
    given = {flag for option in used for flag in option.opts}
    for option in used:
        yield from _repeats(option, args, known)
        if option.metavar in ("FILE", "LEVEL") and ctx.params.get(option.name) == "":
            yield f"{option.opts[-1]} is empty. Is a variable not set?"
    for flag, other, reason in _CONFLICTS:
        if {flag, other} <= given:
            raise InputError(f"give either {flag} or {other}, not both: {reason}")
    yield from _idle(given, known)
    if "--scene" in given and os.path.isfile(subject := ctx.params.get("subject", "")):  # noqa: PTH113
        yield f"--scene does nothing here: {subject} is a file, not one of its entities."
    # A command with a subject knows which files it read, and says this itself.
    if given & {"--unit", "--up"} and "subject" not in ctx.params and not _may_read_bvh(args):
        yield "--unit and --up are ignored: they are for a BVH, and none was given."


def _idle(given: set[str], known: set[str]) -> Iterator[str]:
    for flag, needed in _NEEDS_ONE_OF.items():
        if flag in given and needed[0] in known and given.isdisjoint(needed):
            yield f"{flag} does nothing without {needed[0]}. For one moment, use --time."
    for flag, other in _CLASHES:
        if {flag, other} <= given:
            yield f"{flag} and {other} contradict each other, so only one of them counts."
    for flag, other in _IDLE_WITH:
        if {flag, other} <= given:
            yield f"{flag} does nothing with {other}."
    if "--sweep" in given and "--json" not in given:
        yield from (
            f"In a sweep, only --json shows {it}." for it in _ONLY_IN_A_SWEEPS_JSON if it in given
        )


def _may_read_bvh(args: Sequence[str]) -> bool:
    """Itself, or through a scene, a pattern or a folder."""
    return any(re.search(r"(?i)\.(bvh|json)$|[*?]|^-$", it) or os.path.isdir(it) for it in args)  # noqa: PTH112


def _is_given(ctx: Any, option: Any) -> bool:
    source = ctx.get_parameter_source(option.name)
    return source is not None and source.name == "COMMANDLINE"


def _repeats(option: Any, args: Sequence[str], known: set[str]) -> Iterator[str]:
    """Notes on a repeated flag. A second clip is refused instead, since both may be meant."""
    if option.multiple or option.is_flag:
        return
    words = (word for arg in args for word in (arg.split("=", 1) if arg[:2] == "--" else [arg]))
    values = dict.fromkeys(value for flag, value in pairwise(words) if flag in option.opts)
    if len(values) > 1:
        flag = max(option.opts, key=len)
        cause = f"{flag} takes one value, and was given {listed(values, 'and')}."
        if flag == "--clip":
            hint = " For several, use --clips." if "--clips" in known else ""
            raise InputError(cause + hint)
        yield f"{cause} The last counts."


def skip_needless_conversions(params: Sequence[Any]) -> None:
    """typer converts every value with pydantic, whose import takes a fifth of a short command.

    A default needs no conversion, and nor does text. Anything else goes typer's own way.
    """
    for param in params:
        if hasattr(param, "type_descriptor"):  # older versions have no pydantic
            param.process_value = partial(_processed, param)


def _processed(param: Any, ctx: Any, value: Any) -> Any:
    kind, is_many = param.type_descriptor.annotation, param.multiple or param.nargs == -1
    if is_many and kind == list[str] and (value or not param.required):
        value = list(value or ())
    elif is_many or not (
        (kind is str and isinstance(value, str)) or (value is param.default and not param.required)
    ):
        return type(param).process_value(param, ctx, value)
    return param.callback(ctx, param, value) if param.callback else value
