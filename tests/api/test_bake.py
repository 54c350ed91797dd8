import json
import os
import shutil

import numpy as np
import pytest

import iktools
from iktools.api.bake import baked_glb
from iktools.api.subjects import open_subject
from iktools.formats import load
from iktools.formats.gltf.accessors import read_accessor
from iktools.rig import motion
from iktools.scene import stage
from tests.support.baking import positions
from tests.support.cli import iktools as run
from tests.support.cli import refusal
from tests.support.gltf import GltfBuilder, open_document
from tests.support.node import needs_node, three_positions, validator_errors
from tests.support.real_rigs import SAMPLES, each_real_rig, real_path, real_rig
from tests.support.scenes import HUMANOID, chain, hero, keys, limb, rope, scene_file

REACH = SAMPLES / "ik_reach.json"
each_sample = pytest.mark.parametrize("scene", sorted(SAMPLES.glob("*.json")), ids=lambda p: p.stem)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.glb"


def start_of(scene):
    """The flags that put a bare rig where the scene's first entity starts."""
    entity = open_subject(scene).rigged()
    parts = ("position", "rotation", "scale")
    return {part: getattr(entity, part).at(np.zeros(1))[:, 0].tolist() for part in parts}


@each_sample
def test_a_sample_replays_as_it_was_solved(scene, out):
    report = iktools.bake(scene, out, root_motion=True)
    solved = positions(scene, 1.5)
    size = np.ptp(solved, axis=0).max()
    assert np.abs(positions(out, 1.5, clip="baked", **start_of(scene)) - solved).max() < 1e-5 * size
    assert 0.0 < report.round_trip_error < 1e-5 * size


@needs_node
@each_sample
def test_khronos_accepts_a_baked_sample_and_three_plays_it(scene, out):
    iktools.bake(scene, out, root_motion=True)
    assert validator_errors(out) == []
    bones = iktools.bones(out, clip="baked", time=1.21).bones
    ours = np.array([bone.position for bone in bones])
    theirs = three_positions(out, "baked", [1.21])[:, [bone.node for bone in bones], 0].T
    assert np.abs(ours - theirs).max() < 1e-4 * np.ptp(ours, axis=0).max()


@each_real_rig()
def test_a_real_rig_survives_with_root_motion(name, out):
    rig = real_rig(name)
    size = float(np.ptp(rig.rest_world[:, 3, list(rig.skeleton.bones), 0], axis=1).max()) or 1.0
    entity = {
        "name": "it",
        "model": str(real_path(name)),
        "position": keys((0, [size, 0, 0]), (0.3, [0, 0, size])),
        "rotation": keys((0, [0, 30, 0]), (0.3, [10, 120, 0])),
    } | ({"animation": {"clip": "@0"}} if rig.clips else {})
    scene = scene_file(entity, duration=0.3)
    assert iktools.bake(scene, out, root_motion=True).round_trip_error < 1e-4 * size
    replayed = positions(out, 0.2, clip="baked", position=[size, 0, 0], rotation=[0, 30, 0])
    assert np.abs(replayed - positions(scene, 0.2)).max() < 1e-4 * size
    assert len(load(out).clips) == len(rig.clips) + 1


def test_the_report(out):
    result = run("bake", REACH, "-o", out, "--name", "grab", "--json")
    report = result.json
    assert (result.code, report["command"], report["output"]) == (0, "bake", str(out))
    assert (report["clip"], report["frames"], report["duration"]) == ("grab", 121, 4)
    assert report["after"]["residual"] < 1e-3 < 0.3 < report["before"]["residual"]
    table = run("bake", REACH, "-o", out, "--force").out
    assert all(row in table for row in ("BAKED", "foot slide", "residual", "round-trip error"))


def test_a_range_starts_at_zero(out):
    report = iktools.bake(REACH, out, start=1.0, end=2.0, fps=10)
    assert (report.frames, load(out).clips[-1].duration) == (11, 1.0)
    assert positions(out, 0.5, clip="baked") == pytest.approx(positions(REACH, 1.5), abs=1e-5)


def test_a_scene_with_no_duration_bakes_one_held_pose(out):
    scene = scene_file(rope([1, 1], chain(2, [1, 1, 0])))
    assert iktools.bake(scene, out).frames == 1
    assert positions(out, 3.0, clip="baked")[-1] == pytest.approx([1, 1, 0], abs=1e-3)


def test_a_borrowed_clip_is_something_to_bake(out, tmp_path):
    lender = shutil.copy(HUMANOID, tmp_path / "lender.glb")
    iktools.bake(HUMANOID, out, clip="walk", clip_file=lender)
    walked = positions(HUMANOID, 0.3, clip="walk")
    assert positions(out, 0.3, clip="baked") == pytest.approx(walked, abs=1e-5)


def test_chunks_do_not_change_the_file(out, monkeypatch):
    scene = SAMPLES / "ik_grounded.json"
    iktools.bake(scene, out, lock_feet=True, end=1.0)
    whole = positions(out, 0.7, clip="baked")
    monkeypatch.setattr(motion, "_JOINT_FRAMES_AT_ONCE", 200)
    monkeypatch.setattr(stage, "_JOINT_FRAMES_AT_ONCE", 200)
    iktools.bake(scene, out, lock_feet=True, end=1.0, force=True)
    assert positions(out, 0.7, clip="baked") == pytest.approx(whole, abs=1e-6)


def test_morph_weights_keep_in_step_with_a_faster_clip(out, tmp_path):
    gltf = GltfBuilder()
    face = gltf.node("face", mesh=gltf.mesh(targets=[{"POSITION": 0}]))
    gltf.clip("smile", (face, "weights", [0, 2], [0, 1]))
    model = str(gltf.save(tmp_path / "face.glb"))
    entity = {"name": "it", "model": model, "animation": {"clip": "smile", "speed": 2}}
    iktools.bake(scene_file(entity, fps=4), out, start=0.5)
    document = open_document(out)
    baked = document.root.data["animations"][-1]
    (morph,) = [it for it in baked["channels"] if it["target"]["path"] == "weights"]
    weights = read_accessor(document, baked["samplers"][morph["sampler"]]["output"], "SCALAR")
    assert weights[:, 0].tolist() == [0.5, 0.75, 1.0]


def test_the_viewer_gets_the_same_bytes(out):
    iktools.bake(REACH, out)
    assert baked_glb(open_subject(REACH).scene, "hero") == out.read_bytes()


def test_root_motion_goes_on_the_top_bones_and_loose_props(out, tmp_path):
    gltf = GltfBuilder()
    armature = gltf.node("armature", scale=[0.01] * 3)
    bones = [*gltf.chain({"hips": (0, 90, 0), "knee": (0, -40, 0)}, armature), gltf.node("ik")]
    mesh = gltf.mesh(joints=[[0] * 4] * 3, weights=[[1, 0, 0, 0]] * 3)
    gltf.node("body", mesh=mesh, skin=gltf.skin(bones))
    gltf.node("hat", mesh=gltf.mesh())
    model = str(gltf.save(tmp_path / "model.glb"))
    entity = {"name": "it", "model": model, "position": keys((0, [5, 0, 0]), (1, [5, 0, 2]))}
    iktools.bake(scene_file(entity), out, root_motion=True)
    rig = load(out)
    assert {rig.skeleton.names[it.joint] for it in rig.clips[0].tracks} == {"hips", "ik", "hat"}
    assert positions(out, 1.0, clip="baked")[:, ::2] == pytest.approx(np.array([[0, 2]] * 3))


def test_movement_is_left_out_unless_asked_for(out):
    report = iktools.bake(SAMPLES / "ik_walk.json", out, end=2.0)
    assert "--root-motion" in report.notes[0]
    assert np.abs(positions(out, 2.0, clip="baked")[:, 2]).max() < 0.6


def test_root_motion_that_would_shear_is_refused(out):
    scene = scene_file(hero(scale=[1, 1, 2], rotation=keys((0, [0, 0, 0]), (1, [0, 45, 0]))))
    assert "uneven scale" in refusal("bake", scene, "-o", out, "--root-motion")


def test_a_component_in_error_writes_nothing(out):
    result = run("bake", scene_file(hero(limb("rightarm", "nowhere"))), "-o", out, "--json")
    assert (result.code, result.json["output"], out.exists()) == (1, None, False)
    assert [finding["rule"] for finding in result.json["findings"]] == ["unresolved"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([HUMANOID], "nothing to bake"),
        ([HUMANOID, "--clip", "walk"], "nothing to bake"),
        ([HUMANOID, "--clip", "walk", "--root-motion"], "nothing to bake"),
        ([HUMANOID, "--lock-feet"], "--clip"),
        ([HUMANOID, "--lock-feet", "--rest"], "needs motion"),
        ([REACH, "--name", "walk"], "already a clip"),
        ([REACH, "--name", ""], "needs a name"),
        ([REACH, "--fps", "0"], "--fps"),
        ([REACH, "--from", "2", "--to", "1"], "before --from"),
        ([REACH, "--to", "30000"], "the limit is"),
    ],
)
def test_refusals(arguments, cause, out):
    assert cause in refusal("bake", *arguments, "-o", out)
    assert not out.exists()


def test_force_replaces_a_file_and_a_clip(out):
    out.write_bytes(b"mine")
    assert "--force" in refusal("bake", REACH, "-o", out)
    assert out.read_bytes() == b"mine"
    iktools.bake(REACH, out, name="walk", force=True)
    names = [[clip.name for clip in load(it).clips] for it in (out, SAMPLES / "humanoid.glb")]
    assert names[0] == names[1]
    assert positions(out, 2.0, clip="walk") == pytest.approx(positions(REACH, 2.0), abs=1e-5)


@pytest.mark.parametrize(
    "name", ["scene.json", "hero.glb", "clips.glb", "prop.gltf", "prop.bin", "link.glb", "hard.glb"]
)
def test_no_input_is_ever_replaced(name, tmp_path):
    for copy in ("hero.glb", "clips.glb"):
        shutil.copy(HUMANOID, tmp_path / copy)
    (tmp_path / "link.glb").symlink_to("hero.glb")
    (tmp_path / "hard.glb").hardlink_to(tmp_path / "hero.glb")
    prop = GltfBuilder()
    prop.node("prop", mesh=prop.mesh())
    prop.save(tmp_path / "prop.gltf", uri="prop.bin")
    (tmp_path / "prop.bin").write_bytes(prop.binary)
    walker = hero(model="hero.glb", animation={"clip": "walk", "source": "clips.glb"})
    scene = tmp_path / "scene.json"
    scene.write_text(json.dumps({"entities": [walker, {"name": "prop", "model": "prop.gltf"}]}))
    before = (tmp_path / name).read_bytes()
    assert "its input" in refusal("bake", scene, "-o", tmp_path / name, "--force")
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "cause"), [("", "folder"), ("none/out.glb", "no folder"), ("out.gltf", "out.glb")]
)
def test_bad_outputs(name, cause, tmp_path):
    assert cause in refusal("bake", REACH, "-o", tmp_path / name)


@pytest.mark.parametrize(
    ("error", "code"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_harms_nothing(error, code, out, monkeypatch):
    def fail(_):
        raise error

    out.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    assert run("bake", REACH, "-o", out, "--force").code == code
    assert (out.read_bytes(), list(out.parent.iterdir())) == (b"old", [out])
