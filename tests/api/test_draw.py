import numpy as np
import pytest
from PIL import Image

import iktools
from iktools.picture.panel import SEVERITY_COLOURS
from tests.support import cli
from tests.support.faults import LEFT, tiny_body
from tests.support.projects import save
from tests.support.real_rigs import SAMPLES

HUMANOID = SAMPLES / "humanoid.glb"
BONE, TARGET = (16, 78, 200), (10, 150, 70)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pixels(path="sheet.png"):
    return np.asarray(Image.open(path).convert("RGB")).astype(int)


def where(colour, path="sheet.png"):
    return np.abs(pixels(path) - colour).max(axis=2) < 25


def test_a_clip_is_drawn_across_its_length():
    report = iktools.draw(HUMANOID, "sheet.png", clip="walk")
    assert (len(report.times), report.times[0], report.times[-1]) == (12, 0.0, 1.0)
    assert pixels().shape == (report.height, report.width, 3)
    assert not where(SEVERITY_COLOURS["warning"]).any()


def test_the_mesh_has_the_proportions_of_the_model():
    report = iktools.draw(HUMANOID, "sheet.png")
    front = pixels()[80 : report.height // 2]
    ground = np.flatnonzero((front[:, 20:-20].sum(axis=2) < 600).mean(axis=1) > 0.9)[0]
    rows, columns = np.nonzero(front[: ground - 1].sum(axis=2) < 600)
    meshes = iktools.bones(HUMANOID)
    span = 2 * max(bone.position[0] for bone in meshes.bones)
    height = max(bone.position[1] for bone in meshes.bones)
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(span / height, rel=0.25)


def test_a_finding_is_ringed_at_its_own_moment_even_with_no_mesh():
    draft, times = tiny_body(), np.arange(31) / 30
    draft.key_turns("pop", "leftarm", LEFT + 1, times, 60.0 * (np.arange(31) == 7))
    report = iktools.draw(save("rig.glb", draft), "sheet.png", clip="pop", poses=3)
    assert [it.frame for it in report.findings] == [7]
    assert report.times == pytest.approx([7 / 30, 0.5, 1.0])
    rings = np.nonzero(where(SEVERITY_COLOURS["warning"])[60:-80])[1]
    assert 0 < rings.max() < report.width / 3
    assert where(BONE).sum() > 500


def test_a_scene_shows_its_targets():
    assert (
        cli.iktools("draw", SAMPLES / "ik_doorknob.json", "-o", "sheet.png", "--time", 1).code == 0
    )
    assert where(TARGET).sum() > 40


def test_a_preview_has_before_above_after():
    iktools.bake(SAMPLES / "ik_reach.json", "out.glb", preview="sheet.png")
    body = pixels()[58:-16]
    before, after = (it[24:, :] for it in np.split(body, 4)[:2])
    assert 0.001 < (before != after).any(axis=2).mean() < 0.2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "sheet.jpg"], ".png"),
        (["-o", "taken.png"], "--force"),
        (["-o", "a.png", "--poses", 0], "1 to 120"),
        (["-o", "a.png", "--time", 1, "--poses", 3], "--time"),
    ],
)
def test_refusals(tmp_path, arguments, words):
    (tmp_path / "taken.png").write_text("mine")
    assert words in cli.refusal("draw", HUMANOID, *arguments)
    assert [(it.name, it.read_text()) for it in tmp_path.iterdir()] == [("taken.png", "mine")]
