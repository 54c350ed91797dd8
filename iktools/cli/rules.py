from typing import Annotated

from typer import Argument, Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Json

EXAMPLES = """
iktools rules
iktools rules foot-slide
"""


def command(
    name: Annotated[
        str, Argument(metavar="[RULE]", help="A rule, or a group: rig, clip or solve.")
    ] = "all",
    json: Json = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the whole text as a page.")] = False,
) -> None:
    """List the rules of check, or explain one."""

    report = iktools.rules(name)
    if markdown and not json:
        from iktools.render.rules import rules_page

        print(rules_page(report), end="")
    else:
        show(report, json)
