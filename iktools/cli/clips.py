from typing import Any

import iktools
from iktools.cli.exits import show
from iktools.cli.options import Clips, Json, Subject, with_flags

EXAMPLES = """
iktools clips demo/humanoid.glb
iktools clips demo/fox.glb --clips walk --json
"""


@with_flags("clip_file", "retarget", "scene", "model", "scale", "space", "config", "isolated")
def command(
    subject: Subject,
    clips: Clips = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """List each clip's kind, loop, speed and foot contacts."""
    report = iktools.clips(subject, clips, **flags)
    show(report, json)
