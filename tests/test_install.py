"""The package as users install it. Slow, so it runs only with `pytest -m install`."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

REPOSITORY = Path(__file__).parents[1]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def run(*command, cwd, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, so that both are known to be whole."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, REPOSITORY, cwd=folder)
    return next(folder.glob("*.whl"))


def with_pip(source, folder):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv" / SCRIPTS / "pip", "install", "--no-compile", source, cwd=folder)
    return folder / "venv" / SCRIPTS / "iktools"


def with_uv_tool(source, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    uv = (sys.executable, "-m", "uv")
    run(*uv, "tool", "install", "--python", sys.executable, source, cwd=folder, **places)
    return folder / "bin" / "iktools"


def test_the_wheel_holds_the_package_and_no_litter(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"iktools/py.typed", "iktools/sample_rigs/humanoid.glb"} <= set(names)
    assert [name for name in names if "__pycache__" in name or not name.startswith("iktools")] == []


@pytest.mark.parametrize("install", [with_pip, with_uv_tool])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_does_the_main_job_outside_the_checkout(source, install, wheel, tmp_path):
    iktools = install(wheel if source == "wheel" else f"git+{REPOSITORY.as_uri()}", tmp_path)
    assert list(tmp_path.glob("**/site-packages/iktools/py.typed"))

    run(iktools, "samples", "demo", cwd=tmp_path)
    report = json.loads(run(iktools, "state", "demo/ik_doorknob.json", "--json", cwd=tmp_path))
    assert report["entities"][0]["components"][0]["code"] == "reached"
    run(iktools, "smoke", cwd=tmp_path)

    def report_of(*arguments):
        return json.loads(run(iktools, *arguments, "--json", cwd=tmp_path))

    for suffix in ("fbx", "glb"):
        model, moving = f"demo/humanoid.{suffix}", f"moving.{suffix}"
        run(iktools, "init", model, "-o", f"{suffix}.json", cwd=tmp_path)
        assert report_of("state", f"{suffix}.json")["entities"][0]["components"]
        assert len(report_of("retarget", model, "demo/rough.glb", "-o", moving)["clips"]) == 2
        fixes = report_of("fix", moving, "-o", f"mended.{suffix}")["fixes"]
        assert any(fix["applied"] for fix in fixes)
