"""What could be wrong while a command prints its word of success."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import iktools
from iktools.formats import load
from tests.support import cli
from tests.support.faults import UP, tiny_body
from tests.support.gltf import GltfBuilder
from tests.support.projects import healthy, prop, reversed_knee, save, scene, write


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_collapsed_leg():
    draft = tiny_body()
    draft["leftleg"]["translation"] *= 0.0
    return save("hero.glb", draft)


def test_diff_names_a_changed_prop_that_it_did_not_compare():
    for path in ("old/same.glb", "new/same.glb", "old/arm.glb", "old/gone.glb", "new/fresh.glb"):
        prop(path)
    gltf = GltfBuilder()
    gltf.chain({"base": (0, 0, 0), "boom": (0, 1, 0)})
    gltf.save(Path("new/arm.glb"))
    assert [it.file for it in iktools.diff("old", "new").skipped] == ["new/arm.glb", "new/gone.glb"]
    text = cli.iktools("diff", "old", "new").out
    assert (text.count("not compared"), "in 2 files" in text) == (2, True)


def test_smoke_fails_a_rig_whose_leg_has_no_length():
    report = iktools.smoke(with_collapsed_leg())
    assert (report.passed, report.steps[-1].message) == (
        False,
        "a bone of the left leg has no length",
    )


def test_smoke_fails_a_rig_whose_mesh_is_damaged():
    iktools.samples(".")
    model = Path("humanoid.glb")
    data = model.read_bytes()
    first = load(model).meshes[0].vertices.T[:4].astype("<f4").tobytes()
    model.write_bytes(data.replace(first, np.full(12, np.nan, "<f4").tobytes()))
    report = iktools.smoke(model)
    assert not report.passed
    assert "NaN" in report.steps[-1].message


def test_init_shows_the_errors_for_which_check_will_fail_its_scene():
    result = cli.iktools("init", with_collapsed_leg())
    assert not iktools.check("hero.scene.json").passed
    assert "zero-length-bone" in result.out


def test_init_never_writes_over_its_roles_file():
    roles = write("roles.json", {"head": "Head"})
    cli.refusal("init", healthy("hero.glb"), "--roles", roles, "-o", roles, "--force")
    assert "entities" not in roles.read_text()


def test_bones_says_when_the_solved_pose_lacks_a_solve():
    broken = {"type": "IKLimb", "role": "rightarm", "target": "nowhere"}
    path = scene("reach.json", healthy("hero.glb"), broken)
    assert "is in error" in " ".join(iktools.bones(path, solved=True).notes)
    assert "no IK components" in " ".join(iktools.bones("hero.glb", solved=True).notes)
    assert not iktools.bones(path).notes


def test_the_command_that_samples_suggests_runs_as_printed():
    line = cli.iktools("samples", "my demo").out.partition("Try: iktools ")[2]
    assert cli.iktools(*shlex.split(line)).code == 0


def with_socket(path, name="Grip", shift=0.1, arm_turn=0):
    draft = tiny_body()
    draft.add(name, "righthand", (shift, 0, 0))
    draft.bones[-1]["is_bone"] = False
    draft.turn("rightarm", UP, arm_turn)
    return save(path, draft)


@pytest.mark.parametrize(
    ("old", "new", "verdicts"),
    [
        ({}, {"name": "Other"}, [True]),
        ({}, {"shift": 0.3}, [True]),
        ({}, {"shift": 0.11}, [False]),
        ({}, {"arm_turn": 40}, []),
        ({"name": "RightHand_end"}, {}, []),
    ],
)
def test_diff_sees_a_socket_that_moved_or_went(old, new, verdicts):
    changes = iktools.diff(with_socket("old.glb", **old), with_socket("new.glb", **new)).changes
    assert [it.breaking for it in changes if it.kind == "socket"] == verdicts


def test_check_does_not_call_accepted_findings_none():
    result = cli.iktools("check", reversed_knee("a.glb"), "--write-baseline", "base.json")
    assert "PASSED: no new findings" in result.out
