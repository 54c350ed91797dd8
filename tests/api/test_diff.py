import pytest

import iktools
from iktools.diagnose.rig_diff import CHANGE_KINDS
from tests.support import cli
from tests.support.faults import tiny_body
from tests.support.projects import healthy, kicking, prop, save, scene, write
from tests.support.real_rigs import ROOT


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def renamed(path, name="Paw"):
    draft = tiny_body()
    draft["lefthand"]["name"] = name
    return save(path, draft)


def test_the_same_rig_is_no_change():
    result = cli.iktools("diff", healthy("old.glb"), healthy("new.glb"))
    assert (result.code, result.out) == (0, "NO CHANGE that matters to IK.\n")


def test_a_breaking_change_exits_1():
    result = cli.iktools("diff", healthy("old.glb"), renamed("new.glb"), "--json")
    (change,) = result.json["changes"]
    assert (result.code, result.json["breaking"], change["file"]) == (1, True, "new.glb")
    assert (change["kind"], change["old"], change["new"]) == ("bone-renamed", "LeftHand", "Paw")


def test_a_harmless_change_exits_0_and_long_lists_are_folded():
    result = cli.iktools("diff", healthy("old.glb"), kicking("new.glb", "abcdefghijkl"))
    assert (result.code, result.out.count("was added")) == (0, 8)
    assert "and 4 more" in result.out
    assert cli.iktools("diff", "old.glb", "new.glb", "-v").out.count("was added") == 12


def test_names_stay_text_in_the_table():
    out = cli.iktools("diff", healthy("old.glb"), renamed("new.glb", "[red]\x1b[2J")).out
    assert "[red]\\x1b[2J" in out


def test_folders_are_paired_by_path():
    for name in ("old/same", "new/same", "old/a/hero", "old/gone", "new/fresh", "old/wip/x"):
        healthy(f"{name}.glb")
    renamed("new/a/hero.glb")
    prop("old/crate.glb")
    write("new/iktools.toml", 'exclude = ["wip"]')
    report = iktools.diff("old", "new")
    assert [(it.file, it.kind, it.breaking) for it in report.changes] == [
        ("new/a/hero.glb", "bone-renamed", True),
        ("new/fresh.glb", "file-added", False),
        ("new/gone.glb", "file-removed", True),
    ]
    assert iktools.diff("old", "new", jobs=2) == report


def test_an_unreadable_file_in_a_folder_hides_no_other_change():
    healthy("old/a.glb"), healthy("old/b.glb"), write("new/a.glb", b"glTF"), renamed("new/b.glb")
    result = cli.iktools("diff", "old", "new", "--json")
    assert (result.code, len(result.json["changes"])) == (2, 1)
    assert "cut short" in result.json["files"][0]["error"]


def test_an_override_whose_bone_was_renamed_is_a_change_and_a_typo_is_an_error():
    old, new = healthy("old.glb"), renamed("new.glb")
    assert iktools.diff(old, new, roles={"lefthand": "LeftHand"}).breaking
    with pytest.raises(iktools.InputError, match="LeftHand"):
        iktools.diff(old, new, roles={"lefthand": "LeftHnd"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a/hero.glb", "missing.glb", "no such file"),
        ("a", "a/hero.glb", "two rigs, or two folders"),
        ("a", "missing", "no such folder"),
        ("b", "b", "neither has a rig"),
        ("b/s.json", "a/hero.glb", "--model"),
    ],
)
def test_bad_input(old, new, message):
    scene("b/s.json", healthy("a/hero.glb"))
    assert message in cli.refusal("diff", old, new)


def test_the_docs_list_every_kind():
    page = (ROOT / "docs/ci.md").read_text("utf-8")
    for kind in ("file-added", "file-removed", *CHANGE_KINDS):
        assert f"| `{kind}` |" in page
