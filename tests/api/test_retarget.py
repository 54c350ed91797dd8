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


def test_a_vrma_is_a_real_one_that_plays_on_another_rig(capture, tmp_path):
    output = iktools.retarget(HERO, capture, tmp_path / "walk.vrma").output
    rig = load(tmp_path / "walk.vrma")
    assert rig.declared.clips_by_role
    assert [it.name for it in rig.clips] == ["walk"]
    played = stride(HERO, clip="walk", clip_file=output)
    assert_allclose(played, stride(capture, clip="walk"), atol=0.01)


def test_the_report_gives_the_pairs_and_the_speed_that_was_taken_out(capture, tmp_path):
    output = tmp_path / "out.glb"
    report = cli.iktools("retarget", HERO, capture, "-o", output, "--in-place", "--json").json
    (clip,) = report["clips"]
    assert (clip["name"], clip["source"]) == ("walk", str(capture))
    assert (clip["scale"], clip["groundSpeed"]) == pytest.approx((0.01, 1.2), rel=0.02)
    assert clip["directionError"] < 0.1
    assert ("LeftFoot", "mixamorig:LeftFoot") in [
        (it["source"], it["target"]) for it in report["pairs"]
    ]
    (written,) = iktools.clips(output, clips="walk").clips
    assert (written.travel, written.loops) == (0.0, True)
    assert written.ground_speed == pytest.approx(clip["groundSpeed"], rel=1e-3)


def edited(capture, path, edit):
    """A copy of the capture, whose rows of numbers `edit` changes in place."""
    head, _, rest = capture.read_text().partition("Frame Time:")
    time, *lines = rest.splitlines()
    edit(rows := np.loadtxt(lines))
    np.savetxt(path, rows, header=f"{head}Frame Time:{time}", comments="")
    return path


def test_in_place_a_way_that_turns_has_a_note_and_no_slide(capture, tmp_path):
    def swerve(rows):
        rows[:, 0] += 100.0 * np.sin(np.linspace(0.0, np.pi, len(rows)))

    source = edited(capture, tmp_path / "swerve.bvh", swerve)
    report = iktools.retarget(HERO, source, tmp_path / "out.glb", in_place=True)
    assert report.clips[0].slide is None
    assert any("turns or halts" in note for note in report.notes)


def test_a_source_that_lies_flat_has_its_note(capture, tmp_path):
    report = iktools.retarget(HERO, capture, tmp_path / "out.glb", up="z")
    assert any("--up y" in note for note in report.notes)


def test_a_clip_with_no_contact_has_no_slide(capture, tmp_path):
    def fly(rows):
        rows[:, :3] = rows[0, :3] + np.outer(np.linspace(200.0, 400.0, len(rows)), (0, 1, 0))
        rows[:, 3:] = rows[0, 3:]

    source = edited(capture, tmp_path / "fly.bvh", fly)
    (clip,) = iktools.retarget(HERO, source, tmp_path / "out.glb").clips
    assert (clip.slide, clip.source_slide) == (None, None)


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
