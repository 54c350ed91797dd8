import numpy as np
import pytest

import iktools
from tests.support.cli import iktools as run
from tests.support.cli import refusal
from tests.support.real_rigs import SAMPLES, each_real_rig, expected, real_path
from tests.support.scenes import FOX, HUMANOID, hero, limb, rope, scene_file

DOORKNOB = SAMPLES / "ik_doorknob.json"


@each_real_rig()
def test_the_report_has_the_positions_that_three_js_finds(name):
    oracle = expected("oracle", name)
    size = np.ptp(list(oracle["rest"].values()), axis=0).max() or 1.0
    cases = [({}, oracle["rest"])]
    cases += [
        ({"clip": f"@{c['index']}", "time": c["time"]}, c["positions"]) for c in oracle["clips"][:1]
    ]
    for options, positions in cases:
        found = {
            str(bone.node): bone.position
            for bone in iktools.bones(real_path(name), **options).bones
        }
        assert np.array([found[node] for node in positions]) == pytest.approx(
            np.array(list(positions.values())), abs=1e-4 * size
        )


@each_real_rig()
def test_the_table_fits_80_columns_and_cuts_no_name(name):
    table = run("bones", real_path(name)).out
    assert max(map(len, table.splitlines())) <= 80
    assert all(bone.name in table for bone in iktools.bones(real_path(name)).bones)


def test_the_json_is_the_record():
    printed = run("bones", HUMANOID, "--json").json
    assert printed == iktools.bones(HUMANOID).to_dict()
    assert (printed["schemaVersion"], printed["command"], printed["mode"]) == (1, "bones", "edit")
    assert printed["modelToWorld"] == pytest.approx(0.01)
    assert printed["roles"]["leftfoot"]["source"] == "name"
    assert set(printed["bones"][0]) == {
        "node",
        "name",
        "parent",
        "role",
        "position",
        "rotation",
        "local",
    }


@pytest.mark.parametrize(
    ("query", "roles"),
    [
        ("ankle", ["leftfoot", "rightfoot"]),
        ("Left Knee", ["leftleg"]),
        ("elbows", ["leftforearm", "rightforearm"]),
        ("rightupleg", ["rightupleg"]),
        ("mixamorig:Neck", ["neck"]),
        ("@0", ["hips"]),
        ("wing", []),
    ],
)
def test_the_filter_takes_names_roles_and_everyday_words(query, roles):
    assert [bone.role for bone in iktools.bones(HUMANOID, query).bones] == roles


def test_a_rig_with_clips_that_is_measured_at_rest_says_so():
    assert "measured at rest" in run("bones", HUMANOID).out
    assert "measured at rest" in run("bones", DOORKNOB, "--rest").out
    assert "measured at rest" not in run("bones", DOORKNOB).out


def test_a_non_humanoid_has_no_roles_and_that_is_no_failure():
    result = run("bones", FOX, "--json")
    assert (result.code, result.json["humanoid"], result.json["roles"]) == (0, False, {})


def test_solved_shows_the_pose_after_ik():
    path = scene_file(hero(limb("leftarm", [0.3, 1.2, 0.3])))
    assert iktools.bones(path, "lefthand").bones[0].position[0] == pytest.approx(0.79, abs=1e-3)
    assert iktools.bones(path, "lefthand", solved=True).bones[0].position == pytest.approx(
        (0.3, 1.2, 0.3)
    )


def test_a_deep_and_bushy_tree_stays_within_80_columns():
    entity = rope([0.1] * 100)
    entity["bones"] += [
        {"name": f"a_rather_long_twig_name_{i}", "parent": f"b{i}"} for i in range(100)
    ]
    table = run("bones", scene_file(entity)).out
    assert max(map(len, table.splitlines())) <= 80
    assert len(table.splitlines()) < 210


def test_a_scene_with_several_rigs_lists_the_choices():
    assert '"hero" or "rope"' in refusal("bones", scene_file(hero(), rope([1])))


def test_an_unknown_clip_gets_the_nearest_name():
    assert 'Did you mean "crouch"?' in refusal("bones", HUMANOID, "--clip", "crouhc")
