import json
from pathlib import Path

import pytest

import iktools
from tests.support import cli
from tests.support.faults import Draft, tiny_body
from tests.support.projects import healthy, sample, save, write
from tests.support.real_rigs import SAMPLES, each_real_rig, real_path


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def working_components(rig):
    report = iktools.init(rig, "levels/first.json")
    assert cli.iktools("state", report.output, "--strict", "--sweep").code == 0
    assert iktools.check(report.output).passed
    return [component["type"] for component in report.scene["entities"][0]["components"]]


@pytest.mark.parametrize(
    ("name", "types"),
    [("humanoid", ["IKRig", "IKLimb"]), ("fox", ["IKRig", "IKLimb"]), ("crane", ["IKChain"])],
)
def test_the_samples_get_a_working_scene(name, types):
    assert working_components(SAMPLES / f"{name}.glb") == types


@each_real_rig()
def test_every_real_rig_gets_a_working_scene(name):
    assert working_components(real_path(name))


@pytest.mark.parametrize("size", [0.001, 1000])
def test_a_rig_of_any_size(size):
    rig = save("hero.glb", tiny_body().wrap(scale=(size,) * 3))
    assert working_components(rig) == ["IKRig", "IKLimb"]


@pytest.mark.parametrize(("count", "kind"), [(1, "IKAim"), (3, "IKChain"), (2000, "IKChain")])
def test_a_straight_rope_whose_bones_share_a_name(count, kind):
    draft = Draft()
    for index in range(count):
        draft.add("link", index - 1 if index else None, (0, 0.1, 0))
    assert working_components(save("rope.glb", draft)) == [kind]


def test_the_default_name_and_no_overwriting_without_force():
    assert "hero.scene.json" in cli.iktools("init", healthy("art/hero.glb")).out
    write("hero.scene.json", "mine")
    assert "--force" in cli.refusal("init", "art/hero.glb")
    assert Path("hero.scene.json").read_text() == "mine"
    assert cli.iktools("init", "art/hero.glb", "--force").code == 0
    assert json.loads(Path("hero.scene.json").read_text())["entities"][0]["model"] == "art/hero.glb"
    assert "an input" in cli.refusal("init", "art/hero.glb", "-o", "art/hero.glb", "--force")


def test_a_dash_prints_the_scene_and_writes_nothing():
    hero = cli.iktools("init", sample("humanoid.glb"), "-o", "-").json["entities"][0]
    assert hero["animation"] == {"clip": "idle"}
    assert [path.name for path in Path().iterdir()] == ["humanoid.glb"]


def test_a_file_with_no_bones_is_refused():
    assert "no bones" in cli.refusal("init", write("empty.gltf", {"asset": {"version": "2.0"}}))
