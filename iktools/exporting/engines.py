"""Each engine's file. A script is a fixed program from `scripts/`, with the limbs as its data."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from iktools.errors import InputError
from iktools.exporting.limbs import LimbSetup
from iktools.formats import GLTF
from iktools.formats.godot.writing import IKNode, godot_file
from iktools.maths import transforms, vectors
from iktools.maths.arrays import Floats, column
from iktools.maths.spaces import SPACES
from iktools.rig.character import Character
from iktools.rig.hinges import rest_joint


def engine_file(
    engine: str, character: Character, limbs: Sequence[LimbSetup], output: Path
) -> tuple[str, list[str]]:
    """The text of the file `output`, and notes for the user."""
    rig = character.rig
    if not limbs:
        raise InputError("it has no limbs. Give a scene with an IKChain, or override the roles")
    bare = [] if rig.has_skin else [f"It has no skin, so {engine.title()} may import no skeleton."]
    if engine == "godot":
        nodes = [IKNode(it.name, it.chain, it.points[:, -1:], it.pole, it.side) for it in limbs]
        text, notes = godot_file(rig, character.role_joints, nodes, output)
        return text, bare + notes
    if engine == "blender":
        return _blender_script(character, limbs), bare
    is_gltf = rig.path and rig.path.suffix.lower() in GLTF.suffixes
    notes = [] if is_gltf else ["The script's positions are in metres, as GLTFLoader gives them."]
    return _three_script(character, limbs), notes


def _blender_script(character: Character, limbs: Sequence[LimbSetup]) -> str:
    skeleton, to_blender = character.skeleton, SPACES["blender"].point_out
    rest, bind = character.rig.rest_world, character.rig.bind_world

    def pose(limb: LimbSetup, world: Floats) -> dict[str, Any]:
        points, normal = limb.chain.points(world)[..., 0], None
        if limb.normal is not None:
            knee = limb.chain.joints[1]
            move = transforms.multiply(world[:, :, knee], transforms.inverse(rest[:, :, knee]))
            normal = _numbers(
                to_blender(vectors.unit(transforms.apply_to_vector(move, limb.normal)))
            )
        return {"points": [_numbers(point) for point in to_blender(points).T], "normal": normal}

    def name(joint: int) -> str:
        return skeleton.names[joint] or f"Node_{skeleton.nodes[joint]}"  # as its importer has it

    def entry(limb: LimbSetup) -> dict[str, Any]:
        chain = limb.chain
        return {
            "name": limb.name,
            "bones": [name(joint) for joint in chain.joints],
            "end": "" if chain.end is None else name(chain.end),
            "detached": chain.tip_kind == "detached",
            "rest": pose(limb, rest),
            "bind": pose(limb, bind),
            "limit": _limit(limb),
        }

    return _filled("blender_ik.py", [*map(entry, limbs)], ascii, "    ")


def _three_script(character: Character, limbs: Sequence[LimbSetup]) -> str:
    skeleton = character.skeleton

    def bone(joint: int) -> dict[str, Any]:
        return {"name": skeleton.names[joint], "node": skeleton.nodes[joint]}

    def entry(limb: LimbSetup) -> dict[str, Any]:
        chain, axis = limb.chain, None
        if limb.normal is not None and _limit(limb):
            to_knee = rest_joint(character.rig, chain, 1).from_model
            axis = _numbers(vectors.unit(transforms.apply_to_vector(to_knee, limb.normal)))
        return {
            "name": limb.name,
            "bones": [bone(joint) for joint in chain.joints],
            "end": None if chain.end is None else bone(chain.end),
            "tip": None if chain.tip_kind == "bone" else _numbers(column(chain.tip.offset)),
            "target": _numbers(limb.points[:, -1]),
            "pole": None if limb.pole is None else _numbers(limb.pole),
            "axis": axis,
            "limit": _limit(limb),
        }

    def literal(value: Any) -> str:
        return json.dumps(value).replace("<", "\\u003c")  # so that no name can end a <script>

    return _filled("three_ik.js", [*map(entry, limbs)], literal, "  ")


def _filled(
    script: str, entries: list[dict[str, Any]], literal: Callable[[Any], str], indent: str
) -> str:
    """Names enter a script only here, and only as escaped literals."""
    lines = ["LIMBS = ["]
    for entry in entries:
        pairs = (f"{indent * 2}{literal(key)}: {literal(value)}," for key, value in entry.items())
        lines += [indent + "{", *pairs, indent + "},"]
    text = (Path(__file__).parent / "scripts" / script).read_text("utf-8")
    return text.replace("LIMBS = []", "\n".join([*lines, "]"]), 1)


def _limit(limb: LimbSetup) -> list[float] | None:
    """That of a knee or elbow, in degrees. A longer limb is left free."""
    if len(limb.chain.joints) != 2 or not limb.hinges:
        return None
    return _numbers(np.degrees(limb.hinges[0].limit))


def _numbers(vector: Floats) -> list[float]:
    return [float(f"{number:.7g}") + 0.0 for number in vector.ravel().round(9)]
