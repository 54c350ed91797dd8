"""What a benchmark needs besides iktools. Whatever is absent raises `NotMeasured`."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
JS = ROOT / "benchmarks" / "js"


class NotMeasured(Exception):
    """Its text says what is absent."""


def python_peer(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NotMeasured(f"{error.name or module} is not installed") from None


def node_command(package: str, script: str) -> list[str]:
    """The command that runs `script`, which needs the npm `package`."""
    node = shutil.which("node")
    if node is None or not (JS / "node_modules" / package).is_dir():
        raise NotMeasured(f"{package if node else 'node'} is not installed")
    return [node, str(JS / script)]


def real_rig(name: str) -> Path:
    """A GLB by its stem, or an FBX or BVH by its whole name."""
    folder = Path(os.environ.get("IKTOOLS_REAL_RIGS", ROOT.parent / "shared" / "rigs"))
    path = folder.parent / "fbx-bvh/files" / name if "." in name else folder / f"files/{name}.glb"
    if not path.is_file():
        raise NotMeasured(f"{path.name} is not in IKTOOLS_REAL_RIGS")
    return path


def install_peers() -> None:
    """Into the running Python's environment, and into `benchmarks/js`."""
    uv, npm = shutil.which("uv"), shutil.which("npm")
    pip = [sys.executable, "-m", "pip", "install"]
    installer = [uv, "pip", "install", "--python", sys.executable] if uv else pip
    subprocess.run([*installer, "--editable", f"{ROOT}[bench]"], check=True)
    if npm:
        subprocess.run([npm, "install", "--no-package-lock"], cwd=JS, check=True)
