import json
from pathlib import Path

import pytest

import iktools
from tests.support import cli
from tests.support.projects import healthy, kicking, reversed_knee, write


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
