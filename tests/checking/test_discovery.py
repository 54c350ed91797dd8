import os
from pathlib import Path

import pytest

import iktools
from tests.support import cli
from tests.support.projects import healthy, write

needs_links = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")

DOUBTFUL = {
    "empty": ("", "empty"),
    "blank": (" \n", "JSON"),
    "pointer": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "capital": ('{"Entities": [{"name": "hero"}]}', "entities"),
    "misspelt": ('{"entites": [{"components": [{"type": "IKRig"}]}]}', "entities"),
    "unquoted": ("{entities: []}", "JSON"),
    "cut": ('{"entities": [{"name"', "cut short"),
}


def checked(*paths):
    return [file.path for file in iktools.check(*paths).files]


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_a_file_that_may_be_a_scene_is_reported(kind):
    healthy("art/hero.glb")
    write("art/level.json", DOUBTFUL[kind][0])
    result = cli.iktools("check", "art", "--json")
    assert result.code == 2
    assert [it["path"] for it in result.json["files"] if it["error"]] == ["art/level.json"]
    assert DOUBTFUL[kind][1] in result.err
    write("iktools.toml", 'exclude = ["level.json"]')
    assert iktools.check("art").passed


@needs_links
def test_a_scene_that_is_a_link_to_nowhere_is_reported():
    healthy("hero.glb")
    Path("level.json").symlink_to("gone.json")
    assert [file.path for file in iktools.check(".").unreadable] == ["level.json"]


def test_other_programs_json_is_no_scene():
    healthy("hero.glb")
    write("tiles.json", {"Entities": {"door": 1}, "layers": [{"entities": []}]})
    assert checked(".") == ["hero.glb"]


def test_folders_that_git_ignores_are_left_out_unless_named():
    Path(".git").mkdir()
    write(".gitignore", "build/\r\n/Library\r\n*.glb\r\nart/*\r\n!art/final\r\n")
    write("props/.gitignore", "old\n")
    kept = ["art/final/a.glb", "props/a.glb", "props/Library/a.glb"]
    hidden = ["build/a.glb", "build/deep/a.glb", "Library/a.glb", "art/wip/a.glb"]
    for path in (*kept, *hidden, "props/old/a.glb", "props/build/a.glb"):
        healthy(path)
    assert checked(".") == kept
    assert checked("props") == kept[1:]
    assert checked("build") == hidden[:2]
    assert checked("build/deep") == hidden[1:2]


@needs_links
def test_a_pattern_follows_a_link_once_and_never_round_a_loop():
    healthy("art/a/hero.glb")
    healthy("library/tree.glb")
    for link, target in {"a/up": "..", "a/top": "../..", "b": "a", "lib": "../library"}.items():
        Path("art", link).symlink_to(target)
    Path("library/again").symlink_to(".")
    assert checked("art/**/*.glb") == ["art/a/hero.glb", "art/lib/tree.glb"]
    assert checked("art/**") == ["art/a/hero.glb", "art/lib/tree.glb"]
    assert checked("**/a/*.glb") == ["art/a/hero.glb"]
