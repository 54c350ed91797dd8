import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz import engines, meshes, seeds
from tests.fuzz.cases import Cases, as_toml
from tests.fuzz.faults import fault_in
from tests.support.cli import Result, iktools


@pytest.mark.skipif(sys.platform != "linux", reason="the caps on memory and time need Linux")
def test_damaged_files_give_an_answer_or_a_message():
    command = [sys.executable, "-m", "tests.fuzz", "--cases", "300"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "300 cases, 0 faults" in done.stdout


def test_the_seeds_are_healthy_and_a_number_decides_its_case(tmp_path):
    cases = Cases(tmp_path)
    for scene in (*tmp_path.glob("ik_*.json"), tmp_path / "every_key.json", tmp_path / "rope.json"):
        result = iktools("state", scene, "--json")
        assert result.code == 0, result.out + result.err
    (config := tmp_path / "config.toml").write_text(as_toml(seeds.CONFIG))
    result = iktools("check", tmp_path / "humanoid.glb", "--config", config)
    assert result.code in (0, 1), result.err
    assert [cases.numbered(n) for n in range(20)] == [cases.numbered(n) for n in range(20)]


def test_the_engines_and_meshes_seeds_are_healthy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Cases(tmp_path)
    files = [
        *engines.TEXTS.values(),
        ("take.json", json.dumps(engines.RECORDING), [("state", "recorded.json")]),
        ("case.glb", Path("packed.glb").read_bytes(), meshes.COMMANDS),
        *((f"case.{suffix}", data, meshes.COMMANDS) for suffix, data in meshes.FILES),
    ]
    for name, data, commands in files:
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
        result = iktools(*(it.format(name, suffix=name.partition(".")[2]) for it in commands[0]))
        assert result.code == 0, result.out + result.err


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        (Result(70, "", 'File "iktools/rig/a.py", line 3\nKeyError: 1'), "KeyError at rig/a.py:3"),
        (Result(0, '{"status": "off by nan m"}', ""), "NaN or infinity"),
        (Result(0, '{"reach": -Infinity}', ""), "NaN or infinity"),
        (Result(2, "{}", "error: there is not enough memory for this input"), "out of memory"),
        (Result(2, "{}", "error: \x1b[2J"), "a control character"),
        (Result(0, "{}{}", ""), "not one JSON document"),
    ],
)
def test_each_kind_of_fault_is_noticed(result, kind):
    assert fault_in(result, wants_json=True).startswith(kind)
