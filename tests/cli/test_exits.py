"""How the real process starts and ends."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import iktools as package
from iktools.cli.app import COMMANDS
from tests.support.cli import iktools

SAMPLES = Path(__file__).parents[2] / "sample_rigs"
DOORKNOB = SAMPLES / "ik_doorknob.json"
IKTOOLS = (sys.executable, "-m", "iktools")

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def spawned(*arguments, stdout=subprocess.PIPE, **variables):
    return subprocess.run(
        [*IKTOOLS, *arguments], stdout=stdout, stderr=subprocess.PIPE, env=os.environ | variables
    )


def on_a_terminal(*arguments, **variables):
    ours, theirs = os.openpty()
    spawned(*arguments, stdout=theirs, TERM="xterm", **variables)
    output = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return output


@posix_only
@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["state", "--help"],
        ["state", DOORKNOB],
        ["state", DOORKNOB, "--sweep", "--json"],
    ],
)
def test_a_closed_pipe_is_silent(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = spawned(*arguments, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_a_closed_stdout_is_no_crash():
    done = subprocess.run(
        ["sh", "-c", '"$@" >&-', "sh", *IKTOOLS, "state", DOORKNOB, "--json"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


@posix_only
def test_ctrl_c_exits_130_in_silence(tmp_path):
    os.mkfifo(scene := tmp_path / "scene.json")
    process = subprocess.Popen(
        [*IKTOOLS, "state", scene],
        stderr=subprocess.PIPE,
        # A test run in the background would pass on its own indifference to the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    with scene.open("w"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize(
    "sabotage",
    ["iktools.state = None", "sys.modules['iktools.cli.state'] = None"],
    ids=["in a command", "while starting"],
)
def test_a_bug_has_its_own_exit_code(sabotage):
    script = f"import sys, iktools.cli; {sabotage}; iktools.cli.main()"
    done = subprocess.run([sys.executable, "-c", script, "state", DOORKNOB], capture_output=True)
    assert (done.returncode, done.stdout) == (70, b"")
    assert b"Traceback" in done.stderr
    assert b"bug in iktools" in done.stderr


@posix_only
def test_colour_is_for_terminals_without_no_color(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    green = b"32m"
    assert green in on_a_terminal("state", DOORKNOB)
    assert green not in on_a_terminal("state", DOORKNOB, NO_COLOR="1")
    assert b"\x1b" not in spawned("state", DOORKNOB).stdout


@pytest.mark.parametrize(
    ("variables", "encoding"),
    [
        ({"PYTHONIOENCODING": "ascii"}, "ascii"),
        ({"IKTOOLS_ASCII": "1"}, "ascii"),
        ({"PYTHONIOENCODING": "cp1252"}, "cp1252"),
    ],
)
def test_symbols_have_plain_stand_ins(variables, encoding):
    done = spawned("reach", DOORKNOB, "rightarm", "doorknob", "--rest", **variables)
    text = done.stdout.decode(encoding)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "rightarm > doorknob" in text
    assert "\\" not in text


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("words", "offered"), [("iktools rea", "reach"), ("iktools state a.json --sw", "--sweep")]
)
def test_bash_completes_commands_and_flags(words, offered):
    script = f"""
        eval "$(iktools --show-completion)"
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        _iktools_completion iktools; echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr) == ([offered], "")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(command):
    result = iktools(*command.split(), "--help")
    assert result.code == 0
    assert f"  iktools {command}" in result.out.partition("Examples:")[2]


def test_version():
    assert iktools("--version").out == f"iktools {package.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["state"], "SUBJECT"),
        (["state", DOORKNOB, "--swep"], "--sweep"),
        (["state", DOORKNOB, "--time", "soon"], "--time"),
        (["stat", DOORKNOB], "state"),
    ],
)
def test_a_usage_error_exits_2_and_is_json_when_asked(arguments, cause):
    plain, as_json = iktools(*arguments), iktools(*arguments, "--json")
    assert (plain.code, plain.out, as_json.code) == (2, "", 2)
    assert cause in plain.err
    assert cause in json.loads(as_json.out)["error"]["message"]


@pytest.mark.parametrize("command", ["bones", "check"])
def test_a_plain_command_starts_without_the_slow_imports(command, tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "iktools", command, SAMPLES / "humanoid.glb"]
    environment = os.environ | {"IKTOOLS_NO_CACHE": "", "IKTOOLS_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(line, capture_output=True, text=True, env=environment, check=True)
    loaded = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not {"pydantic", "charset_normalizer"} & loaded
