from typing import Annotated

from typer import Argument, Option

import iktools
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
    from iktools.render.json_output import print_json
    from iktools.render.samples import print_samples
    from iktools.render.terminal import Terminal

    report = iktools.samples(folder, force=force)
    if json:
        print_json(report)
    else:
        print_samples(report, Terminal())
