"""`reach` with an effector, on several rigs, and as an envelope."""

import shutil

import jsonschema
import numpy as np
import pytest

import iktools
from tests.support import cli
from tests.support.real_rigs import each_real_humanoid, real_path
from tests.support.scenes import FOX, HUMANOID, hero, limb, scene_file, solved

LEVER = (-0.2, 1.5, 0.5)


def test_an_effector_is_what_has_to_arrive():
    far, palm = (-0.18, 1.43, 0.66), (0, 9, 0)
    assert not iktools.reach(HUMANOID, "rightarm", far).reachable
    assert iktools.reach(HUMANOID, "rightarm", far, effector=palm).code == "reached"
    assert "not below the tip" in cli.refusal("reach", HUMANOID, "rightarm", "--effector", "head")


def test_the_rig_with_the_least_room_limits_the_group():
    small = scene_file(hero(scale=0.7))
    report = iktools.reach([HUMANOID, small, FOX], "rightarm", LEVER)
    assert [it.code for it in report.rigs] == ["outOfReach", "reached", None]
    assert report.limited_by == report.rigs[0].file and small.name in report.limited_by
    assert report.rigs[0].margin == iktools.reach(small, "rightarm", LEVER).margin
    assert "rightarm" in report.rigs[2].error
    jsonschema.validate(report.to_dict(), iktools.schema("report"))


def test_a_rig_of_a_folder_that_was_not_measured_is_named_and_fails_strict(tmp_path):
    shutil.copy(HUMANOID, tmp_path)
    args = "reach", tmp_path, "rightarm", "-0.2,1.5,0.5", "--strict"
    assert cli.iktools(*args).code == 0
    shutil.copy(FOX, tmp_path)
    result = cli.iktools(*args)
    assert (result.code, "Not measured: fox.glb" in result.out) == (1, True)


def assert_the_hand_gets_just_so_far(row, floor=0.0, **place):
    rest = solved(hero(**place))
    path = scene_file(hero(**place))
    arm, facing = iktools.reach(path, "rightarm"), np.array(iktools.bones(path).facing)
    feet = np.mean([iktools.reach(path, it).tip for it in ("leftleg", "rightleg")], axis=0)
    point = rest.at("rightarm") + facing * (row.max - np.dot(arm.root - feet, facing))
    point[1] = floor + row.height
    assert np.linalg.norm(point - arm.root) == pytest.approx(arm.reach_world, rel=0.02)
    assert solved(hero(limb("rightarm", point), **place)).first.distance_to_target < (
        0.02 * arm.reach_world
    )


def test_the_envelope_is_in_the_rigs_own_facing_over_its_own_floor():
    place = {"rotation": [0, 130, 0], "position": [3, 2, 1]}
    rows = iktools.reach(scene_file(hero(**place)), "rightarm", envelope=True).envelope
    plain = iktools.reach(HUMANOID, "rightarm", envelope=True).envelope
    assert [it.max for it in rows] == pytest.approx([it.max for it in plain])
    assert max(it.comfortable or 0 for it in rows) == pytest.approx(0.9 * 0.61, abs=0.01)
    assert_the_hand_gets_just_so_far(rows[1], floor=2, **place)


def test_a_group_has_the_least_of_its_envelopes():
    small = scene_file(hero(scale=0.7))
    report = iktools.reach([HUMANOID, small], "rightarm", envelope=True)
    top, bottom = report.envelope[0], report.envelope[-1]
    assert (small.name in top.limited_by, "humanoid" in bottom.limited_by) == (True, True)
    assert_the_hand_gets_just_so_far(top, scale=0.7)
    assert_the_hand_gets_just_so_far(bottom)
    apart = iktools.reach([HUMANOID, scene_file(hero(scale=0.2))], "rightarm", envelope=True)
    assert (apart.envelope, "No height suits" in apart.notes[0]) == ([], True)


@each_real_humanoid
def test_a_real_humanoid_has_an_envelope_as_deep_as_its_arm(name):
    report = iktools.reach(real_path(name), "rightarm", envelope=True)
    facing = iktools.bones(real_path(name)).facing
    feet = [iktools.reach(real_path(name), it).tip for it in ("leftleg", "rightleg")]
    ahead = np.dot(report.root - np.mean(feet, axis=0), facing)
    furthest = max(it.max for it in report.envelope)
    assert furthest == pytest.approx(ahead + report.reach_world, abs=0.03 * report.reach_world)


def test_reach_says_that_it_leaves_out_the_lean():
    path = scene_file(hero({"type": "IKRig", "targets": {"righthand": [-0.2, 1.2, 0.8]}}))
    assert iktools.state(path).entities[0].components[0].code == "reached"
    for subject in (path, [path, HUMANOID]):
        report = iktools.reach(subject, "rightarm", (-0.2, 1.2, 0.8))
        assert report.codes == {"outOfReach"}
        assert "ignores the lean" in " ".join(report.notes)
