import json
from typing import Annotated

from typer import Argument, Option

import iktools

EXAMPLES = """
iktools schema scene > scene.schema.json
iktools schema report
"""


def command(
    name: Annotated[str, Argument(metavar="scene|config|report", help="Which format.")],
    _json: Annotated[bool, Option("--json", hidden=True)] = False,
) -> None:
    """Print the JSON Schema of scenes, of the config, or of the reports."""
    print(json.dumps(iktools.schema(name), indent=2))
