"""Bad input gets one message, with its file, its place, its cause and the nearest valid name."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.cli import iktools, refusal
from tests.support.gltf import GltfBuilder

HUMANOID = Path(__file__).parents[2] / "sample_rigs" / "humanoid.glb"
LIMB = {"type": "IKLimb", "role": "rightarm", "target": [-0.3, 1.2, 0.3]}
CHAIN = {"type": "IKChain", "rootBone": "leftarm", "tipBone": "lefthand", "target": [0.3, 1, 0.3]}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HUMANOID, "hero.glb")


def scene_with(**keys):
    entities = [{"name": "hero", "model": "hero.glb"} | keys, {"name": "doorknob"}]
    Path("door.json").write_text(json.dumps({"entities": entities}))
    return "door.json"


def assert_refused(arguments, *parts):
    message = refusal(*arguments).removeprefix("error: ").strip()
    assert message.startswith(parts[0])
    assert [part for part in parts if part not in message] == [], message
    as_json = iktools(*arguments, "--json")
    assert (as_json.code, as_json.json) == (2, {"error": {"message": message}})


@pytest.mark.parametrize(
    ("keys", "place", "cause"),
    [
        ({"positon": [0, 0, 0]}, "", 'unknown key "positon". Did you mean "position"?'),
        ({"position": [0, 0]}, ".position", "needs at least 3 items"),
        ({"position": [0, "1", 0]}, ".position[1]", 'expected a number, not "1"'),
        ({"position": [0, float("nan"), 0]}, ".position[1]", "finite"),
        ({"position": {"keys": [[1, [0, 0, 0]], [0, [0, 0, 0]]]}}, ".position", "keys[1]"),
        ({"rotation": [0, 0, 0, 0]}, ".rotation", "all zeros"),
        ({"scale": 0}, ".scale", "may not be zero"),
        ({"model": "heor.glb"}, ".model", 'no such file. Did you mean "hero.glb"?'),
        ({"animation": {"clip": "wlak"}}, ".animation", 'Did you mean "walk"?'),
        ({"parent": "dorknob"}, ".parent", 'Did you mean "doorknob"?'),
        ({"parent": "hero/head"}, ".parent", "cycle"),
        ({"roles": {"head": "Haed"}}, "", "mixamorig:Head"),
    ],
)
def test_a_bad_entity(keys, place, cause):
    assert_refused(("state", scene_with(**keys)), f"door.json: entities[0]{place}: ", cause)


@pytest.mark.parametrize(
    ("keys", "place", "cause"),
    [
        ({"wieght": 1}, "", 'unknown key "wieght". Did you mean "weight"?'),
        ({"type": "IKChian"}, "", 'Did you mean "IKChain"?'),
        ({"solver": "fabric"}, ".solver", 'Did you mean "fabrik"?'),
        ({"weight": 2}, ".weight", "at most 1"),
        ({"iterations": -1}, ".iterations", "at least 0"),
        ({"constraints": {"elbow": {"min": 9, "max": 1}}}, ".constraints.elbow", "is over max"),
        ({"constraints": {"elbow": {"axis": [0, 0, 0]}}}, ".constraints.elbow.axis", "all zeros"),
    ],
)
def test_a_value_that_makes_no_sense(keys, place, cause):
    scene = scene_with(components=[LIMB, CHAIN | keys])
    assert_refused(("state", scene), f"door.json: entities[0].components[1]{place}: ", cause)


@pytest.mark.parametrize(
    ("component", "cause"),
    [
        (CHAIN | {"tipBone": "LeftHnad"}, "LeftHand"),
        (CHAIN | {"tipBone": "leftfoot"}, "below"),
        (CHAIN | {"target": "dorknob"}, 'Did you mean "doorknob"?'),
        (LIMB | {"role": "tail"}, "leftleg"),
    ],
)
def test_a_component_that_cannot_resolve_is_in_error_while_the_others_run(component, cause):
    result = iktools("state", scene_with(components=[component, LIMB]), "--json")
    broken, healthy = result.json["entities"][0]["components"]
    assert (result.code, broken["code"], healthy["code"]) == (1, "error", "reached")
    assert cause in broken["error"]


def node_cycle():
    gltf = GltfBuilder()
    gltf.node("a", children=[1])
    gltf.node("b", children=[0])
    return gltf.glb()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (HUMANOID.read_bytes()[:5000], "cut short"),
        (b'{"entities": [{"name": "he', "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"Kaydara FBX Binary  \0", "cut short"),
        (node_cycle(), "cycle"),
        (b"", "empty"),
        (b'{"entities": [{"name": "a"}, {"name": "a"}]}', 'more than one is called "a"'),
        (b'{"entities": [\n{"name": "\\ud800"}]}', "line 2: \\ud800 is only half of a character"),
        (b'{"version": 2, "entities": []}', "version 1 scenes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file(data, cause):
    Path("bad").write_bytes(data)
    assert_refused(("bones", "bad"), "bad: ", cause)


@pytest.mark.parametrize(
    ("arguments", "file", "nearest"),
    [
        (("bones", "hero.glb", "--clip", "cruoch"), "hero.glb", '"crouch"'),
        (("reach", "hero.glb", "LeftArm..LeftHnad"), "hero.glb", "LeftHand"),
        (("reach", "hero.glb", "rigtharm"), "hero.glb", '"rightarm"'),
        (("reach", "door.json", "rightarm", "dorknob"), "door.json", '"doorknob"'),
        (("state", "heor", "--scene", "door.json"), "door.json", '"hero"'),
    ],
)
def test_an_unknown_name_on_the_command_line(arguments, file, nearest):
    scene_with()
    assert_refused(arguments, f"{file}: ", "Did you mean", nearest)


def test_a_character_spelt_as_two_escapes_is_whole():
    Path("a.json").write_text(r'{"entities": [{"name": "\ud83e\udd8a \\ud800"}]}')
    assert iktools("state", "a.json", "--json").json["entities"][0]["name"] == "🦊 \\ud800"
