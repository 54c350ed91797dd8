"""Real Blender, as a witness that shares no code with us."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

JOBS = Path(__file__).parents[1] / "blender" / "run_jobs.py"

needs_blender = pytest.mark.skipif(not shutil.which("blender"), reason="install Blender")


def run_jobs(jobs, folder):
    """{name: result} for {name: job}, all in one process."""
    given, results = folder / "jobs.json", folder / "results.json"
    given.write_text(json.dumps(jobs, default=str))
    command = [shutil.which("blender"), "-b", "--factory-startup", "--python-exit-code", "1"]
    done = subprocess.run(
        [*command, "--python", JOBS, "--", given, results],
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        # Debian's Blender takes its library from the first Python on the PATH.
        env={"PATH": os.defpath, "HOME": str(folder)},
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return json.loads(results.read_text())
