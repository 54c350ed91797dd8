"""Real rigs with expected answers, and other third-party files. None is in the repository."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

from iktools.formats import load

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_rigs"
FOLDER = Path(os.environ.get("IKTOOLS_REAL_RIGS", ROOT.parent / "shared" / "rigs"))
SHARED = FOLDER.parent
"""Beside the real rigs lie the folders `cases`, `creatures`, `fbx-bvh` and `godot`."""
ABSENT = "set IKTOOLS_REAL_RIGS to real rigs"

REAL_WALKS = {"soldier": "Walk", "vincent": "walk", "cesium-man": "", "godot-player": "walk"}
"""Rigs that have a clean walk, and its name."""
SOUND_RIGS = {"soldier", "m2m-human", "vincent", "metarig", "viverse-mannequin"}
"""Humanoids with nothing wrong, to add a fault to."""


def needs_shared(path):
    """Skips unless `SHARED / path` exists. CI allows that only where the real rigs are absent."""
    reason = f"{SHARED / path} is missing" if FOLDER.exists() else ABSENT
    return pytest.mark.skipif(not (SHARED / path).exists(), reason=reason)


def each_shared(folder, pattern):
    """Parametrise `path` over the files of a shared folder that match a glob pattern."""
    paths = [pytest.param(path, id=path.name) for path in sorted((SHARED / folder).glob(pattern))]
    return pytest.mark.parametrize(
        "path", paths or [pytest.param(None, marks=needs_shared(f"{folder}/{pattern}"))]
    )


def _manifest():
    path = FOLDER / "manifest.json"
    return {entry["name"]: entry for entry in json.loads(path.read_text())} if path.exists() else {}


MANIFEST = _manifest()
needs_real_rigs = needs_shared(f"{FOLDER.name}/manifest.json")


def each_real_rig(keep=lambda entry: True):
    """Parametrise `name` over the real rigs, or skip with a reason where they are absent."""
    names = [name for name, entry in MANIFEST.items() if keep(entry)]
    return pytest.mark.parametrize("name", names or [pytest.param(None, marks=needs_real_rigs)])


each_real_humanoid = each_real_rig(lambda entry: entry["humanoid"])
each_real_walk = each_real_rig(lambda entry: entry["name"] in REAL_WALKS)
each_sound_rig = each_real_rig(lambda entry: entry["name"] in SOUND_RIGS)


def real_path(name):
    return FOLDER / "files" / MANIFEST[name]["file"]


@cache
def real_rig(name):
    return load(real_path(name))


def expected(kind, name):
    """`kind` is "oracle" or "roles"."""
    return json.loads((FOLDER / kind / f"{name}.json").read_text())
