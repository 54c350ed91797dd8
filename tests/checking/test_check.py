import subprocess
import sys
from pathlib import Path

import pytest

import iktools
from iktools.checking import workers
from tests.support import cli
from tests.support.faults import Draft, tiny_body
from tests.support.projects import healthy, prop, reversed_knee, rules_of, save, scene, write
from tests.support.real_rigs import FOLDER, SAMPLES, needs_real_rigs, real_rig


def paths_of(report):
    return [file.path for file in report.files]


def test_a_healthy_rig_passes_in_silence():
    result = cli.iktools(
        "check", SAMPLES / "humanoid.glb", "--fail-on", "note", "--ignore", "model-units"
    )
    verdict = "PASSED: no findings in 1 rig and 3 clips.\n"
    assert (result.code, result.out, result.err) == (0, verdict, "")


@pytest.mark.parametrize(("level", "code"), [(None, 0), ("error", 0), ("warning", 1), ("note", 1)])
def test_fail_on_decides_the_exit_code(level, code):
    flags = ["--fail-on", level] if level else []
    result = cli.iktools("check", reversed_knee("hero.glb"), "--json", *flags)
    assert (result.code, result.json["passed"]) == (code, code == 0)
    assert result.json["summary"] == {"error": 0, "warning": 1, "note": 0}


def test_a_finding_names_its_file_from_the_working_folder(tmp_path):
    (finding,) = iktools.check(tmp_path / reversed_knee("art/hero.glb")).findings
    assert (finding.file, finding.bone) == ("art/hero.glb", "LeftLeg")


def test_a_folder_gives_its_rigs_and_scenes_and_nothing_else():
    for path in ("b/HERO.GLB", ".git/a.glb", "node_modules/x/a.glb", "._hero.glb"):
        healthy(path)
    prop("a/crate.glb")
    scene("door.json", "b/HERO.GLB")
    write("package.json", {"name": "game", "config": {"entities": []}})
    write("broken.json", '{"name": ')
    write("state.json", cli.iktools("state", "door.json", "--json").out)
    report = iktools.check(".")
    assert [(file.path, file.kind) for file in report.files] == [
        ("door.json", "scene"),
        ("a/crate.glb", "prop"),
        ("b/HERO.GLB", "rig"),
    ]
    assert report.passed


def test_a_file_is_checked_once_however_it_is_named():
    reversed_knee("art/hero.glb")
    report = iktools.check("art", "./art/hero.glb", "art\\hero.glb", "art/*.glb", "**/h*.glb")
    assert (paths_of(report), len(report.findings)) == (["art/hero.glb"], 1)


@pytest.mark.parametrize("path", ["empty", "*.vrm", "", "missing.glb"])
def test_a_path_that_matches_nothing_is_never_green(path):
    Path("empty").mkdir()
    assert cli.iktools("check", healthy("hero.glb"), path).code == 2


def test_unreadable_files_are_listed_and_the_rest_is_checked():
    write("a.glb", healthy("a.glb").read_bytes()[:99])
    write("b.json", '{"entities": [')
    scene("c.json", "gone.glb")
    reversed_knee("d.glb")
    result = cli.iktools("check", ".", "--json")
    assert (result.code, result.json["passed"]) == (2, False)
    errors = [file["error"] for file in result.json["files"]]
    assert ["cut short" in errors[0], "cut short" in errors[1], "gone.glb" in errors[2]] == [1] * 3
    assert [finding["file"] for finding in result.json["findings"]] == ["d.glb"]
    assert result.err.count("error: ") == 3


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--select", "foot-slid"], '"foot-slide"'),
        (["--ignore", "rig,skinweights"], '"skin-weights"'),
        (["--fail-on", "warn"], '"warning"'),
        (["--format", "sarf"], '"sarif"'),
        (["--jobs", "0"], "at least 1"),
        (["--model", "hero.glb"], "no scene"),
        (["--config", "none.toml"], "no such file"),
    ],
)
def test_bad_flags_are_refused(flags, hint):
    assert hint in cli.refusal("check", healthy("hero.glb"), *flags)


def test_roles_for_a_folder_leave_its_props_alone():
    healthy("hero.glb")
    prop("crate.glb")
    report = iktools.check(".", roles={"leftarm": "LeftArm"})
    assert [file.kind for file in report.files] == ["prop", "rig"]


def test_workers_give_the_same_report():
    for index in range(3):
        reversed_knee(f"{index}.glb", 20 + index)
    write("3.glb", "not a model")
    write("iktools.toml", 'severity = {rig = "error"}')
    steps = []
    shared = iktools.check(".", jobs=2, pictures=True, on_progress=lambda *it: steps.append(it))
    assert shared.to_dict() == iktools.check(".").to_dict()
    assert (shared.summary.error, len(shared.pictures)) == (3, 3)
    assert steps == [(1, 4), (2, 4), (3, 4), (4, 4)]


@pytest.mark.parametrize(("worth", "processes"), [(1e9, 1), (0.0, 2)])
def test_workers_start_only_for_long_work(monkeypatch, worth, processes):
    paths = [healthy(f"{index}.glb") for index in range(4)]
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers, "_BYTES_WORTH_SHARING", worth)
    monkeypatch.setattr(workers, "_in_workers", lambda _, left, count: ((p, count) for p in left))
    assert workers.map_files(lambda _: 1, paths, None, None) == [processes] * 4


def test_a_rig_with_no_config_loads_neither_pydantic_nor_the_solvers():
    write("pyproject.toml", '[project]\ndependencies = ["iktools"]')
    code = "import iktools, sys; iktools.check('.'); print(*sys.modules)"
    healthy("hero.glb")
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "iktools.diagnose.clip_rules" in loaded
    assert not {"pydantic", "iktools.scene.survey", "multiprocessing"} & set(loaded)


def test_an_output_never_replaces_an_input():
    door = scene("door.json", healthy("hero.glb"))
    write("iktools.toml", "")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for output in (door, "./hero.glb", "iktools.toml"):
        assert "this is an input" in cli.refusal("check", door, "-o", output)
    assert "not a baseline" in cli.refusal("check", door, "--write-baseline", door)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_zero_length_limb_fails_by_default():
    draft = tiny_body()
    draft["lefthand"]["translation"] *= 0.0
    result = cli.iktools("check", save("hero.glb", draft))
    assert (result.code, "error zero-length-bone" in result.out) == (1, True)


def test_only_the_crane_and_the_rough_sample_are_at_fault():
    found = [it for it in iktools.check(SAMPLES).findings if it.severity != "note"]
    assert {(Path(it.file).name, it.rule) for it in found} == {
        ("ik_crane.json", "limit-blocks-target"),
        *(("rough.glb", it) for it in ("jitter", "rotation-pop", "foot-penetration", "foot-slide")),
    }


@needs_real_rigs
def test_real_rigs_have_no_error_and_few_clips_a_warning():
    report = iktools.check(FOLDER / "files")
    warned = {(it.file, it.clip) for it in report.findings if it.clip and it.severity == "warning"}
    assert report.passed
    assert len(warned) <= 0.16 * sum(file.clips for file in report.files)


@needs_real_rigs
def test_a_knee_reversed_in_a_real_rig_is_found():
    draft = Draft(real_rig("soldier")).keep("Idle")
    assert "hyperextension" not in rules_of(iktools.check(save("good.glb", draft)))
    draft.key_turns("Idle", "leftleg", draft.left, [0, 0.5, 1], [0, -70, 0])
    assert "hyperextension" in rules_of(iktools.check(save("bad.glb", draft)))
