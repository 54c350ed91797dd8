"""The table of `bones`."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from iktools.api.bones import FROM_ROLES, Bone, BonesReport
from iktools.diagnose.units import fixed
from iktools.errors import counted
from iktools.render.terminal import Terminal, styled
from iktools.render.text import printable
from iktools.rig.roles import FINGER_ROLES

_DEEPEST_BRANCH = 20  # characters; deeper than that, only the nearest branches are drawn


def print_bones(report: BonesReport, terminal: Terminal) -> None:
    terminal.pose_heading(report.entity, report)
    kind = f"humanoid, facing {_axis_name(report.facing)}" if report.facing else "not a humanoid"
    if not report.humanoid:
        kind += f", {counted(len(report.legs), 'leg')}" if report.legs else ", no legs"
    scale = f"1 model unit = {report.model_to_world:.4g} {report.unit}"
    terminal.line(f"{counted(report.bone_count, 'bone')}, {kind}; {scale}")
    shown = {bone.role for bone in report.bones}
    roles = [
        ((name, "cyan"), role.bone, role.source, (role.reason, "dim"))
        for name, role in report.roles.items()
        if (name not in FINGER_ROLES if report.filter is None else name in shown)
    ]
    if roles:
        terminal.blank()
        terminal.table(("role", "bone", "from", "because"), roles, indent=0)
    if report.filter is None:
        _print_small_bones(report, terminal)
        _print_legs(report, terminal)
    if report.bones:
        terminal.blank()
        print_tree(report.bones, report.unit, terminal, as_tree=report.filter is None)
    if report.clips and report.filter is None:
        terminal.blank()
        _print_clips(report, terminal)
    terminal.notes(report.notes)


def _print_small_bones(report: BonesReport, terminal: Terminal) -> None:
    """Fingers are too many for the table. The tree shows their roles."""
    fingers = sum(role in report.roles for role in FINGER_ROLES)
    if fingers:
        terminal.line((f"{counted(fingers, 'finger bone')} with roles: see the tree.", "dim"))
    if twists := [bone for bones in report.twists.values() for bone in bones]:
        terminal.line((f"Twist bones: {', '.join(twists)}", "dim"))


def _print_legs(report: BonesReport, terminal: Terminal) -> None:
    legs = [
        ((leg.name, "cyan"), ", ".join(leg.bones), (leg.reason, "dim"))
        for leg in report.legs
        if leg.reason != FROM_ROLES
    ]
    if legs:
        terminal.blank()
        terminal.table(("leg", "bones", "because"), legs, indent=0)


def print_tree(bones: Sequence[Bone], unit: str, terminal: Terminal, as_tree: bool = True) -> None:
    """No name is ever cut: one that is too long for its column gets a line of its own."""
    spans = [max(axis) - min(axis) for axis in zip(*(bone.position for bone in bones), strict=True)]
    size = max(spans) if as_tree else max(1.0, *spans)
    positions = [[fixed(value, size / 2.0) for value in bone.position] for bone in bones]
    digits = max(len(unit) + 4, *(len(text) for row in positions for text in row)) + 1
    role_width = max(len(bone.role or "") for bone in bones)
    node_width = max(4, *(len(str(bone.node)) + 1 for bone in bones))
    branches = _branches(bones) if as_tree else [("", "")] * len(bones)
    names = [lead + printable(bone.name) for (lead, _), bone in zip(branches, bones, strict=True)]
    if role_width and role_width + node_width + 3 * digits + 7 > terminal.width:
        # No room for a column of roles, so each stands after its bone's name.
        names = [f"{n} {bone.role or ''}".rstrip() for n, bone in zip(names, bones, strict=True)]
        role_width = 0
    room = max(terminal.width - role_width - node_width - 3 * digits - 3, 0)
    name_width = min(max(4, *map(cell_len, names)), room)

    def columns(role: str, node: str, position: Sequence[str]) -> list[tuple[str, str]]:
        coordinates = "".join(text.rjust(digits) for text in position)
        return [
            (f"  {role[:role_width]:{role_width}}", "cyan"),
            (f" {node:>{node_width}}", "dim"),
            (coordinates, ""),
        ]

    titles = columns("role", "node", [f"{axis} ({unit})" for axis in "xyz"])
    lines: list[Text] = [styled(("bone".ljust(name_width) + "".join(t for t, _ in titles), "dim"))]
    for bone, name, (_, below), position in zip(bones, names, branches, positions, strict=True):
        if cell_len(name) > name_width:
            lines += _name_lines(name, bone, terminal.width)
            name = below[:name_width]
        padded = name + " " * (name_width - cell_len(name))
        lines.append(styled(padded, *columns(bone.role or "", f"@{bone.node}", position)))
    terminal.lines(lines)


def _name_lines(name: str, bone: Bone, width: int) -> list[Text]:
    """A role after the name moves down a line, if that is what makes it too long."""
    if bone.role and cell_len(name) > width and name.endswith(f" {bone.role}"):
        return [styled(name.removesuffix(f" {bone.role}")), styled(bone.role.rjust(width))]
    return [styled(name)]


def _branches(bones: Sequence[Bone]) -> list[tuple[str, str]]:
    """What stands before each name, and under it. An only child is not indented."""
    children: dict[int | None, list[int]] = {}
    for bone in bones:
        children.setdefault(bone.parent, []).append(bone.node)
    under: dict[int | None, str] = {None: ""}
    branches = []
    for bone in bones:
        siblings, stem = children[bone.parent], under[bone.parent][-_DEEPEST_BRANCH:]
        fork, onward = ("└ ", "  ") if bone.node == siblings[-1] else ("├ ", "│ ")
        if len(siblings) == 1:
            fork = onward = ""
        under[bone.node] = stem + onward
        branches.append((stem + fork, stem + onward))
    return branches


def _print_clips(report: BonesReport, terminal: Terminal) -> None:
    """In as many columns as fit, since a character may have a hundred."""
    names = [printable(clip.name) for clip in report.clips]
    width = min(max(map(cell_len, names)), terminal.width - 14)
    cells = [
        f"{f'@{clip.index}':>4} {name}{' ' * (width - cell_len(name))} {clip.duration:6.2f} s"
        for clip, name in zip(report.clips, names, strict=True)
    ]
    rows = (
        -(-len(cells) // max((terminal.width + 2) // (width + 16), 1))
        if len(cells) > 8
        else len(cells)
    )
    terminal.line((counted(len(cells), "clip"), "dim"))
    terminal.lines(styled("  ".join(cells[row::rows])) for row in range(rows))


def _axis_name(direction: Sequence[float]) -> str:
    for letter, value in zip("XYZ", direction, strict=True):
        if abs(value) > 0.999:
            return f"{'+' if value > 0.0 else '-'}{letter}"
    return f"({', '.join(f'{value:z.2f}' for value in direction)})"
