"""Khronos's validator and three.js, as witnesses that share no code with us."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

SCRIPTS = Path(__file__).parents[1] / "js"

needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (SCRIPTS / "node_modules").is_dir()),
    reason="install node, and run `npm install --prefix tests/js`",
)


def run_script(script, *arguments):
    command = ["node", SCRIPTS / script, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def validator_errors(path):
    """Each error as "CODE at /json/pointer". Warnings are left out."""
    return run_script("validate.js", path)[0]


def three_positions(path, clip_name, times):
    """(3, nodes, frames): the world position of every node of a GLB, by its index in the file."""
    positions = run_script("play.js", path, clip_name, json.dumps([float(time) for time in times]))
    return np.array(positions).transpose(2, 0, 1)
