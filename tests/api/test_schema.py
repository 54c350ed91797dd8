import json
import re
import tomllib
from functools import cache

import pytest
from jsonschema import Draft202012Validator

import iktools
from iktools.api.schema import SCHEMAS
from iktools.cli.app import COMMANDS
from tests.support import cli
from tests.support.real_rigs import ROOT, SAMPLES

HUMANOID = SAMPLES / "humanoid.glb"
SCENES = sorted(SAMPLES.glob("*.json"))


@cache
def validator(name):
    """Reports may grow keys, but those of this version have only the keys that it lists."""
    schema = cli.iktools("schema", name).json
    for record in schema["$defs"].values() if name == "report" else ():
        record["additionalProperties"] = False
    return Draft202012Validator(schema)


@pytest.mark.parametrize("name", SCHEMAS)
def test_each_is_a_valid_schema(name):
    Draft202012Validator.check_schema(iktools.schema(name))


@pytest.mark.parametrize("path", SCENES, ids=lambda path: path.stem)
def test_sample_scenes_and_their_states_validate(path):
    validator("scene").validate(json.loads(path.read_text()))
    validator("report").validate(cli.iktools("state", path, "--time", 0.5, "--json").json)


@pytest.mark.parametrize(
    "arguments",
    [
        ("bones", HUMANOID),
        ("reach", HUMANOID, "leftarm"),
        ("reach", SAMPLES / "ik_doorknob.json", "rightarm", "doorknob"),
        ("reach", HUMANOID, "leftarm", "1,1,1", "--clip", "walk", "--sweep", "--fps", 2),
        ("state", SAMPLES / "ik_chain.json", "--bones", "--trace"),
        ("state", SAMPLES / "ik_grounded.json", "--sweep", "--to", 0.1),
        ("check", SAMPLES / "ik_crane.json", HUMANOID, "missing.glb"),
        ("check", HUMANOID, "--write-baseline", "base.json"),
        ("diff", HUMANOID, SAMPLES / "fox.glb"),
        ("bake", SAMPLES / "ik_doorknob.json", "-o", "out.glb"),
        ("init", HUMANOID),
        ("samples", "demo"),
        ("smoke",),
        ("rules",),
    ],
    ids=lambda arguments: arguments[0],
)
def test_reports_validate(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = cli.iktools(*arguments, "--json").json
    assert report["command"] == arguments[0]
    validator("report").validate(report)
    assert not validator("report").is_valid(report | {"findings": [{"rule": "foot-slide"}]})


def test_the_error_document_validates():
    validator("report").validate(cli.iktools("bones", "missing.glb", "--json").json)


def test_every_command_with_a_report_is_covered():
    properties = (record["properties"] for record in iktools.schema("report")["$defs"].values())
    covered = {keys["command"]["const"] for keys in properties if "schemaVersion" in keys}
    assert covered >= set(COMMANDS) - {"schema", "view"}


def test_what_init_writes_validates():
    validator("scene").validate(iktools.init(HUMANOID, "-").scene)


def test_the_config_in_the_docs_validates():
    (config,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
    validator("config").validate(tomllib.loads(config))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("scene", {}),
        ("scene", {"entities": [{"name": "a", "positon": [0, 0, 0]}]}),
        ("scene", {"entities": [{"name": "a", "components": [{"type": "IKLimb"}]}]}),
        ("config", {"selct": []}),
        ("config", {"ignore": ["foot-slid"]}),
        ("config", {"severity": {"foot-slide": "fatal"}}),
        ("report", {"command": "check"}),
    ],
)
def test_faults_do_not_validate(name, data):
    assert not validator(name).is_valid(data)


def test_an_unknown_schema_gets_the_nearest():
    assert 'Did you mean "scene"?' in cli.refusal("schema", "scenes")
