import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import iktools
from iktools.formats import load
from tests.support import cli
from tests.support.real_rigs import SAMPLES

HERO, FOX = SAMPLES / "humanoid.glb", SAMPLES / "fox.glb"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """The sample's walk in centimetres, travelling at 1.2 m/s."""
    folder = tmp_path_factory.mktemp("demo")
    iktools.samples(folder, force=True)
    return folder / "walk.bvh"


def stride(subject, **options):
    """From the right ankle to the left, in thighs."""
    report = iktools.bones(subject, time=0.4, **options)
    at = {bone.role: np.array(bone.position) for bone in report.bones}
    return (at["leftfoot"] - at["rightfoot"]) / np.linalg.norm(at["leftleg"] - at["leftupleg"])


@pytest.mark.parametrize("suffix", [".glb", ".vrma", ".fbx", ".bvh"])
def test_every_format_plays_the_source_s_walk(capture, tmp_path, suffix):
    model = capture.with_name("humanoid.fbx") if suffix == ".fbx" else HERO
    report = iktools.retarget(model, capture, tmp_path / f"walk{suffix}")
    assert_allclose(stride(report.output, clip="walk"), stride(capture, clip="walk"), atol=0.01)


def test_the_report_gives_the_pairs_and_the_speed_that_was_taken_out(capture, tmp_path):
    output = tmp_path / "out.glb"
    report = cli.iktools("retarget", HERO, capture, "-o", output, "--in-place", "--json").json
    (clip,) = report["clips"]
    assert (clip["name"], clip["source"]) == ("walk", str(capture))
    assert (clip["scale"], clip["groundSpeed"]) == pytest.approx((0.01, 1.2), rel=0.01)
    assert clip["directionError"] < 0.1
    assert ("LeftFoot", "mixamorig:LeftFoot") in [
        (it["source"], it["target"]) for it in report["pairs"]
    ]
    (written,) = iktools.clips(output, clips="walk").clips
    assert (written.travel, written.loops) == (0.0, True)
    assert written.ground_speed == pytest.approx(clip["groundSpeed"], rel=0.02)


def test_namesakes_are_told_apart_by_their_files(tmp_path):
    twin = shutil.copy(HERO, tmp_path / "twin.glb")
    report = iktools.retarget(HERO, [HERO, twin], tmp_path / "out.glb", clips="W*")
    names = [clip.name for clip in load(tmp_path / "out.glb").clips]
    assert names[-2:] == [clip.name for clip in report.clips] == ["humanoid|walk", "twin|walk"]


@pytest.mark.parametrize(
    ("model", "source", "flag"), [(FOX, HERO, "--roles"), (HERO, FOX, "--source-roles")]
)
def test_what_is_no_humanoid_is_refused_with_the_roles_that_it_lacks(tmp_path, model, source, flag):
    message = cli.refusal("retarget", model, source, "-o", tmp_path / "out.glb")
    assert all(it in message for it in ("fox.glb", '"hips"', '"rightleg"', f"give {flag} "))
    assert not list(tmp_path.iterdir())


def test_source_roles_choose_what_a_bone_follows(capture, tmp_path):
    roles = {"head": "HeadTop_End"}
    report = iktools.retarget(HERO, capture, tmp_path / "out.glb", source_roles=roles)
    assert [pair.source for pair in report.pairs if pair.role == "head"] == ["HeadTop_End"]


def test_the_flag_and_a_scene_play_what_the_command_writes(capture, tmp_path):
    renamed = tmp_path / "walk.bvh"
    renamed.write_text(capture.read_text().replace("Left", "L_").replace("Right", "R_"))
    written = stride(iktools.retarget(HERO, renamed, tmp_path / "out.glb").output, clip="walk")
    animation = {"clip": "walk", "source": "walk.bvh", "retarget": True}
    scene = tmp_path / "scene.json"
    hero = {"name": "hero", "model": str(HERO), "animation": animation}
    scene.write_text(json.dumps({"entities": [hero]}))
    assert_allclose(stride(HERO, clip_file=renamed, retarget=True), written, atol=1e-4)
    assert_allclose(stride(scene), written, atol=1e-4)
