import numpy as np
import pytest

import iktools
from tests.support.cli import iktools as run
from tests.support.cli import refusal
from tests.support.real_rigs import SAMPLES, needs_real_rigs, real_path
from tests.support.scenes import FOX, HUMANOID, chain, rope, scene_file

DOORKNOB = SAMPLES / "ik_doorknob.json"


def test_the_doorknob_is_out_of_reach_at_rest_and_reached_in_play(monkeypatch):
    monkeypatch.setenv("IKTOOLS_SCENE", str(DOORKNOB))
    play, rest = (
        run("reach", "hero", "rightarm", "doorknob", "--json", *f).json for f in ([], ["--rest"])
    )
    assert (play["reach"], play["reachWorld"], play["modelToWorld"]) == pytest.approx(
        (61, 0.61, 0.01)
    )
    assert play["band"] == pytest.approx({"min": 0.03, "max": 0.61}, abs=1e-6)
    assert (play["reachable"], play["rootToTarget"]) == (True, pytest.approx(0.48, abs=1e-3))
    assert play["atRest"] == {"reachable": False, "rootToTarget": pytest.approx(0.66, abs=1e-3)}
    assert (rest["margin"], rest["distanceToTarget"]) == pytest.approx((-0.05, 0.05), abs=1e-3)
    assert "atRest" not in rest
    assert np.linalg.norm(np.subtract(rest["nearestReachable"], rest["root"])) == pytest.approx(
        0.61
    )


def test_the_table_gives_the_verdict_then_the_numbers_then_what_to_do():
    lines = run("reach", DOORKNOB, "rightarm", "doorknob", "--rest").out.splitlines()
    assert lines[1] == "OUT OF REACH by 0.050 m"
    assert "0.030 – 0.610 m  (61.0 model units × 0.01)" in lines[3]
    assert any("┤··◆" in line for line in lines)
    assert any(line.startswith("  Move the target to (") for line in lines)


def test_only_strict_makes_a_miss_a_failure():
    missed = ("reach", HUMANOID, "leftarm", "-3,1,0")
    assert (run(*missed).code, run(*missed, "--strict").code) == (0, 1)
    assert run("reach", HUMANOID, "leftarm", "0.3,1.2,0.3", "--strict").code == 0


def test_with_no_target_there_is_only_the_band():
    printed = run("reach", HUMANOID, "leftleg", "--scale", "2", "--json").json
    assert (printed["reach"], printed["reachWorld"]) == pytest.approx((85, 1.7))
    assert "target" not in printed


def test_a_chain_is_root_to_tip_or_a_component():
    by_bones = iktools.reach(FOX, "Tail1..tail5")
    by_name = iktools.reach(SAMPLES / "ik_chain.json", "tail")
    assert by_bones.chain == by_name.chain == [f"Tail{i}" for i in range(1, 6)]
    assert (by_bones.target, by_name.reachable) == (None, True)


def test_a_hinge_narrows_the_band_of_a_two_bone_chain():
    elbow = chain(
        2, [0, 1, 0], name="arm", constraints={"b1": {"min": 60, "max": 90, "axis": "+x"}}
    )
    report = iktools.reach(scene_file(rope([1, 1], elbow)), "arm")
    assert (report.band.min, report.band.max) == pytest.approx((2**0.5, 3**0.5))
    assert (report.reachable, report.code) == (False, "limited")
    assert report.margin == pytest.approx(-report.distance_to_target)


def test_a_sweep_has_every_frame_and_merges_equal_outcomes():
    arguments = ("reach", HUMANOID, "leftleg", "0.09,0.06,0", "--clip", "walk", "--sweep")
    printed = run(*arguments, "--json").json
    assert [frame["time"] for frame in printed["frames"]] == pytest.approx(np.arange(31) / 30)
    assert {frame["reachable"] for frame in printed["frames"]} == {True, False}
    assert 2 <= len(printed["spans"]) <= 5
    assert (
        len(
            run(*arguments, "--fps", "10", "--from", "0.2", "--to", "0.55", "--json").json["frames"]
        )
        == 5
    )
    assert "outOfReach" in run(*arguments).out


@needs_real_rigs
@pytest.mark.parametrize(
    ("name", "limb", "words"),
    [("boxman", "leftarm", "tip is estimated"), ("robot-expressive", "leftleg", "tip is virtual")],
)
def test_a_tip_that_is_no_bone_is_said_to_be_so(name, limb, words):
    assert words in run("reach", real_path(name), limb).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((HUMANOID, "rihgtarm"), 'Did you mean "rightarm"?'),
        ((HUMANOID, "Spine..LeftHnad"), "mixamorig:LeftHand"),
        ((HUMANOID, "lefthand..leftarm"), "is not below"),
        ((FOX, "leftarm"), "not a humanoid"),
        ((DOORKNOB, "leftarm", "dorknob"), 'Did you mean "doorknob"?'),
        ((HUMANOID, "leftarm", "1,2"), "expected 3 numbers"),
        ((HUMANOID, "leftarm", "1,nan,2"), "finite"),
    ],
)
def test_bad_input_names_the_cause(arguments, words):
    assert words in refusal("reach", *arguments)
