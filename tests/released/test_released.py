"""Programs and files that were written for the first release keep working.

`surface.txt`, `samples.sha256` and `files/` are that release's own. Add to them at a release;
never edit them to make a test pass.
"""

import shutil
from hashlib import sha256
from pathlib import Path

import jsonschema
import pytest

import iktools
from tests.released.surface import surface
from tests.support import projects
from tests.support.cli import iktools as run

HERE = Path(__file__).parent

COMMAND_LINES = {
    "bones demo/humanoid.glb ankle --clip walk --time 0.25": 0,
    "bones hero --scene demo/ik_doorknob.json --solved --space unity": 0,
    "bones demo/humanoid.glb --clip wlak": 2,
    "reach demo/ik_doorknob.json rightarm doorknob --rest": 0,
    "reach demo/ik_doorknob.json rightarm doorknob --rest --strict": 1,
    "reach demo/humanoid.glb rightarm -0.3,1,0.2 --clip walk --sweep --fps 5 --to 0.5": 0,
    "state demo/ik_doorknob.json --strict --bones --trace": 0,
    "state demo/ik_crane.json --sweep --from 3.5 --strict": 1,
    "state missing.json": 2,
    "check demo/ik_doorknob.json --model demo/humanoid.glb": 0,
    "check demo/ik_crane.json": 1,
    "check demo/ik_crane.json --ignore solve": 0,
    "check demo/humanoid.glb --select rig --fail-on note": 1,
    "check missing.glb": 2,
    "diff demo/fox.glb demo/fox.glb": 0,
    "diff demo/fox.glb demo/crane.glb": 1,
    "bake demo/ik_doorknob.json -o out.glb --name knob": 0,
    "bake demo/ik_doorknob.json -o demo/fox.glb": 2,
    "init demo/humanoid.glb": 0,
    "smoke": 0,
    "smoke demo/crane.glb": 1,
    "samples demo": 0,
    "rules foot-slide": 0,
    "rules --no-such-flag": 2,
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(HERE / "files", tmp_path, dirs_exist_ok=True)
    iktools.samples("demo")


@pytest.fixture(scope="module")
def reports():
    return jsonschema.Draft202012Validator(iktools.schema("report"))


def test_no_released_name_is_gone():
    today, gone = surface(), []
    for line in (HERE / "surface.txt").read_text().splitlines():
        place, _, names = line.partition(": ")
        gone += [f"{place}: {name}" for name in names.split() if name not in today[place]]
    assert gone == []


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_a_command_line_exits_as_it_did_and_prints_the_keys_of_its_schema(line, project, reports):
    result = run(*line.split(), "--json")
    assert result.code == COMMAND_LINES[line], result.err
    reports.validate(result.json)


def test_the_released_samples_keep_their_bytes(project):
    """Or `iktools samples` would refuse the folder that it wrote before."""
    for line in (HERE / "samples.sha256").read_text().splitlines():
        digest, name = line.split()
        assert sha256(Path("demo", name).read_bytes()).hexdigest() == digest, name


def test_a_scene_with_every_key_solves(project):
    entities = iktools.state("scene.json", time=0.3).entities
    assert {it.name: it.code for entity in entities for it in entity.components} == {
        "feet": "grounded",
        "rightarm": "reached",
        "look": "tracking",
        "lean": "reached",
        "tail": "reached",
        "steps": "grounded",
        "flat": "reached",
        "beam": "tracking",
    }


def test_the_scene_that_init_wrote_solves(project):
    assert run("state", "init.json", "--sweep", "--strict").code == 0


def positions(**pose):
    return {it.role: it.position for it in iktools.bones("demo/humanoid.glb", **pose).bones}


@pytest.mark.parametrize(
    ("file", "role", "position"),
    [
        ("pose.json", "lefthand", (1.351, 0.765, 3.020)),
        ("pose.json", "head", (1.0, 1.47, 3.0)),
        ("pose-list.json", "hips", (1.0, 0.9, 3.0)),
        ("pose-list.json", "leftfoot", (1.09, 0.2, 3.0)),
        ("pose-bones.json", "rightfoot", (-0.09, 0.209, -0.156)),
    ],
)
def test_a_pose_file_puts_the_bones_where_it_did(project, file, role, position):
    assert positions(pose_file=file)[role] == pytest.approx(position, abs=1e-3)


def test_a_roles_file_overrides(project):
    roles = iktools.bones("demo/humanoid.glb", roles="roles.json").roles
    overridden = {role: it.bone for role, it in roles.items() if it.source == "override"}
    assert overridden == {"lefthand": "mixamorig:RightHand", "head": "mixamorig:Head"}


def test_a_config_and_its_baseline_judge_as_they_did(project):
    shutil.copy("config.toml", "iktools.toml")
    projects.reversed_knee("art/knee.glb")
    projects.reversed_knee("art/wip/knee.glb")
    projects.kicking("art/kick.glb", clips=("kick", "death"))
    checked = ("art", "demo/ik_crane.json")

    bare = iktools.check(*checked, baseline=False)
    assert (bare.fail_on, bare.passed) == ("warning", False)
    assert {
        ("art/kick.glb", "hyperextension", "kick", "error"),
        ("art/knee.glb", "reversed-rest-bend", None, "warning"),
        ("demo/ik_crane.json", "limit-blocks-target", None, "error"),
    } <= {(it.file, it.rule, it.clip, it.severity) for it in bare.findings}
    assert "art/wip/knee.glb" not in [file.path for file in bare.files]
    assert ("hyperextension", "death") not in [(it.rule, it.clip) for it in bare.findings]

    accepted = iktools.check(*checked)
    assert not accepted.baseline.stale
    assert not {"hyperextension", "reversed-rest-bend", "limit-blocks-target"} & {
        it.rule for it in accepted.findings
    }
