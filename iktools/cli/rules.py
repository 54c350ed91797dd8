from typing import Annotated

from typer import Argument, Option

import iktools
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
    from iktools.render.json_output import print_json
    from iktools.render.rules import print_rules, rules_page
    from iktools.render.terminal import Terminal

    report = iktools.rules(name)
    if json:
        print_json(report)
    elif markdown:
        print(rules_page(report), end="")
    else:
        print_rules(report, Terminal())
