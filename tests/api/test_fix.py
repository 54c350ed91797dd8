import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from iktools.formats import load, revise
from iktools.rig.character import Character
from iktools.rig.clip import find_clip
from iktools.rig.motion import Motion
from tests.support import planting
from tests.support.cli import iktools, refusal
from tests.support.node import needs_node, validator_errors
from tests.support.real_rigs import SAMPLES, SHARED, needs_shared

ROUGH = (SAMPLES / "rough.glb").read_bytes()


@pytest.fixture(autouse=True)
def assets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("assets/npc").mkdir(parents=True)
    Path("assets/npc/rough.glb").write_bytes(ROUGH)
    Path("assets/hero.glb").write_bytes((SAMPLES / "humanoid.glb").read_bytes())


def motion_in(path, clip=None):
    rig = load(Path(path))
    return Motion.of_clip(Character(rig), find_clip(rig.clips, clip) if clip else rig.clips[0])


def warnings(*arguments):
    findings = iktools("check", *arguments, "--json").json["findings"]
    return {(it["clip"], it["rule"]) for it in findings if it["severity"] != "note"}


def files_in(folder):
    return {it.relative_to(folder): it.read_bytes() for it in Path(folder).rglob("*.*")}


def test_a_folder_is_mended_into_the_same_paths():
    found = warnings("assets")
    report = iktools("fix", "assets", "-o", "out", "--json").json
    assert {(it["clip"], it["rule"]) for it in report["fixes"] if it["applied"]} == found
    assert all(it["after"] < 0.5 * it["before"] for it in report["fixes"])
    assert warnings("out") == set() != found
    assert set(files_in("out")) == set(files_in("assets"))
    assert Path("out/hero.glb").read_bytes() == Path("assets/hero.glb").read_bytes()
    assert [it.name for it in load(Path("out/npc/rough.glb")).clips] == ["idle", "walk"]


def test_a_second_run_changes_nothing():
    iktools("fix", "assets", "-o", "once", "--jobs", 2)
    assert iktools("fix", "once", "-o", "twice", "--json").json["fixes"] == []
    assert files_in("twice") == files_in("once") != files_in("assets")


def test_a_clip_that_is_not_mended_keeps_its_keys():
    iktools("fix", "assets/npc/rough.glb", "--select", "jitter", "-o", "one.glb")
    old, new = (motion_in(it, "walk").tracks for it in ("assets/npc/rough.glb", "one.glb"))
    assert all(np.array_equal(a.values, b.values) for a, b in zip(old, new, strict=True))
    assert warnings("assets") - warnings("one.glb") == {("idle", "jitter")}


def test_check_prints_a_command_that_works():
    (command,) = [it for it in iktools("check", "assets").out.splitlines() if " -o " in it]
    assert iktools(*command.split()[1:]).code == 0
    assert warnings(command.split()[-1]) == set()


def test_weights_are_normalised():
    rig = load(SAMPLES / "humanoid.glb")
    heavy = [replace(it, skin=replace(it.skin, weights=1.5 * it.skin.weights)) for it in rig.meshes]
    rig = replace(rig, read_meshes=heavy.copy, reweighted=frozenset(it.joint for it in heavy))
    Path("heavy.glb").write_bytes(revise(rig, []).data)
    assert warnings("heavy.glb") == {(None, "skin-weights")}
    iktools("fix", "heavy.glb", "-o", "light.glb")
    assert np.allclose(load(Path("light.glb")).meshes[0].skin.weights.sum(axis=0), 1.0, atol=1e-3)


def test_a_dry_run_only_draws():
    result = iktools("fix", "assets", "--dry-run", "--preview", "sheet.png")
    assert "would mend 4 faults" in result.out
    assert sorted(it.name for it in Path().iterdir()) == ["assets", "sheet.png"]
    assert len(Image.open("sheet.png").getcolors(1 << 24)) > 100


def test_what_is_ignored_or_accepted_is_left():
    iktools("check", "assets", "--select", "jitter", "--write-baseline", "known.json")
    flags = "--baseline", "known.json", "--ignore", "foot-slide"
    iktools("fix", "assets", "-o", "out", *flags)
    assert warnings("out") == {("idle", "jitter"), ("walk", "foot-slide")}


def test_it_exits_as_check_would_on_the_copies():
    strict = "--fail-on", "warning"
    assert iktools("check", "assets", *strict).code == 1
    assert iktools("fix", "assets", "--dry-run", *strict).code == 0


def test_no_file_is_replaced_unasked():
    assert "input" in refusal("fix", "assets", "-o", "assets", "--force")
    Path("old.glb").write_bytes(b"mine")
    assert "--force" in refusal("fix", "assets/npc/rough.glb", "-o", "old.glb")
    assert "-o FOLDER" in refusal("fix", "assets")
    assert Path("old.glb").read_bytes() == b"mine"
    assert Path("assets/npc/rough.glb").read_bytes() == ROUGH


def test_a_format_that_cannot_hold_the_rig_is_refused_at_once():
    assert "one clip" in refusal("fix", "assets/hero.glb", "-o", "hero.bvh")


def test_an_unreadable_file_is_reported_and_the_rest_are_mended():
    Path("assets/cut.glb").write_bytes(ROUGH[:5000])
    result = iktools("fix", "assets", "-o", "out")
    assert result.code == 2
    assert "cut.glb" in result.out + result.err
    assert set(files_in("out")) == {Path("hero.glb"), Path("npc/rough.glb")}


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_is_cut_off_leaves_no_file(monkeypatch, fault):
    def cut_off(_):
        raise fault

    monkeypatch.setattr(os, "fsync", cut_off)
    assert iktools("fix", "assets/npc", "-o", "out").code in (2, 130)
    assert [it for it in Path().glob("out/**/*") if it.is_file()] == []


def test_a_gltf_stays_text_and_keeps_its_side_files():
    size = int.from_bytes(ROUGH[12:16], "little")
    document = json.loads(ROUGH[20 : 20 + size])
    document["buffers"][0]["uri"] = "rough.bin"
    Path("text").mkdir()
    Path("text/rough.gltf").write_text(json.dumps(document))
    Path("text/rough.bin").write_bytes(ROUGH[28 + size :])
    iktools("fix", "text", "-o", "out")
    assert json.loads(Path("out/rough.gltf").read_text())["buffers"][0]["uri"] == "rough.bin"
    assert warnings("out") == set() != warnings("text")


@needs_node
def test_the_copy_is_valid_gltf():
    iktools("fix", "assets/npc/rough.glb", "-o", "one.glb")
    assert validator_errors("one.glb") == []


CLIPS = [
    pytest.param(SAMPLES / "humanoid.fbx", "walk", id="humanoid.fbx"),
    pytest.param(SAMPLES / "walk.bvh", None, id="walk.bvh"),
    *(
        pytest.param(SHARED / path, clip, id=Path(path).name, marks=needs_shared(path))
        for path, clip in (
            ("rigs/files/soldier.glb", "Walk"),
            ("fbx-bvh/files/cmu-walk.bvh", None),
        )
    ),
]


@pytest.mark.parametrize(("path", "clip"), CLIPS)
@pytest.mark.parametrize("rule", ["rotation-pop", "foot-float", "foot-penetration"])
def test_a_fault_is_cured_in_the_format_that_it_came_in(path, clip, rule):
    clean, faulty, cured = motion_in(path, clip), f"faulty{path.suffix}", f"cured{path.suffix}"
    Path(faulty).write_bytes(revise(clean.character.rig, [planting.FAULTS[rule](clean)]).data)
    report = iktools("fix", faulty, "-o", cured, "--select", rule, "--json").json
    assert [it["applied"] for it in report["fixes"] if it["clip"] == (clip or "faulty")] == [True]
    assert load(Path(cured)).format == path.suffix
    assert rule not in {it[1] for it in warnings(cured) if it[0] in (clip, "cured")}
    assert planting.distance(clean, motion_in(cured, clip)) < 0.03


def test_the_printed_command_works_on_an_earlier_runs_copies():
    iktools("fix", "assets", "--select", "jitter", "-o", "mended")
    (command,) = [it for it in iktools("check", "mended").out.splitlines() if " -o " in it]
    assert iktools(*command.split()[1:]).code == 0


def test_a_scene_is_not_passed_in_silence():
    Path("assets/level.json").write_text('{"entities": [{"name": "a", "model": "gone.glb"}]}')
    skipped = iktools("fix", "assets", "--dry-run", "--json").json["skipped"]
    assert "assets/level.json" in [it["file"] for it in skipped]


@needs_shared("fbx-bvh/files/cmu-walk.bvh")
@pytest.mark.parametrize("legs", [-0.2, 0.3])
def test_a_take_off_its_floor_is_only_moved_back(legs):
    clean = motion_in(SHARED / "fbx-bvh/files/cmu-walk.bvh", None)
    Path("off.bvh").write_bytes(revise(clean.character.rig, [planting.lift(clean, legs)]).data)
    (row,) = iktools("fix", "off.bvh", "-o", "back.bvh", "--json").json["fixes"]
    assert row["applied"]
    assert planting.distance(clean, motion_in("back.bvh", None)) < 0.03
