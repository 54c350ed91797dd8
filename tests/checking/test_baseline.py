import json
from pathlib import Path

import pytest

import iktools
from tests.support import cli
from tests.support.projects import healthy, kicking, reversed_knee, scene, write
from tests.support.real_rigs import SAMPLES


def against_baseline(*paths):
    return iktools.check(*paths, baseline="base.json", fail_on="note")


def entries():
    return json.loads(Path("base.json").read_text())["entries"]


def test_writing_a_baseline_accepts_all_that_is_there():
    reversed_knee("art/hero.glb")
    result = cli.iktools("check", ".", "--fail-on", "note", "--write-baseline", "base.json")
    assert (result.code, "Wrote 1 finding to the baseline" in result.out) == (0, True)
    key = {"path": "art/hero.glb", "rule": "reversed-rest-bend", "bone": "LeftLeg"}
    assert entries() == [key | {"measured": 12.4, "unit": "deg"}]
    report = against_baseline(".")
    assert (report.passed, report.baseline.accepted, report.baseline.stale) == (True, 1, 0)


@pytest.mark.parametrize(("degrees", "passes"), [(12, True), (23, True), (40, False)])
def test_an_entry_survives_a_small_change_but_not_a_large_one(degrees, passes):
    iktools.check(reversed_knee("hero.glb", 20), write_baseline="base.json")
    assert against_baseline(reversed_knee("hero.glb", degrees)).passed == passes


def test_the_same_fault_in_another_clip_or_file_is_news():
    iktools.check(kicking("a.glb", ["kick"]), write_baseline="base.json")
    report = against_baseline(kicking("a.glb", ["kick", "punt"]), kicking("b.glb", ["kick"]))
    assert [(it.file, it.clip) for it in report.findings] == [("a.glb", "punt"), ("b.glb", "kick")]


def test_a_mended_fault_leaves_a_stale_entry_until_the_next_write():
    iktools.check(reversed_knee("hero.glb"), write_baseline="base.json")
    assert against_baseline(healthy("hero.glb")).baseline.stale == 1
    iktools.check("hero.glb", write_baseline="base.json")
    assert entries() == []


def test_a_partial_run_keeps_the_other_entries():
    iktools.check(*map(reversed_knee, ("a.glb", "b.glb", "gone.glb")), write_baseline="base.json")
    Path("gone.glb").unlink()
    iktools.check("a.glb", select=["clip"], write_baseline="base.json")
    assert [entry["path"] for entry in entries()] == ["a.glb", "b.glb"]


def test_the_configs_baseline_holds_from_any_folder_and_system(monkeypatch):
    iktools.check(reversed_knee("art/hero.glb"), write_baseline="base.json")
    text = Path("base.json").read_text().replace("art/", "art\\\\").replace("\n", "\r\n")
    write("base.json", text.encode("utf-16"))
    write("iktools.toml", 'baseline = "base.json"\nfail-on = "warning"')
    monkeypatch.chdir("art")
    assert cli.iktools("check", "hero.glb").code == 0
    assert cli.iktools("check", "hero.glb", "--no-baseline").code == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "not a baseline"),
        ({"version": 2, "entries": []}, "reads version 1"),
        ({"version": 1, "entries": [3]}, "entries[0]: expected an object"),
        ({"version": 1, "entries": [{"rule": "a", "path": "b", "bon": "c"}]}, '"bone"'),
        ({"version": 1, "entries": [{"rule": "a", "path": ["b"]}]}, "path: expected text"),
        ({"version": 1, "entries": [{"rule": "a", "path": "b", "measured": "c"}]}, "number"),
    ],
)
def test_a_bad_baseline_is_refused(content, message):
    write("base.json", content)
    assert message in cli.refusal("check", healthy("hero.glb"), "--baseline", "base.json")


def reaching(miss, scale=1.0):
    """The sample's right arm is 0.61 m long, and its shoulder at (-0.18, 1.43, 0)."""
    target = [-0.18 * scale, 1.43 * scale, 0.61 * scale + miss]
    limb = {"type": "IKLimb", "role": "rightarm", "target": target}
    return scene("reach.json", SAMPLES / "humanoid.glb", limb, scale=scale)


@pytest.mark.parametrize("has_limit", [True, False], ids=["today's", "the first release's"])
@pytest.mark.parametrize(("miss", "passes"), [(0.01, True), (0.014, True), (0.018, False)])
def test_the_slack_is_a_share_of_the_miss_and_not_of_the_reach(has_limit, miss, passes):
    iktools.check(reaching(0.01), write_baseline="base.json")
    if not has_limit:
        old = [{key: it[key] for key in it if key != "limit"} for it in entries()]
        write("base.json", {"version": 1, "entries": old})
    assert iktools.check(reaching(miss), baseline="base.json").passed == passes


def test_an_accepted_miss_is_news_again_when_the_arm_gets_shorter():
    iktools.check(reaching(0.01), write_baseline="base.json")
    assert not iktools.check(reaching(0.132, scale=0.8), baseline="base.json").passed
