"""What `export` says, and its Godot files read back."""

import json
import math
import shutil

import numpy as np
import pytest

import iktools
from iktools.formats.bone_maps import load_roles
from tests.support import cli
from tests.support.real_rigs import SAMPLES, each_real_walk, needs_real_rigs, real_path
from tests.support.scenes import FOX, HUMANOID, chain, rope, scene_file


def limbs_of(subject):
    return {limb.name: limb for limb in iktools.export(subject, "json", "-").limbs}


def test_the_json_file_is_the_report(tmp_path):
    report = cli.iktools("export", HUMANOID, "--for", "json", "-o", tmp_path / "a.json", "--json")
    assert json.loads((tmp_path / "a.json").read_text()) == report.json
    assert report.json["boneMap"]["leftleg"] == "mixamorig:LeftLeg"


def test_the_clips_are_those_of_the_clips_command():
    assert iktools.export(FOX, "json", "-").clips == iktools.clips(FOX).clips
    (walk,) = iktools.export(HUMANOID, "json", "-", clips="WALK").clips
    assert walk.ground_speed > 0.5
    assert walk.contacts["leftleg"]


def test_poles_lie_before_the_knees_and_behind_the_elbows():
    limbs = limbs_of(HUMANOID)
    assert limbs["leftleg"].pole == pytest.approx((0.09, 0.5, 0.85), abs=0.01)
    assert limbs["rightarm"].pole[2] < -0.5


def test_a_range_is_the_bend_that_the_clips_show():
    bends = []
    for clip in iktools.bones(HUMANOID).clips:
        for frame in iktools.state(HUMANOID, clip=clip.name, sweep=True, bones=True).frames:
            at = {bone.name: np.array(bone.position) for bone in frame.entities[0].bones}
            hip, knee, foot = (at[f"mixamorig:Left{part}"] for part in ("UpLeg", "Leg", "Foot"))
            cosine = (knee - hip) @ (foot - knee) / math.dist(hip, knee) / math.dist(knee, foot)
            bends.append(math.degrees(math.acos(cosine)))
    hinge = limbs_of(HUMANOID)["leftleg"].hinges[0]
    assert (hinge.min, hinge.max) == pytest.approx((min(bends), max(bends)), abs=1.0)


@each_real_walk
def test_a_pole_agrees_with_a_real_walk(name):
    path, leg = real_path(name), limbs_of(real_path(name))["leftleg"]
    walk = next((it.name for it in iktools.bones(path).clips if "walk" in it.name.lower()), "@0")
    for frame in iktools.state(path, clip=walk, sweep=True, bones=True, fps=5).frames:
        at = {bone.name: np.array(bone.position) for bone in frame.entities[0].bones}
        hip, knee, foot = (at[bone] for bone in leg.bones)
        line = (foot - hip) / math.dist(foot, hip)
        out, pole = (it - hip - line * (line @ (it - hip)) for it in (knee, np.array(leg.pole)))
        assert (
            out @ pole / np.linalg.norm(pole) > np.linalg.norm(out) * 0.5 - 0.02 * leg.reach_world
        )


def test_a_scene_adds_its_own_chains():
    scene = scene_file(rope([1, 1, 1], chain(3, [1, 1, 0], name="tail")))
    assert limbs_of(scene)["tail"].bones == ["b0", "b1", "b2", "b3"]


def test_a_straight_chain_takes_the_side_of_the_scenes_pole():
    edits = {2: {"position": [0.03, 1, 0]}}  # a bend that is only chance
    solve = chain(3, [1, 1, 0], name="tail")
    assert limbs_of(scene_file(rope([1, 1, 1], solve, edits=edits)))["tail"].pole is None
    scene = scene_file(rope([1, 1, 1], solve | {"pole": [0, 1, -9]}, edits=edits))
    assert limbs_of(scene)["tail"].pole == pytest.approx((0, 1, -3), abs=0.05)


@pytest.mark.parametrize("model", [HUMANOID, FOX])
def test_the_godot_scene_reads_back_as_it_was_written(tmp_path, model):
    (tmp_path / "project.godot").touch()
    (tmp_path / "models").mkdir()
    model, scene = shutil.copy(model, tmp_path / "models"), tmp_path / "scenes" / "hero.tscn"
    written = iktools.export(model, "godot", scene)
    read = iktools.state(scene)
    assert not read.findings
    for limb, state in zip(written.limbs, read.entities[0].components, strict=True):
        assert (state.name, state.bones, state.code) == (limb.name, limb.bones, "reached")
        assert state.target == pytest.approx(limb.target, abs=1e-5)
        assert state.pole == pytest.approx(limb.pole, abs=1e-5)


@needs_real_rigs
def test_a_pole_does_not_roll_an_arm_that_rests_a_little_overstretched(tmp_path):
    model, scene = real_path("human-male"), tmp_path / "hero.tscn"
    iktools.export(model, "godot", scene)
    assert "joint-twist" not in {it.rule for it in iktools.state(scene, model=model).findings}


@pytest.mark.parametrize("name", ["map.tres", "hero.tscn"])
def test_the_bone_map_reads_back(tmp_path, name):
    written = iktools.export(HUMANOID, "godot", tmp_path / name).bone_map
    assert load_roles(tmp_path / name) == {k: v.replace(":", "_") for k, v in written.items()}


def test_a_model_outside_the_project_is_asked_for(tmp_path):
    (note,) = iktools.export(HUMANOID, "godot", tmp_path / "hero.tscn").notes
    assert "res://humanoid.glb" in note
    assert iktools.state(tmp_path / "hero.tscn", model=HUMANOID).codes == {"reached"}


def test_a_scene_outside_any_project_is_for_the_models(tmp_path):
    (game := tmp_path / "game").mkdir()
    (game / "project.godot").touch()
    (note,) = iktools.export(shutil.copy(HUMANOID, game), "godot", tmp_path / "a.tscn").notes
    assert "Move it into" in note
    assert iktools.state(shutil.move(tmp_path / "a.tscn", game)).codes == {"reached"}


def test_what_cannot_be_exported_is_refused(tmp_path):
    out = tmp_path / "out.py"
    assert "blender" in cli.refusal("export", HUMANOID, "--for", "blendr", "-o", out)
    assert "no limbs" in cli.refusal("export", SAMPLES / "crane.glb", "--for", "three", "-o", out)
    assert "humanoid" in cli.refusal("export", FOX, "--for", "godot", "-o", tmp_path / "a.tres")
    out.write_text("mine")
    assert "--force" in cli.refusal("export", HUMANOID, "--for", "blender", "-o", out)
    assert [*tmp_path.iterdir()] == [out]
    assert out.read_text() == "mine"
