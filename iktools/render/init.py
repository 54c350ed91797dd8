"""What `iktools init` says once it has written its scene."""

from shlex import quote

from iktools.api.init import InitReport
from iktools.errors import listed
from iktools.render.terminal import Terminal

_DEEDS = {
    "IKRig": "stands on the floor",
    "IKLimb": "reaches for the target with its {role}",
    "IKChain": "reaches for the target with {rootBone}..{tipBone}",
    "IKAim": "aims {bone} at the target",
}


def print_init(report: InitReport, terminal: Terminal) -> None:
    entity = report.scene["entities"][0]
    components = entity.get("components", [])
    if names := [it["name"] for it in components if "description" in it]:  # an engine's own nodes
        deeds = f"has {listed(names, 'and')}"
    else:
        deeds = " and ".join(_DEEDS[it["type"]].format_map(it) for it in components) or "has no IK"
    terminal.line("Wrote ", (f"{report.output}", "bold"), f": {entity['name']} {deeds}.")
    terminal.line(("Move the target in that file, and see what happens:", "dim"))
    for name in ("state", "check", "view"):
        terminal.line(f"iktools {name} {quote(report.output or '')}", indent=2)
    terminal.findings(report.findings)
