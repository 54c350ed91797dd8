import re

import pytest

import iktools
from tests.support import cli

RIG, SCENE = "demo/humanoid.glb", "demo/ik_doorknob.json"

REFUSED = {
    f"bones {RIG} --clip walk --clip idle": '--clip takes one value, and was given "walk" and',
    f"bake {RIG} --from 0.2 --to 0.5 -o out.glb": "--clip NAME",
    f"bake {RIG} --fps 10 -o out.glb": "--clip NAME",
    f"bake {SCENE} --rest --to 1 -o out.glb": "Leave out --rest",
    f"view {SCENE} --time 1 --html out.html": "either --time or --html",
}
NOTED = {
    f"reach {RIG} rightarm --strict": "--strict does nothing without a TARGET",
    f"reach {RIG} rightarm --pole 0,1,0": "--pole does nothing without a TARGET",
    f"state {SCENE} --time=1 --time 2": "The last counts",
    f"state {SCENE} --sweep --to 0.1 --time 1": "--time does nothing with --sweep",
    f"state {SCENE} --from 1": "--from does nothing without --sweep",
    f"check {RIG} --baseline a.json --no-baseline": "--baseline does nothing",
    f"fix {RIG} -o out --dry-run": "--output does nothing",
    "rules --markdown --json": "only one of them counts",
    f"diff {RIG} {RIG} --unit cm": "they are for a BVH",
    f"state {SCENE} --sweep --to 0.1 --bones": "only --json shows --bones",
    f"bones {RIG} --scene {SCENE}": "--scene does nothing",
    f"check {SCENE} --baseline a.json --write-baseline b.json": "--baseline does nothing",
    f"check {SCENE} --model=": "--model is empty",
}
QUIET = (
    f"bones {RIG} --clip walk --clip walk",
    f"check {SCENE} --select rig --select solve",
    f"reach {SCENE} rightarm doorknob --strict",
    f"bake {RIG} --clip walk --from 0.2 --to 0.5 --fps 10 -o out.glb",
)


@pytest.fixture(autouse=True)
def demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iktools.samples("demo")


@pytest.mark.parametrize("line", REFUSED)
def test_a_flag_whose_neglect_would_mislead_is_refused(line, tmp_path):
    result = cli.iktools(*line.split())
    assert result.code == 2
    assert REFUSED[line] in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]


@pytest.mark.parametrize("line", NOTED)
def test_a_flag_that_is_merely_idle_gets_a_note(line):
    result = cli.iktools(*line.split())
    assert (result.code, result.err[:6]) == (0, "note: ")
    assert NOTED[line] in result.err


@pytest.mark.parametrize("line", QUIET)
def test_flags_that_all_count_get_no_remark(line):
    result = cli.iktools(*line.split())
    assert (result.code, result.err) == (0, "")


def test_help_groups_the_commands_by_job():
    text = cli.iktools("--help").out
    headings = re.findall(r"^(\w[\w ]*):$", text, re.M)
    assert headings == ["Options", "Inspect", "Guard", "Mend", "See", "Set up"]
    assert re.search(r"^Guard:\n  check ", text, re.M)
