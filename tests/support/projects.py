"""Small projects on disk, for the commands that take files and folders."""

import json
import shutil
from pathlib import Path

import numpy as np

from tests.support.faults import LEFT, tiny_body
from tests.support.gltf import GltfBuilder
from tests.support.real_rigs import SAMPLES

FLOOR = {"name": "floor", "shape": {"box": [9, 0.2, 9]}, "position": [0, -0.1, 0], "ground": True}


def write(path, content):
    """Text and bytes as they are, and anything else as JSON."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save(path, draft):
    """A Draft as a .glb."""
    gltf = GltfBuilder()
    for bone in draft.bones:
        rest = {part: bone[part][:, 0].tolist() for part in ("translation", "rotation", "scale")}
        gltf.node(bone["name"], **rest)
    for index, bone in enumerate(draft.bones):
        if bone["parent"] >= 0:
            gltf.json["nodes"][bone["parent"]].setdefault("children", []).append(index)
    gltf.skin(index for index, bone in enumerate(draft.bones) if bone["is_bone"])
    for name, tracks in draft.clips:
        gltf.clip(name, *((it.joint, it.property, it.times, it.values) for it in tracks))
    return write(path, gltf.glb())


def healthy(path):
    return save(path, tiny_body())


def reversed_knee(path, degrees=20):
    """Has one finding: the warning `reversed-rest-bend` on LeftLeg, of `degrees` less 7.6."""
    draft = tiny_body()
    draft.turn("leftleg", LEFT, -degrees)
    return save(path, draft)


def kicking(path, clips=("kick", "punt")):
    """Each clip has `hyperextension`, of 32°, and does not end as it starts."""
    draft = tiny_body()
    for clip in clips:
        draft.key_turns(clip, "leftleg", LEFT, np.linspace(0, 1, 5), np.linspace(0, -40, 5))
    return save(path, draft)


def prop(path):
    gltf = GltfBuilder()
    gltf.node("crate", mesh=gltf.mesh())
    return write(path, gltf.glb())


def sample(name, path=None):
    return Path(shutil.copy(SAMPLES / name, path or name))


def scene(path, model, *components, others=(), **hero):
    entity = {"name": "hero", "model": str(model), "components": components, **hero}
    return write(path, {"entities": [entity, *others]})


def rules_of(report):
    return [finding.rule for finding in report.findings]
