"""The folder of real rigs with expected answers, which is not part of the repository."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

from iktools.formats.gltf.reading import load_rig

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_rigs"
FOLDER = Path(os.environ.get("IKTOOLS_REAL_RIGS", ROOT.parent / "shared" / "rigs"))


def _manifest():
    path = FOLDER / "manifest.json"
    return {entry["name"]: entry for entry in json.loads(path.read_text())} if path.exists() else {}


MANIFEST = _manifest()
needs_real_rigs = pytest.mark.skipif(not MANIFEST, reason="set IKTOOLS_REAL_RIGS to real rigs")


def each_real_rig(keep=lambda entry: True):
    """Parametrise `name` over the real rigs, or skip with a reason where they are absent."""
    names = [name for name, entry in MANIFEST.items() if keep(entry)]
    return pytest.mark.parametrize("name", names or [pytest.param(None, marks=needs_real_rigs)])


each_real_humanoid = each_real_rig(lambda entry: entry["humanoid"])


def real_path(name):
    return FOLDER / "files" / MANIFEST[name]["file"]


@cache
def real_rig(name):
    return load_rig(real_path(name))


def expected(kind, name):
    """`kind` is "oracle" or "roles"."""
    return json.loads((FOLDER / kind / f"{name}.json").read_text())
