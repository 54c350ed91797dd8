"""The docs' commands run, and the output that they show is what they print.

After a change to a table, `IKTOOLS_UPDATE_DOCS=1 pytest tests/test_docs.py` rewrites that output.
"""

import json
import os
import re
import shlex

import pytest

from iktools.cli.app import COMMANDS
from tests.support.cli import iktools
from tests.support.real_rigs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert iktools("samples", "demo").code == 0


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_example(line):
    result = iktools(*shlex.split(line.partition(" | ")[0], comments=True)[1:])
    assert result.code in (0, 1), f"{line}\n{result.err}"
    return result.out


def is_runnable(line):
    """It uses the samples, and ends by itself."""
    return (
        line.startswith("iktools ")
        and "demo/" in line
        and (" view " not in line or "--html" in line)
    )


@each_page
def test_commands_run_and_print_what_the_page_shows(page):
    for line in filter(is_runnable, "".join(blocks(page, "sh")).splitlines()):
        run_example(line)
    text = page.read_text("utf-8")
    for block in blocks(page, "console"):
        commands = re.findall(r"^\$ (.*)", block, re.M)
        if commands and all(map(is_runnable, commands)):
            printed = "".join(f"$ {command}\n{run_example(command)}" for command in commands)
            text = text.replace(f"```console\n{block}```", f"```console\n{printed}```")
    if os.environ.get("IKTOOLS_UPDATE_DOCS"):
        page.write_text(text, "utf-8")
    assert page.read_text("utf-8") == text


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_run(command):
    examples = iktools(command, "--help").out.partition("Examples:")[2].strip().splitlines()
    assert examples
    for line in filter(is_runnable, map(str.strip, examples)):
        run_example(line)


def test_the_python_examples_run():
    examples = blocks(ROOT / "docs" / "python-api.md", "python")
    assert examples
    exec("\n".join(examples), {})


def test_the_example_scene_solves(tmp_path):
    scene = tmp_path / "demo" / "example.json"
    scene.write_text(json.dumps(json.loads(blocks(ROOT / "docs" / "scenes.md", "json")[0])))
    assert iktools("state", scene, "--sweep", "--strict").code == 0


@each_page
def test_links_lead_somewhere(page):
    for target, heading in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w\- ]", "", t.lower()).replace(" ", "-") for t in titles]
