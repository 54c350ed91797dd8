import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import iktools
from iktools.checking import run
from tests.support import cli
from tests.support.gltf import GltfBuilder
from tests.support.projects import healthy, kicking, reversed_knee, scene, write

REACH = {"type": "IKLimb", "role": "rightarm", "target": [-9, 1, 0]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IKTOOLS_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.delenv("IKTOOLS_NO_CACHE")
    return tmp_path / ".cache"


@pytest.fixture
def checked_afresh(monkeypatch):
    """Runs check, requires the report to be that with no cache, and gives the files worked on."""
    worked, check_file = [], run.check_file
    monkeypatch.setattr(run, "check_file", lambda *it: worked.append(it[1].name) or check_file(*it))

    def check(*paths, **flags):
        expected = iktools.check(*paths, **flags)
        worked.clear()
        assert iktools.check(*paths, cache=True, **flags) == expected
        return list(worked)

    return check


def side_file_rig(height):
    gltf = GltfBuilder()
    gltf.skin(gltf.chain({"stalk": (0, 0, 0), "tip": (0, 1, 0)}))
    gltf.clip("wave", (1, "translation", [0, 1], [[0, 1, 0], [0, height, 0]]))
    write("plant.bin", bytes(gltf.binary))
    return gltf


def test_only_what_depends_on_a_change_is_checked_again(checked_afresh):
    kicking("a.glb")
    scene("reach.json", healthy("b.glb"), REACH)
    assert checked_afresh(".") == ["a.glb", "b.glb", "reach.json"]
    os.utime("a.glb", (0, 0))
    assert checked_afresh(".") == []
    times = Path("b.glb").stat()
    os.utime(reversed_knee("b.glb"), ns=(times.st_atime_ns, times.st_mtime_ns))
    assert checked_afresh(".") == ["b.glb", "reach.json"]
    Path("b.glb").unlink()
    assert checked_afresh(".") == checked_afresh(".") == ["reach.json"]


def test_a_side_file_counts_and_no_report_is_written_over_it(checked_afresh):
    side_file_rig(2).save(Path("plant.gltf"), uri="plant.bin")
    assert [checked_afresh(".") for _ in range(2)] == [["plant.gltf"], []]
    side_file_rig(3)
    assert checked_afresh(".") == ["plant.gltf"]
    assert cli.iktools("check", ".", "-o", "plant.bin").code == 2


def test_a_config_counts_also_where_it_is_only_the_models(checked_afresh):
    scene("levels/reach.json", "../art/hero.glb", REACH)
    reversed_knee("art/hero.glb")
    checked_afresh("levels")
    write("art/iktools.toml", 'ignore = ["reversed-rest-bend", "model-units"]')
    assert [checked_afresh("levels") for _ in range(2)] == [["reach.json"], []]


@pytest.mark.parametrize("flags", [{"select": ["clip"]}, {"roles": {"head": "Neck"}}])
def test_flags_count(checked_afresh, flags):
    checked_afresh(reversed_knee("a.glb"))
    assert checked_afresh("a.glb", **flags) == ["a.glb"]


@pytest.mark.parametrize(
    "damage", [lambda it: b"", lambda it: it[:-9], lambda it: it.replace(b"warning", b"note")]
)
def test_a_damaged_entry_is_only_a_miss(checked_afresh, folder, damage):
    checked_afresh(reversed_knee("a.glb"))
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [checked_afresh("a.glb") for _ in range(2)] == [["a.glb"], []]


def test_a_cache_that_cannot_be_written_is_no_error(checked_afresh, folder):
    write(folder, "a file")
    assert checked_afresh(healthy("a.glb")) == ["a.glb"]


def test_only_the_command_line_uses_it_unasked(folder):
    iktools.check(healthy("a.glb"))
    cli.iktools("check", "a.glb", "--no-cache")
    assert not folder.exists()
    cli.iktools("check", "a.glb")
    assert len(list(folder.iterdir())) == 1


def test_old_entries_go_and_other_files_stay(folder):
    iktools.check(healthy("a.glb"), cache=True)
    (old,) = folder.iterdir()
    for path in (old, write(folder / "notes.txt", "mine")):
        os.utime(path, (0, 0))
    iktools.check(healthy("b.glb"), cache=True)
    assert (old.exists(), (folder / "notes.txt").exists()) == (False, True)


def test_another_process_hits_until_the_source_changes(folder):
    shutil.copytree(Path(iktools.__file__).parent, "iktools")
    write("art/iktools.toml", 'ignore = ["solve"]')
    command = [sys.executable, "-m", "iktools", "check", healthy("art/a.glb"), "--select=rig"]

    def written_at():
        subprocess.run(command, check=True, capture_output=True)
        return [entry.stat().st_mtime_ns for entry in folder.iterdir()]

    first = written_at()
    assert written_at() == first
    with Path("iktools/errors.py").open("a") as source:
        source.write("# changed\n")
    assert written_at() != first
