from typing import Annotated

from typer import Argument, Option

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Json

EXAMPLES = """
iktools samples demo
"""


def command(
    folder: Annotated[str, Argument(metavar="DIR", help="The folder; it is made if missing.")],
    force: Annotated[bool, Option("--force", help="Replace files that differ.")] = False,
    json: Json = False,
) -> None:
    """Write the sample rigs and scenes into a folder."""

    report = iktools.samples(folder, force=force)
    show(report, json)
