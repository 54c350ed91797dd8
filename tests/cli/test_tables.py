"""Every table fits its terminal, and shows users' names as the text that they are."""

import json
from pathlib import Path

import pytest
from rich.cells import cell_len

from iktools.render.text import printable
from tests.support.cli import iktools, refusal
from tests.support.gltf import GltfBuilder

SAMPLES = Path(__file__).parents[2] / "sample_rigs"
NAMES = ["[/b][red]x", ":smile:{0}%s", "\x1b[2J\a", "a\nb\u202e", "左腕のボーン"]
TABLES = [
    ("bones", "scene.json"),
    ("bones", "scene.json", "{name}"),
    ("reach", "scene.json", "@0..@2", "{name}!"),
    ("reach", "scene.json", "@0..@2", "{name}!", "--sweep"),
    ("state", "scene.json", "--bones", "--trace"),
    ("state", "scene.json", "--sweep"),
    ("check", "scene.json", "--verbose"),
    ("diff", "rig.glb", "other.glb"),
    ("bake", "scene.json", "-o", "out.glb", "--name", "{name}2"),
]


def write_scene_of(name, folder):
    """A limb that misses at its limit, where everything is called after `name`."""
    gltf = GltfBuilder()
    gltf.chain({f"{name}1": (0, 0, 0), f"{name}2": (0, 1, 0.1), f"{name}3": (0, 1, -0.1)})
    gltf.clip(name, (0, "translation", [0, 0.1], [(0, 0, 0), (0, 0.1, 0)]))
    gltf.save(folder / "rig.glb")
    gltf.json["nodes"][2]["translation"] = [0, 2, 0]
    gltf.save(folder / "other.glb")
    chain = {"type": "IKChain", "name": name, "rootBone": "@0", "tipBone": "@2"}
    chain |= {"target": f"{name}!", "constraints": {"@1": {"min": 0, "max": 20}}}
    rig = {"name": name, "model": "rig.glb", "animation": {"clip": name}, "components": [chain]}
    scene = {"entities": [rig, {"name": f"{name}!", "position": [0, 1, 0]}]}
    (folder / "scene.json").write_text(json.dumps(scene))


@pytest.mark.parametrize("name", NAMES, ids=ascii)
@pytest.mark.parametrize("command", TABLES, ids=" ".join)
def test_names_print_as_text(command, name, tmp_path, monkeypatch):
    write_scene_of(name, tmp_path)
    monkeypatch.chdir(tmp_path)
    result = iktools(*(word.format(name=name) for word in command))
    assert result.code in (0, 1), result.err
    assert printable(name) in result.out
    assert all(line.isprintable() and cell_len(line) <= 80 for line in result.out.split("\n"))


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_names_are_whole_in_json_and_one_line_in_errors(name, tmp_path):
    write_scene_of(name, tmp_path)
    assert iktools("bones", tmp_path / "rig.glb", "--json").json["bones"][0]["name"] == f"{name}1"
    assert printable(name) in refusal("bones", tmp_path / "rig.glb", "--clip", "nothing")


@pytest.mark.parametrize(
    "command",
    [
        ("bones", "humanoid.glb"),
        ("reach", "ik_doorknob.json", "rightarm", "doorknob", "--rest"),
        ("reach", "ik_reach.json", "rightarm", "sphere", "--sweep"),
        ("state", "ik_crane.json", "--time", "4", "--trace", "--bones"),
        ("state", "ik_lookat.json", "--time", "2"),
        ("state", "ik_platform.json"),
        ("state", "ik_grounded.json", "--sweep", "--to", "1"),
        ("check", "ik_crane.json", "fox.glb"),
        ("diff", "fox.glb", "crane.glb"),
        ("rules",),
        ("rules", "foot-slide"),
        ("smoke", "crane.glb"),
    ],
    ids=" ".join,
)
def test_tables_fit_40_columns_and_cut_nothing_short(command, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    monkeypatch.setenv("COLUMNS", "40")
    result = iktools(*command)
    assert result.code in (0, 1), result.err
    assert [line for line in result.out.splitlines() if cell_len(line) > 40] == []
    assert "…" not in result.out
