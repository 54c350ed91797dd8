from dataclasses import replace

import pytest

import iktools
from iktools.scene.components.body.component import FullBody
from tests.support.baking import saved
from tests.support.cli import iktools as run
from tests.support.cli import refusal
from tests.support.faults import UP, sample_walker, turn_of
from tests.support.real_rigs import each_real_humanoid, real_path
from tests.support.scenes import FOX

STEPS = ["rest pose", "forward kinematics", "solve: hands", "solve: hips", "bake", "reload"]


def test_our_humanoid_passes_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = run("smoke")
    assert (result.code, list(tmp_path.iterdir())) == (0, [])
    assert all(word in result.out for word in ("PASSED", *STEPS))


@pytest.mark.parametrize("scale", [[0.01] * 3, [100] * 3, [-1, 1, 1], [1, 2, 1]])
def test_size_and_mirrors_do_not_matter(scale, tmp_path):
    rig = saved(sample_walker().wrap(turn_of(UP, 70), scale), tmp_path / "rig.glb")
    assert [(it.name, it.passed) for it in iktools.smoke(rig).steps] == [(it, True) for it in STEPS]


@each_real_humanoid
def test_a_real_humanoid_passes(name):
    assert iktools.smoke(real_path(name)).passed


def test_a_rig_with_no_arms_fails_at_the_first_step():
    result = run("smoke", FOX, "--json")
    assert (result.code, result.json["passed"]) == (1, False)
    assert [step["name"] for step in result.json["steps"]] == ["rest pose"]


def test_a_solver_that_does_nothing_is_caught(monkeypatch):
    solve = FullBody.solve
    monkeypatch.setattr(
        FullBody, "solve", lambda it, actor, on: replace(solve(it, actor, on), pose=actor.pose)
    )
    result = run("smoke")
    assert result.code == 1
    assert "FAILED at solve: hands" in result.out


def test_a_missing_file_is_bad_input():
    assert "no such file" in refusal("smoke", "nothing.glb")
