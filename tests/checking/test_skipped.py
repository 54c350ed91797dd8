from xml.etree import ElementTree

import numpy as np
import pytest

import iktools
from tests.support import cli
from tests.support.faults import LEFT, tiny_body
from tests.support.gltf import GltfBuilder
from tests.support.projects import healthy, kicking, prop, save, scene, write


def waving(path, skinned=True):
    """Two bones and no limb, with the clip "wave"."""
    gltf = GltfBuilder()
    tip = gltf.node("tip", parent=gltf.node("stalk"), translation=[0, 1, 0])
    if skinned:
        gltf.skin([0, tip])
    gltf.clip("wave", (tip, "translation", [0, 1], [[0, 1, 0], [1, 1, 0]]))
    return write(path, gltf.glb())


def test_what_was_judged_whole_skips_nothing():
    assert iktools.check(kicking("a.glb"), prop("crate.glb"), select="foot-slide").skipped == []


def test_a_rig_with_no_limbs_says_which_rules_could_not_run():
    report = cli.iktools("check", waving("plant.glb"), "--json").json
    assert report["passed"]
    assert {(it["file"], it["clip"]) for it in report["skipped"]} >= {("plant.glb", "wave")}
    rules = {it["rule"] for it in report["skipped"] if it["reason"].startswith("no l")}
    assert rules >= {"foot-slide", "foot-penetration", "hyperextension", "bone-stretch"}


def test_a_rule_that_is_off_is_not_missed():
    report = iktools.check(waving("plant.glb"), select="foot-slide")
    assert [it.rule for it in report.skipped] == ["foot-slide"]


@pytest.mark.parametrize("name", ["table", "junit", "sarif", "html", "github"])
def test_every_format_says_what_was_left_out_and_why(name):
    result = cli.iktools("check", waving("door.glb", skinned=False), "--format", name)
    text = " ".join((result.out + result.err).split())
    assert "wave" in text
    assert "taken for a prop" in text
    if name == "table":
        assert text.endswith("1 clip was not fully judged.")
    if name == "junit":
        assert ElementTree.fromstring(result.out).get("skipped") == "1"


def test_a_scene_with_nothing_to_solve_says_so():
    (skipped,) = iktools.check(scene("idle.json", healthy("a.glb")), select="solve").skipped
    assert (skipped.file, skipped.reason) == ("idle.json", "it has no IK component")


def test_switching_every_rule_off_says_that_nothing_was_judged():
    (skipped,) = iktools.check(healthy("a.glb"), select="rig", ignore="all").skipped
    assert skipped.reason == "--ignore leaves no rule to run"


def test_a_stray_key_buys_little_work_and_is_named():
    draft = tiny_body()
    draft.key_turns("kick", "leftleg", LEFT, np.array([0, 0.5, 1, 30_000]), [0, -40, 0, 0])
    report = iktools.check(save("stray.glb", draft))
    assert "hyperextension" in [it.rule for it in report.findings]
    assert [it.clip for it in report.skipped if "stray key" in it.reason] == ["kick"]


@pytest.mark.parametrize(
    ("make", "select", "reason"),
    [
        (prop, "all", "taken for a prop"),
        (kicking, "solve", "judge scenes"),
        (healthy, "clip", "judge the clips"),
        (kicking, "loop-seam", '"loops"'),
    ],
)
def test_a_run_with_nothing_to_judge_says_so(make, select, reason):
    (skipped,) = iktools.check(make("a.glb"), select=select).skipped
    assert reason in skipped.reason


def test_a_second_character_in_a_file_is_said_not_to_be_judged():
    draft = tiny_body()
    count = len(draft.bones)
    draft.bones += [
        bone | {"parent": bone["parent"] + count * (bone["parent"] >= 0)} for bone in draft.bones
    ]
    reasons = [it.reason for it in iktools.check(save("two.glb", draft)).skipped]
    assert sum("second skeleton" in reason for reason in reasons) == 1
