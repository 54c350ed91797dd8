"""Files as people save them, and numbers as engines have them, through the command line."""

import io
import json
import shutil
import sys
from pathlib import Path

import pytest
from pytest import approx

from tests.support.cli import iktools, refusal
from tests.support.gltf import GltfBuilder

SAMPLES = Path(__file__).parents[2] / "sample_rigs"
SCENE = """{
  "description": "Caf\u00e9 // not a comment",
  "entities": [
    {"name": "hero", "model": "rigs/humanoid.glb", "animation": {"clip": "crouch"},
     "components": [
       {"type": "IKLimb", "name": "arm", "role": "rightarm", "target": "knob"},
       {"type": "IKChain", "name": "leg", "rootBone": "leftupleg", "tipBone": "leftfoot",
        "solver": "twoBone", "target": [0.1, 0.3, 0.1]}]},
    {"name": "knob", "position": [-0.3, 1.039, 0.518]}
  ]
}
"""
ROLES = '{\n  "head": "mixamorig:HeadTop_End"\n}\n'
SAVED = {
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR and comments": lambda text: text.replace("\n", ' // "a": 1,\r').encode(),
    "a comment first": lambda text: f"/* a\nnote */\n{text}".encode(),
    "a trailing comma": lambda text: text.replace("\n}", ",\n}").encode(),
    "no-break spaces": lambda text: text.replace("  ", "\xa0 ").encode(),
}
QUARTER_TURN = (0, 0, 0.5**0.5, 0.5**0.5)
HAND = (0.79, 1.43, -0.001)
HAND_IN = {
    "gltf": HAND,
    "blender": (0.79, 0.001, 1.43),
    "unity": (-0.79, 1.43, -0.001),
    "unreal": (79, -0.1, 143),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rigs").mkdir()
    shutil.copy(SAMPLES / "humanoid.glb", "rigs")
    shutil.copy(SAMPLES / "humanoid.glb", "hero.glb")
    Path("scene.json").write_bytes(SCENE.encode())


def report(*arguments):
    result = iktools(*arguments, "--json")
    assert result.code == 0, result.out + result.err
    return result.json


def position(role, *arguments):
    bones = report("bones", *arguments)["bones"]
    return next(bone["position"] for bone in bones if bone["role"] == role)


def saved(name, data):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(data))
    return name


@pytest.mark.parametrize("way", SAVED)
def test_a_scene_reads_the_same_however_it_was_saved(way):
    clean = report("state", "scene.json")
    Path("scene.json").write_bytes(SAVED[way](SCENE))
    assert report("state", "scene.json") == clean


@pytest.mark.parametrize("way", SAVED)
def test_a_roles_file_reads_the_same_however_it_was_saved(way):
    Path("roles.json").write_bytes(SAVED[way](ROLES))
    head = report("bones", "hero.glb", "--roles", "roles.json")["roles"]["head"]
    assert (head["bone"], head["source"]) == ("mixamorig:HeadTop_End", "override")


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("rigs/humanoid", r"rigs\\humanoid"),
        ("rigs/humanoid.glb", r".\\Rigs\\Humanoid.GLB"),
        ("rightarm", "RightArm"),
        ("leftfoot", "LEFTFOOT"),
        ("IKLimb", "iklimb"),
        ("twoBone", "two_bone"),
        ("crouch", "Crouch"),
    ],
)
def test_backslashes_and_letter_case_change_nothing(clean, typed):
    expected = report("state", "scene.json")
    Path("scene.json").write_bytes(SCENE.replace(clean, typed).encode())
    assert report("state", "scene.json") == expected


def test_a_repeated_key_is_refused_by_name():
    Path("scene.json").write_bytes(SCENE.replace('"role"', '"target": "hero", "role"').encode())
    Path("roles.json").write_text('{"head": "@5",\n"head": "@6"}')
    assert 'scene.json: line 6: the key "target" is repeated' in refusal("state", "scene.json")
    message = refusal("bones", "hero.glb", "--roles", "roles.json")
    assert 'roles.json: line 2: the key "head" is repeated' in message
    for ending in ("", "\n"):
        Path("iktools.toml").write_text(f"loops = true\nloops = false{ending}")
        assert 'iktools.toml: line 2: the key "loops" is repeated' in refusal("check", "hero.glb")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_scene_comes_from_stdin(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SCENE.encode(encoding))))
    assert report("state", "-")["entities"] == report("state", "scene.json")["entities"]


def test_a_clip_comes_from_its_own_file_and_strays_are_reported():
    clip = GltfBuilder()
    arm, tail = clip.node("LeftArm"), clip.node("Tail")
    keys = [0, 1], [(0, 0, 0, 1), QUARTER_TURN]
    clip.clip("wave", (arm, "rotation", *keys), (tail, "rotation", *keys))
    clip.save(Path("rigs/wave.glb"))
    animation = {"source": "..\\rigs\\wave.glb", "loop": False}
    hero = {"name": "hero", "model": "../hero.glb", "animation": animation}
    scene = saved("scenes/wave.json", {"entities": [hero]})
    for subject in (("hero.glb", "--clip-file", "rigs/wave.glb"), (scene,)):
        assert '"Tail"' in report("bones", *subject)["notes"][0]
        moved = position("lefthand", *subject, "--time", 1)
        assert moved != approx(position("lefthand", *subject), abs=0.3)


def test_a_borrowed_clip_plays_as_it_does_at_home():
    walk = ("hero.glb", "--clip", "walk", "--time", 0.3)
    borrowed = position("leftfoot", *walk, "--clip-file", "rigs/humanoid.glb")
    assert borrowed == approx(position("leftfoot", *walk))


@pytest.mark.parametrize("space", HAND_IN)
def test_a_space_is_both_read_and_printed(space):
    hand, metre = HAND_IN[space], 100 if space == "unreal" else 1
    assert position("lefthand", "hero.glb", "--space", space) == approx(hand, abs=1e-3 * metre)
    target = ",".join(map(str, hand))
    reach = report("reach", "hero.glb", "leftarm", target, "--space", space.upper())
    assert reach["target"] == approx(hand)
    assert reach["rootToTarget"] == approx(0.61 * metre, rel=1e-3)
    moved = position("lefthand", "hero.glb", "--space", space, "--position", target)
    assert moved == approx([2 * value for value in hand], abs=1e-3 * metre)


@pytest.mark.parametrize(
    ("flags", "hand"),
    [
        (("--position", "-1,0,2"), (-0.21, 1.43, 2)),
        (("--position", "Vector3(-1f, 0f, 2f)"), (-0.21, 1.43, 2)),
        (("--position", "(X=-1,Y=0,Z=2)"), (-0.21, 1.43, 2)),
        (("--rotation", "0,90,0"), (0, 1.43, -0.79)),
        (("--rotation", "0,0.7071,0,0.7071"), (0, 1.43, -0.79)),
        (("--rotation", "0,90,0", "--space", "unity"), (0, 1.43, 0.79)),
        (("--rotation", "0,0,90", "--space", "blender"), (0, 0.79, 1.43)),
        (("--scale", "2"), (1.58, 2.86, 0)),
        (("--scale", "-1,1,1", "--position", "1,0,0"), (0.21, 1.43, 0)),
    ],
)
def test_a_bare_rig_is_placed(flags, hand):
    assert position("lefthand", "hero.glb", *flags) == approx(hand, abs=3e-3)


def test_a_captured_pose_is_measured_from_a_flag_or_a_scene():
    walking = ("hero.glb", "--clip", "walk", "--time", 0.3)
    pose = saved("rigs/pose.json", report("bones", *walking))
    scene = saved("posed.json", {"entities": [{"name": "a", "model": "hero.glb", "pose": pose}]})
    foot = position("leftfoot", *walking)
    assert foot != approx(position("leftfoot", "hero.glb"), abs=0.01)
    assert position("leftfoot", "hero.glb", "--pose-file", pose) == approx(foot)
    assert position("leftfoot", scene) == approx(foot)


def test_a_pose_file_takes_its_axes_from_space():
    pose = saved("pose.json", {"placement": {"position": [100, 0, 0]}, "bones": {"hips": {}}})
    hand = position("lefthand", "hero.glb", "--pose-file", pose, "--space", "unreal")
    assert hand == approx((179, -0.1, 143), abs=0.1)


def test_a_scene_runs_with_another_model_and_other_roles():
    clean = report("state", "scene.json")["entities"]
    Path("rigs/humanoid.glb").unlink()
    assert report("state", "scene.json", "--model", "hero.glb")["entities"] == clean
    roles = saved("roles.json", {"Head": "@6"})
    swapped = report("bones", "scene.json", "--model", "hero.glb", "--roles", roles)
    assert swapped["roles"]["head"]["node"] == 6


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_from_windows_is_obeyed(encoding):
    config = "# Café\r\nfail-on = 'Note'\r\nexclude = ['rigs\\*.glb', '*.json']\r\n"
    Path("iktools.toml").write_bytes(config.encode(encoding))
    files = iktools("check", ".", "--json").json["files"]
    assert [file["path"] for file in files] == ["hero.glb"]
