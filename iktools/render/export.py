"""`iktools export` as text."""

from iktools.api.export import ExportedLimb, ExportReport
from iktools.diagnose.units import point_text
from iktools.errors import counted
from iktools.render.terminal import Terminal

_NEXT_STEPS = {
    "blender": "Import the model in Blender, and run this file in the Text Editor.",
    "three": "Import addIK from this file. Its first lines show how to call it.",
    "godot": "Open it in Godot 4.6 or later.",
}


def print_export(report: ExportReport, terminal: Terminal) -> None:
    def row(limb: ExportedLimb) -> tuple[str, ...]:
        pole = point_text(limb.pole, 10.0 * limb.reach_world) if limb.pole else "none"
        used = [f"{it.min:z.0f}..{it.max:z.0f}°" for it in limb.hinges if it.max is not None]
        return limb.name, limb.bones[-1], pole, ", ".join(used)

    parts = [counted(len(report.limbs), "limb")]
    if report.for_ in ("json", "godot") and report.bone_map:
        parts.append(f"a bone map of {counted(len(report.bone_map), 'role')}")
    if report.for_ == "json":
        parts.append(counted(len(report.clips), "clip"))
    terminal.line("Wrote ", (f"{report.output}", "bold"), f": {', '.join(parts)}.")
    if report.limbs:
        headers = ("limb", "tip", f"pole ({report.unit})", ">bend in clips")
        terminal.table(headers, map(row, report.limbs))
    if step := _NEXT_STEPS.get(report.for_):
        terminal.line(step)
    terminal.notes(report.notes)
