import re
from pathlib import Path

import pytest

import iktools
from iktools.checking.settings import path_matches
from iktools.rig.clip import clip_matches
from tests.support import cli
from tests.support.faults import AHEAD, sample_walker, tiny_body
from tests.support.projects import healthy, kicking, reversed_knee, rules_of, save, write
from tests.support.real_rigs import ROOT

KNEE = "reversed-rest-bend"


def check_with(config, *paths, **options):
    write("iktools.toml", config)
    return iktools.check(*paths, **options)


@pytest.mark.parametrize(
    ("config", "options", "fires"),
    [
        ("", {}, True),
        (f'ignore = ["{KNEE}"]', {}, False),
        ('select = ["clip", "solve"]', {}, False),
        (f'select = ["clip"]\nextend-select = ["{KNEE}"]', {}, True),
        ('select = ["all"]\nignore = ["rig"]', {}, False),
        (f"thresholds.{KNEE} = 15", {}, False),
        (f"thresholds.{KNEE}.limit = 10", {}, True),
        (f'ignore = ["{KNEE}"]', {"select": [KNEE]}, True),
        (f'ignore = ["{KNEE}"]', {"isolated": True}, True),
        ("", {"ignore": [f"clip,{KNEE}"]}, False),
        ('[[overrides]]\npaths = ["*.glb"]\nignore = ["rig"]', {"select": [KNEE]}, False),
        ('[[overrides]]\npaths = ["*.glb"]\nselect = ["rig"]', {"select": ["clip"]}, False),
        ('[[overrides]]\npaths = ["other"]\nignore = ["rig"]', {}, True),
        ('[[overrides]]\nclips = ["*"]\nignore = ["rig"]', {}, True),
    ],
)
def test_which_rules_fire(config, options, fires):
    assert rules_of(check_with(config, reversed_knee("hero.glb"), **options)) == [KNEE] * fires


def test_severity_and_fail_on():
    hero = reversed_knee("hero.glb")
    assert check_with(f'severity.{KNEE} = "error"', hero).summary.error == 1
    assert not check_with('fail-on = "warning"', hero).passed
    assert check_with('fail-on = "warning"', hero, fail_on="error").passed


def test_each_file_takes_the_closest_config():
    for folder in (".", "a", "a/deep", "b", "c"):
        reversed_knee(f"{folder}/hero.glb")
    write("pyproject.toml", '[tool.iktools]\nseverity.rig = "error"')
    write("a/iktools.toml", 'severity.rig = "note"')
    write("a/pyproject.toml", '[tool.iktools]\nignore = ["all"]')
    write("b/pyproject.toml", "[tool.ruff]")
    write("c/.iktools.toml", "")
    found = {
        str(Path(it.file).parent.as_posix()): it.severity for it in iktools.check(".").findings
    }
    assert found == {".": "error", "a": "note", "a/deep": "note", "b": "error", "c": "warning"}
    assert iktools.check(".", config="a/iktools.toml").summary.note == 5


def test_patterns_start_at_the_config_wherever_the_command_runs(monkeypatch):
    for path in ("art/old/a.glb", "art/new/a.glb"):
        reversed_knee(path)
    write("iktools.toml", r"exclude = ['art\old']")
    monkeypatch.chdir("art")
    assert [file.path for file in iktools.check(".").files] == ["new/a.glb"]
    assert [file.path for file in iktools.check("old/a.glb").files] == ["old/a.glb"]


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *((it, True) for it in ("*.glb", "old", "old/", "art/old", "./art", "/art", "art/*/*.GLB")),
        *((it, True) for it in ("**/old/**", "art/**/hero[1].glb", "art\\old", ".")),
        *((it, False) for it in ("ol", "/old", "art/*.glb", "old/*.glb", "*.vrm")),
    ],
)
def test_path_patterns(pattern, matches):
    assert path_matches([pattern], Path("art/old/hero[1].glb"), Path()) == matches


def test_clip_patterns_ignore_case_and_the_armature():
    assert clip_matches(["walk*"], "Armature|Walking")
    assert not clip_matches(["walk"], "Armature|Walking")


def test_settings_by_clip():
    config = """
        loops = ["k*"]
        [[overrides]]
        clips = ["punt"]
        thresholds.hyperextension = 45
    """
    found = {(it.clip, it.rule) for it in check_with(config, kicking("hero.glb")).findings}
    assert found == {("kick", "hyperextension"), ("kick", "loop-seam")}
    found = check_with('[[overrides]]\nclips = ["punt"]\nloops = true', "hero.glb").findings
    assert [it.clip for it in found if it.rule == "loop-seam"] == ["punt"]


def test_clips_that_are_or_are_not_locomotion():
    draft = tiny_body()
    draft.key_shifts("glide", "hips", [0, 1], AHEAD * [0, 1])
    assert "foot-slide" not in rules_of(check_with("", save("glide.glb", draft)))
    assert "foot-slide" in rules_of(check_with('locomotion = ["glide"]', "glide.glb"))
    walker = sample_walker()
    times = walker.key_times("walk")
    walker.key_shifts("walk", "hips", times, AHEAD * 2.0 * times)
    assert "foot-slide" in rules_of(check_with("", save("walk.glb", walker)))
    assert "foot-slide" not in rules_of(check_with('not-locomotion = ["walk"]', "walk.glb"))


def test_required_roles_and_role_overrides():
    draft = tiny_body()
    draft.add("Strap", "leftarm", (0.01, 0, 0))
    save("hero.glb", draft)
    required = 'required-roles = ["leftShoulder"]\n'
    (finding,) = check_with(required, "hero.glb").findings
    assert (finding.rule, finding.severity) == ("missing-role", "error")
    override = '[[overrides]]\npaths = ["hero.glb"]\nroles.leftshoulder = "Strap"'
    assert check_with(required + override, "hero.glb").passed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows(encoding):
    config = f'# café\r\nignore = ["{KNEE}"]\r\n'.encode(encoding)
    assert rules_of(check_with(config, reversed_knee("hero.glb"))) == []


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("selct = []", 'unknown key "selct". Did you mean "select"?'),
        ("required_roles = []", '"required-roles"'),
        (
            'ignore = ["foot-slid"]',
            'ignore[0]: unknown rule "foot-slid". Did you mean "foot-slide"?',
        ),
        ('severity.foot-slide = "fatal"', "unknown severity"),
        ("thresholds.foot-slide.limt = 1", 'Did you mean "limit"?'),
        ("thresholds.footslide = 1", '"foot-slide"'),
        ("thresholds.foot-slide = nan", "finite"),
        ("thresholds.foot-slide = -1", "at least 0"),
        ('required-roles = ["lefthnd"]', '"lefthand"'),
        ('select = "rig"', "expected a list"),
        ("version = 2", "reads version 1"),
        ('[[overrides]]\nignore = ["rig"]', 'overrides[0]: give the "paths"'),
        ('exclude = ["art\\old"]', "single quotes"),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_bad_config_stops_the_run(config, message):
    write("art/iktools.toml", config)
    error = cli.refusal("check", healthy("hero.glb"), healthy("art/hero.glb"))
    assert error.startswith("error: art/iktools.toml: ")
    assert message in error


def test_the_config_in_the_docs_is_valid():
    (config,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
    assert check_with(config, healthy("hero.glb"), baseline=False).passed
